"""Some rows of a table that has been read once."""

from contextlib import suppress
from functools import cached_property

import polars as pl

from likelier.data.lines import Lines, LocalLines
from likelier.data.sources import Source, column_names
from likelier.data.sources.part import Part
from likelier.validation import find_name

GLANCE = 4_000  # rows


class Sample:
    """The columns that no metric uses, in a glance at the table or in a draw from all of it."""

    def __init__(self, lines: Lines, rows: float) -> None:
        """Only the `rows` that the filter keeps are sampled."""
        self._lines, self.rows, columns = lines, max(rows, 1), lines.columns
        self.source: Source = lines.parts if isinstance(lines, LocalLines) else lines.kept
        self.keys: dict[str, str] = {
            x: columns.labels[x] for x in ("by", "variant", "unit") if x in columns.labels
        }
        self.period = columns.labels.get("period")
        free = ("segment", "time", "period", "filter", "label")
        taken = {
            x
            for key, name in columns.by_key.items()
            if not key.startswith(free)
            for x in columns.inputs(name)
        }
        self.spare = [name for name in shared_columns(self.source) if name not in taken]
        self._filtered_by = (
            columns.inputs(columns.numbers["filter"]) if "filter" in columns.numbers else []
        )

    @cached_property
    def glance(self) -> pl.DataFrame:
        """A few thousand rows of a file or frame, whichever are the quickest to get."""
        assert isinstance(self.source, list)
        columns, first = [*self.keys.values(), *self.spare], self.source[0]
        if self.glance_is_random or not first.head:
            return self.drawn(columns, GLANCE)
        return _plain(first.head(columns, GLANCE))

    @property
    def glance_is_random(self) -> bool:
        """Whether the glance is from all over the table, and not its first rows."""
        return isinstance(self.source, list) and bool(self._filtered_by or not self.source[0].head)

    def drawn(self, columns: list[str], count: float) -> pl.DataFrame:
        """About so many rows, at random."""
        assert isinstance(self._lines, LocalLines)
        columns, share = [*dict.fromkeys([*columns, *self._filtered_by])], count / self.rows
        samples = [_of_part(part, columns, min(share, 1)) for part in self._lines.parts]
        rows = max(samples, key=len)
        with suppress(pl.exceptions.SchemaError):
            rows = pl.concat(samples, how="vertical_relaxed")
        return self._lines.filtered(rows)


def shared_columns(source: Source) -> list[str]:
    """The columns that every file has."""
    others = source[1:] if isinstance(source, list) else []
    return [name for name in column_names(source) if all(name in x.columns for x in others)]


def _of_part(part: Part, columns: list[str], share: float) -> pl.DataFrame:
    assert part.sample
    own = {find_name(name, part.columns, "column"): name for name in columns}
    rows = part.sample([*own], share)
    return _plain(rows if [*own] == [*own.values()] else rows.rename(own))


def _plain(rows: pl.DataFrame) -> pl.DataFrame:
    coded = {name: pl.String for name, x in rows.schema.items() if x in (pl.Categorical, pl.Enum)}
    return rows.cast(coded) if coded else rows  # type: ignore[arg-type]
