"""The message for a cell that cannot be right, which quotes it as it was written."""

import narwhals as nw

from likelier.data.cells.names import name_of
from likelier.data.cells.numbers import hint
from likelier.data.faults import Group
from likelier.data.groups import Within
from likelier.data.lines import Lines
from likelier.errors import InputError

_PLAIN_DIGITS = "Write it in plain digits, like 1234.5, or leave the cell empty."


class Quotes:
    """Looks for a column's odd cells once, for all experiments."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._found: dict[tuple[str, str], dict[str, Group]] = {}

    def error(
        self, cell: str, is_odd: nw.Expr, within: Within, holds: str, mend: str | None = None
    ) -> InputError:
        """The error for an experiment's first odd cell."""
        if "filter" in self._lines.columns.numbers:
            is_odd &= nw.col("filter") == 1
        mend = mend or _PLAIN_DIGITS
        if (cell, holds) not in self._found:
            lines = self._lines.find(cell, is_odd).reverse().rows(named=True)
            self._found[cell, holds] = {name_of(line.get("by")): line for line in lines}
        found, column = self._found[cell, holds], self._lines.columns.by_key[cell]
        if (line := found.get(within.get("by", "")) or found.get("")) is None:
            return InputError(f"The column {column!r} has a value that is not {holds}. {mend}")
        owner = f"Variant {name_of(line['variant'])!r}" if "variant" in line else "An event"
        text = (line["text"] or "")[:80]
        return InputError(
            f"{owner} has {text!r} in {column!r}, which is not {holds}{line['place']}. "
            f"{(line['place'] and hint(text)) or mend}"
        )
