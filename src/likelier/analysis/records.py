"""What every result can do: print itself, and turn into plain data."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from likelier.files import AnyPath


class Call(NamedTuple):
    """The function that made a result, and its arguments."""

    function: Callable[..., object]
    arguments: Mapping[str, object]


class Printable:
    """A result that prints as a table. The report is the layer above, so it is imported late."""

    _call: "Call | None" = None

    def render(self, format: str = "table") -> str:
        """As text: a table, json, markdown or, for an analysis, csv."""
        from likelier.report import render  # noqa: PLC0415

        return render(self, format)

    def report(self, path: AnyPath, command: str | None = None) -> None:
        """Write one HTML file to forward. A `command` is shown as the way to reproduce it."""
        from likelier.report import write_report  # noqa: PLC0415

        write_report(self, path, command)

    def _made_by(self, function: Callable[..., object], arguments: Mapping[str, object]) -> Self:
        kept = {name: value for name, value in arguments.items() if not callable(value)}
        object.__setattr__(self, "_call", Call(function, kept))
        return self

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from likelier.report import to_html  # noqa: PLC0415

        return to_html(self)

    def to_dict(self) -> Any:
        """As plain data, ready for JSON."""
        return plain(self)


_SCALARS = {str, int, float, bool, type(None)}


def plain(value: Any) -> Any:
    """Records as dictionaries and tuples as lists, less the fields whose names start with _."""
    if isinstance(value, list | tuple):
        return [each if type(each) in _SCALARS else plain(each) for each in value]
    return {
        key: each if type(each) in _SCALARS else plain(each)
        for key, each in vars(value).items()
        if key[0] != "_"
    }
