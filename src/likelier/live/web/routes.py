"""What every route shares: its token, its body's limits, and how a refusal is sent."""

import asyncio
import base64
import hmac
import logging
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from likelier.errors import InputError
from likelier.live.commits import Committer
from likelier.live.ledger import Ledger, unknown
from likelier.live.messages import MOST_BYTES, Key, RefusalError
from likelier.live.store import Store, cause

Done = TypeVar("Done")

_BODY_SECONDS, _READ_SECONDS = 30, 5
_READERS = 4  # at once, which leaves a connection for writing
_OPTION = re.compile(r"(?<![\w'-])--([a-z-]+)")
_log = logging.getLogger("likelier")


class Service:
    """What the routes work with."""

    def __init__(self, store: Store, tokens: dict[str, str]) -> None:
        self.store, self.committer = store, Committer(store)
        self._tokens = {role: token.encode() for role, token in tokens.items()}
        self._analysing, self._logged_at = asyncio.Lock(), 0.0
        self._readers = asyncio.Semaphore(_READERS)

    async def read(self, look: Callable[[Ledger], Done]) -> Done:
        """Look at the store as it stands."""

        def looked() -> Done:
            with self.store.reading() as connection:
                return look(Ledger(connection))

        try:
            await asyncio.wait_for(self._readers.acquire(), _READ_SECONDS)
        except TimeoutError:
            raise RefusalError(503, "Too many reads are waiting. Try again shortly.") from None
        try:
            return await run_in_threadpool(looked)
        finally:
            self._readers.release()

    async def analysed(self, work: Callable[[], Done]) -> Done:
        """Compute or draw one thing at a time, so that assignment keeps its turn."""
        async with self._analysing:
            return await run_in_threadpool(work)

    def check_token(self, request: Request, role: str) -> None:
        """Refuse a request that lacks the role's token. A browser may log in to a page."""
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        token = text.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        if role == "reader" and scheme.lower() == "basic":
            with suppress(ValueError):
                token = base64.b64decode(text).partition(b":")[2]
        is_admin, is_client = (
            hmac.compare_digest(token, self._tokens[x]) for x in ("admin", "client")
        )
        if is_admin or (is_client and role == "client"):
            return
        if is_client and scheme.lower() == "bearer":
            raise RefusalError(403, "The client token can only assign and track.")
        raise RefusalError(401, "Send a token, as Authorization: Bearer TOKEN.")

    def unavailable(self, error: Exception) -> RefusalError:
        """The refusal for a store that failed, which is logged at most once a second."""
        if time.monotonic() - self._logged_at > 1:
            self._logged_at = time.monotonic()
            _log.error("The store failed: %s", cause(error))
        return RefusalError(503, "The store is not available. Try again shortly.")


def plain_refusal(request: Request, refusal: RefusalError) -> dict[str, Any]:
    """The body of a refusal."""
    return {"error": str(refusal)}


@dataclass(frozen=True)
class Route:
    """One call. Its handler gets the service, the request and the body, and gives a reply."""

    method: str
    path: str
    handler: Callable[[Service, Request, Any], Awaitable[Any]]
    role: str | None  # client, admin, or reader for the admin's pages
    body: Any = None
    reply: Any = None  # a message's type, or a media type
    refusal: Callable[[Request, RefusalError], dict[str, Any]] = plain_refusal
    malformed: int = 422

    def endpoint(self, service: Service) -> Callable[[Request], Awaitable[Response]]:
        """The function that Starlette calls."""
        decoder = None if self.body is None else msgspec.json.Decoder(self.body)

        async def respond(request: Request) -> Response:
            try:
                if self.role:
                    service.check_token(request, self.role)
                body = decoder.decode(await _body(request)) if decoder else None
                reply = await self.handler(service, request, body)
                return reply if isinstance(reply, Response) else as_json(reply)
            except RefusalError as error:
                refusal = error
            except (msgspec.DecodeError, InputError, UnicodeError, RecursionError) as error:
                refusal = RefusalError(self.malformed, _OPTION.sub(_as_setting, str(error)[:500]))
                refusal.__cause__ = error
            except (SQLAlchemyError, OSError) as error:
                refusal = service.unavailable(error)
            challenge = 'Basic realm="likelier"' if self.role == "reader" else "Bearer"
            extra = {401: {"WWW-Authenticate": challenge}, 503: {"Retry-After": "1"}}
            return as_json(
                self.refusal(request, refusal), refusal.status, extra.get(refusal.status)
            )

        return respond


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


def _as_setting(option: re.Match[str]) -> str:
    return option[1].replace("-", "_")


async def _body(request: Request) -> bytes:
    # With request.stream(), which does the same, the service answers a few percent fewer calls.
    too_large = int(request.headers.get("content-length", 0)) > MOST_BYTES
    body: bytes = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while not too_large:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                body += bytes(message.get("body", b""))
                too_large = len(body) > MOST_BYTES
                if not (too_large or message.get("more_body")):
                    return body
    except (TimeoutError, ClientDisconnect):
        raise RefusalError(408, "The body did not arrive whole.") from None
    raise RefusalError(413, f"A body has at most {MOST_BYTES:,} bytes.")
