"""The `likelier mcmc` command."""

from typing import Annotated, Literal

from cyclopts import Group, Parameter

from likelier.analysis.mcmc import mcmc as cross_check
from likelier.cli.counts import parse_counts
from likelier.cli.options import OUTPUT, option
from likelier.cli.output import show
from likelier.cli.saving import NO_FILES, Saving

_MODEL, _CHAINS = map(Group.create_ordered, ("Model", "Chains"))


def mcmc(
    *counts: Annotated[
        str,
        Parameter(
            name="NAME=SUCCESSES/TRIALS", help="The variants, the control first.", required=True
        ),
    ],
    pooling: Annotated[
        str | None,
        option(_MODEL, "none|partial", "Draw the estimates together. By default, from 3 variants."),
    ] = None,
    prior: Annotated[
        str | None, option(_MODEL, "A,B", "A Beta prior for each rate. Turns pooling off.")
    ] = None,
    control: Annotated[
        str | None, option(_MODEL, "NAME", "The variant that the others are measured against.")
    ] = None,
    lower_is_better: Annotated[
        bool, option(_MODEL, None, "The rate is of something bad, such as churn.")
    ] = False,
    chains: Annotated[int, option(_CHAINS, "N", "The number of chains. By default 64.")] = 64,
    draws: Annotated[int, option(_CHAINS, "N", "The draws that each keeps. By default 500.")] = 500,
    burn_in: Annotated[int, option(_CHAINS, "N", "The steps dropped first. By default 100.")] = 100,
    thin: Annotated[int, option(_CHAINS, "N", "Keep one step in this many. By default 1.")] = 1,
    seed: Annotated[int | None, option(_CHAINS, "N", "Makes the run repeatable.")] = None,
    pair: Annotated[
        list[tuple[str, str]] | None,
        option(
            OUTPUT,
            "NAME NAME",
            "A difference to report. Repeat it for more. By default, each from the control.",
        ),
    ] = None,
    format: Annotated[
        Literal["table", "json", "markdown"], option(OUTPUT, "FORMAT", "How to print the result.")
    ] = "table",
    saving: Saving = NO_FILES,
) -> None:
    """Check the exact answers by sampling the same model."""
    to_save = saving.checked()
    result = cross_check(
        parse_counts(counts),
        pooling=pooling,
        prior=prior,
        control=control,
        lower_is_better=lower_is_better,
        pairs=pair,
        chains=chains,
        draws=draws,
        burn_in=burn_in,
        thin=thin,
        seed=seed,
    )
    to_save.write(result, None if seed is not None else result.run.seed)
    show(result, format)
