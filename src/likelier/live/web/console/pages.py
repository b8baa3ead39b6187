"""What every page shares: its sign-in, its guard against other sites' forms, and its look."""

import base64
import hmac
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from likelier.errors import count_of
from likelier.live import sessions, tokens
from likelier.live.messages import MOST_BYTES, RefusalError
from likelier.live.service import Service
from likelier.live.web.routes import Route, presented_token
from likelier.report.page import printable

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_EARLIER = "That form is from an earlier sign-in, so nothing was changed."
_TITLES = {403: "You cannot do that", 404: "There is no such page", 503: "Try again in a moment"}


@dataclass(frozen=True)
class Page(Route):
    """A route for a browser. A form's fields are `request.state.form`."""

    most_bytes: int = MOST_BYTES

    async def admit(self, service: Service, request: Request) -> None:
        key = request.cookies.get(cookie_name(request), "")
        bearer = None
        if key and not key.startswith(sessions.TICKET):
            bearer = await service.read(lambda catalog: sessions.bearer(catalog.transaction, key))
        if not bearer and (token := _password(request) or presented_token(request)):
            bearer, key = await service.bearer(token), token.hex()
            if bearer and bearer.role == "client" and not _password(request):
                raise RefusalError(403, "A client token is for your site, and cannot sign in.")
        if bearer and bearer.role != "client":
            request.scope["user"], request.state.bearer = bearer.name, bearer
            request.state.form_key = tokens.digest(f"form {key}".encode())
        is_known = hasattr(request.state, "bearer")
        if self.method == "POST" and (is_known or self.most_bytes == MOST_BYTES):
            await self._read_form(request)
        if self.role and not is_known:
            raise RefusalError(401, "Sign in first.")
        if self.role == "admin" and request.state.bearer.role != "admin":
            raise RefusalError(403, "Your token can only read. Ask an admin to make this change.")
        if self.role and self.method == "POST":
            sent = request.state.sent_key.encode()
            if not hmac.compare_digest(sent, request.state.form_key.encode()):
                raise RefusalError(403, _EARLIER)

    async def _read_form(self, request: Request) -> None:
        if _is_from_another_site(request):
            raise RefusalError(403, "That form came from another site.")
        if (
            int(request.headers.get("content-length", 0)) > self.most_bytes
            or "transfer-encoding" in request.headers
        ):
            raise RefusalError(413, f"The limit is {self.most_bytes // 10**6} MB.")
        try:
            form = await request.form(max_files=int(self.most_bytes > MOST_BYTES))
        except (HTTPException, ClientDisconnect):
            raise RefusalError(400, "The form did not arrive whole. Send it again.") from None
        request.state.form = {
            x: y.replace("\r\n", "\n") for x, y in form.items() if isinstance(y, str)
        }
        request.state.sent_key = request.state.form.pop("form_key", "")

    def refused(self, request: Request, refusal: RefusalError) -> Response:
        # The way back to this page, with what was typed in it.
        query = urlencode(typed_in(request))
        target = f"{request.url.path.lstrip('/')}?{query}".removesuffix("?")
        if refusal.status != 401:
            again = target if str(refusal) == _EARLIER and self.role == "admin" else ""
            return error_page(request, refusal.status, str(refusal), again)
        reply = render(request, "sign_in.html", 401, next=target)
        # A browser would cover the page with a password box of its own.
        scheme = "Bearer" if wants_page(request) else 'Basic realm="likelier"'
        reply.headers["WWW-Authenticate"] = scheme
        return reply


def typed_in(request: Request) -> dict[str, str]:
    """A form's fields: as they were sent, or as the address gives them to begin with."""
    return getattr(request.state, "form", None) or dict(request.query_params)


def render(request: Request, template: str, status: int = 200, /, **given: Any) -> Response:
    """A page. Its links are relative, so that they keep whatever a proxy has put in front."""
    bearer = getattr(request.state, "bearer", None)
    html = (
        _templates()
        .get_template(template)
        .render(
            root=root_of(request),
            bearer=bearer,
            is_admin=bool(bearer and bearer.role == "admin"),
            form_key=getattr(request.state, "form_key", ""),
            **given,
        )
    )
    return HTMLResponse(html, status, _HEADERS)


def error_page(request: Request, status: int, message: str, again: str = "") -> Response:
    """A refusal, for a person."""
    title = _TITLES.get(status, "That did not work")
    return render(request, "error.html", status, title=title, message=message, again=again)


def redirect(request: Request, target: str) -> Response:
    """On to another page of the console, after a form."""
    return RedirectResponse(root_of(request) + target, HTTPStatus.SEE_OTHER)


def download(html: str | bytes, name: str) -> Response:
    """A report to save. The name is the product's own, or a key."""
    saved_as = {"Content-Disposition": f'attachment; filename="{name}.html"'}
    return HTMLResponse(html, headers=_HEADERS | saved_as)


def root_of(request: Request) -> str:
    """The way from this page to the overview."""
    depth: int = request.scope["raw_path"].partition(b"?")[0].count(b"/") - 1
    return "./" + "../" * depth


def cookie_name(request: Request) -> str:
    """A browser shares cookies between a host's ports, on which there may be several consoles."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"likelier_{port}" if port.isdecimal() and port.isascii() else "likelier"


def wants_page(request: Request) -> bool:
    """Whether a browser is asking."""
    return "text/html" in request.headers.get("accept", "")


def age(microseconds: float) -> str:
    """A length of time, in its largest unit."""
    seconds = max(microseconds / 1e6, 0)
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit = next((name for name, length in units.items() if seconds >= length), "second")
    return count_of(seconds // units.get(unit, 1), unit)


def _password(request: Request) -> bytes:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(text).partition(b":")[2] if scheme.lower() == "basic" else b""
    return b""


def _is_from_another_site(request: Request) -> bool:
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    hosts = headers.get("host"), headers.get("x-forwarded-host")
    return "origin" in headers and headers["origin"].partition("://")[2] not in hosts


def _when(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


@cache
def _templates() -> Environment:
    loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("likelier.report")])
    found = Environment(loader=loader, autoescape=True, trim_blocks=True)
    found.filters |= {"printable": printable, "age": age, "when": _when, "thousands": "{:,}".format}
    return found
