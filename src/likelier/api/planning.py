"""`plan`: a test that has not begun, to how long it will take and what it will risk."""

from typing import Annotated

from likelier.analysis.options import MaxErrorOption, NoWorseOption, Number, ThresholdOption
from likelier.analysis.plan import result, runs
from likelier.analysis.plan.design import PlannedTest
from likelier.api.printable import Printable
from likelier.options import Option, documented


class Plan(Printable, result.Plan):
    """How long a test takes, and what is risked by acting on its first choice."""


@documented
def plan(
    baseline: Annotated[
        Number,
        Option("Test", "VALUE", "The control's rate, as 3%; with --sd, its mean.", is_signed=True),
    ],
    lift: Annotated[
        Number | None,
        Option(
            "Test",
            "SHARE",
            "The smallest change that matters: 10% takes 3% to 3.3%.",
            is_signed=True,
        ),
    ] = None,
    daily_units: Annotated[
        int | None, Option("Test", "N", "New units each day, over all variants.")
    ] = None,
    *,
    variants: Annotated[int, Option("Test", "N", "How many, with the control. By default 2.")] = 2,
    sd: Annotated[
        float | None, Option("Test", "VALUE", "For a mean, the standard deviation of one unit.")
    ] = None,
    lower_is_better: Annotated[
        bool, Option("Verdict", None, "The metric is of something bad, and the lift is a fall.")
    ] = False,
    threshold: ThresholdOption = None,
    max_error: MaxErrorOption = None,
    no_worse_than: NoWorseOption = None,
    days: Annotated[int, Option("Test", "N", "The longest it may run. By default 365.")] = 365,
    seed: Annotated[int, Option("Output", "N", "Simulate other tests. By default 0.")] = 0,
) -> Plan:
    """Simulate a test whose verdict is read once a day, in which one variant has the lift.

    >>> planned = plan("3%", "30%", daily_units=2000)
    >>> planned.days_to_safe.median, planned.days_to_proof.median
    (5, 8)

    The units are split equally, and the other variants are as good as the control. With
    `no_worse_than`, the lift is the true change, which may be for the worse and by default is none.
    """
    given = dict(locals())
    design = PlannedTest.parse(**given)
    return Plan.of(result.Plan.summed_up(design, runs.simulate(design)), plan, **given)
