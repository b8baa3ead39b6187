"""The one error that bad input raises, and the phrases that messages share."""

import math
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real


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


def whole_number(given: object, option: str, least: int, most: float = math.inf) -> int:
    """An option that counts something."""
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    if not (is_number and least <= given <= most and given % 1 == 0):  # type: ignore[operator]
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{option} takes a whole number {span}, not {given!r}.")
    return int(given)  # type: ignore[call-overload, no-any-return]


def words_of(name: str) -> str:
    """A name in small letters, with single spaces between its words."""
    return re.sub(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])", " ", name.strip().casefold())


def find_name(wanted: object, names: Iterable[str], noun: str) -> str:
    """Return the name that `wanted` means, whatever its case and spacing, or suggest one."""
    text, known = str(wanted), list(names)
    if text in known:
        return text
    folded, key = [name.strip().casefold() for name in known], text.strip().casefold()
    if folded.count(key) != 1:
        folded, key = list(map(words_of, known)), words_of(text)
    if folded.count(key) == 1:
        return known[folded.index(key)]
    nearest = get_close_matches(key, folded, n=1)
    hint = f" Did you mean {known[folded.index(nearest[0])]!r}?" if nearest else ""
    raise InputError(f"There is no {noun} {text!r}.{hint} The {noun}s are {listed(known)}.")


def find_pair(variant: str, other: str, names: list[str]) -> tuple[int, int]:
    """The places of two different variants."""
    first, second = (names.index(find_name(name, names, "variant")) for name in (variant, other))
    if first == second:
        raise InputError(f"Both variants are {names[first]!r}. Name two different ones.")
    return first, second
