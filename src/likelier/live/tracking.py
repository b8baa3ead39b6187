"""Storing events, and counting each in the experiments that its unit was already in."""

from collections import Counter, defaultdict
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from likelier.live.assignment import OF_UNITS
from likelier.live.ledger import DECIMALS, Ledger, Live
from likelier.live.messages import Event, RefusalError, Tracked
from likelier.live.store.schema import events, outcomes
from likelier.metrics import Duration

MOST_COUNTINGS = 10_000  # of one request's events, in all their experiments and metrics
_SEEN = sa.select(events.c.fingerprint).where(
    events.c.fingerprint.in_(sa.bindparam("prints", expanding=True))
)
_OUTCOMES = outcomes.select().where(outcomes.c.unit.in_(sa.bindparam("units", expanding=True)))
_UPDATE = outcomes.update().where(
    *(outcomes.c[x] == sa.bindparam(f"of_{x}") for x in ("unit", "experiment", "measure"))
)


def track(ledger: Ledger, batches: list[list[Event]]) -> list[Tracked | RefusalError]:
    """Store each batch whole, less the events that were stored before, or else refuse it whole."""
    prints = [[_fingerprint(event) for event in batch] for batch in batches]
    wanted = [each for batch in prints for each in batch if each]
    seen = set(ledger.connection.scalars(_SEEN, {"prints": wanted})) if wanted else set()
    has_negatives = any((event.value or 0) < 0 for batch in batches for event in batch)
    durations = _durations(ledger) if has_negatives else set()
    units = [*{str(event.unit) for batch in batches for event in batch}]
    rows = ledger.connection.execute(OF_UNITS, {"units": units}).all()
    found = ledger.find(row.experiment for row in rows)
    assigned = [x for x in rows if _is_open(found[x.experiment], ledger.now - x.assigned_at)]
    uses = Counter(
        (row.unit, x.event) for row in assigned for x in found[row.experiment].design.measures
    )
    new: list[dict[str, Any]] = []

    def answer(batch: list[Event], fingerprints: list[bytes | None]) -> Tracked | RefusalError:
        if wrong := [x.metric for x in batch if x.metric in durations and (x.value or 0) < 0]:
            return RefusalError(
                422, f"{wrong[0]!r} is a duration, so its value cannot be negative."
            )
        if len(batch) > 1 and sum(uses[str(x.unit), x.metric] for x in batch) > MOST_COUNTINGS:
            reason = f"These events count over {MOST_COUNTINGS:,} times in all their experiments"
            return RefusalError(413, f"{reason}. Send fewer at a time.")
        before = len(new)
        for event, fingerprint in zip(batch, fingerprints, strict=True):
            if fingerprint is None or fingerprint not in seen:
                seen.add(fingerprint)
                value, label = (
                    1.0 if event.value is None else round(event.value, DECIMALS),
                    event.id,
                )
                row = {"unit": str(event.unit), "metric": event.metric, "value": float(value)}
                row |= {"id": label if label is None else str(label), "fingerprint": fingerprint}
                new.append(row | {"received_at": ledger.now})
        return Tracked(len(new) - before, len(batch) - len(new) + before)

    answers = list(map(answer, batches, prints))
    if new:
        ledger.connection.execute(events.insert(), new)
        _count(ledger, [x for x in new if uses[x["unit"], x["metric"]]], assigned, found)
    return answers


def _fingerprint(event: Event) -> bytes | None:
    if event.id is None:
        return None
    return blake2b(f"{event.unit}\0{event.metric}\0{event.id}".encode(), digest_size=16).digest()


def _durations(ledger: Ledger) -> set[str]:
    """The events that an experiment takes for lengths of time."""
    return {
        live.design.measures[outcome.places[0]].event
        for live in ledger.listed()
        for outcome in live.design.outcomes.values()
        if isinstance(outcome.metric, Duration) and live.choice is None
    }


def _count(
    ledger: Ledger, new: list[dict[str, Any]], assigned: list[Any], found: dict[str, Live]
) -> None:
    by_unit = defaultdict(list)
    for event in new:
        by_unit[event["unit"]].append(event)
    if not (assigned := [row for row in assigned if row.unit in by_unit]):
        return
    rows = ledger.connection.execute(_OUTCOMES, {"units": [*{row.unit for row in assigned}]}).all()
    stored = {(unit, key, measure): value for unit, key, measure, _, value in rows}
    for key in found:
        ledger.fetch(key, (row.period for row in assigned if row.experiment == key))
    inserts, updates = [], []
    for unit, key, variant, period, _, _ in assigned:
        design = found[key].design
        before = [stored.get((unit, key, place), 0.0) for place in range(len(design.measures))]
        after = before.copy()
        for place, measure in enumerate(design.measures):
            for event in (event for event in by_unit[unit] if event["metric"] == measure.event):
                after[place] = measure.after(after[place], event["value"])
            if after[place] != before[place] and (unit, key, place) in stored:
                updates.append(
                    {
                        "of_unit": unit,
                        "of_experiment": key,
                        "of_measure": place,
                        "value": after[place],
                    }
                )
            elif after[place] != before[place]:
                inserts.append(
                    {
                        "unit": unit,
                        "experiment": key,
                        "measure": place,
                        "variant": variant,
                        "value": after[place],
                    }
                )
        for place, outcome in enumerate(design.outcomes.values() if after != before else ()):
            old, now = ([values[x] for x in outcome.places] for values in (before, after))
            if old != now:
                ledger.period(key, period).move(variant, place, old, now)
    for statement, changes in ((outcomes.insert(), inserts), (_UPDATE, updates)):
        if changes:
            ledger.connection.execute(statement, changes)


def _is_open(live: Live, age: int) -> bool:
    """After a conclusion every unit sees the same variant, so nothing more can be learnt."""
    window = live.design.window
    return live.choice is None and (window is None or age < 1e6 * window.total_seconds())
