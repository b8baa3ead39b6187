"""The lines of files and of frames in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import narwhals as nw
import polars as pl

from likelier.data.cells import numbers, strays
from likelier.data.cells.days import as_moments, without_clock
from likelier.data.columns import Columns
from likelier.data.experiment import Note
from likelier.data.faults import MOST_QUOTED, NO_ROWS, check_limits, unreadable_filter
from likelier.data.request import Request
from likelier.data.sources.engines import wrong_type
from likelier.data.sources.part import Part
from likelier.errors import InputError, count_of, listed
from likelier.metrics import LARGEST_VALUE
from likelier.validation import find_name

_GLANCE = 20_000  # rows, in which a column of ids shows that it is past a limit
_DERIVED_ROWS = 2**19  # at a time, so that many formulas take little memory
_SHEET_ROWS = 2**20  # a spreadsheet's most, past which a total can only be at the end


class LocalLines:
    """Files and in-memory frames, read by Polars a batch at a time."""

    def __init__(self, parts: list[Part], columns: Columns, request: Request) -> None:
        self.parts, self.columns, self.request = parts, columns, request
        self._skipped: list[str] = []

    @property
    def notes(self) -> list[Note]:
        """What the last reading took for granted or passed over."""
        notes = [*dict.fromkeys(note for part in self.parts for note in part.notes)]
        if self._skipped:
            rows, words = count_of(len(self._skipped), "row"), dict.fromkeys(self._skipped)
            notes.append(Note("rows_skipped", f"Skipped {rows} of no data: {listed(words)}."))
        return notes

    def batches(
        self,
        extra: Callable[[pl.DataFrame, Part, int], dict[str, pl.Series]] | None = None,
        surveys: bool = True,
    ) -> Iterator[pl.DataFrame]:
        """The lines, with any `extra` columns made from a batch, its part and its first row."""
        self._skipped, rows_read = [], 0
        currencies: dict[str, set[str]] = defaultdict(set)
        for part in self.parts:
            names, first_row = self._names(part), part.first_row
            surveyed = self._names(part, self.columns.surveyed if surveys else {})
            wanted = {*self._inputs(part, self.columns.by_key), *surveyed.values()}
            for batch in self._slices(part.batches(part.columns if extra else [*wanted])):
                lines = self._read(batch, part, currencies)
                for key, name in surveyed.items():
                    lines = lines.with_columns(self._surveyed(key, batch[name]).alias(key))
                if extra:
                    lines = lines.with_columns(**extra(batch, part, first_row))
                skipped = self._strays(lines, batch, part, names, first_row)
                self._check_filters(lines, skipped, batch, part, first_row)
                if len(skipped):
                    self._skipped += strays.first_words(batch[skipped.sort()])
                    is_data = pl.repeat(True, len(lines), eager=True).scatter(skipped, False)
                    lines = lines.filter(is_data)
                if not rows_read:
                    first = lines.head(_GLANCE)
                    kept = first.filter(pl.col("filter") == 1) if "filter" in first else first
                    check_limits(kept, self.columns.labels)
                first_row, rows_read = first_row + len(batch), rows_read + len(batch)
                if self.request.on_read:
                    self.request.on_read(rows_read)
                yield lines
        if not (rows_read or self.request.declared):
            raise InputError(NO_ROWS.replace("The data", self.parts[0].name or "The data"))

    def plain_batches(self, fingerprints: bool = False) -> Iterator[pl.DataFrame]:
        """Batches that can be joined, with a hash of every cell if identical rows matter."""

        def hashed(batch: pl.DataFrame, _: Part, __: int) -> dict[str, pl.Series]:
            return {"copy": batch.drop(pl.selectors.object()).hash_rows()}

        return map(_with_plain_labels, self.batches(hashed if fingerprints else None))

    def find(self, cell: str, is_odd: nw.Expr) -> pl.DataFrame:
        """The lines with an odd cell, with its text as written and its place."""

        def written(batch: pl.DataFrame, part: Part, first_row: int) -> dict[str, pl.Series]:
            return self._written(cell, batch, part, first_row)

        kept = [key for key in ("by", "variant") if key in self.columns.labels]
        found = []
        for lines in self.batches(written):
            odd = nw.from_native(lines).filter(is_odd).to_native()
            found.append(odd.select(*kept, "text", "place").head(MOST_QUOTED))
            if len(odd) and "by" not in kept:
                break
        return pl.concat(found, how="vertical_relaxed")

    def filtered(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of some rows, as they were written, that the filter keeps."""
        if "filter" not in self.columns.numbers:
            return rows
        formula = self.columns.formulas[self.columns.numbers["filter"]]
        numbers = partial(self._readers[self.parts[0].name].read, is_count=False, currencies=set())
        return rows.filter(formula.of_rows(rows.get_column, numbers, self.request) == 1)

    def _slices(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            yield from (
                batch.iter_slices(_DERIVED_ROWS)
                if self.columns.formulas and len(batch)
                else [batch]
            )

    def _read(
        self, batch: pl.DataFrame, part: Part, currencies: dict[str, set[str]]
    ) -> pl.DataFrame:
        columns, reader, names = self.columns, self._readers[part.name], self._names(part)
        read: dict[str, pl.Series] = {}

        def as_numbers(cells: pl.Series) -> pl.Series:
            if cells.name not in read:
                read[cells.name] = reader.read(
                    _checked(cells, "number"), False, currencies[cells.name]
                )
            return read[cells.name]

        def cells(name: str) -> pl.Series:
            return _checked(batch[self._names(part, {name: name})[name]], "label")

        lines = {}
        for key, name in columns.by_key.items():
            if name in columns.formulas:
                lines[key] = columns.formulas[name].of_rows(cells, as_numbers, self.request)
                continue
            lines[key] = _checked(batch[names[key]], key)
            if key in columns.numbers:
                lines[key] = reader.read(lines[key], key in columns.counts, currencies[name])
        return pl.DataFrame(lines)

    def _written(
        self, cell: str, batch: pl.DataFrame, part: Part, first_row: int
    ) -> dict[str, pl.Series]:
        """The text of each row's cell, or of the cells behind a formula, and its place."""
        rows = pl.int_range(first_row, first_row + len(batch), eager=True).cast(pl.String)
        place = " (row " + rows + (f" of {part.name})" if part.name else ")")
        cells = [
            batch[x].cast(pl.String) for x in self._inputs(part, {cell: self.columns.by_key[cell]})
        ]
        text = pl.select(pl.concat_str(cells, separator=", ", ignore_nulls=True)).to_series()
        return {"text": text, "place": place}

    def _check_filters(
        self, lines: pl.DataFrame, skipped: pl.Series, batch: pl.DataFrame, part: Part, row: int
    ) -> None:
        is_stray = pl.col("index").is_in(skipped.implode())
        for key in (key for key in self.columns.conditions if lines[key].dtype.is_float()):
            is_odd = pl.col(key) > 1
            if key != "filter" and "filter" in lines:
                is_odd &= pl.col("filter") == 1
            if len(odd := lines.with_row_index("index").filter(is_odd & ~is_stray)):
                first = odd["index"][0]
                text, place = self._written(key, batch[first], part, row + first).values()
                formula = self.columns.formulas[self.columns.numbers[key]]
                raise unreadable_filter(formula.text, text[0], place[0])

    def _inputs(self, part: Part, columns: dict[str, str]) -> list[str]:
        """The part's own columns that are behind these."""
        inputs = {x: x for name in columns.values() for x in self.columns.inputs(name)}
        return [*self._names(part, inputs).values()]

    def _surveyed(self, key: str, cells: pl.Series) -> pl.Series:
        if key == "moment":
            return as_moments(cells, self.request)
        return without_clock(cells) if key == "day" else _checked(cells, key)

    def _names(self, part: Part, columns: dict[str, str] | None = None) -> dict[str, str]:
        plain = {
            x: name for x, name in self.columns.by_key.items() if name not in self.columns.formulas
        }
        wanted = plain if columns is None else columns
        try:
            return {key: find_name(name, part.columns, "column") for key, name in wanted.items()}
        except InputError as error:
            raise InputError(f"{part.name} is unlike {self.parts[0].name}. {error}") from None

    @cached_property
    def _readers(self) -> dict[str, numbers.Numbers]:
        def reader(part: Part) -> numbers.Numbers:
            names = self._names(part)
            plain = (names[key] for key in self.columns.numbers if key in names)
            written = {
                x: x for each in self.columns.formulas.values() for x in each.written_numbers
            }
            wanted = [*dict.fromkeys([*plain, *self._names(part, written).values()])]

            def all_cells() -> Iterator[pl.Series]:
                for batch in part.batches(wanted):
                    yield from (batch[x] for x in wanted if batch[x].dtype == pl.String)

            def point_is_usual() -> bool:
                others = (own for name, own in self._readers.items() if name != part.name)
                return part.point_is_usual and all(x.shown_anywhere != "," for x in others)

            decimal = self.request.decimal
            return numbers.Numbers(all_cells, decimal, point_is_usual, names.get("trials"))

        return {part.name: reader(part) for part in self.parts}

    def _strays(
        self, lines: pl.DataFrame, batch: pl.DataFrame, part: Part, names: dict[str, str], row: int
    ) -> pl.Series:
        """The places of the rows that are no data."""
        # An event's name stands where a unit's variant does.
        labels = {"variant": names.get("name") or names.get("unit", "")} | names
        numbers = [key for key in self.columns.numbers if key in names]
        first = lines[next(iter(numbers), next(iter(names)))]
        derived = [x for x in self.columns.numbers if x not in (*names, *self.columns.conditions)]
        places = pl.Series(dtype=pl.UInt32)
        may_stray = (
            bool(derived) or not _all_read(first, labels["variant"]) if part.is_sheet else False
        )
        if first.has_nulls() or may_stray:
            lacking = pl.repeat(True, len(lines), eager=True)
            for key in numbers:
                lacking &= ~lines[key].cast(pl.Float64).is_finite().fill_null(False)
            for key in derived:  # a formula can make something of blanks
                cells = batch.select(self._inputs(part, {key: self.columns.numbers[key]}))
                is_blank = pl.all_horizontal(pl.all().cast(pl.String).fill_null("") == "")
                is_read = (lines[key].abs() < LARGEST_VALUE).fill_null(False)
                lacking &= cells.select(is_blank).to_series() | ~is_read
            places = strays.stray_rows(batch, lacking, labels)
            if (second := strays.other_header(batch[places], labels)) is not None:
                raise InputError(
                    f"Row {row + places[second]:,} of {part.name or 'the frame'} begins another "
                    "table, with other columns. Keep one table in a file."
                )
        if part.is_sheet:
            start = 0 if row < _SHEET_ROWS else max(len(batch) - _GLANCE, 0)
            places = places.append(strays.comments(batch[start:], labels) + start)
            if "trials" not in names:
                places = places.append(strays.total_rows(batch[start:], labels) + start)
            places = places.unique()
        return places


def _checked(cells: pl.Series, key: str) -> pl.Series:
    dtype = cells.dtype
    is_number = key.startswith(("number", "trials", "probability"))
    unreadable = dtype in (pl.Date, pl.Datetime, pl.Time, pl.Binary)
    if dtype.is_nested() or dtype == pl.Object or (is_number and unreadable):
        raise wrong_type(cells.name, dtype)
    return cells


def _all_read(cells: pl.Series, heading: str) -> bool:
    if cells.dtype == pl.String:
        return not cells.is_in(["", heading]).any()
    return bool(cells.is_finite().all())


def _with_plain_labels(lines: pl.DataFrame) -> pl.DataFrame:
    zoned = pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC")
    coded = pl.selectors.categorical() | pl.selectors.enum()
    lines = lines.with_columns(zoned, coded.cast(pl.String))
    if lines.schema.get("variant") == pl.String:  # it groups in half the time
        return lines.cast({"variant": pl.Categorical})
    return lines
