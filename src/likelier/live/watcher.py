"""Looking at each experiment whose facts have changed, with nobody asking."""

import time
from functools import partial
from typing import NamedTuple

from likelier.live import counts, looks, notices
from likelier.live.catalog import Catalog
from likelier.live.harms import Harm
from likelier.live.looks import Look, Summary
from likelier.live.roster import Roster
from likelier.live.service import Service
from likelier.live.snapshot import Snapshot

# The rest after a look: at least so many seconds, and so many times as long as the look took.
_GUARDED_REST, _OTHER_REST = (1, 1), (3, 20)
_LEASE, _LEASE_PER_UNIT = 5, 3e-6  # seconds, after which another worker takes a look over
_LONGEST_REST = 3600 * 10**6  # any more is a wrong clock's doing
_ROUND = 2  # seconds, after which the experiments with guardrails come first again


class _Due(NamedTuple):
    is_unguarded: bool
    last_look: int
    key: str
    facts: str
    look: Look
    units: int


class Watcher:
    """One worker's. The workers share the looks through the store."""

    def __init__(self, service: Service) -> None:
        self._service, self._roster = service, Roster()

    async def look_round(self) -> bool:
        """Look at those that are due, and tell whether any are left."""
        due, begun = await self._service.read(self._due), time.monotonic()
        for each in due:
            try:
                await self._look(each)
            except Exception as error:  # one experiment's fault must not blind it to the others
                self._service.log_failure(f"Watching {each.key}", error)
            if each.is_unguarded and time.monotonic() - begun > _ROUND:
                return True
        return False

    def _due(self, catalog: Catalog) -> list[_Due]:
        self._roster.refresh(catalog)
        units, events, corrections = (
            counts.by_name(catalog.transaction, x) for x in ("units", "events", "corrections")
        )
        seen, due = looks.read(catalog), []
        for key in (key for key in self._roster if units[key]):
            live, design, look = (
                self._roster[key].live,
                self._roster[key].design,
                seen.get(key, Look()),
            )
            if 0 < look.due_at - catalog.now < _LONGEST_REST:
                continue
            moving = (
                []
                if live.choice
                else [corrections.total(), *map(events.__getitem__, design.events)]
            )
            facts, last = str([live.revision, units[key], *moving]), look.summary
            if facts != look.facts or not last or last.holds_until <= catalog.now:
                is_unguarded = bool(live.choice or not design.guardrails)
                due.append(
                    _Due(is_unguarded, last.time if last else 0, key, facts, look, units[key])
                )
        return sorted(due)

    async def _look(self, due: _Due) -> None:
        service, lease = self._service, _LEASE + _LEASE_PER_UNIT * due.units
        claiming = partial(looks.claim, key=due.key, seen=due.look, seconds=lease)
        if not await service.committer.alone(claiming, "shared"):
            return
        snapshot, begun = await service.snapshot(due.key), time.monotonic()
        summary, harms = await service.analysts.run("watch", "watching:look", snapshot)
        least, factor = _OTHER_REST if due.is_unguarded else _GUARDED_REST
        rest = max(least, factor * (time.monotonic() - begun))
        await service.committer.alone(partial(_acted, snapshot, due.facts, summary, harms, rest))


def _acted(
    snapshot: Snapshot,
    facts: str,
    summary: Summary,
    harms: list[Harm],
    rest: float,
    catalog: Catalog,
) -> None:
    live = catalog.experiment(snapshot.live.key)
    looks.save(catalog, live.key, facts, summary, rest)
    # A person may have changed it meanwhile. A bandit's new shares do not matter.
    is_alike = catalog.current(live).stopped == snapshot.periods[-1].stopped
    if is_alike and live.settings == snapshot.live.settings and live.choice is None:
        notices.act_on_harm(catalog, live, harms)
        notices.tell_of(catalog, live, summary)
