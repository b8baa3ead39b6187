"""Signing in and out."""

import re

from starlette.requests import Request
from starlette.responses import Response

from likelier.live import sessions
from likelier.live.service import Service
from likelier.live.web.console.pages import Page, cookie_name, redirect, render


async def sign_in_page(service: Service, request: Request, body: None) -> Response:
    """Ask for a token, unless the address holds the ticket that the first start printed."""
    ticket, error = request.query_params.get("ticket", ""), ""
    if ticket.startswith(sessions.TICKET):
        if bearer := await service.read(lambda x: sessions.bearer(x.transaction, ticket)):
            return await _signed_in(service, request, bearer.name, "")
        error = "That address has expired. Sign in with a token."
    return render(request, "sign_in.html", error=error)


async def sign_in(service: Service, request: Request, body: None) -> Response:
    """Begin a sign-in with an admin's or a reader's token."""
    token, target = request.state.form.get("token", "").strip(), request.state.form.get("next", "")
    bearer = await service.bearer(token.encode()) if token else None
    if bearer and bearer.role != "client":
        is_ours = re.fullmatch(r"\w[\w./-]*(\?[\w=&%+.~-]*)?", target) and "sign-" not in target[:5]
        return await _signed_in(service, request, bearer.name, target if is_ours else "")
    error = "That token does not work. It may be mistyped, or revoked."
    if bearer:
        error = "That is a client token, which is for your site. Use an admin's or a reader's."
    return render(request, "sign_in.html", 403, error=error, next=target)


async def sign_out(service: Service, request: Request, body: None) -> Response:
    """End a sign-in, in the store too."""
    key = request.cookies.get(cookie_name(request), "")
    await service.committer.alone(lambda x: sessions.end(x.transaction, key), "shared")
    reply = redirect(request, "sign-in")
    reply.delete_cookie(cookie_name(request))
    return reply


async def _signed_in(service: Service, request: Request, name: str, target: str) -> Response:
    key = await service.committer.alone(lambda x: sessions.begin(x.transaction, name))
    seen = (request.headers.get(x, "") for x in ("origin", "x-forwarded-proto"))
    is_secure = any(each.startswith("https") for each in seen)
    reply = redirect(request, target)
    reply.set_cookie(cookie_name(request), key, sessions.LIFETIME, secure=is_secure, httponly=True)
    return reply


ROUTES = [
    Page("GET", "/sign-in", sign_in_page, None),
    Page("POST", "/sign-in", sign_in, None),
    Page("POST", "/sign-out", sign_out, "reader"),
]
