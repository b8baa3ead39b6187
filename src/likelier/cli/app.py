"""The `likelier` command."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

import likelier as lk
from likelier.cli import options
from likelier.report.tables import printable
from likelier.report.terminal import check_text, print_result

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"likelier {lk.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    _version: Annotated[
        bool,
        typer.Option(
            "--version",
            metavar="",
            callback=_print_version,
            is_eager=True,
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Which variant to ship, how sure that is, and what a mistake would cost.

    Examples:
      likelier compare A=27/1055 B=45/1057
      likelier analyze users.csv --variant group --metric bought
    """


@app.command()
def compare(
    counts: Annotated[
        list[str],
        typer.Argument(metavar="NAME=SUCCESSES/TRIALS", help="The variants, the control first."),
    ],
    *,
    control: options.Control = None,
    split: options.Split = None,
    lower_is_better: options.LowerIsBetter = False,
    threshold: options.Threshold = None,
    max_error: options.MaxError = None,
    single_look: options.SingleLook = False,
    pooling: options.Pooling = None,
    prior: options.Prior = None,
    classical: options.Classical = False,
    format: options.Format = "table",
) -> None:
    """Decide a test from each variant's counts.

    Examples:
      likelier compare A=27/1055 B=45/1057
      likelier compare old=50/1000 new=38/1000 --lower-is-better
      likelier compare A=450/9000 B=71/1000 --split A=90,B=10 --format json
    """
    result = lk.compare(
        options.parse_counts(counts),
        control=control,
        lower_is_better=lower_is_better,
        split=split,
        threshold=threshold,
        max_error=max_error,
        single_look=single_look,
        pooling=pooling,
        prior=prior,
        classical=classical,
    )
    _show(result, format)


@app.command()
def analyze(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="CSV files with the same header.")
    ],
    *,
    variant: options.Variant = None,
    metric: options.Metric = None,
    trials: options.Trials = None,
    unit: options.Unit = None,
    missing: options.Missing = None,
    control: options.Control = None,
    split: options.Split = None,
    lower_is_better: options.LowerIsBetterColumns = None,
    threshold: options.Threshold = None,
    max_error: options.MaxError = None,
    single_look: options.SingleLook = False,
    pooling: options.Pooling = None,
    prior: options.Prior = None,
    classical: options.Classical = False,
    format: options.Format = "table",
) -> None:
    """Decide a test from a file with a row for each unit, or rows of totals.

    Examples:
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
        control=control,
        lower_is_better=lower_is_better or False,
        split=split,
        threshold=threshold,
        max_error=max_error,
        single_look=single_look,
        pooling=pooling,
        prior=prior,
        classical=classical,
    )
    _show(result, format)


def _show(result: lk.Result, format: str) -> None:
    if format == "table":
        print_result(result, Console())
        return
    print(result.render(format))
    if format == "csv":  # the one format with no place for the checks
        for check in result.checks:
            Console(stderr=True).print(check_text(check), soft_wrap=True)


def main() -> None:
    """Run the command. Bad input ends it with one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the terminal cannot encode
    try:
        app(prog_name="likelier")
    except lk.InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
