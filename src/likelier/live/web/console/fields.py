"""An experiment's settings as a form's text, and back."""

import csv
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from likelier.errors import InputError
from likelier.live.audience import as_text
from likelier.live.forms import Field, whole_number
from likelier.live.settings import Settings


class Setting(NamedTuple):
    """A field, with the way to its text and the way back."""

    field: Field
    to_text: Callable[[Any], str] = str
    from_text: Callable[[str], Any] = str
    effect: str = ""  # of a change on visitors, if it has any


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _names(text: str) -> list[str]:
    return _lines(text.replace(",", "\n"))


def _pairs(text: str) -> dict[str, str]:
    parts = [line.partition(" = " if " = " in line else "=") for line in _lines(text)]
    if odd := [name for name, sign, _ in parts if not sign]:
        raise InputError(
            f"Write each line with an equals sign, as the example does, not {odd[0]!r}."
        )
    names = [name.strip() for name, _, _ in parts]
    if odd := [name for name in names if name.endswith(("<", ">", "!"))]:
        raise InputError(f"{odd[0]}= is not understood. Use an equals sign, as the example does.")
    if odd := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{odd[0]} has two lines. Give it one.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _of_pairs(pairs: dict[str, Any], write: Callable[[Any], str] = as_text) -> str:
    return "\n".join(f"{name} = {write(value)}" for name, value in pairs.items())


def _number(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{text!r} is no number.") from None


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        raise InputError(f'Write a value like true, 12 or "text", not {text}.') from None


def _condition(text: str) -> Any:
    if ends := re.fullmatch(r"(?:from (\S+))? ?(?:(?:up )?to (\S+))?", text):
        return {x: _number(y) for x, y in zip(("min", "max"), ends.groups(), strict=True) if y}
    if re.fullmatch(r"(from|up to|over|under|not|[<>=!]+) ?[\d.].*|[<>=!].*", text):
        raise InputError(f"Write a range like from 18 up to 65, not {text}.")
    return [x.strip() for x in next(csv.reader([text], skipinitialspace=True))]


def _of_condition(condition: Any) -> str:
    if isinstance(condition, dict):
        words = {"min": "from", "max": "up to"}
        return " ".join(f"{words[end]} {as_text(value)}" for end, value in condition.items())
    values = map(as_text, condition if isinstance(condition, list) else [condition])
    is_odd = re.compile('[,"]|^(from|up to|to|over|under|not|[<>=!])').search
    return ", ".join('"{}"'.format(x.replace('"', '""')) if is_odd(x) else x for x in values)


def _each(read: Callable[[str], Any]) -> Callable[[str], dict[str, Any]]:
    return lambda text: {name: read(value) for name, value in _pairs(text).items()}


def _audience(text: str) -> dict[str, Any]:
    if blank := [name for name, value in _pairs(text).items() if not value]:
        raise InputError(f"Give {blank[0]} a value.")
    return _each(_condition)(text)


_POLICIES = {
    "even": "Keep the split, for the surest answer",
    "thompson": "Shift traffic to the leader, to earn most",
}
_ON_HARM = {"stop": "Stop the variant", "alert": "Only tell me"}
_NEW_ONLY = "New visitors are divided in the new way. Those who are in keep their variants."

SETTINGS = {
    x.field.name: x
    for x in [
        Setting(
            Field("hypothesis", "Hypothesis", "What you change, and what you expect.", lines=2)
        ),
        Setting(
            Field(
                "variants",
                "Variants",
                "One on each line. The first is the control: what visitors get today.",
                lines=3,
                is_required=True,
            ),
            "\n".join,
            _lines,
            "The first is the control. Visitors who are in keep their variants.",
        ),
        Setting(
            Field(
                "planned_days", "Planned length, in days", "You are reminded when it has passed."
            ),
            from_text=lambda text: whole_number(text, "Planned length"),
        ),
        Setting(
            Field(
                "window", "Window", "How long after a visitor's first sight an event counts, as 7d."
            )
        ),
        Setting(Field("policy", "While it runs", choices=_POLICIES), effect=_NEW_ONLY),
        Setting(
            Field("on_harm", "On proven harm to a guardrail", choices=_ON_HARM),
            effect="That holds at once, also for harm that is proven already.",
        ),
        Setting(
            Field("split", "Split", "Equal, unless you write lines like A = 90.", lines=2),
            _of_pairs,
            _each(_number),
            _NEW_ONLY,
        ),
        Setting(
            Field(
                "segments",
                "Segments",
                "Attributes to break results down by, one on each line.",
                lines=2,
            ),
            "\n".join,
            _names,
        ),
        Setting(
            Field(
                "personalise_by",
                "Personalise by",
                "Where traffic shifts: attributes whose values each get their own leader.",
                lines=2,
            ),
            "\n".join,
            _names,
            _NEW_ONLY,
        ),
        Setting(
            Field(
                "audience",
                "Audience",
                "Everyone, unless you write lines like country = DE, FR or age = from 18 up to 65.",
                lines=2,
            ),
            lambda conditions: _of_pairs(conditions, _of_condition),
            _audience,
            "Visitors come in by the new audience. Those who are in stay in.",
        ),
        Setting(
            Field("overrides", "Overrides", "Testers who are never counted, as qa-1 = B.", lines=2),
            _of_pairs,
            _pairs,
            "The visitors who are named get their variants at once.",
        ),
        Setting(
            Field(
                "requires",
                "Requires",
                "A variant of another experiment, as holdout = new.",
                lines=2,
            ),
            _of_pairs,
            _pairs,
            "Visitors who lack a required variant get the control, and all others can take part.",
        ),
        Setting(
            Field(
                "values",
                "Values",
                "What your code gets in place of the names, as B = true.",
                lines=2,
            ),
            lambda values: _of_pairs(values, partial(json.dumps, ensure_ascii=False)),
            _each(_json),
            "Every visitor's code gets the new values at once.",
        ),
        Setting(
            Field("layer", "Layer", "Experiments of one layer never share a visitor."),
            effect="Experiments of one layer never share a visitor.",
        ),
    ]
}


def texts_of(settings: Settings) -> dict[str, str]:
    """The form's text for each setting."""
    plain = {name: msgspec.to_builtins(getattr(settings, name)) for name in SETTINGS}
    return {x: SETTINGS[x].to_text(own).strip() if own else "" for x, own in plain.items()}


def edit_of(name: str, text: str) -> Any:
    """The setting that a field's text stands for. An empty one resets it."""
    try:
        return SETTINGS[name].from_text(text.strip()) if text.strip() else None
    except InputError as error:
        raise InputError(f"In “{SETTINGS[name].field.label}”: {error}") from None
