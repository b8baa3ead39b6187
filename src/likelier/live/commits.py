"""Committing many requests together. None is answered until its commit is on the disk."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from likelier.live.assignment import assign
from likelier.live.ledger import Ledger
from likelier.live.messages import Assigned, Event, RefusalError, Tracked, Visit
from likelier.live.store import Store
from likelier.live.tracking import track

Done = TypeVar("Done")
Job = Visit | list[Event]

MOST_WAITING = 20_000  # assignments and events
_MOST_AT_ONCE = 1_000


class Committer:
    """One worker's writes. Those that arrive during a commit make up the next."""

    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Job, asyncio.Future[Any]]] = deque()
        self._size = 0
        self._running: asyncio.Task[None] | None = None

    def assign(self, visit: Visit) -> asyncio.Future[Assigned]:
        """The unit's variant, once it is stored."""
        return self._queued(visit)

    def track(self, events: list[Event]) -> asyncio.Future[Tracked]:
        """The count of the events, once they are stored."""
        return self._queued(events)

    async def alone(self, change: Callable[[Ledger], Done]) -> Done:
        """Make one change in a commit of its own, which an exception undoes."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, change)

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
            # Assignments go first, as the events that came with them may be of their units.
            taken.sort(key=lambda each: isinstance(each[0], list))
            try:
                answers = await self.alone(partial(_answered, [job for job, _ in taken]))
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

    def _commit(self, change: Callable[[Ledger], Done]) -> Done:
        with self._store.writing() as (connection, now):
            done = change(ledger := Ledger(connection, now))
            ledger.save()
        return done


def _size(job: Job) -> int:
    return max(len(job), 1) if isinstance(job, list) else 1


def _answered(jobs: list[Job], ledger: Ledger) -> list[Any]:
    visits = [job for job in jobs if isinstance(job, Visit)]
    batches = [job for job in jobs if isinstance(job, list)]
    return [
        *(assign(ledger, visits) if visits else []),
        *(track(ledger, batches) if batches else []),
    ]
