"""Paths and data frames, opened as tables whose cells are still as they were written."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from likelier.data.options import TableOptions
from likelier.data.sources.engines import Table
from likelier.data.sources.frames import open_frame
from likelier.data.sources.part import Part, with_plain_names

__all__ = ["Source", "Table", "column_names", "opened"]

Source = list[Part] | Table  # read here, in batches; or left inside an engine


@contextmanager
def opened(data: object, options: TableOptions) -> Iterator[Source]:
    """Paths, globs, "-" for standard input, or a frame."""
    paths: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if not (paths and all(isinstance(path, str | os.PathLike) for path in paths)):
        source = open_frame(data)
        yield [*map(with_plain_names, source)] if isinstance(source, list) else source
        return
    from likelier.data.sources.files import open_files  # noqa: PLC0415 - frames need none of it

    with ExitStack() as temporaries:
        yield [*map(with_plain_names, open_files([*map(os.fspath, paths)], options, temporaries))]


def column_names(source: Source) -> list[str]:
    """The columns of the table, or of its first file."""
    return source[0].columns if isinstance(source, list) else source.collect_schema().names()
