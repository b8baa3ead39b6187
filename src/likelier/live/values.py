"""What each variant is worth to a program: its name, or any JSON."""

from typing import Any

import msgspec

from likelier.errors import InputError, listed

MOST_BYTES = 20_000  # of all of an experiment's values


def values_of(variants: list[str], given: dict[str, Any]) -> list[Any]:
    """Each variant's value. One of the wrong type would make its units fall back on a default."""
    if unknown := [name for name in given if name not in variants]:
        raise InputError(f"values names {unknown[0]!r}, and the variants are {listed(variants)}.")
    if len(msgspec.json.encode(given)) > MOST_BYTES:
        raise InputError(f"values has at most {MOST_BYTES:,} bytes of JSON.")
    if not given and set(variants) == {"false", "true"}:
        return [name == "true" for name in variants]
    lacking = [name for name in variants if name not in given]
    if lacking and not all(isinstance(value, str) for value in given.values()):
        raise InputError(f"values has none for {listed(lacking)}. Give each variant one.")
    values = [given.get(name, name) for name in variants]
    are_numbers = set(map(type, values)) == {int, float} and max(map(abs, values)) < 2**53
    return [*map(float, values)] if are_numbers else values
