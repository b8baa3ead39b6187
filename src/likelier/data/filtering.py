"""What the filter on all metrics left out."""

import re

import polars as pl

from likelier.data.cells.names import folded
from likelier.data.experiment import Note
from likelier.data.groups import Within
from likelier.errors import InputError, count_of


class LeftOut:
    """Groups with their `rows`, their `units` that have no row left, and their `undecided` rows."""

    def __init__(self, groups: pl.DataFrame, where: str | None, kept: int) -> None:
        if where and not kept and len(groups):
            hint = "Text in it must match in its letter case too."
            if re.search(r"= *'[0-9]{4}-", where):
                hint = "To match all of a day's times, write date(COLUMN)."
            raise InputError(f'No row meets the filter "{where}". {hint}')
        self._groups, self._where = groups, where

    def notes(self, within: Within) -> list[Note]:
        """How much it was."""
        if not self._where:
            return []
        rows, undecided = (float(self._of(within)[x].sum()) for x in ("rows", "undecided"))
        message = f'Left out {count_of(rows, "row")} by the filter "{self._where}"'
        if undecided:
            message += f", {undecided:,.0f} of them because a cell in it is empty"
        return [Note("filtered", f"{message}.")]

    def variants(self, within: Within, remaining: list[str]) -> list[str]:
        """The variants that lost all their rows."""
        forms = set(map(folded, remaining))
        return [x for x in self._of(within)["variant"].unique().sort() if folded(x) not in forms]

    def of_remaining(self, within: Within, remaining: list[str]) -> pl.DataFrame:
        """The groups of the other variants, each with its variant's `place`."""
        groups, places = self._of(within), {folded(x): place for place, x in enumerate(remaining)}
        known = {x: places.get(folded(x)) for x in groups["variant"].unique()}
        place = pl.col("variant").replace_strict(known, default=None, return_dtype=pl.Int64)
        return groups.with_columns(place=place).drop_nulls("place")

    def _of(self, within: Within) -> pl.DataFrame:
        return self._groups.filter(pl.col("by") == within["by"]) if "by" in within else self._groups


NOTHING = pl.DataFrame(schema={"variant": pl.String, "by": pl.String})
