"""Committing many requests together. None is answered until its commit is on the disk."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from likelier.live import counts, people
from likelier.live.assignment import RaceError, assign
from likelier.live.catalog import Catalog
from likelier.live.messages import Alias, Assigned, Event, Person, RefusalError, Tracked, Visit
from likelier.live.store import Store
from likelier.live.store.database import WAIT, Lock
from likelier.live.tracking import track

Done = TypeVar("Done")
Job = Visit | Alias | list[Event]

MOST_WAITING = 20_000  # assignments and events
_MOST_AT_ONCE = 1_000
_ORDER = {Visit: 0, Alias: 1, list: 2}  # in which every commit takes its locks


class Committer:
    """One worker's writes. Those that arrive during a commit make up the next.

    `on_enrolled` is told of each adaptive experiment that has gained units.
    """

    def __init__(self, store: Store, on_enrolled: Callable[[str], None]) -> None:
        self._store, self._thread, self._on_enrolled = store, ThreadPoolExecutor(1), on_enrolled
        self._waiting: deque[tuple[Job, asyncio.Future[Any]]] = deque()
        self._size = 0
        self._running: asyncio.Task[None] | None = None

    def assign(self, visit: Visit) -> asyncio.Future[Assigned]:
        """The unit's variant, once it is stored."""
        return self._queued(visit)

    def alias(self, pair: Alias) -> asyncio.Future[Person]:
        """The person, once the ids are joined."""
        return self._queued(pair)

    def track(self, events: list[Event]) -> asyncio.Future[Tracked]:
        """The count of the events, once they are stored."""
        return self._queued(events)

    async def alone(self, change: Callable[[Catalog], Done], lock: Lock = "exclusive") -> Done:
        """Make one change in a commit of its own, which an exception undoes."""
        async with asyncio.timeout(2 * WAIT):  # a database that is frozen raises nothing
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, self._commit, change, lock
            )

    def _queued(self, job: Job) -> asyncio.Future[Any]:
        if self._size + _size(job) > MOST_WAITING:
            raise RefusalError(503, "Too many writes are waiting. Try again shortly.")
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((job, future))
        self._size += _size(job)
        if self._running is None:
            self._running = asyncio.create_task(self._run())
        return future

    async def _run(self) -> None:
        while self._waiting:
            taken, size = [], 0
            while self._waiting and size < _MOST_AT_ONCE:
                taken.append(self._waiting.popleft())
                size += _size(taken[-1][0])
            taken.sort(key=lambda each: _ORDER[type(each[0])])
            try:
                answers, adaptive = await self.alone(
                    partial(_answered, [x for x, _ in taken]), "shared"
                )
                for key in adaptive:
                    self._on_enrolled(key)
            except Exception as error:
                # Those behind would only wait their turns to fail too.
                taken, size = [*taken, *self._waiting], self._size
                self._waiting.clear()
                answers = [error] * len(taken)
            self._size -= size
            for (_, future), answer in zip(taken, answers, strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(answer, Exception) else future.set_result)(
                        answer
                    )
        self._running = None

    def _commit(self, change: Callable[[Catalog], Done], lock: Lock) -> Done:
        while True:
            with suppress(RaceError), self._store.writing(lock) as transaction:
                return change(Catalog(transaction))


def _size(job: Job) -> int:
    return max(len(job), 1) if isinstance(job, list) else 1


def _answered(jobs: list[Job], catalog: Catalog) -> tuple[list[Any], list[str]]:
    """Each job's answer, and the adaptive experiments that gained units."""
    added, answers = counts.Added(), list[Any]()
    steps: dict[type, Callable[..., list[Any]]] = {Visit: assign, Alias: people.join, list: track}
    for kind, own in groupby(jobs, type):
        answers += steps[kind](catalog, [*own], added)
    counts.add(catalog.transaction, added)
    grown = catalog.find(name for subject, name, _ in added if subject == "units")
    return answers, [key for key, live in grown.items() if live.design.is_adaptive]
