"""What every result is: a frozen record, which turns into plain data."""

from dataclasses import fields
from functools import cache
from typing import Any

UNSAVED = {"saved": False}  # the metadata of a field that plain data leaves out
_SCALARS = {str, int, float, bool, type(None)}


class Record:
    """A result, or a list of them."""

    def to_dict(self) -> Any:
        """As plain data, ready for JSON."""
        return plain(self)


def plain(value: Any) -> Any:
    """Records as dictionaries, and tuples as lists."""
    if isinstance(value, list | tuple):
        return [each if type(each) in _SCALARS else plain(each) for each in value]
    own = vars(value)
    return {
        x: own[x] if type(own[x]) in _SCALARS else plain(own[x]) for x in _saved(value.__class__)
    }


@cache
def _saved(record: Any) -> list[str]:
    return [field.name for field in fields(record) if field.metadata.get("saved", True)]
