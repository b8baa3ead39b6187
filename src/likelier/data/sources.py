"""Paths and data frames, opened as one kind of lazy table."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import narwhals as nw

from likelier.errors import InputError

Table = nw.LazyFrame[Any]


@contextmanager
def opened(data: object) -> Iterator[tuple[Table, bool]]:
    """Paths or a data frame, as a lazy table; and whether 1.234 may be thousands."""
    paths: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from likelier.data.files import scanned  # noqa: PLC0415 - only files need Polars

        with scanned([Path(path).expanduser() for path in paths]) as (frame, has_semicolons):
            yield nw.from_native(frame), has_semicolons
    else:
        yield _lazy(data), False


def _lazy(data: object) -> Table:
    if nw.dependencies.is_pandas_dataframe(data):
        # An id or a variant in the index is a column like any other.
        levels = [name for name in data.index.names if name is not None and name not in data]
        flat = data.reset_index(levels) if levels else data
        data = flat.set_axis(list(map(str, flat.columns)), axis=1)
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("Two columns of the data frame have the same name. Rename one.") from None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"Cannot analyse a {type(data).__name__}. Give the path of a CSV file, or a data frame."
        )
    return frame.lazy()
