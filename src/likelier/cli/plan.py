"""The `likelier plan` command."""

from typing import Annotated, Literal

from cyclopts import Group

from likelier.analysis.plan import plan as plan_test
from likelier.cli.options import OUTPUT, SIGNED, option
from likelier.cli.output import show
from likelier.cli.saving import NO_FILES, Saving

_TEST, _RULE = map(Group.create_ordered, ("Test", "Verdict"))


def plan(
    *,
    baseline: Annotated[
        str, SIGNED, option(_TEST, "VALUE", "The control's rate, as 3%; with --sd, its mean.")
    ],
    lift: Annotated[
        str,
        SIGNED,
        option(_TEST, "SHARE", "The smallest change that matters: 10% takes 3% to 3.3%."),
    ],
    daily_units: Annotated[int, option(_TEST, "N", "New units each day, over all variants.")],
    variants: Annotated[int, option(_TEST, "N", "How many, with the control. By default 2.")] = 2,
    sd: Annotated[
        float | None, option(_TEST, "VALUE", "For a mean, the standard deviation of one unit.")
    ] = None,
    days: Annotated[int, option(_TEST, "N", "The longest it may run. By default 365.")] = 365,
    lower_is_better: Annotated[
        bool, option(_RULE, None, "The metric is of something bad, and the lift is a fall.")
    ] = False,
    threshold: Annotated[
        str | None,
        option(_RULE, "AMOUNT", "The expected loss too small to care about. By default 0.1%."),
    ] = None,
    max_error: Annotated[
        str | None, option(_RULE, "CHANCE", "Stop instead on the chance of a mistake, as 1%.")
    ] = None,
    seed: Annotated[int, option(OUTPUT, "N", "Simulate other tests. By default 0.")] = 0,
    format: Annotated[
        Literal["table", "json", "markdown"], option(OUTPUT, "FORMAT", "How to print the plan.")
    ] = "table",
    saving: Saving = NO_FILES,
) -> None:
    """Tell how long a test will take, and what it will risk."""
    to_save = saving.checked()
    result = plan_test(
        baseline,
        lift,
        daily_units,
        variants=variants,
        sd=sd,
        lower_is_better=lower_is_better,
        threshold=threshold,
        max_error=max_error,
        days=days,
        seed=seed,
    )
    to_save.write(result)
    show(result, format)
