"""A source's rows as lines: the columns that are needed, under their keys, with numbers read."""

from likelier.data.columns import Columns
from likelier.data.lines.engine import EngineLines
from likelier.data.lines.local import LocalLines
from likelier.data.request import Request
from likelier.data.sources import Source
from likelier.data.sources.engines import collected

__all__ = ["EngineLines", "Lines", "LocalLines", "collected", "lines_of"]

Lines = LocalLines | EngineLines


def lines_of(source: Source, columns: Columns, request: Request) -> Lines:
    """The reader for this sort of source."""
    if isinstance(source, list):
        return LocalLines(source, columns, request)
    return EngineLines(source, columns)
