"""CSV and its kin, parsed by PyArrow. Every cell is text, so none is retyped from a sample."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyarrow import csv

from likelier.data.options import TableOptions
from likelier.data.sources.headers import HEAD_ROWS, find_header
from likelier.data.sources.part import Part, prefetched
from likelier.data.sources.text import LONGEST_LINE, TextFile
from likelier.errors import InputError

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 40
_SURELY_ROWS = 18  # separators in one cell, where each of its lines has as many as a row


class Parsed(NamedTuple):
    """The rows of a block of text."""

    regular: pl.DataFrame  # those of the expected width
    others: dict[int, tuple[str, ...]]  # by their index among all
    unfinished: str  # the last row, if the block ends inside its quotes


def parse(text: str, separator: str, width: int) -> Parsed:
    """Split whole lines into rows and cells."""
    # This ending closes a quote that is open, and makes its row too wide, so that it is set aside.
    ending = f'\0"{separator * (width + 1)}'
    regular, (*aside, last) = _read(text + ending, separator, width)
    by_width, others = defaultdict(list), dict[int, tuple[str, ...]]()
    for row in aside:
        by_width[row.actual_columns].append(row)
    for own, rows in by_width.items():
        cells, _ = _read("".join(f"{row.text}\n" for row in rows), separator, own)
        others.update(zip((row.number - 1 for row in rows), cells.rows(), strict=True))
    return Parsed(regular, dict(sorted(others.items())), last.text.removesuffix(ending))


def _read(text: str, separator: str, width: int) -> tuple[pl.DataFrame, list[csv.InvalidRow]]:
    names, aside, data = [*map(str, range(width))], list[csv.InvalidRow](), text.encode()

    def set_aside(row: csv.InvalidRow) -> str:
        aside.append(row)
        return "skip"

    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
        memory_pool=pa.system_memory_pool(),  # its own holds on to far more
    )
    return pl.DataFrame(pl.from_arrow(table, rechunk=False)), aside


def open_delimited(text: TextFile, options: TableOptions) -> Part:
    """The table in the text."""
    separator = "\t" if options.separator == "tab" else options.separator
    return _Delimited(text, separator or _separator(text.head), options.variant).part


def _separator(head: str) -> str:
    sample = "".join(islice(io.StringIO(head), _SAMPLE_LINES))
    present = [each for each in _SEPARATORS if each in sample]
    if len(present) < 2:
        return "".join(present) or ","
    import clevercsv  # noqa: PLC0415 - it takes a tenth of a second

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    return (dialect and dialect.delimiter) or present[0]


class _Delimited:
    """The rows under the header. Short ones are padded, and long or swallowed ones refused."""

    def __init__(self, text: TextFile, separator: str, heading: str | None) -> None:
        self.text, self.separator = text, separator
        sign = re.escape(separator)
        padding = re.compile(rf'(?<={sign}) +(?=")|(?<=") +(?={sign}|$)', re.MULTILINE)
        self.padding = padding if padding.search(text.head) else None
        head = self._head()
        self.header, self.columns, notes = find_header(head, text.name, heading)
        rows = [row for row in head[self.header + 1 :] if any(row)]
        widths = Counter(map(len, rows))
        is_numbered = [row[0] for row in rows] == [*map(str, range(1, len(rows) + 1))]
        if is_numbered and [*widths] == [len(self.columns) + 1] and any(row[-1] for row in rows):
            self.columns.insert(0, "column 0")  # R leaves its row numbers out of the header
        last = len(self.columns) - 1
        self.width = max(len(self.columns), max(widths, key=widths.__getitem__, default=0))
        # Under an empty last column, a spare separator may be a cell that was pushed along.
        self.may_trail = all(len(row) > last and row[last].strip() for row in rows)
        self.part = Part(
            self.columns,
            self.batches,
            first_row=self.header + 2,
            is_sheet=True,
            point_is_usual=separator == ",",
            notes=notes,
        )

    def batches(self, _: list[str]) -> Iterator[pl.DataFrame]:
        """Every column, since a fault may be in any."""
        rows_read, unfinished = 0, ""
        for block in prefetched(self.text.blocks()):
            regular, others, unfinished = self._parse(unfinished + block, self.width)
            above = max(self.header + 1 - rows_read, 0)
            batch = self._in_order(regular, others, rows_read, above)[above:]
            if '"' in block:
                self._check_quotes(batch, rows_read + above)
            rows_read += len(regular) + len(others)
            if len(unfinished) > LONGEST_LINE:
                break
            if len(batch):
                yield batch
        if unfinished:
            raise self._fault(rows_read, "a quote that is never closed")

    def _head(self) -> list[tuple[str, ...]]:
        lines = "".join(islice(io.StringIO(self.text.head), 2 * HEAD_ROWS))
        regular, others, _ = self._parse(lines, 1)
        rest = iter(regular.rows())
        return [others.get(row) or next(rest) for row in range(len(regular) + len(others))][
            :HEAD_ROWS
        ]

    def _parse(self, text: str, width: int) -> Parsed:
        return parse(self.padding.sub("", text) if self.padding else text, self.separator, width)

    def _in_order(
        self, regular: pl.DataFrame, others: dict[int, tuple[str, ...]], first: int, above: int
    ) -> pl.DataFrame:
        """All rows, with the header's columns. The first so many are `above` the data."""
        size, schema = len(self.columns), dict.fromkeys(self.columns, pl.String)
        spare = pl.nth(range(size, self.width)).str.strip_chars() != ""
        index = pl.int_range(len(regular) + len(others), eager=True)
        index = index.filter(~index.is_in([*others])) if others else index
        if (
            self.width > size
            and (is_long := regular.select(pl.any_horizontal(spare)).to_series()).any()
        ):
            others = others | dict(
                zip(index.filter(is_long), regular.filter(is_long).rows(), strict=True)
            )
            regular, index = regular.filter(~is_long), index.filter(~is_long)
        batch = regular[:, :size]
        batch.columns = self.columns
        if not others:
            return batch
        fitted = [self._fitted(others[x] if x >= above else (), first + x) for x in sorted(others)]
        batch = pl.concat([batch, pl.DataFrame(fitted, schema, orient="row")])
        return batch[index.append(pl.Series(sorted(others))).arg_sort()]

    def _fitted(self, cells: tuple[str, ...], row: int) -> tuple[str, ...]:
        size = len(self.columns)
        if len(cells) != self.width and any("\n" in x and self.separator in x for x in cells):
            raise self._fault(row, "a quote that is closed only in a later row")
        is_long = len(cells) > self.width and not self.may_trail
        if (is_long and any(cells)) or "".join(cells[size:]).strip():
            if not cells[0].startswith("# "):
                raise self._fault(row, f"{len(cells)} cells, and the header has {size}")
            cells = cells[:1]
        return cells[:size] + ("",) * (size - len(cells))

    def _check_quotes(self, batch: pl.DataFrame, first: int) -> None:
        """Refuse cells of several lines that are whole rows, caught between two stray quotes."""
        for cells in (column.alias("cell") for column in batch):
            if not (is_tall := cells.str.contains("\n", literal=True)).any():
                continue
            breaks, separators = (
                cells.filter(is_tall).str.count_matches(x, literal=True)
                for x in ("\n", self.separator)
            )
            are_rows = separators == breaks * (self.width - 1)
            if 2 * are_rows.sum() <= len(are_rows):  # a few such among others may be chance
                are_rows &= breaks * (self.width - 1) >= _SURELY_ROWS
            if are_rows.any():
                row = first + is_tall.arg_true().filter(are_rows)[0]
                raise self._fault(row, "a quote that is closed only in a later row")

    def _fault(self, row: int, fault: str) -> InputError:
        return InputError(
            f"Row {row + 1:,} of {self.text.name} has {fault}. Put quotes around a cell that holds "
            f"{self.separator!r}, and double any quotes inside it."
        )
