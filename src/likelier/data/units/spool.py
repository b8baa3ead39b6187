"""Lines that are set aside in buckets, so that a large table is worked on a few at a time."""

import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from io import BytesIO
from itertools import groupby, pairwise
from threading import Lock
from typing import IO

import numpy as np
import polars as pl

from likelier.data.units.ids import spread
from likelier.errors import InputError

BUCKETS = 64
ALL_BUCKETS = range(BUCKETS)
_RUN = 500_000  # rows that are divided at once
_IN_MEMORY = 2**26  # bytes

Fetch = Callable[[], pl.DataFrame]


class Shelf:
    """Keeps frames in memory or, if it may spill, all but the first few in a temporary file."""

    def __init__(self, may_spill: bool) -> None:
        self._may_spill, self._bytes, self._lock = may_spill, 0.0, Lock()

    def put(self, frame: pl.DataFrame) -> Fetch:
        """Keep a frame, and return the function that fetches it."""
        if self._may_spill:
            self._bytes += frame.estimated_size()
        if self._bytes <= _IN_MEMORY:
            return lambda: frame
        data = frame.write_ipc_stream(None).getbuffer()
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to a folder with "
                "room for twice the columns in use."
            ) from None
        return partial(self._read, start, len(data))

    def _read(self, start: int, size: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(start)
            data = self._file.read(size)
        return pl.read_ipc_stream(BytesIO(data))

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed with the shelf
        weakref.finalize(self, file.close)
        return file


class Spool:
    """One table's lines. Those of a unit share a bucket, and keep their order."""

    def __init__(self, shelf: Shelf, divides: bool) -> None:
        """Unless it `divides` them, the lines can only be read all at once."""
        self._shelf, self._divides, self.bytes = shelf, divides, 0
        self._runs: list[list[Fetch]] = []  # with a piece for each bucket
        self._waiting: list[pl.DataFrame] = []
        self._empties: list[pl.DataFrame] = []  # of each schema, as files may differ in type

    @property
    def id_types(self) -> list[pl.DataType]:
        """The types in which the units have come."""
        return [empty["unit"].dtype for empty in self._empties if "unit" in empty]

    def add(self, batch: pl.DataFrame) -> None:
        """Take the next lines."""
        if all(batch.schema != empty.schema for empty in self._empties):
            self._empties.append(batch.clear())
            _joined(self._empties)  # so that files that do not fit together are refused at once
        self.bytes += int(batch.estimated_size())
        for rows in batch.iter_slices(_RUN):
            self._waiting.append(rows)
            if self._divides and sum(map(len, self._waiting)) >= _RUN:
                self.divide()

    def divide(self) -> None:
        """Put the lines that are waiting into their buckets."""
        for _, batches in groupby(self._waiting, lambda batch: batch.schema):
            self._runs.append([*map(self._shelf.put, _in_buckets(pl.concat(batches)))])
        self._waiting = []

    def read(self, buckets: range) -> pl.DataFrame:
        """The lines in some buckets, and any that are not yet divided."""
        pieces = [run[bucket]() for bucket in buckets for run in self._runs]
        return _joined([*self._empties, *pieces, *self._waiting])


def _in_buckets(lines: pl.DataFrame) -> list[pl.DataFrame]:
    if "unit" in lines:
        bucket = spread(lines["unit"]).to_numpy().astype(np.uint8) % BUCKETS
        order = bucket.argsort(kind="stable")
        lines = lines.rechunk().select(pl.all().gather(pl.Series(order.astype(np.uint32))))
        edges = np.r_[0, np.bincount(bucket, minlength=BUCKETS).cumsum()]
    else:
        edges = np.arange(BUCKETS + 1) * len(lines) // BUCKETS
    return [lines.slice(start, end - start) for start, end in pairwise(edges.tolist())]


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    if len({frame.schema.get("variant") for frame in frames}) > 1:  # numbers in one file only
        frames = [frame.cast({pl.Categorical: pl.String}) for frame in frames]
    try:
        return pl.concat(frames, how="vertical_relaxed")
    except pl.exceptions.SchemaError as error:
        raise InputError(
            f"The files' columns differ in type: {str(error).splitlines()[0]}."
        ) from None
