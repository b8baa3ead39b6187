"""OpenFeature's remote evaluation protocol. A flag is an experiment, and its value a variant."""

from contextlib import suppress
from hashlib import blake2b
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.live.assignment import assign
from likelier.live.catalog import Catalog
from likelier.live.messages import (
    Assigned,
    Attribute,
    Attributes,
    Evaluation,
    Flag,
    Flags,
    Id,
    RefusalError,
    Visit,
)
from likelier.live.service import Service
from likelier.live.web.routes import Route, as_json, key_of

_NO_UNIT = "The context needs a targetingKey, which names the unit."


async def evaluate_flag(service: Service, request: Request, evaluation: Evaluation) -> Flag:
    """Give a unit its variant, and record that it saw it."""
    key = key_of(request)
    return _flag(
        key,
        await service.committer.assign(
            Visit(key, _unit(evaluation), attributes=_attributes(evaluation))
        ),
    )


async def evaluate_flags(service: Service, request: Request, evaluation: Evaluation) -> Response:
    """Give the variant that a unit would get in each experiment. This enrols nobody."""
    unit = _unit(evaluation)

    def previews(catalog: Catalog) -> Flags:
        visits = [Visit(live.key, unit) for live in catalog.listed()]
        answers = zip(visits, assign(catalog, visits, None), strict=True)
        return Flags(
            [_flag(visit.experiment, x) for visit, x in answers if isinstance(x, Assigned)]
        )

    reply = as_json(await service.read(previews))
    reply.headers["ETag"] = tag = f'"{blake2b(reply.body, digest_size=16).hexdigest()}"'
    is_known = tag in request.headers.get("if-none-match", "")
    return Response(None, 304, {"ETag": tag}) if is_known else reply


def _unit(evaluation: Evaluation) -> Id:
    if (unit := (evaluation.context or {}).get("targetingKey")) is None:
        raise RefusalError(400, _NO_UNIT)
    return msgspec.convert(unit, Id)  # type: ignore[no-any-return]


def _attributes(evaluation: Evaluation) -> Attributes:
    """A context is shared with other flags, so what cannot be an attribute is passed over."""
    attributes = {}
    for name, value in (evaluation.context or {}).items():
        with suppress(msgspec.ValidationError):
            attributes[name] = msgspec.convert(value, Attribute)
    return attributes


def _flag(key: str, assigned: Assigned) -> Flag:
    metadata = {
        "period": assigned.period,
        "probability": assigned.probability,
        "enrolled": assigned.enrolled,
    }
    if assigned.enrolled or assigned.status == "running":
        return Flag(key, assigned.variant, assigned.variant, "SPLIT", metadata)
    # SDKs give their own default for a disabled flag, so a paused one is static too.
    return Flag(key, assigned.variant, assigned.variant, "STATIC", metadata)


def _refusal(request: Request, refusal: RefusalError) -> dict[str, Any]:
    code = {404: "FLAG_NOT_FOUND", 400: "PARSE_ERROR"}.get(refusal.status, "GENERAL")
    if str(refusal) == _NO_UNIT:
        code = "TARGETING_KEY_MISSING"
    elif isinstance(refusal.__cause__, msgspec.ValidationError):
        code = "INVALID_CONTEXT"
    return {**request.path_params, "errorCode": code, "errorDetails": str(refusal)}


_FLAGS = "/ofrep/v1/evaluate/flags"
ROUTES = [
    Route("POST", f"{_FLAGS}/{{key}}", evaluate_flag, "client", Evaluation, Flag, _refusal, 400),
    Route("POST", _FLAGS, evaluate_flags, "client", Evaluation, Flags, _refusal, 400),
]
