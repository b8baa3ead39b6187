"""The application, and the server that runs it."""

import gc
import json
import os
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import uvicorn
from starlette import routing
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from likelier.errors import InputError
from likelier.live.store import Store
from likelier.live.web import api, dashboard, ofrep
from likelier.live.web.openapi import document
from likelier.live.web.routes import Service, as_json

_SETTINGS = "LIKELIER_WORKER"  # in the environment, which other users cannot read
_GRACE = 20  # seconds, for the requests in flight at a stop


def application(store: Store, origins: Sequence[str] = ()) -> Starlette:
    """The service on a store that is up to date."""
    service, calls = Service(store, store.tokens()[0]), [*api.ROUTES, *ofrep.ROUTES]
    routes = [
        routing.Route(x.path, x.endpoint(service), methods=[x.method])
        for x in (*calls, *dashboard.ROUTES)
    ]
    described = document(calls)
    routes.append(routing.Route("/openapi.json", lambda _: as_json(described)))
    allowed: dict[str, Any] = {
        "allow_methods": ["POST"],
        "allow_headers": ["Authorization", "If-None-Match"],
    }
    cors = Middleware(
        CORSMiddleware, allow_origins=origins, expose_headers=["ETag", "Retry-After"], **allowed
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        store.engine.dispose()

    return Starlette(routes=routes, middleware=[cors] if origins else [], lifespan=lifespan)


def worker() -> Starlette:
    """The application in one of `serve`'s processes."""
    location, origins = json.loads(os.environ[_SETTINGS])
    app = application(Store(location), origins)
    gc.freeze()  # or each full collection would walk every module, and stall requests for 40 ms
    return app


def serve(
    location: str,
    host: str,
    port: int,
    workers: int,
    origins: list[str],
    say: Callable[[str], object],
) -> None:
    """Bring the store up to date, and serve until told to stop."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from None
    store = Store(location)
    store.migrate()
    tokens, new = store.tokens()
    store.engine.dispose()
    for role in new:
        say(f"The {role} token is {tokens[role]}. `likelier tokens` shows it again.")
    say(f"Serving {store.name}. The dashboard's password is the admin token.")
    os.environ[_SETTINGS] = json.dumps([location, origins])
    uvicorn.run(
        f"{__name__}:worker",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE,
    )
