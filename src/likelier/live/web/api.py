"""The calls under /api. Each handler's docstring is its summary in the OpenAPI document."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

import msgspec
from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from likelier.live import experiments, history, people
from likelier.live.messages import (
    Alias,
    Assigned,
    Change,
    Choice,
    Described,
    Events,
    Person,
    Preview,
    RefusalError,
    Removed,
    Report,
    Shown,
    Status,
    Tracked,
    Visit,
)
from likelier.live.previews import Question
from likelier.live.service import Service
from likelier.live.settings import Edits, Name
from likelier.live.web.routes import Route, key_of, parameter

_Part = Literal["units", "events", "config"] | None
_FILES = {"units": "{}.csv", "events": "{}-events.csv", "config": "{}.toml"}
_EVENT = {"unit": Name, "metric": Name, "id": Name | None}


async def health(service: Service, request: Request, body: None) -> dict[str, str]:
    """Tell whether the store answers."""
    await service.read(lambda catalog: catalog.find([""]))
    return {"status": "ok"}


async def assign(service: Service, request: Request, visit: Visit) -> Assigned:
    """Give a unit its variant, and record that it saw it."""
    return await service.committer.assign(visit)


async def track(service: Service, request: Request, events: Events) -> Tracked:
    """Store one event or a list: all of them, or none."""
    return await service.committer.track(events if isinstance(events, list) else [events])


async def preview(service: Service, request: Request, visit: Shown) -> dict[str, Any]:
    """Give the flags that an experiment requires and then its own. This enrols nobody."""
    return await service.previews.of(Question(str(visit.unit), visit.attributes, visit.experiment))


async def report(service: Service, request: Request, sent: Report) -> Tracked:
    """Enrol units in the variants that they were shown, and then store their events."""
    committer = service.committer
    first: list[asyncio.Future[Any]] = [
        *map(committer.assign, sent.shown),
        *map(committer.alias, sent.aliases),
    ]
    # One that is refused, as for a period that has gone, must not hold up the rest.
    for failure in await asyncio.gather(*first, return_exceptions=True):
        if isinstance(failure, BaseException) and not isinstance(failure, RefusalError):
            raise failure
    return await committer.track([*sent.events]) if sent.events else Tracked(0, 0)


async def shipped(service: Service, request: Request, body: None) -> Preview:
    """Give the flags that are the same for every unit."""
    return await service.previews.shipped()


async def alias(service: Service, request: Request, pair: Alias) -> Person:
    """Take two ids as one unit, from now on and in all results."""
    return await service.committer.alias(pair)


async def forget_unit(service: Service, request: Request, body: None) -> Removed:
    """Delete a unit's assignments and events, under all its ids."""
    unit = parameter(request.path_params["unit"], "unit", Name)
    return await service.committer.alone(lambda x: people.forget(x, unit, request.user))


async def remove_event(service: Service, request: Request, body: None) -> Removed:
    """Delete an event. With no id, delete the unit's events of that name that have none."""
    if strange := request.query_params.keys() - _EVENT.keys():
        raise RefusalError(422, f"There is no parameter {min(strange)[:100]!r}.")
    unit, metric, label = (parameter(request.query_params.get(x), x, y) for x, y in _EVENT.items())
    return await service.committer.alone(
        lambda x: people.remove_event(x, unit, metric, label, request.user)
    )


async def list_experiments(service: Service, request: Request, body: None) -> list[Described]:
    """List the experiments; with ?archived=true, the archived ones too."""
    archived = request.query_params.get("archived") == "true"
    return await service.read(
        lambda x: [experiments.described(x, each) for each in x.listed(archived)]
    )


async def get_experiment(service: Service, request: Request, body: None) -> Described:
    """Describe an experiment."""
    return await service.read(lambda x: experiments.described(x, x.experiment(key_of(request))))


async def put_experiment(service: Service, request: Request, edits: Any) -> Described:
    """Create an experiment, or change one. A setting that is left out stays; null resets one."""
    key = key_of(request, is_new=True)
    return await service.edit(key, lambda _: msgspec.to_builtins(edits), request.user)


async def stop(service: Service, request: Request, body: None) -> Described:
    """Stop a variant: its units get the control."""
    return await _switch(service, request, is_on=False)


async def start(service: Service, request: Request, body: None) -> Described:
    """Start a variant again: its units get it back."""
    return await _switch(service, request, is_on=True)


