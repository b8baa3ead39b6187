"""Rows that add up other rows of totals, and would count their units twice."""

import narwhals as nw
import polars as pl

from likelier.data.cells.strays import AVERAGE, TOTAL
from likelier.data.experiment import Note
from likelier.data.sources.engines import Table, collected, has_patterns, stripped
from likelier.errors import InputError, count_of, listed

# These are fair names too, so only the figures can show that they mark a total.
_MAYBE_TOTAL = "^(all( [a-z]+)?|overall|sum|totals? .*)$"
_BLANK, _MAYBE, _AVERAGE, _TOTAL = range(1, 5)
_SIGNS = {  # as a pattern, and as the commonest words for engines that have no patterns
    _BLANK: ("^$", [""]),
    _MAYBE: (_MAYBE_TOTAL, ["all", "overall", "sum"]),
    _AVERAGE: (AVERAGE, ["average", "avg", "mean"]),
    _TOTAL: (TOTAL, ["total", "totals", "subtotal", "grand total"]),
}
_LEAST_SHARE = 0.8  # exports count a unit once in a total, so it may fall short of the sum


def mark(columns: list[str], table: Table) -> nw.Expr:
    """The plainest sign, in these columns of text, that a row stands for other rows."""
    marks = [nw.lit(0)]
    for name in columns:
        text = stripped(name, table).fill_null("").str.to_lowercase()
        for sign, (pattern, words) in _SIGNS.items():
            fits = text.str.contains(pattern) if has_patterns(table) else text.is_in(words)
            marks.append(nw.when(fits).then(sign).otherwise(0))
    return nw.max_horizontal(marks) if columns else marks[0]


def marks_of(rows: pl.DataFrame, columns: list[str]) -> pl.Series:
    """The same, of rows in memory."""
    table = nw.from_native(rows.lazy())
    return collected(table.with_columns(mark(columns, table).alias("\0")))["\0"]


def without_totals(
    rows: pl.DataFrame, sums: list[str], asks: bool
) -> tuple[pl.DataFrame, list[Note]]:
    """The other rows, given each row's `file` and `mark`. `sums` are the outcomes that add up."""
    if not (rows["mark"].max() or (rows["variant"] == "").any()):
        return rows, []
    marked = rows.with_columns(own=marks_of(rows, ["variant"]))
    files = marked.with_row_index("place").partition_by("file")
    kept = pl.concat(_of_file(each, ["trials", *sums], asks) for each in files)
    if len(kept) == len(rows):
        return rows, []
    gone = marked.with_row_index("place").join(kept, "place", "anti")
    names = listed(dict.fromkeys(name or "no variant" for name in gone["variant"]))
    message = f"Skipped {count_of(len(gone), 'row')} that added up the others, with {names}."
    return kept.drop("own", "place"), [Note("rows_skipped", message)]


def _of_file(rows: pl.DataFrame, figures: list[str], asks: bool) -> pl.DataFrame:
    sign, own = pl.col("mark"), pl.col("own")
    # A total or an average of no variant can be nothing else.
    rows = rows.filter(~((own == _BLANK) & (sign >= _MAYBE)))
    plain = rows.filter((own <= _MAYBE) & (own != _BLANK))
    is_average = (pl.col("trials") - plain["trials"].mean()).abs() <= 0.5
    rows = rows.filter(~((own == _AVERAGE) & is_average & (len(plain) > 1)).fill_null(False))
    is_sure = (sign == _TOTAL) | ((own == _BLANK) & pl.col("trials").is_not_null())
    # "All" may name every row's audience, beside a real total.
    for suspected in (is_sure | sign.is_in([_BLANK, _MAYBE]), is_sure | (sign == _MAYBE), is_sure):
        totals, rest = rows.filter(suspected), rows.filter(~suspected)
        times = _times(totals, rest, figures)
        is_telling = (totals["mark"] == _TOTAL).all() or (
            len(rest) > len(totals) and len(figures) > 1
        )
        if is_telling and len(times) == 1 and min(times) >= 1 and min(times) % 1 == 0:
            return rest
    totals, rest = rows.filter(sign == _TOTAL), rows.filter(sign != _TOTAL)
    is_near = all(_LEAST_SHARE <= x <= 1 for x in _times(totals, rest, figures) or [0])
    if (totals["own"] == _TOTAL).all() and rest["variant"].n_unique() < 2:
        totals = totals.clear()  # one of two variants is named so
    elif is_near and (totals["own"] == _TOTAL).all():
        return rest
    if asks and len(doubted := pl.concat([totals.head(len(rest)), _overlapping(rows, figures)])):
        raise InputError(
            f"The row of {doubted['variant'][0]!r} with {doubted['trials'][0] or 0:,.0f} units is "
            "labelled like a total, but is not the sum of the others. Remove such rows or, if "
            "each row counts units of its own, use --totals separate."
        )
    return rows


def _overlapping(rows: pl.DataFrame, figures: list[str]) -> pl.DataFrame:
    """Rows for "all" that are large enough to hold the rows beside them."""
    is_all, trials = pl.col("mark") == _MAYBE, pl.col("trials")
    named, rest = rows.filter(pl.col("own") == _MAYBE), rows.filter(pl.col("own") != _MAYBE)
    shares = _times(named, rest, figures) if rest["variant"].n_unique() > 1 else set()
    if shares and all(_LEAST_SHARE <= share <= 1 for share in shares):
        return named
    beside = trials.filter(~is_all).max().over(*(x for x in ("by", "variant") if x in rows))
    is_largest = (trials > beside).fill_null(False)
    found = rest.filter(is_all & is_largest)
    return found if len(found) == rest.select(is_all.sum()).item() else found.clear()


def _times(totals: pl.DataFrame, rest: pl.DataFrame, figures: list[str]) -> set[float]:
    """How many times the other rows' figures those of the totals are."""
    pairs = ((float(totals[key].sum()), float(rest[key].sum())) for key in figures)
    return {round(own / others, 9) if others else 0 for own, others in pairs if own or others}
