"""The `likelier` command."""

import gc
import io
import os
import sys
from dataclasses import replace
from typing import Annotated, Any, NoReturn

from cyclopts import App, CycloptsError, Parameter

import likelier as lk
from likelier.cli.command import again, typed_words
from likelier.cli.counts import parse_counts
from likelier.cli.options import Format, OptionalFormat, with_options_of
from likelier.cli.output import reading_progress, show
from likelier.cli.saving import NO_FILES, Saving
from likelier.errors import UnclearColumnsError
from likelier.passwords import without_secrets
from likelier.report.page import printable

app = App(
    name="likelier",
    help="Which variant to ship, how sure that is, and what a mistake would cost.",
    help_epilogue="For example: likelier compare A=27/1055 B=45/1057",
    help_format="plaintext",
    version=f"likelier {lk.__version__}",
    default_parameter=Parameter(negative=(), show_default=False),
    print_error=False,
    exit_on_error=False,
)
app.register_install_completion_command()
# By name, so that no other command waits for their imports.
app.command(
    "likelier.cli.learn:learn_prior",
    help="Learn from past experiments how far apart variants tend to be.",
)
app.command(
    "likelier.cli.mcmc:mcmc",
    help="Check the exact answers by sampling the same model.",
    help_epilogue="For example: likelier mcmc A=28/1055 B=45/1057 C=69/1065 --pair C B --seed 1",
)
app.command(
    "likelier.cli.pictures:chart",
    help="Draw a chart or an animation that needs no data.",
    help_epilogue="For example: likelier chart betas 1,1 2,5 51,51 --output betas.png",
)
app.command(
    "likelier.cli.serve:serve", help="Assign visitors to variants, record what they do, and learn."
)
app.command("likelier.cli.serve:tokens", help="Make, list and revoke the service's tokens.")
app.command(
    "likelier.cli.serve:backup", help="Copy the service's SQLite store, while it is in use."
)
app.command(
    "likelier.cli.plan:plan",
    help="Tell how long a test will take, and what it will risk.",
    help_epilogue="For example: likelier plan --baseline 3% --lift 10% --daily-units 2000",
)
app.command(
    "likelier.cli.simulate:simulate",
    help="See what each bandit policy would earn on your traffic.",
    help_epilogue="For example: likelier simulate --rates 2%,2.5%,3% --steps 100000",
)


@app.command
@with_options_of(lk.compare)
def compare(
    *counts: Annotated[
        str,
        Parameter(
            name="NAME=FIGURES",
            help="SUCCESSES/TRIALS, or UNITS:MEAN:SD for a mean. The control first.",
            required=True,
        ),
    ],
    format: Format = "table",
    saving: Saving = NO_FILES,
    **options: Any,
) -> None:
    """Decide a test from each variant's counts.

    For example:
      likelier compare A=27/1055 B=45/1057
      likelier compare old=50/1000 new=38/1000 --lower-is-better
      likelier compare A=5000:12.4:30.1 B=5000:13.9:33.0
      likelier compare A=450/9000 B=71/1000 --split A=90,B=10 --format json
    """
    to_save = saving.checked()
    result = lk.compare(parse_counts(counts), **options)
    to_save.write(result)
    show(result, format)


@app.command
@with_options_of(lk.analyze)
def analyze(
    *files: Annotated[
        str,
        Parameter(
            name="FILE",
            help="CSV, Excel, Parquet or JSON Lines files, a glob, a database's URL, or - for "
            "standard input.",
            required=True,
        ),
    ],
    format: OptionalFormat = None,
    saving: Saving = NO_FILES,
    **options: Any,
) -> None:
    """Decide a test from a file with a row for each unit, or rows of totals.

    For example:
      likelier analyze users.csv
      likelier analyze users.csv --variant group --metric revenue:spend
      likelier analyze daily.csv --variant ad --metric clicks --trials views
      likelier analyze assigned.csv --events events.csv --metric purchase --window 7d
      likelier analyze postgres://host/shop --table users --config team.toml
    """
    from likelier.analysis.team import Team  # noqa: PLC0415 - `compare` starts faster without it

    shared = Team(options["config"]).options if "config" in options else {}
    format = format or shared.get("format", "table")
    to_save = replace(saving, report=saving.report or shared.get("report")).checked()
    if to_save.pictures and (shared | options).get("by"):
        raise lk.InputError("A chart is of one experiment. With --by, use --report.")
    with reading_progress() as (on_read, progress):
        result = lk.analyze(
            files, **options, history=to_save.need_history, on_read=on_read, progress=progress
        )
    to_save.write(result)
    show(result, format)


def run() -> None:
    """Run the command. Bad input ends it with one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the terminal cannot encode
    gc.freeze()  # the modules live until the end, so no collection need walk them
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except UnclearColumnsError as error:
        _fail(f"{error.cause} For example:", again([*typed_words(), *error.options]))
    except lk.InputError as error:
        _fail(str(error))
    except CycloptsError as error:
        _fail(f"{error} See --help.")
    except OSError as error:
        # What could not be written would fail again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):  # its reader has had enough
            sys.exit(1)
        _fail(f"The output could not be written: {error.strerror or error}.")
    finally:
        gc.freeze()  # nor those that came since, on the way out


def _fail(*lines: str) -> NoReturn:
    said = "\n\n  ".join(printable(without_secrets(x, "", *sys.argv[1:])) for x in lines)
    print("Error:", said, file=sys.stderr)
    sys.exit(2)
