"""The one error that bad input raises, and the phrases that messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the mend."""


def listed(names: Iterable[str]) -> str:
    """Quote names for a message, and count those past the first dozen."""
    quoted = [repr(name) for name in names]
    rest = len(quoted) - _MOST_LISTED
    return (", ".join(quoted[:_MOST_LISTED]) or "none") + (
        f" and {rest:,} more" if rest > 0 else ""
    )


def count_of(count: float, noun: str) -> str:
    """A count with its noun."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def find_name(wanted: object, names: Iterable[str], noun: str) -> str:
    """Return the name that `wanted` means, whatever its letter case, or suggest the nearest."""
    text, known = str(wanted), list(names)
    if text in known:
        return text
    folded = [name.strip().casefold() for name in known]
    key = text.strip().casefold()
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
