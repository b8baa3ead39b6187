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


class _Due(NamedTuple):
    last_look: int
    key: str
    facts: str
    look: Look
    units: int


class Watcher:
    """It looks at the experiments that can be stopped for harm, or else at all the others.

    So no slow look at one of those delays a stop. The workers share the looks through the store.
    """

    def __init__(self, service: Service, is_for_harm: bool) -> None:
        self._service, self._is_for_harm, self._roster = service, is_for_harm, Roster()

    async def look_round(self) -> None:
        """Look at those that are due."""
        for each in await self._service.read(self._due):
            try:
                await self._look(each)
            except Exception as error:  # one experiment's fault must not blind it to the others
                self._service.log_failure(f"Watching {each.key}", error)

    def _due(self, catalog: Catalog) -> list[_Due]:
        self._roster.refresh(catalog)
        units, events, corrections = (
            counts.by_name(catalog.transaction, x) for x in ("units", "events", "corrections")
        )
        seen, due = looks.read(catalog), []
        for key, served in ((x, own) for x, own in self._roster.items() if units[x]):
            live, design, look = served.live, served.design, seen.get(key, Look())
            is_resting = 0 < look.due_at - catalog.now < _LONGEST_REST
            if is_resting or self._is_for_harm != bool(design.guardrails and live.choice is None):
                continue
            facts, last = [live.revision, units[key]], look.summary
            if live.choice is None:
                facts += [corrections.total(), *(events[name] for name in design.events)]
            if str(facts) != look.facts or not last or last.holds_until <= catalog.now:
                due.append(_Due(last.time if last else 0, key, str(facts), look, units[key]))
        return sorted(due)

    async def _look(self, due: _Due) -> None:
        service, lease = self._service, _LEASE + _LEASE_PER_UNIT * due.units
        claiming = partial(looks.claim, key=due.key, seen=due.look, seconds=lease)
        if not await service.committer.alone(claiming, "shared"):
            return
        snapshot, begun = await service.snapshot(due.key), time.monotonic()
        summary, harms = await service.analysts.run("watch", "watching:look", snapshot)
        least, factor = _GUARDED_REST if self._is_for_harm else _OTHER_REST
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
