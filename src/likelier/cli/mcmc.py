"""The `likelier mcmc` command."""

from typing import Annotated, Any

from cyclopts import Parameter

import likelier as lk
from likelier.cli.counts import parse_counts
from likelier.cli.options import TextFormat, with_options_of
from likelier.cli.output import show
from likelier.cli.saving import NO_FILES, Saving


@with_options_of(lk.mcmc)
def mcmc(
    *counts: Annotated[
        str,
        Parameter(
            name="NAME=SUCCESSES/TRIALS", help="The variants, the control first.", required=True
        ),
    ],
    format: TextFormat = "table",
    saving: Saving = NO_FILES,
    **options: Any,
) -> None:
    """Check the exact answers by sampling the same model."""
    to_save = saving.checked()
    result = lk.mcmc(parse_counts(counts), **options)
    to_save.write(result, None if "seed" in options else result.run.seed)
    show(result, format)
