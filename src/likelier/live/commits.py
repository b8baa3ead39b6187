"""Committing many requests together. None is answered until its commit is on the disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from likelier.live import counts, people
from likelier.live.assignment import RaceError, assign
from likelier.live.batches import Batches, in_thread
from likelier.live.catalog import Catalog
from likelier.live.messages import Alias, Assigned, Event, Person, Tracked, Visit
from likelier.live.roster import Roster
from likelier.live.store import Store
from likelier.live.store.database import Lock
from likelier.live.tracking import track

Done = TypeVar("Done")
Job = Visit | Alias | list[Event]


class Committer:
    """One worker's writes. `on_enrolled` is told of each bandit that has gained units."""

    def __init__(self, store: Store, on_enrolled: Callable[[str], None]) -> None:
        self._store, self._thread, self._on_enrolled = store, ThreadPoolExecutor(1), on_enrolled
        self._batches, self._roster = Batches(self._together), Roster()

    def assign(self, visit: Visit) -> asyncio.Future[Assigned]:
        """The unit's variant, once it is stored."""
        return self._batches.add(visit)

    def alias(self, pair: Alias) -> asyncio.Future[Person]:
        """The person, once the ids are joined."""
        return self._batches.add(pair)

    def track(self, events: list[Event]) -> asyncio.Future[Tracked]:
        """The count of the events, once they are stored."""
        return self._batches.add(events, max(len(events), 1))

    async def alone(self, change: Callable[[Catalog], Done], lock: Lock = "exclusive") -> Done:
        """Make one change in a commit of its own, which an exception undoes."""
        return await in_thread(self._thread, self._commit, change, lock)

    async def _together(self, jobs: list[Job]) -> list[Any]:
        answers, adaptive = await self.alone(partial(self._answered, jobs), "shared")
        for key in adaptive:
            self._on_enrolled(key)
        return answers

    def _commit(self, change: Callable[[Catalog], Done], lock: Lock) -> Done:
        while True:
            with suppress(RaceError), self._store.writing(lock) as transaction:
                return change(Catalog(transaction))

    def _answered(self, jobs: list[Job], catalog: Catalog) -> tuple[list[Any], list[str]]:
        """Each job's answer, and the adaptive experiments that gained units."""
        added, answers = counts.Added(), dict[int, Any]()
        # Every commit takes its locks in this order.
        steps: dict[type, Callable[..., list[Any]]] = {
            Visit: partial(assign, self._roster),
            Alias: people.join,
            list: track,
        }
        for kind, step in steps.items():
            if own := [job for job in jobs if isinstance(job, kind)]:
                answers |= zip(map(id, own), step(catalog, own, added), strict=True)
        counts.add(catalog.transaction, added)
        grown = {name for subject, name, _ in added if subject == "units"}
        adaptive = [key for key in grown if self._roster[key].design.is_adaptive]
        return [answers[id(job)] for job in jobs], adaptive
