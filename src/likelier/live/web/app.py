"""The application."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response

from likelier.live.service import Service
from likelier.live.store import Store
from likelier.live.watcher import Watcher
from likelier.live.web import api, ofrep
from likelier.live.web.console import (
    answers,
    editing,
    experiment,
    metrics,
    overview,
    pages,
    sign_in,
    steps,
)
from likelier.live.web.monitoring import Monitor
from likelier.live.web.openapi import document
from likelier.live.web.routes import as_json
from likelier.live.webhook import send_due

_SCRIPTS = [Path(__file__).parent / x for x in ("likelier.js", "console/console.js")]


def application(
    store: Store, origins: Sequence[str] = (), webhook_url: str | None = None
) -> Starlette:
    """The service on a store that is up to date."""
    service, monitor = Service(store), Monitor()
    calls = [*api.ROUTES, *ofrep.ROUTES, monitor.route]
    console = [
        x
        for part in (sign_in, overview, answers, editing, metrics, experiment, steps)
        for x in part.ROUTES
    ]
    routes = [
        routing.Route(x.path, x.endpoint(service, monitor.observer(x)), methods=[x.method])
        for x in (*calls, *console)
    ]
    described = document(calls)
    routes.append(routing.Route("/openapi.json", lambda _: as_json(described)))
    routes += [routing.Route(f"/{x.name}", partial(_script, x)) for x in _SCRIPTS]
    allowed: dict[str, Any] = {
        "allow_methods": ["POST"],
        "allow_headers": ["*"],  # such as those that tracing adds
    }
    cors = Middleware(
        CORSMiddleware, allow_origins=origins, expose_headers=["ETag", "Retry-After"], **allowed
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        watchers = (Watcher(service, is_for_harm) for is_for_harm in (True, False))
        work = [service.keep_doing("Watching", each.look_round) for each in watchers]
        work.append(service.analysts.warm_up())
        if webhook_url:
            work.append(service.keep_doing("The webhook", partial(send_due, service, webhook_url)))
        tasks = [*map(asyncio.create_task, work)]
        yield
        for task in tasks:
            task.cancel()
        service.close()

    app = Starlette(
        routes=routes,
        middleware=[cors] if origins else [],
        exception_handlers={404: _not_found, 405: _failed, 500: _failed},
        lifespan=lifespan,
    )
    app.router.redirect_slashes, app.state.service = False, service
    return app


def _script(path: Path, _: Request) -> Response:
    """A module that pages import. It holds no secret, so any site may."""
    headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": "max-age=3600"}
    return FileResponse(path, 200, headers, "text/javascript")


async def _failed(request: Request, error: Exception) -> Response:
    status, message = 500, "The service has a fault. Its log has the details."
    if isinstance(error, HTTPException):
        status, message = error.status_code, f"This address takes no {request.method}."
    if pages.wants_page(request):
        return pages.error_page(request, status, message)
    return as_json({"error": message}, status, getattr(error, "headers", None))


async def _not_found(request: Request, _: Exception) -> Response:
    """A trailing slash gets a relative redirect, which keeps whatever a proxy has put in front."""
    path: str = request.scope["path"]
    last = path.removesuffix("/").rpartition("/")[2]
    if not (path.endswith("/") and last.strip(".")):
        if pages.wants_page(request):
            return pages.error_page(request, 404, "The address may be mistyped.")
        return as_json({"error": "There is no such call. /openapi.json lists them."}, 404)
    query = f"?{request.url.query}" if request.url.query else ""
    return RedirectResponse(f"../{quote(last, safe='')}{query}")
