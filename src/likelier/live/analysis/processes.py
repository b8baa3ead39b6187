"""The processes that analyse, so that no slow or failed analysis holds up an assignment."""

import asyncio
import os
import signal
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from likelier.live.catalog import Live, Period
from likelier.live.messages import SKEW, RefusalError
from likelier.live.snapshot import Snapshot

# Each sort of work has its own turns, so that none starves another.
_AT_ONCE = {"results": 3, "export": 1, "policy": 1, "watch": 2, "answer": 2, "trial": 1}
_MOST_KEPT = 64 * 2**20  # bytes of results
_LONGEST, _RECENT = 900, 15  # seconds


class _Kept(NamedTuple):
    snapshot: Snapshot
    body: bytes
    holds_until: float


class Analysts:
    """Work is named as "module:function" of this package, so the server need not import it."""

    def __init__(self) -> None:
        self._limiters = {work: CapacityLimiter(count) for work, count in _AT_ONCE.items()}
        self._kept: OrderedDict[tuple[str, ...], _Kept] = OrderedDict()
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tried: set[str] = set()

    async def run(self, work: str, name: str, *given: object) -> Any:
        """What a function returns. If the caller is cancelled, its process is killed."""
        try:
            async with asyncio.timeout(_LONGEST):
                limiter = self._limiters[work]
                return await to_process.run_sync(
                    _call, name, *given, cancellable=True, limiter=limiter
                )
        except BrokenWorkerProcess:
            raise RefusalError(
                503, "The analysis was killed, perhaps for its memory. Try again."
            ) from None

    async def answer(
        self, name: str, snapshot: Snapshot, segments: list[str], fresh: Callable[[], Any]
    ) -> bytes:
        """A result that counts all that the snapshot does: an earlier one, if nothing changed.

        An experiment is analysed once at a time. Those who waited meanwhile share the next
        analysis, which begins from a `fresh` snapshot.
        """
        key = (name, snapshot.live.key, *segments)
        if not self._holds(key, snapshot):
            async with self._turns[snapshot.live.key]:
                if not self._holds(key, snapshot):
                    snapshot = await fresh()
                    self._kept[key] = _Kept(
                        snapshot, *await self.run("results", name, snapshot, segments)
                    )
        self._kept.move_to_end(key)
        body = self._kept[key].body
        while sum(len(each.body) for each in self._kept.values()) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return body

    def latest(self, key: tuple[str, ...]) -> bytes | None:
        """The last result of a form, an experiment and its segments, however old."""
        return self._kept[key].body if key in self._kept else None

    def is_recent(self, key: tuple[str, ...], asked: Snapshot) -> bool:
        """Whether that is as good as new to a reader, who does not follow every event."""
        if (kept := self._kept.get(key)) is None:
            return False
        is_young = (
            asked.taken - kept.snapshot.taken < _RECENT and kept.snapshot.moves == asked.moves
        )
        return is_young or self._holds(key, asked)

    async def try_out(self, settings: str) -> None:
        """Refuse settings that no analysis could follow, by analysing them with no units."""
        if settings in self._tried:
            return
        live = Live("", settings, "running", None, "", 1, 0)
        periods = [Period(1, 0, live.design.first_shares)]
        await self.run(
            "trial",
            "results:as_json",
            Snapshot(None, live, periods, 10**15, Counter(), Counter(), 0),
            [],
        )
        self._tried = {settings} | (self._tried if len(self._tried) < 1000 else set())

    async def warm_up(self) -> None:
        """Start a process, so that the first result need not wait for its imports."""
        with suppress(RefusalError):
            await self.try_out('{"variants": ["A", "B"], "metric": "signup"}')

    def _holds(self, key: tuple[str, ...], asked: Snapshot) -> bool:
        if (kept := self._kept.get(key)) is None:
            return False
        is_unchanged = kept.snapshot.version == asked.version and asked.now < kept.holds_until
        return (
            is_unchanged and kept.snapshot.now <= asked.now + SKEW
        ) or kept.snapshot.taken > asked.taken


def _call(name: str, *given: object) -> Any:
    _step_back()
    return resolve_name(f"{__package__}.{name}")(*given)


@cache
def _step_back() -> None:
    """The server has the processor first, and ends this process itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
