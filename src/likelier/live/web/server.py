"""The processes that serve the application."""

import asyncio
import gc
import json
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress

import uvicorn
from starlette.applications import Starlette
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from likelier.errors import InputError
from likelier.live import demo, sessions, tokens, webhook
from likelier.live.store import Store
from likelier.live.web.app import application

_SETTINGS = "LIKELIER_WORKER"  # in the environment, which other users cannot read
_GRACE = 20  # seconds, for the requests in flight at a stop
_LOOK, _BODY_SECONDS = 5, 30  # seconds between looks at a connection, and for a body to arrive
_UPLOAD_SECONDS = 600
_KEEP_ALIVE = 75  # longer than a load balancer's 60, so that it is the one to close


class _Protocol(HttpToolsProtocol):
    """Uvicorn waits for ever for a request to begin, and for its headers and its body to end."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._looking = self.loop.call_later(_LOOK, self._look, self.cycle, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._looking.cancel()
        super().connection_lost(exc)

    def _look(self, seen: object, waited: float) -> None:
        """`waited` counts the seconds for which the same request has been seen to be incomplete."""
        cycle = self.cycle
        is_between = cycle is None or cycle.response_complete
        is_incomplete = self.timeout_keep_alive_task is None if is_between else cycle.more_body
        waited = (waited if cycle is seen else 0) + _LOOK if is_incomplete else 0
        is_upload = not is_between and cycle.scope["path"] == "/file"
        if waited > (_LOOK if is_between else _UPLOAD_SECONDS if is_upload else _BODY_SECONDS):
            self.transport.close()
        else:
            self._looking = self.loop.call_later(_LOOK, self._look, cycle, waited)


def worker() -> Starlette:
    """The application in one of `serve`'s processes."""
    location, origins, url = json.loads(os.environ[_SETTINGS])
    app = application(Store(location), origins, url)
    if parent := multiprocessing.parent_process():

        def end_with_parent() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=end_with_parent, daemon=True).start()
    for descriptor in range(3, 256):  # or a process that analyses would hold the port open
        with suppress(OSError):
            os.set_inheritable(descriptor, False)
    sys.setswitchinterval(0.0002)  # or the thread that commits waits 5 ms for each of its turns
    gc.freeze()  # or each full collection would walk every module, and stall requests for 40 ms
    return app


def serve(
    location: str,
    host: str,
    port: int,
    workers: int,
    origins: list[str],
    webhook_url: str | None,
    is_demo: bool,
    say: Callable[[str], object],
) -> None:
    """Bring the store up to date, and serve until told to stop."""
    if webhook_url is not None:
        webhook.check_url(webhook_url)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from None
    store = Store(location)
    store.migrate()
    with store.writing() as transaction:
        made = tokens.settle(transaction)
        is_new = "admin" in made or is_demo
        ticket = sessions.begin(transaction, "admin", is_ticket=True) if is_new else None
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{local}]' if ':' in local else local}:{port}"
    if is_demo:
        demo.fill(store)
        with store.writing() as transaction:
            visitors = url, tokens.create(transaction, "simulated-visitors", "client")
    store.close()
    for role, token in made.items():
        again = "" if is_demo else " `likelier tokens` shows it again."
        say(f"The {role} token is {token}.{again}")
    say("Serving a demo, which is removed at the end." if is_demo else f"Serving {store.name}.")
    say(f"Open the console at {url}/" + (f"sign-in?ticket={ticket}" if ticket else ""))
    os.environ[_SETTINGS] = json.dumps([location, origins, webhook_url])
    _allow_many_connections()
    with demo.visiting(*visitors) if is_demo else nullcontext():
        _run(host, port, workers)


def _run(host: str, port: int, workers: int) -> None:
    uvicorn.run(
        f"{__name__}:worker",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        http=_Protocol,
        ws="none",
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_graceful_shutdown=_GRACE,
    )


def _allow_many_connections() -> None:
    """A process often starts with room for 1,024 open files, though it may have far more."""
    with suppress(ImportError, ValueError, OSError):
        import resource  # noqa: PLC0415 - Windows has none

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
