"""What every route shares: its token, its body's limits, and how a refusal is sent."""

import base64
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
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
from likelier.live.settings import Key, as_settings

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
    is_page: bool = False  # for which a browser may log in

    def endpoint(
        self, service: Service, observe: Callable[[int, float], None]
    ) -> Callable[[Request], Awaitable[Response]]:
        """The function that Starlette calls. `observe` is told each reply's status and seconds."""
        decoder = None if self.body is None else msgspec.json.Decoder(self.body)

        async def respond(request: Request) -> Response:
            begun = time.perf_counter()
            try:
                if self.role:
                    request.scope["user"] = await self._token_name(service, request)
                body = decoder.decode(await _body(request)) if decoder else None
                reply = await self.handler(service, request, body)
                response = reply if isinstance(reply, Response) else as_json(reply)
            except RefusalError as error:
                response = self._refused(request, error)
            except (msgspec.DecodeError, InputError, UnicodeError, RecursionError) as error:
                refusal = RefusalError(self.malformed, as_settings(str(error)[:500]))
                refusal.__cause__ = error
                response = self._refused(request, refusal)
            except (SQLAlchemyError, OSError) as error:
                service.log_failure("The store", error)
                response = self._refused(
                    request, RefusalError(503, "The store is not available. Try again shortly.")
                )
            observe(response.status_code, time.perf_counter() - begun)
            return response

        return respond

    async def _token_name(self, service: Service, request: Request) -> str:
        """Refuse a request whose token is not for this call."""
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        if not scheme and (text := request.headers.get("x-api-key", "")):  # as OFREP also has it
            scheme = "bearer"
        token, is_bearer = b"", scheme.lower() == "bearer"
        if is_bearer:
            token = text.strip().encode("latin-1")
        elif self.is_page and scheme.lower() == "basic":
            with suppress(ValueError):
                token = base64.b64decode(text).partition(b":")[2]
        bearer = await service.bearer(token) if token else None
        if bearer and bearer.role in ("admin", self.role):
            return bearer.name
        if bearer and is_bearer:
            raise RefusalError(403, f"A {bearer.role} token {_ONLY[bearer.role]}.")
        raise RefusalError(401, "Send a token, as Authorization: Bearer TOKEN.")

    def _refused(self, request: Request, refusal: RefusalError) -> Response:
        challenge = 'Basic realm="likelier"' if self.is_page else "Bearer"
        extra = {401: {"WWW-Authenticate": challenge}, 503: {"Retry-After": "1"}}
        return as_json(self.refusal(request, refusal), refusal.status, extra.get(refusal.status))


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
