"""One process's calls to the service: previews that are waited for, and a queue of all else."""

import logging
import math
import os
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice
from multiprocessing.util import Finalize
from typing import Self

import msgspec
import urllib3

from likelier.live.messages import MOST_EVENTS, Alias, Flag, Preview, Report, Reported, Shown

Call = Shown | Reported | Alias

MOST_QUEUED = 100_000
_THREADS = 32
_PATIENCE, _RETRY, _REFRESH = 10, 0.25, 10  # seconds, in the background
_LAST_WAIT = 5  # seconds
_LEEWAY = 0.9  # of the timeout is spent waiting, so that the whole call is within it
_log, _logged_at = logging.getLogger("likelier.client"), dict[str, float]()


def log_failure(what: str, cause: object) -> None:
    """Say that something failed, at most once a minute for each thing."""
    if time.monotonic() - _logged_at.get(what, -60) >= 60:
        _logged_at[what] = time.monotonic()
        _log.warning("%s: %s", what, str(cause) or type(cause).__name__)


class _RefusedError(Exception):
    """The service is up, and would refuse the same call again."""


class Link:
    """`shipped` holds the flags that are the same for everyone, as they were last seen."""

    def __init__(self, url: str, token: str, timeout: float, shipped: dict[str, Flag]) -> None:
        self._url, self._token, self._timeout, self.shipped = url, token, timeout, shipped
        self.process, self._pool = os.getpid(), urllib3.PoolManager(maxsize=_THREADS, retries=False)
        self._askers = ThreadPoolExecutor(_THREADS)
        self._queue: deque[tuple[Call, float]] = deque()  # each with its time, by the steady clock
        self._changed, self._lost = threading.Condition(), 0
        self._is_hung = self._is_closed = False
        self._refreshed_at, self._clock_offset = -math.inf, -math.inf
        # At exit, in a process of multiprocessing too, which runs nothing of atexit.
        self._at_exit = Finalize(None, self.close, [_LAST_WAIT], exitpriority=0)
        threading.Thread(target=self._run, name="likelier", daemon=True).start()

    def forked(self) -> Self:
        """The like, for a child process."""
        return type(self)(self._url, self._token, self._timeout, self.shipped)

    def preview(self, visit: Shown) -> Preview | None:
        """A unit's flags, or None while the service is down."""
        if self._is_hung or self._is_closed:
            return None
        # In a thread, since a socket's timeout covers neither a name's lookup nor a slow drip.
        asking = self._askers.submit(self._ask, "POST", "preview", visit, self._timeout)
        try:
            return asking.result(_LEEWAY * self._timeout)
        except _RefusedError:
            raise
        except Exception as error:
            asking.cancel()
            log_failure("The service gave no variant", error)
            with self._changed:  # later calls need not wait, until the thread hears from it
                self._is_hung |= isinstance(error, TimeoutError)
                self._changed.notify_all()
            return None

    def send(self, call: Call) -> None:
        """Queue a call, unless the queue is full."""
        with self._changed:
            if not (self._is_closed or len(self._queue) >= MOST_QUEUED):
                self._queue.append((call, time.monotonic()))
                return self._changed.notify_all()
            self._lost += 1
        return log_failure("A call was dropped", "the client is closed, or its queue is full")

    def wait_until_sent(self, seconds: float | None = None) -> None:
        """Wait until the queue is empty, by default within the timeout."""
        with self._changed:
            seconds = _LEEWAY * self._timeout if seconds is None else seconds
            self._changed.wait_for(lambda: not self._queue, seconds)

    def close(self, seconds: float) -> int:
        """Stop, and return how many calls were dropped or are unsent."""
        self._at_exit.cancel()
        self.wait_until_sent(0 if self._is_closed else seconds)
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._askers.shutdown(wait=False)
        if lost := self._lost + len(self._queue):
            log_failure("Calls were lost", f"{lost:,} did not reach the service")
        return lost

    def _run(self) -> None:
        with self._pool:
            while not self._is_closed:
                try:
                    if self._is_hung or time.monotonic() - self._refreshed_at >= _REFRESH:
                        self._refresh()
                    with self._changed:
                        self._changed.wait_for(self._has_work, _REFRESH)
                        batch = [*islice(self._queue, MOST_EVENTS)]
                    if batch and not self._is_closed:
                        self._deliver(batch)
                except Exception as error:
                    log_failure("The service is not available", error)
                    self._is_hung &= isinstance(error, urllib3.exceptions.ReadTimeoutError)
                    time.sleep(_RETRY)

    def _has_work(self) -> bool:
        return bool(self._queue) or self._is_hung or self._is_closed

    def _refresh(self) -> None:
        """Learn what is shipped. The first answer may be slow, and so a poor guide to the time."""
        for _ in range(1 if self._refreshed_at > -math.inf else 2):
            self.shipped = {x.key: x for x in self._ask("GET", "shipped", None, _PATIENCE).flags}
        self._refreshed_at, self._is_hung = time.monotonic(), False

    def _ask(self, method: str, name: str, visit: Shown | None, timeout: float) -> Preview:
        """Flags. Each answer also tells the least that the store's clock can be ahead of ours."""
        begun = time.monotonic()
        seen = msgspec.json.decode(self._call(method, name, visit, timeout), type=Preview)
        least, most = (seen.time.timestamp() - x for x in (time.monotonic(), begun))
        self._clock_offset = min(max(self._clock_offset, least), most)
        return seen

    def _deliver(self, batch: list[tuple[Call, float]]) -> None:
        """Send the first calls of the queue. One that is refused is dropped, and no other."""
        report = Report()
        for call, moment in batch:
            if isinstance(call, Alias):
                report.aliases.append(call)
            elif isinstance(call, Shown):
                report.shown.append(call)
            else:
                call.time = datetime.fromtimestamp(moment + self._clock_offset, UTC)
                report.events.append(call)
        try:
            self._call("POST", "report", report, _PATIENCE)
        except _RefusedError as error:
            if half := len(batch) // 2:
                self._deliver(batch[:half])
                return self._deliver(batch[half:])
            self._lost += 1
            log_failure("A call was refused", error)
        with self._changed:
            for _ in batch:
                self._queue.popleft()
            return self._changed.notify_all()

    def _call(self, method: str, name: str, message: object, timeout: float) -> bytes:
        reply = self._pool.request(
            method,
            f"{self._url}/api/{name}",
            msgspec.json.encode(message) if message else None,
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
            timeout=timeout,
        )
        if reply.status == 200:
            return reply.data
        # A proxy with nothing behind it may answer 404 too.
        is_refused = reply.status in (413, 422) or b"no experiment" in reply.data
        raise (_RefusedError if is_refused else OSError)(f"{reply.status} {reply.data[:300]!r}")
