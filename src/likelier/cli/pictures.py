"""Charts by name: `--chart` on the commands that give results, and `likelier chart`."""

import inspect
import re
import shlex
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from matplotlib.figure import Figure

from likelier import charts
from likelier.cli.counts import parse_counts
from likelier.errors import InputError
from likelier.files import check_writable, write_whole
from likelier.report.charts.style import WIDTH, image
from likelier.report.charts.wrapping import MISSING_GLYPHS
from likelier.validation import Amount, find_name

_CHARTS = {
    name.replace("_", "-"): getattr(charts, name) for name in charts.__all__ if name.islower()
}
_OF_RESULTS = ("result", "simulated", "plan")


class Picture:
    """A chart's name and arguments, checked before the work that it needs is done."""

    def __init__(self, words: list[str], path: Path, of_result: bool) -> None:
        known = {x: each for x, each in _CHARTS.items() if _takes_result(each) == of_result}
        if (name := words[0] if words else "") in _CHARTS.keys() - known:
            way = f"`likelier chart {name}`" if of_result else f"--chart {name} FILE on its command"
            raise InputError(f"The chart {name} is drawn with {way}.")
        name = find_name(name, known, "chart")
        self._chart, self._path = known[name], path
        signature = inspect.signature(self._chart)
        self._moves = "ax" not in signature.parameters
        check_writable(path, *([".gif"] if self._moves else [".png", ".svg"]))
        self._options: dict[str, Any] = {}
        plain = []
        for word in words[1:]:
            key, _, value = word.partition("=")
            if key in _OPTIONS and (value or key == "surface"):
                self._options[key] = _OPTIONS[key](value)
            else:
                plain.append(word)
        try:
            self._given = _ARGUMENTS.get(name, list)(plain)
            signature.bind(*[None] * of_result, *self._given, **self._options)
        except (TypeError, IndexError):
            raise InputError(
                f"The chart {name} cannot be drawn from {shlex.join(words[1:]) or 'nothing'}. "
                "The manual's page on charts says what each takes."
            ) from None

    @property
    def needs_history(self) -> bool:
        return self._chart is charts.over_time

    def write(self, *result: object) -> None:
        """Draw it, and save it."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", MISSING_GLYPHS)
            self._write(*result)
        if any(re.match(MISSING_GLYPHS, str(each.message)) for each in caught):
            note = "Note: some letters are in no installed font, and show as boxes in"
            print(
                f"{note} {self._path}. An SVG leaves them to the reader's fonts.", file=sys.stderr
            )

    def _write(self, *result: object) -> None:
        if self._moves:
            self._chart(*result, *self._given, **self._options).save(self._path)
            return
        figure = Figure((WIDTH, WIDTH))
        self._chart(*result, *self._given, **self._options, ax=figure)
        write_whole(self._path, image(figure, self._path.suffix[1:].lower()))


def chart(
    *words: Annotated[
        str, Parameter(name="NAME [WHAT]", help="The chart, and what it is of.", required=True)
    ],
    output: Annotated[Path, Parameter(help="A PNG or SVG file; for an animation, a GIF.")],
) -> None:
    """Draw a chart that needs no result."""
    Picture([*words], output, of_result=False).write()


def _takes_result(chart: Callable[..., object]) -> bool:
    return next(iter(inspect.signature(chart).parameters)) in _OF_RESULTS


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise InputError(f"{text!r} is not a whole number.")
    return int(text)


def _counts(word: str) -> list[float]:
    (figures,) = parse_counts([word]).values()
    return [int(figure) if figure % 1 == 0 else figure for figure in figures]


def _rates(words: list[str]) -> list[object]:
    return [[Amount.parse(word, "A rate").value for word in ",".join(words).split(",")]]


_OPTIONS: dict[str, Callable[[str], object]] = {
    "metric": str,
    "surface": lambda text: text.lower() not in ("false", "no", "0"),
    "truth": str,
    "chart": lambda name: _CHARTS[
        find_name(name, ["joint", "loss-function", "weighted-loss"], "surface")
    ],
    **dict.fromkeys(["steps", "frames", "seed"], _whole),
}
_ARGUMENTS: dict[str, Callable[[list[str]], list[Any]]] = {
    "betas": lambda words: [words],
    "priors": lambda words: [*_counts(words[0]), words[1:]],
    "normal-approximation": lambda words: [*_counts(words[0]), *words[1:]],
    "false-winners": lambda words: [*map(_whole, words)],
    "normal-closing": lambda words: [Amount.parse(word, "A rate").value for word in words],
    "thompson": _rates,
    "thompson-joint": _rates,
}
