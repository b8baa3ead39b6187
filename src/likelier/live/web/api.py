"""The calls under /api. Each handler's docstring is its summary in the OpenAPI document."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from starlette.requests import Request
from starlette.responses import StreamingResponse

from likelier.live import experiments
from likelier.live.export import exported
from likelier.live.ledger import Ledger
from likelier.live.messages import (
    Assigned,
    Choice,
    Described,
    Events,
    Settings,
    Status,
    Tracked,
    Visit,
)
from likelier.live.results import Snapshot
from likelier.live.web.routes import Route, Service, key_of


async def health(service: Service, request: Request, body: None) -> dict[str, str]:
    """Tell whether the store answers."""
    await service.read(lambda ledger: ledger.find([""]))
    return {"status": "ok"}


async def assign(service: Service, request: Request, visit: Visit) -> Assigned:
    """Give a unit its variant, and record that it saw it."""
    return await service.committer.assign(visit)


async def track(service: Service, request: Request, events: Events) -> Tracked:
    """Store one event or a list: all of them, or none."""
    return await service.committer.track(events if isinstance(events, list) else [events])


async def list_experiments(service: Service, request: Request, body: None) -> list[Described]:
    """List the experiments; with ?archived=true, the archived ones too."""
    archived = request.query_params.get("archived") == "true"
    return await service.read(
        lambda x: [experiments.described(x, each) for each in x.listed(archived)]
    )


async def get_experiment(service: Service, request: Request, body: None) -> Described:
    """Describe an experiment."""
    return await service.read(lambda x: experiments.described(x, x.experiment(key_of(request))))


async def put_experiment(service: Service, request: Request, settings: Settings) -> Described:
    """Create an experiment, or change one as far as its data allows."""
    key = key_of(request, is_new=True)
    return await service.committer.alone(lambda ledger: experiments.put(ledger, key, settings))


async def pause(service: Service, request: Request, body: None) -> Described:
    """Enrol no more units: new ones get the control, and the others keep their variants."""
    return await _move(service, request, "paused")


async def resume(service: Service, request: Request, body: None) -> Described:
    """Enrol units again after a pause."""
    return await _move(service, request, "running")


async def conclude(service: Service, request: Request, choice: Choice) -> Described:
    """Give everyone one variant from now on, and count no more events."""
    return await _move(service, request, "concluded", choice.variant)


async def archive(service: Service, request: Request, body: None) -> Described:
    """Hide an experiment from lists. It goes on giving its choice, or else the control."""
    return await _move(service, request, "archived")


async def results(service: Service, request: Request, body: None) -> Any:
    """Give the verdict and the figures, counting all that was acknowledged."""
    snapshot = await service.read(partial(Snapshot, key=key_of(request)))
    return await service.analysed(
        lambda: snapshot.result().to_dict() | {"command": snapshot.command()}
    )


async def export(service: Service, request: Request, body: None) -> StreamingResponse:
    """Give a row for each unit, as CSV. The results' `command` analyses it."""
    key = key_of(request)

    def spooled(ledger: Ledger) -> IO[bytes]:
        # A slow download must not hold a connection. The file has no name, and goes when closed.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(map(str.encode, exported(ledger.connection, ledger.experiment(key))))
        file.seek(0)
        return file

    def sent(file: IO[bytes]) -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, 2**16), b"")

    saved_as = {"Content-Disposition": f'attachment; filename="{key}.csv"'}
    return StreamingResponse(sent(await service.read(spooled)), 200, saved_as, "text/csv")


async def _move(
    service: Service, request: Request, status: Status, choice: str | None = None
) -> Described:
    key = key_of(request)
    return await service.committer.alone(
        lambda ledger: experiments.move(ledger, key, status, choice)
    )


_ONE = "/api/experiments/{key}"
ROUTES = [
    Route("POST", "/api/assign", assign, "client", Visit, Assigned),
    Route("POST", "/api/track", track, "client", Events, Tracked),
    Route("GET", "/health", health, None, None, dict[str, str]),
    Route("GET", "/api/experiments", list_experiments, "admin", None, list[Described]),
    Route("GET", _ONE, get_experiment, "admin", None, Described),
    Route("PUT", _ONE, put_experiment, "admin", Settings, Described),
    *(
        Route("POST", f"{_ONE}/{x.__name__}", x, "admin", None, Described)
        for x in (pause, resume, archive)
    ),
    Route("POST", f"{_ONE}/conclude", conclude, "admin", Choice, Described),
    Route("GET", f"{_ONE}/results", results, "admin", None, dict[str, Any]),
    Route("GET", f"{_ONE}/export", export, "admin", None, "text/csv"),
]
