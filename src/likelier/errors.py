"""The one error that bad input raises, and the phrases that messages share."""

import shlex
from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the mend."""


class UnclearColumnsError(InputError):
    """Columns that the user must name, with the options that seem likeliest."""

    def __init__(self, cause: str, options: list[str]) -> None:
        super().__init__(cause, options)
        self.cause, self.options = cause, options

    def __str__(self) -> str:
        return f"{self.cause} Name them, for example with {shlex.join(self.options)}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """Quote names for a message, and count those past the `most`."""
    quoted = [repr(name) for name in names]
    rest = len(quoted) - most
    return (", ".join(quoted[:most]) or "none") + (f" and {rest:,} more" if rest > 0 else "")


def count_of(count: float, noun: str) -> str:
    """A count with its noun."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
