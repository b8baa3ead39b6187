"""`likelier learn-prior`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import likelier as lk
from likelier.cli.options import described, with_options_of
from likelier.cli.output import reading_progress
from likelier.options import Option
from likelier.report.page import printable


@with_options_of(lk.learn_prior)
def learn_prior(
    *files: Annotated[str, Parameter(name="FILE", help="Files of past tests.", required=True)],
    output: Annotated[
        Path, described(Option("Output", "FILE", "Where to save the prior, as JSON."))
    ],
    **options: Any,
) -> None:
    """Learn from past experiments how far apart variants tend to be.

    For example:
      likelier learn-prior past.csv --by test --variant ad --metric clicks \\
        --trials views --output prior.json
      likelier compare A=27/1055 B=45/1057 --prior prior.json
    """
    if output.expanduser().resolve() in [Path(file).expanduser().resolve() for file in files]:
        raise lk.InputError(
            f"{output} is one of the files to learn from. Save the prior elsewhere."
        )
    with reading_progress() as (on_read, _):
        prior = lk.learn_prior(files, **options, on_read=on_read)
    prior.save(output)
    print(
        f"Learnt a prior for a {prior.kind} from {prior.experiments:,} experiments, leaving out "
        f"{prior.left_out:,} with a split mismatch, a fault or too little data.\n"
        f"Use it with --prior {printable(str(output))}"
    )
