"""What users give for a count, a choice or a name, checked."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from typing import Self

from likelier.errors import InputError, listed


@dataclass(frozen=True)
class Amount:
    """A threshold or a margin: absolute, or relative to something."""

    value: float
    relative: bool

    @classmethod
    def parse(cls, given: float | str, option: str) -> Self:
        """Read a plain number as absolute, and a percentage as relative."""
        text = str(given).strip()
        relative = text.endswith("%")
        try:
            value = float(text.removesuffix("%"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{option} takes a number like 0.01 or 1%, not {given!r}.")
        return cls(value / 100 if relative else value, relative)

    def __str__(self) -> str:
        return f"{100 * self.value:g}%" if self.relative else f"{self.value:g}"


def check_choice(option: str, given: str | None, *choices: str) -> None:
    """Refuse an option that is set to none of its choices."""
    if given not in (None, *choices):
        raise InputError(f"{option} is {', '.join(choices[:-1])} or {choices[-1]}, not {given!r}.")


def default_name(place: int) -> str:
    """The name of a variant that was given none."""
    return chr(ord("A") + place) if place < 26 else str(place + 1)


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
