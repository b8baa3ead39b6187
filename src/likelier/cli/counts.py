"""The counts that `compare` takes."""

import re
from collections.abc import Iterable

from likelier.errors import InputError
from likelier.validation import default_name

# Three decimals are refused: to half the world, 2.000 is two thousand.
_NUMBER = r"\s*(-?\d{1,3}(?:[,_]\d{3})+|-?\d+(?:\.\d{1,2})?|\d+(?:\.\d+)?e\d+)\s*"
_COUNTS = re.compile(rf"(?:(.*)=)?{_NUMBER}/{_NUMBER},?", re.DOTALL)
_REAL = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
_MEAN = re.compile(rf"(?:(.*)=)?{_NUMBER}:{_REAL}:{_REAL},?", re.DOTALL)


def parse_counts(arguments: Iterable[str]) -> dict[str, tuple[float, ...]]:
    """Read NAME=SUCCESSES/TRIALS or NAME=UNITS:MEAN:SD."""
    counts = {}
    for place, argument in enumerate(arguments):
        match = _COUNTS.fullmatch(argument) or _MEAN.fullmatch(argument)
        if not match:
            raise InputError(
                f"Cannot read {argument!r}. Write each variant as NAME=SUCCESSES/TRIALS in whole "
                "numbers, like A=27/1055, or as NAME=UNITS:MEAN:SD. "
                "For a file, use likelier analyze."
            )
        name = default_name(place) if match[1] is None else match[1].strip()
        if name in counts:
            raise InputError(f"Two variants are named {name!r}. Give each its own name.")
        counts[name] = tuple(float(number.replace(",", "")) for number in match.groups()[1:])
    return counts
