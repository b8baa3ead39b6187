"""Numbers in any usual spelling: null where a cell is empty, and infinite where unreadable."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cached_property

import narwhals as nw
import polars as pl

from likelier.data.sources.engines import Table, has_patterns, stripped, without_nan, wrong_type
from likelier.data.words import EMPTY, NO, WORDS, YES
from likelier.errors import InputError, listed

_CURRENCY = r"[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|cad|aud|jpy|inr|brl|sek|nok|dkk|pln|kr\.?|zł|kč"
_AMOUNT = (
    rf"^(?<open>\(?)(?<sign>[-+]?) ?(?<before>{_CURRENCY})? *(?<inner>-?)"
    r"(?<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?(?:e[-+]?[0-9]+)?)"
    rf" ?(?<after>%|{_CURRENCY})?(?<close>\)?)$"
)
_DURATION = r"^(?:([0-9]+) days?,? )?([0-9]+):([0-5][0-9]):([0-5][0-9](?:[.][0-9]+)?)$"
_EITHER_WAY = r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"
UNREADABLE = 1e100  # past every limit, as not all engines have an infinity
_EVIDENCE_CELLS = 200


def _grammar(mark: str, group: str) -> str:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{2,3}})*[{group}' ][0-9]{{3}}|[0-9]+"
    return rf"^(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?$"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Numbers:
    """Reads one file's columns of numbers, each with the decimal mark that its cells show."""

    def __init__(
        self,
        all_cells: Callable[[], Iterable[pl.Series]],
        decimal: str | None,
        point_is_usual: Callable[[], bool],
        trials: str | None,
    ) -> None:
        self._all_cells, self._point_is_usual, self._trials = all_cells, point_is_usual, trials
        self._stated = decimal and {"point": ".", "comma": ","}[decimal]
        self._marks: dict[str, str | None] = {}

    def read(self, cells: pl.Series, is_count: bool, currencies: set[str]) -> pl.Series:
        """One batch of a column. `currencies` gathers the signs that it has had."""
        if cells.dtype == pl.Duration:
            return cells.dt.total_seconds(fractional=True)
        if cells.dtype.is_float():
            return cells.fill_nan(None) if cells.is_nan().any() else cells
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            return cells
        cells = cells.cast(pl.String)
        if cells.name not in self._marks and cells.str.contains("[.,]").any():
            self._marks[cells.name] = self._stated or self._shown(cells) or self.shown_anywhere
        mark = self._marks.get(cells.name, ".")
        doubted = ""
        if mark is None:  # to half the world, a count of 2.000 is two thousand
            doubted = ".," if not self._point_is_usual() else "." if is_count else ""
        elif (
            mark == ","
            and not self._stated
            and cells.name != self._trials
            and self._point_is_usual()
        ):
            doubted = "." * (not is_count)  # one odd cell must not make thousands of all the others
        plain = cells
        if mark == "," or doubted:
            plain = cells.str.replace(".", "?", literal=True)
            plain = plain.str.replace(",", ".", literal=True) if mark else plain
        numbers = plain.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            odd = cells.filter(numbers.is_null()).drop_nulls().unique()
            spelled = _spelled(odd, mark, doubted, currencies)
            numbers = numbers.fill_null(cells.replace_strict(odd, spelled, default=None))
        if len(currencies) > 1:
            raise InputError(
                f"The column {cells.name!r} mixes {listed(sorted(currencies))}. Convert its "
                "amounts to one currency."
            )
        return self.read(numbers, is_count, currencies)

    @cached_property
    def shown_anywhere(self) -> str | None:
        """The decimal mark of the first column that shows one."""
        return next(filter(None, map(self._shown, self._all_cells())), None)

    def _shown(self, cells: pl.Series) -> str | None:
        """The decimal mark of the cells that can be read in only one way."""
        for some in (cells.head(_EVIDENCE_CELLS), cells):
            marked = some.filter(some.str.contains("[.,]"))
            digits = _parts(marked)["digits"].drop_nulls()
            votes = {mark: int(digits.str.contains(x).sum()) for mark, x in _GRAMMARS.items()}
            if cells.name == self._trials:  # units are whole, so 1.234 of them are thousands
                grouped = digits.filter(digits.str.contains(_EITHER_WAY))
                for mark in votes:
                    votes[mark] -= int(grouped.str.contains(f"[{mark}]0*[1-9]").sum())
            if votes["."] != votes[","]:
                return max(votes, key=votes.__getitem__)
        return None


