"""The fields of the console's forms, and what they are called in messages."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from likelier.errors import InputError

Values = Mapping[str, str]  # as they were typed

KINDS = {
    "rate": "Whether it happened",
    "revenue": "Money for each visitor",
    "count": "How many times",
    "mean": "An average",
    "duration": "A length of time",
}
DIRECTIONS = {"higher": "Higher is better", "lower": "Lower is better"}


@dataclass(frozen=True)
class Field:
    """One control. With `choices` it is a list to pick from, and with `lines` a larger box."""

    name: str
    label: str
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    lines: int = 0
    is_required: bool = False


def controls(fields: Iterable[Field]) -> dict[str, str]:
    """The words for the options that these fields are named after, and for each of their values."""
    words = {}
    for each in fields:
        option = f"--{each.name.replace('_', '-')}"
        words[option] = f"“{each.label}”"
        for value, choice in each.choices.items():
            words[f"{option} {shlex.quote(value)}"] = f"“{each.label}: {choice}”"
    return words


def whole_number(text: str, label: str) -> int:
    """A count, with or without marks between its thousands. To half the world 2.000 is no 2."""
    if not re.fullmatch(r"[0-9]{1,15}|[0-9]{1,3}([,\s'][0-9]{3}){1,4}", text := text.strip()):
        raise InputError(f"“{label}” takes a whole number, like 1200, not {text!r}.")
    return int(re.sub(r"\D", "", text))


def as_percent(text: str) -> str:
    """What was typed in a field of percentages, with or without the sign."""
    return f"{text.strip().removesuffix('%').strip().replace(',', '.')}%"
