"""A source's rows as lines: the columns that are needed, under their keys, with numbers read."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

import narwhals as nw
import polars as pl

from likelier.data.cells import numbers, strays
from likelier.data.cells.names import unit_id
from likelier.data.columns import Columns
from likelier.data.experiment import Note
from likelier.data.faults import check_limits
from likelier.data.request import Request
from likelier.data.sources import Source, Table
from likelier.data.sources.part import Part
from likelier.errors import InputError, count_of, find_name, listed

_GLANCE = 20_000  # rows, in which a column of ids shows that it is past a limit
_SHEET_ROWS = 2**20  # a spreadsheet's most, past which a total can only be at the end
_MOST_QUOTED = 100_000


def lines_of(source: Source, columns: Columns, request: Request) -> "Lines":
    """The reader for this sort of source."""
    if isinstance(source, list):
        return LocalLines(source, columns, request)
    return EngineLines(source, columns)


class LocalLines:
    """Files and in-memory frames, read by Polars a batch at a time."""

    def __init__(self, parts: list[Part], columns: Columns, request: Request) -> None:
        self.parts, self.columns, self.request = parts, columns, request
        self._skipped: list[str] = []

    @property
    def notes(self) -> list[Note]:
        """What the last reading took for granted or passed over."""
        notes = [note for part in self.parts for note in part.notes]
        if self._skipped:
            rows, words = count_of(len(self._skipped), "row"), dict.fromkeys(self._skipped)
            notes.append(Note("rows_skipped", f"Skipped {rows} of no data: {listed(words)}."))
        return notes

    def batches(
        self, extra: Callable[[pl.DataFrame, Part, int], dict[str, pl.Series]] | None = None
    ) -> Iterator[pl.DataFrame]:
        """The lines, with any `extra` columns made from a batch, its part and its first row."""
        self._skipped, rows_read = [], 0
        currencies: dict[str, set[str]] = defaultdict(set)
        for part in self.parts:
            names, reader, first_row = self._names(part), self._readers[part.name], part.first_row
            for batch in part.batches(part.columns if extra else [*{*names.values()}]):
                lines = pl.DataFrame({key: _checked(batch[x], key) for key, x in names.items()})
                lines = lines.with_columns(
                    reader.read(batch[names[x]], x in self.columns.counts, currencies[x]).alias(x)
                    for x in self.columns.numbers
                )
                if extra:
                    lines = lines.with_columns(**extra(batch, part, first_row))
                lines = self._without_strays(lines, batch, part, names, first_row)
                if not rows_read:
                    check_limits(lines.head(_GLANCE), self.columns.labels)
                first_row, rows_read = first_row + len(batch), rows_read + len(batch)
                if self.request.on_read:
                    self.request.on_read(rows_read)
                yield lines
        if not rows_read:
            raise InputError(NO_ROWS)

    def whole(self, fingerprints: bool = False) -> pl.DataFrame:
        """All the lines, with their order and, to tell identical rows, a hash of every cell."""

        def hashed(batch: pl.DataFrame, _: Part, __: int) -> dict[str, pl.Series]:
            return {"copy": batch.drop(pl.selectors.object()).hash_rows()}

        batches = map(_with_plain_labels, self.batches(hashed if fingerprints else None))
        return pl.concat(batches, how="vertical_relaxed").with_row_index("order")

    def find(self, cell: str, is_odd: nw.Expr) -> pl.DataFrame:
        """The lines with an odd cell, with its text as written and its place."""

        def written(batch: pl.DataFrame, part: Part, first_row: int) -> dict[str, pl.Series]:
            rows = pl.int_range(first_row, first_row + len(batch), eager=True).cast(pl.String)
            place = " (row " + rows + (f" of {part.name})" if part.name else ")")
            return {"text": batch[self._names(part)[cell]].cast(pl.String), "place": place}

        kept = [key for key in ("by", "variant") if key in self.columns.labels]
        found = []
        for lines in self.batches(written):
            odd = nw.from_native(lines).filter(is_odd).to_native()
            found.append(odd.select(*kept, "text", "place").head(_MOST_QUOTED))
            if len(odd) and "by" not in kept:
                break
        return pl.concat(found, how="vertical_relaxed")

    def _names(self, part: Part) -> dict[str, str]:
        try:
            return {
                key: find_name(x, part.columns, "column") for key, x in self.columns.by_key.items()
            }
        except InputError as error:
            raise InputError(f"{part.name} is unlike {self.parts[0].name}. {error}") from None

    @cached_property
    def _readers(self) -> dict[str, numbers.Numbers]:
        def reader(part: Part) -> numbers.Numbers:
            names = self._names(part)
            wanted = [*dict.fromkeys(names[key] for key in self.columns.numbers)]

            def all_cells() -> Iterator[pl.Series]:
                for batch in part.batches(wanted):
                    yield from (batch[x] for x in wanted if batch[x].dtype == pl.String)

            decimal = self.request.spelling.decimal
            return numbers.Numbers(all_cells, decimal, part.point_is_usual, names.get("trials"))

        return {part.name: reader(part) for part in self.parts}

    def _without_strays(
        self, lines: pl.DataFrame, batch: pl.DataFrame, part: Part, names: dict[str, str], row: int
    ) -> pl.DataFrame:
        # An event's name stands where a unit's variant does.
        labels = {"variant": names.get("name") or names.get("unit", "")} | names
        first = lines[next(iter(self.columns.numbers), next(iter(names)))]
        places = pl.Series(dtype=pl.UInt32)
        if first.has_nulls() or (part.is_sheet and not _all_read(first, labels["variant"])):
            lacking = pl.repeat(True, len(lines), eager=True)
            for key in self.columns.numbers:
                lacking &= ~lines[key].cast(pl.Float64).is_finite().fill_null(False)
            places = strays.stray_rows(batch, lacking, labels)
        if part.is_sheet and "trials" not in names:
            start = 0 if row < _SHEET_ROWS else max(len(batch) - _GLANCE, 0)
            totals = strays.total_rows(batch[start:], labels, [*names.values()])
            places = places.append(totals + start).unique()
        if places.is_empty():
            return lines
        self._skipped += strays.first_words(batch[places.sort()])
        return lines.filter(pl.repeat(True, len(lines), eager=True).scatter(places, False))


class EngineLines:
    """A table that stays inside its engine."""

    notes: tuple[Note, ...] = ()

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns, self._schema = table, columns, table.collect_schema()

    def lines(self, table: Table | None = None, **extra: nw.Expr) -> Table:
        """The lines of the table, or of one made from it, less those that are blank."""
        read = {key: self._label(name) for key, name in self.columns.labels.items()}
        read |= {key: self._number(name) for key, name in self.columns.numbers.items()}
        blank = nw.all_horizontal(nw.col(*read).is_null(), ignore_nulls=False)
        return (self.table if table is None else table).select(**read, **extra).filter(~blank)

    def find(self, cell: str, is_odd: nw.Expr) -> pl.DataFrame:
        """One line with an odd cell from each experiment and variant, with its text."""
        kept = [key for key in ("by", "variant") if key in self.columns.labels] or ["unit"]
        lines = self.lines(text=nw.col(self.columns.by_key[cell]).cast(nw.String)).filter(is_odd)
        found = lines.group_by(kept).agg(nw.col("text").min()).head(_MOST_QUOTED)
        return collected(found).with_columns(place=pl.lit(""))

    def _label(self, name: str) -> nw.Expr:
        dtype = self._schema[name]
        if dtype.is_nested():
            raise InputError(_wrong_type(name, dtype))
        return nw.col(name).fill_nan(None) if dtype.is_float() else nw.col(name)

    def _number(self, name: str) -> nw.Expr:
        dtype = self._schema[name]
        if dtype == nw.Boolean:
            return nw.col(name).cast(nw.Int32)
        if dtype.is_numeric():
            return nw.col(name).cast(nw.Float64).fill_nan(None)
        if dtype not in (nw.String, nw.Categorical, nw.Enum, nw.Unknown):
            raise InputError(_wrong_type(name, dtype))
        return numbers.in_engine(name)


Lines = LocalLines | EngineLines
NO_ROWS = "The data has a header but no rows. Check the export."


def collected(table: Table) -> pl.DataFrame:
    """A query's result."""
    result: pl.DataFrame = table.collect("polars").to_native()
    return result


def with_ids(lines: Table) -> Table:
    """Lines whose units are equal wherever their ids are."""
    dtype = lines.collect_schema()["unit"]
    if dtype.is_float():
        return lines.with_columns(nw.col("unit").fill_nan(None))
    return lines.with_columns(unit=unit_id("unit")) if dtype == nw.String else lines


def _checked(cells: pl.Series, key: str) -> pl.Series:
    dtype = cells.dtype
    is_number = key.startswith(("number", "trials", "probability"))
    unreadable = dtype.is_temporal() or dtype == pl.Binary
    if dtype.is_nested() or dtype == pl.Object or (is_number and unreadable):
        raise InputError(_wrong_type(cells.name, dtype))
    return cells


def _wrong_type(name: str, dtype: object) -> str:
    return f"The column {name!r} holds {dtype}. Cast it to text or numbers."


def _all_read(cells: pl.Series, heading: str) -> bool:
    if cells.dtype == pl.String:
        return not cells.is_in(["", heading]).any()
    return bool(cells.is_finite().all())


def _with_plain_labels(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))
