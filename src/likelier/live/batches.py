"""Many requests in one transaction. Those that arrive during a batch make up the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from likelier.live.messages import RefusalError
from likelier.live.store.database import WAIT

Done = TypeVar("Done")

MOST_WAITING = 20_000  # assignments and events
_MOST_AT_ONCE = 1_000


class Batches:
    """`work` takes a batch of jobs, and gives an answer or an exception for each."""

    def __init__(self, work: Callable[[list[Any]], Awaitable[list[Any]]]) -> None:
        self._work, self._size = work, 0
        self._waiting: deque[tuple[Any, int, asyncio.Future[Any]]] = deque()
        self._running: asyncio.Task[None] | None = None

    def add(self, job: object, size: int = 1) -> asyncio.Future[Any]:
        """The job's answer, once its batch is done."""
        if self._size + size > MOST_WAITING:
            raise RefusalError(503, "Too many calls are waiting. Try again shortly.")
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((job, size, future))
        self._size += size
        if self._running is None:
            self._running = asyncio.create_task(self._run())
        return future

    async def _run(self) -> None:
        while self._waiting:
            taken, size = [], 0
            while self._waiting and size < _MOST_AT_ONCE:
                taken.append(self._waiting.popleft())
                size += taken[-1][1]
            try:
                answers = await self._work([job for job, _, _ in taken])
            except Exception as error:
                # Those behind would only wait their turns to fail too.
                taken, size = [*taken, *self._waiting], self._size
                self._waiting.clear()
                answers = [error] * len(taken)
            self._size -= size
            for (_, _, future), answer in zip(taken, answers, strict=True):
                if not future.cancelled():
                    is_error = isinstance(answer, Exception)
                    (future.set_exception if is_error else future.set_result)(answer)
        self._running = None


async def in_thread(thread: Executor, work: Callable[..., Done], *given: object) -> Done:
    """Work on the store, for a limited time, since a database that is frozen raises nothing."""
    async with asyncio.timeout(2 * WAIT):
        return await asyncio.get_running_loop().run_in_executor(thread, work, *given)