async def pause(service: Service, request: Request, body: None) -> Described:
    """Enrol no more units: new ones get the control, and the others keep their variants."""
    return await _move(service, request, "paused")


async def resume(service: Service, request: Request, body: None) -> Described:
    """Enrol units again after a pause."""
    return await _move(service, request, "running")


async def conclude(service: Service, request: Request, choice: Choice) -> Described:
    """Give everyone one variant from now on, and count no later events."""
    return await _move(service, request, "concluded", choice.variant)


async def archive(service: Service, request: Request, body: None) -> Described:
    """Hide an experiment from lists. It goes on giving its choice, or else the control."""
    return await _move(service, request, "archived")


async def get_history(service: Service, request: Request, body: None) -> list[Change]:
    """Tell who changed an experiment, how, and when."""
    return await service.read(partial(history.entries, key=key_of(request)))


async def results(service: Service, request: Request, body: None) -> Response:
    """Give the verdict and the figures, counting all that was acknowledged."""
    segments = request.query_params.getlist("segment")
    answer = await service.result("results:as_json", key_of(request), segments)
    return Response(answer, media_type="application/json")


async def export(service: Service, request: Request, body: None) -> StreamingResponse:
    """Give a row for each unit as CSV, or another part. The results' `command` analyses them."""
    part = parameter(request.query_params.get("part"), "part", _Part) or "units"
    snapshot = await service.snapshot(key := key_of(request))
    # A slow download must hold no connection to the store. Once open, the file needs no name.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export")
        await while_wanted(
            request, service.analysts.run("export", "export:write_export", snapshot, part, path)
        )
        file = path.open("rb")
    saved_as = {"Content-Disposition": f'attachment; filename="{_FILES[part].format(key)}"'}
    return StreamingResponse(
        _sent(file), 200, saved_as, "text/plain" if part == "config" else "text/csv"
    )


async def while_wanted(request: Request, work: Any) -> Any:
    """Do some work, unless the client leaves first."""

    async def departure() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    tasks = working, _ = [*map(asyncio.ensure_future, (work, departure()))]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    if working.cancelled():
        raise RefusalError(408, "The client has left.")
    return working.result()


async def _sent(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        while block := await to_thread.run_sync(file.read, 2**20):
            yield block


async def _move(
    service: Service, request: Request, status: Status, choice: str | None = None
) -> Described:
    key = key_of(request)
    return await service.committer.alone(
        lambda x: experiments.move(x, key, status, choice, request.user)
    )


async def _switch(service: Service, request: Request, is_on: bool) -> Described:
    key, name = key_of(request), parameter(request.path_params["name"], "name", Name)
    return await service.committer.alone(
        lambda x: experiments.switch(x, key, name, is_on, request.user)
    )


_ONE = "/api/experiments/{key}"
ROUTES = [
    Route("POST", "/api/assign", assign, "client", Visit, Assigned),
    Route("POST", "/api/track", track, "client", Events, Tracked),
    Route("POST", "/api/alias", alias, "client", Alias, Person),
    Route("POST", "/api/preview", preview, "client", Shown, Preview),
    Route("POST", "/api/report", report, "client", Report, Tracked),
    Route("GET", "/api/shipped", shipped, "client", None, Preview),
    Route("GET", "/health", health, None, None, dict[str, str]),
    Route("DELETE", "/api/units/{unit:path}", forget_unit, "admin", None, Removed),
    Route("DELETE", "/api/events", remove_event, "admin", None, Removed, query=_EVENT),
    Route("GET", "/api/experiments", list_experiments, "reader", None, list[Described]),
    Route("GET", _ONE, get_experiment, "reader", None, Described),
    Route("PUT", _ONE, put_experiment, "admin", Edits, Described),
    *(
        Route("POST", f"{_ONE}/{x.__name__}", x, "admin", None, Described)
        for x in (pause, resume, archive)
    ),
    *(
        Route("POST", f"{_ONE}/variants/{{name:path}}/{x.__name__}", x, "admin", None, Described)
        for x in (stop, start)
    ),
    Route("POST", f"{_ONE}/conclude", conclude, "admin", Choice, Described),
    Route("GET", f"{_ONE}/history", get_history, "reader", None, list[Change]),
    Route(
        "GET",
        f"{_ONE}/results",
        results,
        "reader",
        None,
        dict[str, Any],
        query={"segment": Name | None},
    ),
    Route("GET", f"{_ONE}/export", export, "reader", None, "text/csv", query={"part": _Part}),
]
