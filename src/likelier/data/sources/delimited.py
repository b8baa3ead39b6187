"""CSV and its kin. Every cell is read as text, so that none is retyped from a sample."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from likelier.data.request import Spelling
from likelier.data.sources.headers import HEAD_ROWS, find_header
from likelier.data.sources.part import Part
from likelier.data.sources.text import LONGEST_LINE, TextFile
from likelier.errors import InputError

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 40
_SPACED_QUOTE = re.compile('(?:^|[,;\t|]) +"', re.MULTILINE)


def open_delimited(text: TextFile, spelling: Spelling) -> Part:
    """The table in the text."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    separator = "\t" if spelling.separator == "tab" else spelling.separator
    return _Delimited(text, separator or _separator(text.head), spelling.heading).part


def _separator(head: str) -> str:
    sample = "".join(islice(io.StringIO(head), _SAMPLE_LINES))
    present = [each for each in _SEPARATORS if each in sample]
    if len(present) < 2:
        return "".join(present) or ","
    import clevercsv  # noqa: PLC0415 - it takes a tenth of a second

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    return (dialect and dialect.delimiter) or present[0]


class _Delimited:
    """Polars reads regular rows. Python's reader takes the blocks that it will not, or says why."""

    def __init__(self, text: TextFile, separator: str, heading: str | None) -> None:
        self.text, self.separator = text, separator
        reader = csv.reader(io.StringIO(text.head), delimiter=separator, skipinitialspace=True)
        head = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
        place, self.columns, notes = find_header([row for row, _ in head], text.name, heading)
        self.lines_above = head[place][1]
        rows = [row for row, _ in head[place + 1 :] if any(row)]
        widths = Counter(map(len, rows))
        is_numbered = [row[0] for row in rows] == [*map(str, range(1, len(rows) + 1))]
        if is_numbered and [*widths] == [len(self.columns) + 1] and any(row[-1] for row in rows):
            self.columns.insert(0, "column 0")  # R leaves its row numbers out of the header
        last = len(self.columns) - 1
        self.width = max(len(self.columns), max(widths, key=widths.__getitem__, default=0))
        # Under an empty last column, a spare separator may be a cell that was pushed along.
        self.may_trail = all(len(row) > last and row[last].strip() for row in rows)
        self.has_spaced_quotes = bool(_SPACED_QUOTE.search(text.head))
        self.part = Part(
            self.columns,
            self.batches,
            first_row=place + 2,
            is_sheet=True,
            point_is_usual=separator == ",",
            notes=notes,
        )

    def batches(self, _: list[str]) -> Iterator[pl.DataFrame]:
        """Every column, since a row with too many cells shows only then."""
        blocks, rows_read = self.text.blocks(), self.part.first_row
        first = next(blocks).split("\n", self.lines_above)[self.lines_above :]
        block = "".join(first)
        while block:
            batch = self._regular(block)
            if batch is None:
                # The block may end inside a quoted cell of several lines.
                while block.count('"') % 2 and (more := next(blocks, "")):
                    block += more
                batch = self._irregular(block, rows_read)
            if '"' in block and block.count("\n") > len(batch):
                self._check_quotes(batch, rows_read)
            yield batch
            rows_read += len(batch)
            block = next(blocks, "")

    def _check_quotes(self, batch: pl.DataFrame, first_row: int) -> None:
        """Refuse cells of several lines that are whole rows, caught between two stray quotes."""
        for cells in batch:
            breaks = cells.str.count_matches("\n", literal=True)
            separators = cells.str.count_matches(self.separator, literal=True)
            caught = ((breaks > 0) & (separators == breaks * (batch.width - 1))).arg_true()
            if 2 * len(caught) > (breaks > 0).sum():
                raise InputError(
                    f"Row {first_row + caught[0]:,} of {self.text.name} has a quote in "
                    f"{cells.name!r} that is closed only in a later row. Remove it, or double it "
                    "and put quotes around the cell."
                )

    def _regular(self, block: str) -> pl.DataFrame | None:
        if self.has_spaced_quotes:
            return None
        spare = [f"\0{place}" for place in range(len(self.columns), self.width)]
        try:
            batch = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self.separator,
                schema=dict.fromkeys([*self.columns, *spare], pl.String),
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        return None if any(batch[name].count() for name in spare) else batch.drop(spare)

    def _irregular(self, block: str, first_row: int) -> pl.DataFrame:
        size, rows = len(self.columns), list[list[str]]()
        unpadded = re.sub(rf'" +(?={re.escape(self.separator)}|$)', '"', block, flags=re.MULTILINE)
        lines = io.StringIO(unpadded)
        try:
            for row in csv.reader(
                lines, delimiter=self.separator, skipinitialspace=True, strict=True
            ):
                is_long = len(row) > self.width and not self.may_trail
                if (is_long and any(row)) or "".join(row[size:]).strip():
                    if not row[0].startswith("# "):
                        raise csv.Error(f"{len(row)} cells, and the header has {size}")
                    row[1:] = []
                rows.append(row[:size] + [""] * (size - len(row)))
        except csv.Error as error:
            fault = str(error) if "cells" in str(error) else "a quote that does not end its cell"
            raise InputError(
                f"Row {first_row + len(rows):,} of {self.text.name} has {fault}. Put quotes around "
                f"a cell that holds {self.separator!r}, and double any quotes inside it."
            ) from None
        return pl.DataFrame(rows, dict.fromkeys(self.columns, pl.String), orient="row")
