"""OpenFeature's remote evaluation protocol. A flag is an experiment."""

from hashlib import blake2b
from typing import Any, Literal

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.live.messages import Evaluation, Flag, Flags, Id, RefusalError, Visit
from likelier.live.previews import Question
from likelier.live.service import Service
from likelier.live.web.routes import Route, as_json, key_of

_NO_UNIT = "The context needs a targetingKey, which names the unit."


async def evaluate_flag(service: Service, request: Request, evaluation: Evaluation) -> Flag:
    """Give a unit its variant, and record that it saw it."""
    visit = Visit(key_of(request), _unit(evaluation), attributes=evaluation.context)
    assigned = await service.committer.assign(visit)
    is_drawn = assigned.enrolled
    metadata = {
        "period": assigned.period if is_drawn else 0,
        "probability": assigned.probability,
        "enrolled": is_drawn,
    }
    reason: Literal["SPLIT", "STATIC"] = "SPLIT" if is_drawn else "STATIC"
    return Flag(visit.experiment, assigned.value, assigned.variant, reason, metadata)


async def evaluate_flags(service: Service, request: Request, evaluation: Evaluation) -> Response:
    """Give the variant that a unit would get in each experiment. This enrols nobody."""
    reply = as_json(await service.previews.of(Question(str(_unit(evaluation)), evaluation.context)))
    reply.headers["ETag"] = tag = f'"{blake2b(reply.body, digest_size=16).hexdigest()}"'
    is_known = tag in request.headers.get("if-none-match", "")
    return Response(None, 304, {"ETag": tag}) if is_known else reply


def _unit(evaluation: Evaluation) -> Id:
    if (unit := (evaluation.context or {}).get("targetingKey")) is None:
        raise RefusalError(400, _NO_UNIT)
    return msgspec.convert(unit, Id)  # type: ignore[no-any-return]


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
