"""What every route shares: its token, its body's limits, and how a refusal is sent."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import Request
from starlette.responses import Response

from likelier.errors import InputError
from likelier.live.catalog import unknown
from likelier.live.messages import MOST_BYTES, RefusalError, Role
from likelier.live.service import Service
from likelier.live.settings import Key
from likelier.live.wording import as_settings

_ONLY = {"client": "can only assign, track and alias", "reader": "can only read"}


def plain_refusal(request: Request, refusal: RefusalError) -> dict[str, Any]:
    """The body of a refusal."""
    return {"error": str(refusal)}


@dataclass(frozen=True)
class Route:
    """One call. Its handler gets the service, the request and the body, and gives a reply."""

    method: str
    path: str
    handler: Callable[[Service, Request, Any], Awaitable[Any]]
    role: Role | None  # that it is for, beside the admin
    body: Any = None
    reply: Any = None  # a message's type, or a media type
    refusal: Callable[[Request, RefusalError], dict[str, Any]] = plain_refusal
    malformed: int = 422
    query: dict[str, Any] = field(default_factory=dict)  # its parameters' types

    def endpoint(
        self, service: Service, observe: Callable[[int, float], None]
    ) -> Callable[[Request], Awaitable[Response]]:
        """The function that Starlette calls. `observe` is told each reply's status and seconds."""
        decoder = None if self.body is None else msgspec.json.Decoder(self.body)

        async def respond(request: Request) -> Response:
            begun = time.perf_counter()
            try:
                await self.admit(service, request)
                body = decoder.decode(await _body(request)) if decoder else None
                reply = await self.handler(service, request, body)
                response = reply if isinstance(reply, Response) else as_json(reply)
            except RefusalError as error:
                response = self.refused(request, error)
            except (msgspec.DecodeError, InputError, UnicodeError, RecursionError) as error:
                refusal = RefusalError(self.malformed, as_settings(str(error)[:500]))
                refusal.__cause__ = error
                response = self.refused(request, refusal)
            except (SQLAlchemyError, OSError) as error:
                service.log_failure("The store", error)
                response = self.refused(
                    request, RefusalError(503, "The store is not available. Try again shortly.")
                )
            observe(response.status_code, time.perf_counter() - begun)
            return response

        return respond

    async def admit(self, service: Service, request: Request) -> None:
        """Refuse a request whose token is not for this call, and else name it as its `user`."""
        if not self.role:
            return
        bearer = await service.bearer(token) if (token := presented_token(request)) else None
        if bearer is None:
            raise RefusalError(401, "Send a token, as Authorization: Bearer TOKEN.")
        if bearer.role not in ("admin", self.role):
            raise RefusalError(403, f"A {bearer.role} token {_ONLY[bearer.role]}.")
        request.scope["user"] = bearer.name

    def refused(self, request: Request, refusal: RefusalError) -> Response:
        """The reply to a request that changes nothing."""
        extra = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
        return as_json(self.refusal(request, refusal), refusal.status, extra.get(refusal.status))


def presented_token(request: Request) -> bytes:
    """The token in the Authorization header, or in the other that OFREP allows."""
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    text = text if scheme.lower() == "bearer" else request.headers.get("x-api-key", "")
    return text.strip().encode("latin-1")


def as_json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """A reply in JSON."""
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def key_of(request: Request, is_new: bool = False) -> str:
    """The experiment's key in the path."""
    key: str = request.path_params["key"]
    try:
        msgspec.convert(key, Key)
    except msgspec.ValidationError:
        rule = "A key has up to 100 letters, digits, dots, hyphens and underscores."
        raise RefusalError(422, rule) if is_new else unknown(key[:100]) from None
    return key


def parameter(given: str | None, name: str, type: Any) -> Any:
    """A parameter of the path or the query, which must be of its type."""
    try:
        return msgspec.convert(given, type)
    except msgspec.ValidationError as error:
        raise RefusalError(422, f"The parameter {name}: {error}.") from None


async def _body(request: Request) -> bytes:
    """With request.stream(), which does the same, the service answers a few percent fewer calls."""
    body, has_more = b"", int(request.headers.get("content-length", 0)) <= MOST_BYTES
    while has_more and len(body) <= MOST_BYTES:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise RefusalError(408, "The body did not arrive whole.")
        body, has_more = body + bytes(message.get("body", b"")), message.get("more_body", False)
        if not has_more and len(body) <= MOST_BYTES:
            return body
    raise RefusalError(413, f"A body has at most {MOST_BYTES:,} bytes.")
