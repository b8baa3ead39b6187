"""Faults that rows of units and rows of totals share."""

from collections.abc import Collection
from typing import Any

from likelier.errors import InputError, count_of
from likelier.stats.posterior import Array

Group = dict[str, Any]  # one line of what a query returns

MOST_SEGMENTS = 100
_TOTALS = {"total", "totals", "grand total", "sum", "all", "overall"}


def refuse_empty(column: str, rows: int, missing: str | None) -> None:
    """Refuse empty outcomes, unless the user has said what they mean."""
    if rows and missing is None:
        raise InputError(
            f"The column {column!r} is empty in {count_of(rows, 'row')}. Use --missing zero if "
            "that means no or nothing, or --missing drop to leave such rows out."
        )


def check_segments(segments: Collection[object], column: str | None) -> None:
    """Refuse a column that is no way to divide units."""
    if len(segments) > MOST_SEGMENTS:
        raise InputError(
            f"The column {column!r} has more than {MOST_SEGMENTS} different values, which is the "
            "limit for segments. Group them first."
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
