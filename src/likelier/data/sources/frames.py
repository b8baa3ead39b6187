"""Data frames. Those in memory lend their columns to Polars, which is the quickest with them."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from likelier.data.sources.part import Part
from likelier.data.sources.samples import places
from likelier.errors import InputError

# Rows in a batch. Small ones convert faster, and a Polars frame needs no converting.
_BATCH, _POLARS_BATCH = 1_000_000, 16_000_000
_LARGE = 500_000  # rows


def open_frame(data: Any) -> list[Part] | nw.LazyFrame[Any]:
    """A frame in memory or a lazy Polars one as a part, and any other as its engine's table."""
    if nw.dependencies.is_pandas_dataframe(data):
        return [_from_pandas(data)]
    if isinstance(data, pl.LazyFrame):
        return [from_scan(data)]
    if nw.dependencies.is_pyspark_dataframe(data):  # which takes a dot for a field of a struct
        data = data.toDF(*(name.replace(".", " ") for name in data.columns))
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError(_SAME_NAME) from None
    if isinstance(frame, nw.LazyFrame):
        return frame
    if not isinstance(frame, nw.DataFrame):
        if not (hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")):
            raise InputError(
                f"Cannot analyse a {type(data).__name__}. Give a file's path, or a data frame."
            )
        frame = nw.from_native(pl.DataFrame(data))
    held, size = frame.to_dict(), _POLARS_BATCH if frame.implementation.is_polars() else _BATCH

    def batches(columns: list[str]) -> Iterator[pl.DataFrame]:
        for start in range(0, len(frame) or 1, size):
            yield pl.DataFrame({x: _lent(held[x][start : start + size]) for x in columns})

    def sample(columns: list[str], share: float) -> pl.DataFrame:
        drawn = places(len(frame), share) if share < 1 else slice(None)
        return pl.DataFrame({name: _lent(held[name][drawn]) for name in columns})

    return [Part(frame.columns, batches, sample, is_large=len(frame) > _LARGE, is_held=True)]


def _lent(column: nw.Series[Any]) -> pl.Series:
    if column.implementation.is_polars() or not isinstance(column.dtype, nw.Decimal | nw.Unknown):
        return column.to_polars()
    return pl.Series([x if x is None else str(x) for x in column.to_list()], dtype=pl.String)


def from_scan(scan: pl.LazyFrame) -> Part:
    """A lazy Polars frame, of which one batch is in memory at a time."""

    def batches(columns: list[str]) -> Iterator[pl.DataFrame]:
        yield from scan.select(map(pl.selectors.by_name, columns)).collect_batches(
            chunk_size=_BATCH
        )

    def sample(columns: list[str], share: float) -> pl.DataFrame:
        is_drawn = pl.col("\0").hash() / 2.0**64 <= share
        drawn = scan.with_row_index("\0").filter(is_drawn)
        return drawn.select(map(pl.selectors.by_name, columns)).collect(engine="streaming")

    def head(columns: list[str], rows: int) -> pl.DataFrame:
        return scan.select(map(pl.selectors.by_name, columns)).head(rows).collect()

    return Part(scan.collect_schema().names(), batches, sample, head, is_large=True)


_SAME_NAME = "Two columns of the data frame have the same name. Rename one."


def _from_pandas(data: Any) -> Part:
    # An id or a variant in the index is a column like any other.
    levels = [name for name in data.index.names if name is not None and name not in data]
    flat = data.reset_index(levels) if levels else data
    labels = {str(label): label for label in flat.columns}
    if len(labels) < len(flat.columns):
        raise InputError(_SAME_NAME)

    def batches(columns: list[str]) -> Iterator[pl.DataFrame]:
        for start in range(0, len(flat), _BATCH):
            rows = flat.iloc[start : start + _BATCH]
            yield pl.DataFrame({name: _converted(rows[labels[name]]) for name in columns})

    def sample(columns: list[str], share: float) -> pl.DataFrame:
        drawn = places(len(flat), share) if share < 1 else slice(None)
        return pl.DataFrame({x: _converted(flat[labels[x]].iloc[drawn]) for x in columns})

    return Part(list(labels), batches, sample, is_large=len(flat) > _LARGE, is_held=True)


def _converted(column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    holds_objects = dtype.kind == "O" and getattr(dtype, "storage", None) != "pyarrow"
    if not holds_objects and find_spec("pyarrow"):
        with suppress(TypeError, ValueError, pl.exceptions.PolarsError):  # as for a zone of +05:30
            return pl.Series(column)
    # Python's objects can be of mixed types, so they are read as a file's text would be.
    try:
        codes, values = column.factorize()
    except TypeError:  # lists and the like
        codes, values = column.map(str).factorize()
    return pl.Series([*map(str, values), None], dtype=pl.String).gather(codes)
