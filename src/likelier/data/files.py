"""CSV files, scanned lazily and strictly."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import narwhals as nw
import polars as pl

from likelier.errors import InputError, listed

_LONGEST_HEADER = 1_000_000  # characters


@contextmanager
def scanned(paths: list[Path]) -> Iterator[tuple[pl.LazyFrame, bool]]:
    """The files as one table, and whether any has semicolons.

    Their faults show only when the table is read, and are caught here.
    """
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is given twice, so its rows would count twice. Give it once.")
    try:
        scans, separators = zip(*map(_scan, paths), strict=True)
        columns = [set(scan.collect_schema()) for scan in scans]
        for path, own in zip(paths, columns, strict=True):
            if odd := sorted(own ^ columns[0]):
                raise InputError(
                    f"{paths[0]} and {path} differ in the columns {listed(odd)}. "
                    "Files that are read together need the same header."
                )
        yield pl.concat(scans, how="diagonal"), ";" in separators
    except (pl.exceptions.ComputeError, nw.exceptions.ComputeError) as error:
        cause = str(error).strip().splitlines()[0].replace("defined in 'Schema'", "the header has")
        raise InputError(
            f"{', '.join(map(str, paths))} cannot be read as CSV: {cause}. Save it as CSV in "
            "UTF-8, with quotes around any cell that holds a comma."
        ) from None


def _scan(path: Path) -> tuple[pl.LazyFrame, str]:
    header = _header(path)
    try:
        separator = csv.Sniffer().sniff(header, delimiters=",;\t|").delimiter
    except csv.Error:
        separator = ","
    if sum(bool(name.strip()) for name in header.split(separator)) < 2:
        raise InputError(
            f"{path} starts with {header.strip()[:60]!r}, which is not a row of column names. "
            "Remove any lines above the header, and separate its names with commas."
        )
    # Every column is read as text, so that no value is retyped on the strength of a sample.
    line_end = "\r" if header.endswith("\r") else "\n"
    scan = pl.scan_csv(path, separator=separator, eol_char=line_end, infer_schema=False, glob=False)
    # Polars notices a row with too many cells, whose values have shifted, only if it reads every
    # column. This step keeps it from skipping those that the query does not use.
    strict = scan.map_batches(lambda batch: batch, projection_pushdown=False, streamable=True)
    return strict, separator


def _header(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give the path of a CSV file.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(_LONGEST_HEADER):
                if line.strip():
                    return line
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it as CSV in UTF-8.") from None
    raise InputError(f"{path} is empty. It needs a header, and rows of data under it.")
