"""The command line's options, and the counts that `compare` takes."""

import re
from typing import Annotated, Literal

from typer import Option

from likelier.errors import InputError

_DATA, _VERDICT, _MODEL, _OUTPUT = "Data", "Verdict", "Model", "Output"


def _option(panel: str, metavar: str, help: str) -> object:
    return Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def _flag(panel: str, name: str, help: str) -> object:
    return Option(name, help=help, metavar="", rich_help_panel=panel)


Variant = Annotated[str | None, _option(_DATA, "COL", "The column that names each row's variant.")]
Metric = Annotated[
    list[str] | None,
    _option(_DATA, "COL", "A yes/no column. Repeat it for more; the first decides the verdict."),
]
Trials = Annotated[
    str | None, _option(_DATA, "COL", "The rows are totals, and this column counts their units.")
]
Unit = Annotated[
    str | None,
    _option(
        _DATA,
        "COL",
        "Rows of one unit count once. By default a plain user id; none counts every row.",
    ),
]
Missing = Annotated[str | None, _option(_DATA, "zero|drop", "What an empty outcome means.")]
Control = Annotated[
    str | None, _option(_DATA, "NAME", "The variant that the others are measured against.")
]
Split = Annotated[
    str | None,
    _option(_DATA, "SHARES", "The planned traffic, as A=90,B=10, or any. By default equal."),
]
LowerIsBetter = Annotated[
    bool, _flag(_VERDICT, "--lower-is-better", "The rate is of something bad, such as churn.")
]
LowerIsBetterColumns = Annotated[
    list[str] | None, _option(_VERDICT, "COL", "This metric counts something bad, such as churn.")
]
Threshold = Annotated[
    str | None,
    _option(
        _VERDICT,
        "AMOUNT",
        "The expected loss too small to care about: a share of the rate like the default, 0.1%, "
        "or a difference in it like 0.0005.",
    ),
]
MaxError = Annotated[
    str | None,
    _option(
        _VERDICT, "CHANCE", "Stop instead when the chance of a wrong choice is under this, as 1%."
    ),
]
SingleLook = Annotated[
    bool,
    _flag(_VERDICT, "--single-look", "The size was fixed beforehand, and this is the only look."),
]
Pooling = Annotated[
    str | None,
    _option(_MODEL, "none|partial", "Draw the estimates together. By default, from 3 variants up."),
]
Prior = Annotated[
    str | None,
    _option(
        _MODEL, "A,B", "A Beta prior for each rate, as 3,97 for about 3%. It turns pooling off."
    ),
]
Classical = Annotated[
    bool, _flag(_OUTPUT, "--classical", "Add chi-square p-values and normal confidence intervals.")
]
Format = Annotated[
    Literal["table", "json", "csv", "markdown"],
    Option(help="How to print the result.", rich_help_panel=_OUTPUT),
]

# Three decimals are refused: to half the world, 2.000 is two thousand.
_NUMBER = r"\s*(-?\d{1,3}(?:[,_]\d{3})+|-?\d+(?:\.\d{1,2})?|\d+(?:\.\d+)?e\d+)\s*"
_COUNTS = re.compile(rf"(?:(.*)=)?{_NUMBER}/{_NUMBER},?", re.DOTALL)


def parse_counts(arguments: list[str]) -> dict[str, tuple[float, float]]:
    """Read NAME=SUCCESSES/TRIALS. A variant with no name gets the letter of its place."""
    counts = {}
    for place, argument in enumerate(arguments):
        match = _COUNTS.fullmatch(argument)
        if not match:
            raise InputError(
                f"Cannot read {argument!r}. Write each variant as NAME=SUCCESSES/TRIALS in whole "
                "numbers, like A=27/1055. For a file, use likelier analyze."
            )
        letter = chr(ord("A") + place) if place < 26 else str(place + 1)
        name = letter if match[1] is None else match[1].strip()
        if name in counts:
            raise InputError(f"Two variants are named {name!r}. Give each its own name.")
        counts[name] = float(match[2].replace(",", "")), float(match[3].replace(",", ""))
    return counts
