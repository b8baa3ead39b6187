"""One worker of the service: its reads, its writes, its analyses, and who may ask for them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from likelier.live import adapting, experiments, tokens
from likelier.live.analysis.processes import Analysts
from likelier.live.catalog import Catalog, Live
from likelier.live.commits import Committer
from likelier.live.messages import Described
from likelier.live.previews import Previews
from likelier.live.settings import edited
from likelier.live.snapshot import Snapshot
from likelier.live.store import Store, cause
from likelier.live.store.database import WAIT
from likelier.validation import find_name

Done = TypeVar("Done")

_READERS = 4
_PAUSE = 0.05  # seconds, between looks at whether a period is over
_PATIENCE = 0.4  # seconds, for which a page waits for a newer result
_log = logging.getLogger("likelier")


class Service:
    """What the routes work with."""

    def __init__(self, store: Store) -> None:
        self.store, self.committer = store, Committer(store, self._enrolled)
        self.previews, self.analysts = Previews(store), Analysts()
        self._readers, self._logged_at = ThreadPoolExecutor(_READERS), 0.0
        self._bearers: dict[str, tokens.Bearer] = {}
        self._bearers_at = -float("inf")
        self._reading_bearers: asyncio.Future[None] | None = None
        self._refreshing: dict[tuple[str, ...], asyncio.Task[None]] = {}
        self._grown: set[str] = set()
        self._adapting: dict[str, asyncio.Task[None]] = {}

    async def read(self, look: Callable[[Catalog], Done]) -> Done:
        """Take a short look at the store as it stands."""

        def looked() -> Done:
            with self.store.reading() as transaction:
                return look(Catalog(transaction))

        async with asyncio.timeout(WAIT + 1):
            return await asyncio.get_running_loop().run_in_executor(self._readers, looked)

    async def snapshot(self, key: str) -> Snapshot:
        """An experiment as it stands."""
        return await self.read(partial(Snapshot.of, key=key, taken=time.monotonic()))

    async def result(self, form: str, key: str, asked: list[str]) -> bytes:
        """An experiment's result in some form, counting all that was acknowledged."""
        snapshot = await self.snapshot(key)
        known = snapshot.design.settings.segments
        segments = [*dict.fromkeys(find_name(name, known, "segment") for name in asked)]
        return await self.analysts.answer(form, snapshot, segments, partial(self.snapshot, key))

    async def at_hand(
        self, form: str, snapshot: Snapshot, segments: list[str]
    ) -> tuple[bytes | None, bool]:
        """The latest result that needs little waiting, and whether it is as good as new."""
        key = form, snapshot.live.key, *segments
        if not self.analysts.is_recent(key, snapshot):
            if key not in self._refreshing:
                self._refreshing[key] = asyncio.create_task(self._refresh(key))
            await asyncio.wait([self._refreshing[key]], timeout=_PATIENCE)
        return self.analysts.latest(key), self.analysts.is_recent(key, snapshot)

    async def edit(
        self,
        key: str,
        edits_of: Callable[[Live | None], dict[str, Any]],
        token: str,
        is_trial: bool = False,
    ) -> Described:
        """Change settings, once an analysis has shown that it can follow them."""

        def put(catalog: Catalog) -> Described:
            with catalog.connection.begin_nested() as change:
                found = experiments.put(catalog, key, edits_of(catalog.find([key]).get(key)), token)
                if is_trial:
                    change.rollback()
            return found

        live = (await self.read(lambda catalog: catalog.find([key]))).get(key)
        await self.analysts.try_out(edited(live.settings if live else None, edits_of(live)))
        return await self.committer.alone(put)

    async def bearer(self, token: bytes) -> tokens.Bearer | None:
        """Who holds a token, if it works. A token that is not known may have just been made."""
        hashed = tokens.digest(token)
        trusted_for = tokens.TRUSTED_FOR if hashed in self._bearers else _PAUSE
        if time.monotonic() - self._bearers_at > trusted_for:
            if self._reading_bearers is None or self._reading_bearers.done():
                self._reading_bearers = asyncio.ensure_future(self._read_bearers())
            await asyncio.shield(self._reading_bearers)
        return self._bearers.get(hashed)

    def log_failure(self, what: str, error: BaseException) -> None:
        """Say that something failed, at most once a second."""
        if time.monotonic() - self._logged_at > 1:
            self._logged_at = time.monotonic()
            _log.error("%s failed: %s", what, cause(error))

    async def keep_doing(self, what: str, step: Callable[[], Awaitable[object]]) -> None:
        """Take a step for ever, with a second between."""
        while True:
            try:
                await step()
            except Exception as error:
                self.log_failure(what, error)
            await asyncio.sleep(1)

    async def settled(self) -> None:
        """Wait until the policies have caught up."""
        while self._adapting:
            await asyncio.wait(self._adapting.values())

    def close(self) -> None:
        """End what it does in the background."""
        for task in (*self._adapting.values(), *self._refreshing.values()):
            task.cancel()
        self.store.close()

    async def _refresh(self, key: tuple[str, ...]) -> None:
        form, name, *segments = key
        try:
            await self.result(form, name, segments)
        except Exception as error:
            self.log_failure(f"The page of {name}", error)
            await asyncio.sleep(5)
        finally:
            del self._refreshing[key]

    async def _read_bearers(self) -> None:
        begun = time.monotonic()
        self._bearers = await self.read(lambda catalog: tokens.bearers(catalog.transaction))
        self._bearers_at = begun

    def _enrolled(self, key: str) -> None:
        self._grown.add(key)
        if key not in self._adapting:
            self._adapting[key] = asyncio.create_task(self._adapt(key))

    async def _adapt(self, key: str) -> None:
        """Begin a period with new shares, whenever one has had its units and its time."""
        try:
            while key in self._grown:
                self._grown.remove(key)
                if adapting.is_due(snapshot := await self.snapshot(key)):
                    found = await self.analysts.run("policy", "policy:next_split", snapshot)
                    await self.committer.alone(partial(adapting.begin_period, snapshot, *found))
                await asyncio.sleep(_PAUSE)
        except Exception as error:  # the shares stay as they are
            self.log_failure(f"The policy of {key}", error)
            await asyncio.sleep(1)
        finally:
            del self._adapting[key]
