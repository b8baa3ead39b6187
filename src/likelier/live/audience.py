"""The attributes that a unit must have to take part."""

import math
from collections.abc import Mapping

from likelier.errors import InputError
from likelier.live.settings import Condition, Range


class Audience:
    """A unit that lacks an attribute is outside."""

    def __init__(self, conditions: Mapping[str, Condition]) -> None:
        self._ranges: dict[str, tuple[float, float]] = {}
        self._choices: dict[str, set[str]] = {}
        for name, condition in conditions.items():
            if not isinstance(condition, Range):
                values = condition if isinstance(condition, list) else [condition]
                self._choices[name] = set(map(as_text, values))
                continue
            least = -math.inf if condition.min is None else condition.min
            most = math.inf if condition.max is None else condition.max
            if least > most or condition == Range():
                raise InputError(f"In the audience, {name!r} needs a min or a max, in that order.")
            self._ranges[name] = least, most

    def includes(self, attributes: Mapping[str, object]) -> bool:
        """Whether these meet every condition."""
        for name, choices in self._choices.items():
            if (own := attributes.get(name)) is None or as_text(own) not in choices:
                return False
        return all(
            least <= _as_number(attributes.get(name)) <= most
            for name, (least, most) in self._ranges.items()
        )


def as_text(attribute: object) -> str:
    """An attribute as a file would hold it, so that 7 from one program is "7" from another."""
    if isinstance(attribute, str):
        return attribute
    return str(attribute).lower().removesuffix(".0")


def _as_number(attribute: object) -> float:
    try:
        return float(as_text(attribute))
    except ValueError:
        return math.nan
