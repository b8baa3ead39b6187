"""The `likelier` command."""

import io
import sys
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter
from rich.console import Console

import likelier as lk
from likelier.cli.counts import parse_counts
from likelier.cli.options import DATA, VERDICT, Format, Shared, option
from likelier.report.tables import printable
from likelier.report.terminal import check_text, print_result

_DEFAULTS = Shared()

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


@app.command
def compare(
    *counts: Annotated[
        str,
        Parameter(
            name="NAME=SUCCESSES/TRIALS", help="The variants, the control first.", required=True
        ),
    ],
    lower_is_better: Annotated[
        bool, option(VERDICT, None, "The rate is of something bad, such as churn.")
    ] = False,
    shared: Shared = _DEFAULTS,
    format: Format = "table",
) -> None:
    """Decide a test from each variant's counts.

    For example:
      likelier compare A=27/1055 B=45/1057
      likelier compare old=50/1000 new=38/1000 --lower-is-better
      likelier compare A=450/9000 B=71/1000 --split A=90,B=10 --format json
    """
    result = lk.compare(parse_counts(counts), lower_is_better=lower_is_better, **shared.keywords())
    _show(result, format)


@app.command
def analyze(
    *files: Annotated[
        Path, Parameter(name="FILE", help="CSV files with the same header.", required=True)
    ],
    variant: Annotated[
        str | None, option(DATA, "COL", "The column that names the variant.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        option(DATA, "COL", "A yes/no column. Repeat it for more; the first decides the verdict."),
    ] = None,
    trials: Annotated[
        str | None, option(DATA, "COL", "The rows are totals, and this column counts their units.")
    ] = None,
    unit: Annotated[
        str | None,
        option(DATA, "COL|none", "Rows of one unit count once. By default, a plain user id."),
    ] = None,
    missing: Annotated[
        str | None, option(DATA, "zero|drop", "What an empty outcome means.")
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, option(VERDICT, "COL", "This metric counts something bad, such as churn.")
    ] = None,
    shared: Shared = _DEFAULTS,
    format: Format = "table",
) -> None:
    """Decide a test from a file with a row for each unit, or rows of totals.

    For example:
      likelier analyze users.csv --variant group --metric bought
      likelier analyze daily.csv --variant ad --metric clicks --trials views
    """
    result = lk.analyze(
        files,
        variant=variant,
        metric=metric,
        trials=trials,
        unit=unit,
        missing=missing,
        lower_is_better=lower_is_better or False,
        **shared.keywords(),
    )
    _show(result, format)


def _show(result: lk.Result, format: str) -> None:
    if format == "table":
        print_result(result, Console())
        return
    Console().out(result.render(format), highlight=False)  # unlike print, quiet on a closed pipe
    if format == "csv":  # the one format with no place for the checks
        for check in result.checks:
            Console(stderr=True).print(check_text(check), soft_wrap=True)


def main() -> None:
    """Run the command. Bad input ends it with one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the terminal cannot encode
    try:
        app()
    except lk.InputError as error:
        _fail(str(error))
    except CycloptsError as error:
        _fail(f"{error} See --help.")


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
