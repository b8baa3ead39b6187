"""Which variant the others are measured against."""

import re

from likelier.analysis.result import Check
from likelier.validation import find_name

_CONTROL_WORDS = ("control", "ctrl", "baseline", "original", "old", "holdout")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PLAINLY_FIRST = ("a", "0", "1", "false")


def choose_control(
    variants: list[str], given: str | None, user_ordered: bool
) -> tuple[int, list[Check]]:
    """The control's place among the variants, and a check where that choice may surprise."""
    if given is not None:
        return variants.index(find_name(given, variants, "variant")), []
    first, named = variants[0], _named_as_control(variants)
    if named is not None and (named == first or not user_ordered):
        return variants.index(named), []
    if named is None and (user_ordered or first.lower() in _PLAINLY_FIRST):
        return 0, []
    reason = f"it was given first, though {named} sounds like one" if named else "it sorts first"
    message = f"{first} is taken as the control because {reason}. Use --control to name another."
    return 0, [Check("control_assumed", "note", message)]


def _named_as_control(variants: list[str]) -> str | None:
    """The name with the most telling word, and then the shortest: "control" before "no control"."""
    named = [
        (_CONTROL_WORDS.index(word), len(name), name)
        for name in variants
        for word in map(str.lower, _WORD.findall(name))
        if word in _CONTROL_WORDS
    ]
    return min(named)[-1] if named else None
