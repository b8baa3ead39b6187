"""Faults that rows of units and rows of totals share."""

import math
from collections.abc import Collection
from typing import Any

import polars as pl

from likelier.data.experiment import MOST_VARIANTS, Note
from likelier.data.words import UNNAMED
from likelier.errors import InputError, count_of
from likelier.metrics.category import MOST_CATEGORIES

Group = dict[str, Any]  # one line of what a query returns

MOST_GROUPS = 1_000_000
MOST_FINEST = 50_000_000  # groups that are also apart by day and by cluster
MOST_QUOTED = 100_000  # odd cells that are fetched
NO_ROWS = "The data has a header but no rows. Check the export."
LIMITS = {
    "variant": (MOST_VARIANTS, "variants", "Is it the right column for --variant?"),
    "by": (100_000, "experiments", "Is it the right column for --by?"),
    "segment": (100, "segments", "Group them first."),
    "period": (10_000, "periods", "Round its times to the hour or day on which shares changed."),
    "category": (MOST_CATEGORIES, "categories", "For an amount, use mean:COLUMN."),
}


def check_combinations(count: int) -> None:
    """Refuse more groups than the limit."""
    if count > MOST_GROUPS:
        raise InputError(
            f"There are more than {MOST_GROUPS:,} combinations of experiment, variant, "
            "segment, period and category, which is the limit. Analyse fewer at a time."
        )


def check_limits(lines: pl.DataFrame, labels: dict[str, str]) -> None:
    """Refuse a column with more different values than any experiment has."""
    for key, column in labels.items():
        if (role := key.rstrip("0123456789").replace("value", "category")) not in LIMITS:
            continue
        most, noun, mend = LIMITS[role]
        if len(lines) <= most or (count := lines[key].n_unique()) <= most:
            continue
        if "by" in labels and key != "by":
            count = lines.group_by("by").agg(pl.col(key).n_unique()).select(pl.max(key)).item()
        if count > most:
            raise InputError(
                f"The column {column!r} has more than {most:,} different values, which is the "
                f"limit for {noun}. {mend}"
            )


def unreadable_filter(text: str, cells: str, place: str) -> InputError:
    """The error for a row in which a filter needs a number, and finds none."""
    return InputError(
        f'The filter "{text}" needs numbers, and finds {cells[:80]!r}{place}. Write numbers in '
        "plain digits, or write cast(COLUMN as text)."
    )


def refuse_empty(column: str, rows: int, missing: str | None) -> None:
    """Refuse empty outcomes, unless the user has said what they mean."""
    if rows and missing is None:
        raise InputError(
            f"The column {column!r} is empty in {count_of(rows, 'row')}. Use --missing zero if "
            "that means no or nothing, or --missing drop to leave such rows out."
        )


def one_chance(recorded: Collection[float], period: str) -> float:
    """A variant's probability of assignment in a period: NaN where it has no rows."""
    if recorded and max(recorded) > min(recorded) * (1 + 1e-3):
        raise InputError(
            f"A variant has the probabilities {min(recorded):g} and {max(recorded):g} in the "
            f"period {period!r}. Start a new period whenever the shares change."
        )
    return max(recorded, default=math.nan)


def without_unnamed(
    groups: pl.DataFrame, labels: dict[str, str], missing: str | None
) -> tuple[pl.DataFrame, list[Note]]:
    """Refuse rows of no variant, experiment or period; or leave out the first, if that is asked."""
    notes = []
    for key in (key for key in ("variant", "by", "period") if key in labels):
        unnamed = [name for name in groups[key].unique() if name.lower() in UNNAMED]
        if not unnamed:
            continue
        rows = count_of(float(groups["rows"].filter(groups[key].is_in(unnamed)).sum()), "row")
        if key != "variant" or missing != "drop":
            mend = "use --missing drop to leave out" if key == "variant" else "remove"
            raise InputError(
                f"The column {labels[key]!r} is {max(unnamed) or 'empty'} in {rows}. Fill it in, "
                f"or {mend} the rows that are not part of the experiment."
            )
        groups = groups.filter(~groups[key].is_in(unnamed))
        notes.append(Note("rows_skipped", f"Left out {rows} with no {labels[key]}."))
    return groups, notes
