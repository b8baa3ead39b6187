"""Rows that cannot be analysed as they stand, and what to tell their owner."""

from typing import Any

import narwhals as nw

from likelier.data.columns import Columns
from likelier.data.experiment import MOST_VARIANTS
from likelier.data.sources import Table
from likelier.errors import InputError, count_of
from likelier.stats.counts import MOST_UNITS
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
            raise InputError(_describe_impossible(table, columns, column))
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
        if name.casefold() in _TOTALS and len(variants) > 2 and 2 * count == units.sum():
            raise InputError(f"{name!r} is the sum of the other variants. Remove its row.")


def _describe_impossible(table: Table, columns: Columns, column: str) -> str:
    """The first impossible row, fetched again to quote it as it was written."""
    trials = columns.number(columns.trials) if columns.trials else nw.lit(1.0)
    written = {"variant": columns.variant, "value": column, "total": columns.trials}
    quoted = {key: nw.col(name) for key, name in written.items() if name}
    rows = table.select(**quoted, won=columns.number(column), tried=trials)
    found = rows.filter(is_impossible(nw.col("won"), nw.col("tried"))).select(*quoted).head(1)
    cells = ("" if cell is None else str(cell) for cell in found.collect().rows()[0])
    variant, value, *total = cells
    if total:
        return (
            f"Variant {variant!r} has {value!r} in {column!r} and {total[0]!r} in "
            f"{columns.trials!r}. Both must be whole numbers in plain digits, up to "
            f"{MOST_UNITS:,}, with no more successes than trials."
        )
    return (
        f"Variant {variant!r} has {value!r} in {column!r}, which is not a yes or a no. A rate "
        "needs 1/0, true/false or yes/no. If the rows are totals, name their units with --trials."
    )
