"""The counts that `compare` takes."""

import re
from collections.abc import Iterable

from likelier.errors import InputError

# Three decimals are refused: to half the world, 2.000 is two thousand.
_NUMBER = r"\s*(-?\d{1,3}(?:[,_]\d{3})+|-?\d+(?:\.\d{1,2})?|\d+(?:\.\d+)?e\d+)\s*"
_COUNTS = re.compile(rf"(?:(.*)=)?{_NUMBER}/{_NUMBER},?", re.DOTALL)


def parse_counts(arguments: Iterable[str]) -> dict[str, tuple[float, float]]:
    """Read NAME=SUCCESSES/TRIALS. A variant with no name gets the letter of its place."""
    counts = {}
    for place, argument in enumerate(arguments):
        match = _COUNTS.fullmatch(argument)
        if not match:
            raise InputError(
                f"Cannot read {argument!r}. Write each variant as NAME=SUCCESSES/TRIALS in whole "
                "numbers, like A=27/1055. For a file, use likelier analyze."
            )
        letter = chr(ord("A") + place) if place < 26 else str(place + 1)
        name = letter if match[1] is None else match[1].strip()
        if name in counts:
            raise InputError(f"Two variants are named {name!r}. Give each its own name.")
        counts[name] = float(match[2].replace(",", "")), float(match[3].replace(",", ""))
    return counts
