"""Rows that cannot be analysed as they stand, and what to tell their owner."""

import math
from typing import Any, NoReturn

import narwhals as nw

from likelier.data.columns import Columns
from likelier.data.experiment import MOST_VARIANTS
from likelier.data.sources import Table
from likelier.errors import InputError, count_of
from likelier.stats.counts import MOST_UNITS, check_counts
from likelier.stats.posterior import Array

_TOTALS = {"total", "totals", "grand total", "sum", "all", "overall"}


def is_impossible(successes: nw.Expr, trials: nw.Expr) -> nw.Expr:
    """Whether a row's counts cannot have been observed. A row may lack both, or its successes."""
    won, tried = successes.fill_null(0), trials.fill_null(0)
    possible = (won >= 0) & (won <= tried) & (tried <= MOST_UNITS)
    return ~(possible & (won.floor() == won) & (tried.floor() == tried))


def check_rows(
    groups: nw.DataFrame[Any], table: Table, columns: Columns, missing: str | None
) -> None:
    """Refuse the data if the sums by variant have counted any fault in it."""
    if groups.is_empty():
        raise InputError("The data has a header but no rows. Check the export.")
    if groups["variant"].n_unique() > MOST_VARIANTS:
        raise InputError(
            f"The column {columns.variant!r} has more than {MOST_VARIANTS:,} different values, "
            "which is the limit for variants. Is it the right column for --variant?"
        )
    if rows := groups.filter(nw.col("variant").is_null())["rows"].sum():
        raise InputError(
            f"The column {columns.variant!r} is empty in {count_of(rows, 'row')}. Fill in the "
            "variant, or remove totals and other rows that are not part of the experiment."
        )
    if columns.unit and (rows := groups["anonymous"].sum()):
        raise InputError(
            f"The unit column {columns.unit!r} is empty in {count_of(rows, 'row')}. Fill it in, "
            "or use --unit none to count every row as a unit."
        )
    for index, column in enumerate(columns.outcomes.values()):
        if groups[f"impossible{index}"].sum():
            _refuse_impossible(table, columns, column)
        if missing is None and (rows := groups[f"empty{index}"].sum()):
            raise InputError(
                f"The column {column!r} is empty in {count_of(rows, 'row')}. Use --missing zero "
                "if that means no, or --missing drop to leave such rows out."
            )


def check_names(variants: list[str], units: Array) -> None:
    """Refuse what would pass for a variant of its own but is not."""
    spellings: dict[str, str] = {}
    for name, count in zip(variants, units, strict=True):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"The variants {other!r} and {name!r} differ only in letter case. Spell them "
                "alike if they are one, or rename one."
            )
        # Exports count a unit once in the total, so it may fall a little short of the sum.
        if (
            name.casefold() in _TOTALS
            and len(variants) > 2
            and 0.45 < count / max(units.sum(), 1) <= 0.5
        ):
            raise InputError(f"{name!r} is the sum of the other variants. Remove its row.")


def _refuse_impossible(table: Table, columns: Columns, column: str) -> NoReturn:
    """Fetch the first impossible row again, to quote it as it was written."""
    rows = table.select(
        variant=nw.col(columns.variant),
        won_text=nw.col(column),
        tried_text=nw.col(columns.trials or column),
        won=columns.number(column),
        tried=columns.number(columns.trials) if columns.trials else nw.lit(1.0),
    )
    found = rows.filter(is_impossible(nw.col("won"), nw.col("tried")))
    row = found.with_columns(nw.col("won").fill_null(0), nw.col("tried").fill_null(math.inf))
    variant, won_text, tried_text, won, tried = row.head(1).collect().rows()[0]
    owner = f"Variant {str(variant)!r}"
    if not columns.trials:
        raise InputError(
            f"{owner} has {str(won_text)!r} in {column!r}, which is not a yes or a no. Only rates "
            "can be analysed, not amounts: give a column of 1/0, true/false or yes/no or, if the "
            "rows are totals of successes, name their units with --trials."
        )
    if math.isfinite(won + tried):
        check_counts(won, tried, f"A row of variant {str(variant)!r}")
    name, text = (columns.trials, tried_text) if math.isfinite(won) else (column, won_text)
    raise InputError(
        f"{owner} has {'nothing' if text is None else repr(str(text))} in {name!r}. "
        "Write each count in plain digits, like 12000."
    )
