"""Rows that add up other rows of totals, and would count their units twice."""

import polars as pl

from likelier.data.experiment import Note
from likelier.errors import InputError, count_of

_LEAST_SHARE = 0.8  # exports count a unit once in a total, so it may fall short of the sum
_MOST_LEVELS = 4  # of subtotals


def without_totals(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Note]]:
    """The other rows, given each row's `file`, and its `mark` from `total_marks`."""
    unnamed = (rows["variant"] == "") & rows["trials"].is_not_null()
    if not (rows["mark"].max() or unnamed.any()):
        return rows, []
    files = rows.with_columns(unnamed=unnamed).partition_by("file")
    kept = pl.concat(map(_of_file, files))
    skipped = f"Skipped {count_of(len(rows) - len(kept), 'row')} that added up the others."
    return kept, [Note("rows_skipped", skipped)] if len(kept) < len(rows) else []


def _of_file(rows: pl.DataFrame) -> pl.DataFrame:
    is_sure, is_marked = pl.col("mark") == 2, (pl.col("mark") > 0) | pl.col("unnamed")
    # "All" may name every row's audience, beside a real total.
    for suspected in (is_marked, is_sure | pl.col("unnamed")):
        totals, rest = rows.filter(suspected), rows.filter(~suspected)
        if totals.is_empty() or rest["variant"].n_unique() < min(2, rows["variant"].n_unique() - 1):
            continue
        if len(rest) < 2 or not rest["trials"].sum():
            continue
        times = float(totals["trials"].sum()) / float(rest["trials"].sum())
        levels = round(times + 0.5 - 1e-12) if times <= _MOST_LEVELS else 0
        is_near = levels and times >= _LEAST_SHARE * levels
        if levels and (times == levels or (is_near and (totals["mark"] == 2).all())):
            return rest
        if (levels == 1 and is_near) or (
            suspected is not is_marked and (totals["mark"] == 2).any()
        ):
            owner = totals.sort("mark")["variant"][-1]
            raise InputError(
                f"A row{f' of {owner!r}' if owner else ''} looks like a total, but is not the sum "
                "of the other rows. Remove it if it is one, and else reword it."
            )
    return rows
