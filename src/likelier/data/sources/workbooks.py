"""Excel workbooks. Cells become text with all their digits, and are then read as a CSV's are."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from likelier.data.experiment import Note
from likelier.data.options import TableOptions
from likelier.data.sources.headers import find_header
from likelier.data.sources.part import Part
from likelier.errors import InputError, listed
from likelier.validation import find_name

MOST_UNPACKED = 10**9  # bytes
MOST_EMPTY = 12_000_000  # cells, which take memory as filled ones do
_EXTENT = re.compile(rb'dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"')


def open_workbook(path: Path, name: str, options: TableOptions) -> list[Part]:
    """The sheet that is asked for, or else each that has a table."""
    wanted = options.sheet
    try:
        if zipfile.is_zipfile(path):
            _check_size(path, name)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        shown = [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
        titles = shown if wanted is None else [find_name(wanted, book.sheet_names, "sheet")]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=True) for title in titles]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {name} as a workbook: {error}. Unpack it if it is an archive, and remove "
            "any password."
        ) from None
    if not (sheets := [each for each in sheets if min(each.height, each.width) > 1]):
        raise InputError(f"{name} has no table in {listed(titles)}. Check the export.")
    if len(sheets) > 1:
        return [replace(_table(each, name, options), sheet=each.name) for each in sheets]
    part = _table(sheets[0], name, options)
    if len(titles) > 1:
        message = f"Read {sheets[0].name!r}, the only sheet with a table."
        part.notes.append(Note("sheet_assumed", message))
    return [part]


def _table(sheet: CalamineSheet, name: str, options: TableOptions) -> Part:
    try:
        cells = sheet.to_python(preserve_errors=True)
    except (OverflowError, ValueError):
        raise InputError(
            f"{name} has a number that is formatted as a date or time, and is too large for one. "
            "Excel shows it as ####. Give it another format."
        ) from None
    rows = [[*map(_text, row)] for row in cells]
    top, left = sheet.start or (0, 0)
    place, columns, notes = find_header(rows, name, options.variant)
    for (first, column), (last, _) in sheet.merged_cell_ranges or []:
        # A name or date that is merged down several rows is that of each. A figure counts once.
        merged = rows[max(first - top, 0) : last - top + 1]
        if first - top > place and 0 <= column - left < sheet.width and merged:
            for row in [] if isinstance(cells[first - top][column - left], float | int) else merged:
                row[column - left] = merged[0][column - left]
    table = pl.DataFrame(rows[place + 1 :], dict.fromkeys(columns, pl.String), orient="row")
    first_row = top + place + 2
    return Part(columns, lambda _: iter([table]), first_row=first_row, is_sheet=True, notes=notes)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))  # an error's value is its text, like #DIV/0!


def _check_size(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
            raise InputError(
                f"{name} unpacks to over {MOST_UNPACKED / 1e9:g} GB, which is the limit for a "
                "workbook. Save its sheet as CSV."
            )
        for member in archive.infolist():
            with archive.open(member) as file:
                extent = _EXTENT.search(file.read(4096))
            letters = enumerate(reversed(extent[1] if extent else b""))
            width = sum((letter - ord("A") + 1) * 26**power for power, letter in letters)
            # A filled cell takes ten bytes or more.
            if extent and width * int(extent[2]) > MOST_EMPTY + member.file_size / 10:
                raise InputError(
                    f"A sheet of {name} reaches to cell {(extent[1] + extent[2]).decode()}, past "
                    f"the limit of {MOST_EMPTY:,} empty cells. Delete its unused rows and columns."
                )
