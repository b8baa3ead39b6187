"""Saving a form's edits: at once, or after saying how they move visitors."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from starlette.requests import Request

from likelier.errors import InputError
from likelier.live import tokens
from likelier.live.catalog import Live
from likelier.live.messages import RefusalError
from likelier.live.service import Service
from likelier.live.web.console.fields import SETTINGS
from likelier.live.wording import reworded

Edits = dict[str, Any]

_LIMITS = {
    "variants": "Give from 2 to 100 “Variants”, one on each line, of up to 200 characters.",
    "planned_days": "The “Planned length” is from 1 to 1,000 days.",
    "layer": "A “Layer” is named in plain letters, digits and hyphens.",
    "split": "Each share of the “Split” is from 0.001 to 1,000.",
}
_IN_THE_CONSOLE = {
    r"A split is for the policy even.*": "Traffic that shifts takes no “Split”. Empty that field.",
    r"personalise_by is for.*": "“Personalise by” needs traffic that shifts to the leader.",
    r"traffic is a share.*, not": "“Traffic” is from 0 to 100%, not",
    r"traffic takes a number.*, not": "“Traffic” is from 0 to 100%, not",
    r"conclude it on": "ship",
    r"\bconclude\b": "ship",
    r"\bis concluded\b": "has been shipped",
    r"\bunits\b": "visitors",
    r"a new key": "a new experiment",
}


class Attempt(NamedTuple):
    """What came of a form: it was saved, it has an error, or its effects wait to be confirmed."""

    is_saved: bool = False
    error: str = ""
    effects: Sequence[str] = ()
    seal: str = ""  # which confirms these edits, and no others

    @property
    def status(self) -> int:
        return 422 if self.error else 200


async def attempt(
    service: Service,
    request: Request,
    key: str,
    edits_of: Callable[[Live | None], Edits],
    effects: Sequence[str] = (),
    typed: object = None,
) -> Attempt:
    """Save what was `typed`, if it was sent and is sound, and any effects have been confirmed."""
    if request.method != "POST":
        return Attempt()
    seal = tokens.digest(msgspec.json.encode([typed, effects]))
    is_confirmed = not effects or request.state.form.get("confirmed") == seal
    try:
        await service.edit(key, edits_of, request.user, is_trial=not is_confirmed)
    except (RefusalError, InputError, msgspec.ValidationError) as refusal:
        return Attempt(error=plainly(refusal))
    return Attempt(True) if is_confirmed else Attempt(effects=effects, seal=seal)


def plainly(refusal: Exception) -> str:
    """One of the API's refusals, in the console's words."""
    message = str(refusal)
    if isinstance(refusal, msgspec.ValidationError):
        name = "".join(next(iter(re.findall(r"`\$\.(\w+)|field `(\w+)", message)), ()))
        what = f"“{SETTINGS[name].field.label}”" if name in SETTINGS else "A metric"
        return _LIMITS.get(name, f"{what} is too long, has too many entries, or has an odd one.")
    if not isinstance(refusal, ConflictError):  # which quotes a colleague
        for pattern, instead in _IN_THE_CONSOLE.items():
            message = re.sub(pattern, instead, message)
    return reworded(message, {"--window": "“Window”"})


class ConflictError(InputError):
    """Someone else has just changed the same thing."""