def _cleaned(cells: pl.Series) -> pl.Series:
    plain = {"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2212": "-", "\u2019": "'"}
    return cells.str.replace_many(plain).str.strip_chars().str.to_lowercase()


def _parts(cells: pl.Series) -> pl.DataFrame:
    return _cleaned(cells).str.extract_groups(_AMOUNT).struct.unnest()


def _spelled(cells: pl.Series, shown: str | None, doubted: str, currencies: set[str]) -> pl.Series:
    mark = shown or "."
    digits, signs = pl.col("digits"), pl.concat_str("open", "sign", "inner", "close")
    readable = digits.str.contains(_GRAMMARS[mark]) & signs.is_in(["", "+", "-", "()"])
    if doubted:
        readable &= ~digits.str.contains(_EITHER_WAY.replace(".,", doubted))
    if not shown:  # money has no third decimal, so 1.250 € is in doubt
        is_money = pl.coalesce("before", "after").fill_null("%") != "%"
        readable &= ~(is_money & digits.str.contains(_EITHER_WAY.replace(".,", ".")))
    plain = digits.str.replace_all(f"[^0-9e+{mark}-]", "").str.replace(",", ".")
    size = plain.cast(pl.Float64, strict=False)
    size = pl.when(pl.col("after") == "%").then(size / 100).otherwise(size)
    value = pl.when(signs.is_in(["-", "()"])).then(-size).otherwise(size)
    parts = _parts(cells).with_columns(word=_cleaned(cells))
    currencies |= {*parts["before"].unique(), *parts["after"].unique()} - {None, "%"}
    word = pl.col("word").replace_strict(WORDS, default=math.inf, return_dtype=pl.Float64)
    word = pl.when(pl.col("word").str.contains(r"^\p{Sc} *-$|^- *\p{Sc}$")).then(0).otherwise(word)
    days, hours, minutes, seconds = (
        pl.col("word").str.extract(_DURATION, group).cast(pl.Float64) for group in range(1, 5)
    )
    seconds += 60 * (minutes + 60 * (hours + 24 * days.fill_null(0)))
    return parts.select(
        pl.when(readable).then(value).otherwise(seconds.fill_null(word))
    ).to_series()


def hint(text: str) -> str | None:
    """What would make a cell readable, where it is a number with a mark that is in doubt."""
    digits = _parts(pl.Series([text]))["digits"][0] or ""
    if re.match(_EITHER_WAY, digits):
        return "It may be thousands or decimals: say which with --decimal point or --decimal comma."
    if sum(bool(re.match(grammar, digits)) for grammar in _GRAMMARS.values()) == 1:
        return "Write the whole column with one decimal mark, and name it with --decimal."
    return None


def of_column(name: str, table: Table) -> nw.Expr:
    """A column that stays in its engine. Text there is plain digits, or yes and no."""
    if (dtype := table.collect_schema()[name]) == nw.Boolean:
        return nw.col(name).cast(nw.Int32).cast(nw.Float64)
    if dtype.is_numeric():
        number = nw.col(name).cast(nw.Float64)
        return without_nan(number) if dtype.is_float() else number
    if dtype not in (nw.String, nw.Categorical, nw.Enum, nw.Unknown):
        raise wrong_type(name, dtype)
    text = stripped(name, table).fill_null("").str.to_lowercase()
    value: nw.Expr = nw.when(~text.is_in(EMPTY)).then(nw.lit(str(UNREADABLE)))
    for words, digit in (([*YES, "1"], "1"), ([*NO, "0"], "0")):
        value = nw.when(text.is_in(words)).then(nw.lit(digit)).otherwise(value)
    if has_patterns(table):
        plain = text.str.contains(r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?$")
        value = nw.when(plain).then(text).otherwise(value)
    return value.cast(nw.Float64)
