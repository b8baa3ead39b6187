"""Paths, databases and data frames, opened as tables whose cells are as they were written."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from likelier.data.options import TableOptions
from likelier.data.sources.databases import Database, is_database
from likelier.data.sources.engines import Table
from likelier.data.sources.frames import open_frame
from likelier.data.sources.part import Part, with_plain_names
from likelier.errors import InputError, listed

__all__ = ["Source", "Sources", "Table", "column_names", "one_sheet_each"]

Source = list[Part] | Table  # read here, in batches; or left inside an engine


class Sources:
    """An analysis's tables. Each is paths, globs, "-" for standard input, a frame or a database."""

    def __init__(self, data: object, options: TableOptions, temporaries: ExitStack) -> None:
        self._options, self._temporaries = options, temporaries
        self._logs: dict[object, Source] = {}
        paths = _paths(data)
        self._database = Database(paths) if any(map(is_database, paths)) else None
        if self._database:
            temporaries.callback(self._database.close)
            self.main: Source = self._database.rows(options.table, options.sql)
        elif options.table or options.sql:
            raise InputError(
                "--table and --sql are for a database. Give its URL, as postgres://host/shop, or "
                "the path of a SQLite or DuckDB file."
            )
        else:
            self.main = self._opened(data, options)

    def events(self, data: object) -> Source:
        """A table of events, opened once. Beside a database, it is a table's name or a query."""
        paths = _paths(data)
        if (key := (*paths,) or id(data)) not in self._logs:
            if self._database and len(paths) == 1:
                self._logs[key] = self._database.named_or_selected(paths[0])
            elif any(map(is_database, paths)):
                raise InputError("The assignments and the events must be in the same database.")
            else:
                self._logs[key] = one_sheet_each(
                    self._opened(data, replace(self._options, variant=None))
                )
        return self._logs[key]

    def _opened(self, data: object, options: TableOptions) -> Source:
        if paths := _paths(data):
            from likelier.data.sources.files import open_files  # noqa: PLC0415 - frames need none

            return [*map(with_plain_names, open_files(paths, options, self._temporaries))]
        source = open_frame(data)
        return [*map(with_plain_names, source)] if isinstance(source, list) else source


def one_sheet_each(source: Source) -> Source:
    """Refuse a workbook with several tables, of which any one may be meant."""
    for first in source if isinstance(source, list) else []:
        if len(sheets := [x.sheet for x in source if x.sheet and x.path == first.path]) > 1:  # type: ignore[union-attr]
            raise InputError(
                f"{first.path} has tables in the sheets {listed(sheets)}. Choose one with --sheet "
                "or, if each is a variant, use --variant sheet."
            )
    return source


def _paths(data: object) -> list[str]:
    given: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    return [*map(os.fspath, given)] if all(isinstance(x, str | os.PathLike) for x in given) else []


def column_names(source: Source) -> list[str]:
    """The columns of the table, or of its first file."""
    return source[0].columns if isinstance(source, list) else source.collect_schema().names()
