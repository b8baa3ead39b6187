"""What every result can do: print itself, and turn into plain data."""

from typing import Any


class Printable:
    """A result that prints as a table. The report is the layer above, so it is imported late."""

    def render(self, format: str = "table") -> str:
        """As text: a table, json, markdown or, for an analysis, csv."""
        from likelier.report import render  # noqa: PLC0415

        return render(self, format)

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
