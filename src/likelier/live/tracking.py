"""Storing events. What they count for is left to the analysis."""

import random
from operator import attrgetter
from typing import Any

import msgspec
import sqlalchemy as sa

from likelier.live.catalog import Catalog, as_microseconds
from likelier.live.counts import Added
from likelier.live.messages import SKEW, Event, RefusalError, Reported, Tracked
from likelier.live.store.database import Database
from likelier.live.store.schema import NO_ID, events

_DECIMALS = 12  # so that no variance is too small for a float
_EARLIEST_YEAR = 2000  # an earlier time is a slip, such as seconds taken for milliseconds
_KEY = attrgetter("unit", "metric", "id")


class _Row(msgspec.Struct):
    unit: str
    metric: str
    id: str
    value: float
    time: int
    received_at: int


def track(
    catalog: Catalog, batches: list[list[Event]], added: Added
) -> list[Tracked | RefusalError]:
    """Store each batch whole, less the events that were stored before, or else refuse it whole."""
    has_negatives = any((event.value or 0) < 0 for batch in batches for event in batch)
    running = (live for live in catalog.listed() if live.choice is None) if has_negatives else ()
    durations = {name for live in running for name in live.design.durations}
    checked = [_rows(batch, durations, catalog.now) for batch in batches]
    # The first of each key, and in order, so that no two commits wait for each other.
    first = {
        _KEY(x): x for rows in reversed(checked) if isinstance(rows, list) for x in reversed(rows)
    }
    rows = [first[key] for key in sorted(first)]
    stored = catalog.transaction.with_rows(_storing, rows).all() if rows else []
    new = set(map(tuple, stored))
    added.update(("events", metric, 0) for _, metric, _ in new)

    def answer(rows: list[_Row] | RefusalError) -> Tracked | RefusalError:
        if isinstance(rows, RefusalError):
            return rows
        before = len(new)
        new.difference_update(map(_KEY, rows))
        return Tracked(before - len(new), len(rows) - before + len(new))

    return list(map(answer, checked))


def _rows(batch: list[Event], durations: set[str], now: int) -> list[_Row] | RefusalError:
    rows = []
    for event in batch:
        value, time = 1.0 if event.value is None else float(round(event.value, _DECIMALS)), now
        if value < 0 and event.metric in durations:
            return RefusalError(
                422, f"{event.metric!r} is a duration, so its value cannot be negative."
            )
        if event.time:
            time = as_microseconds(event.time)
            if time > now + SKEW or event.time.year < _EARLIEST_YEAR:
                when = "in the future" if time > now else f"before {_EARLIEST_YEAR}"
                return RefusalError(422, f"The time {event.time.isoformat()} is {when}.")
        label = NO_ID + f"{random.getrandbits(64):x}" if event.id is None else str(event.id)
        time = min(time, now)
        # What was dated by the store's own clock is allowed no skew, so its order stands.
        received_at = time if isinstance(event, Reported) else now
        rows.append(_Row(str(event.unit), event.metric, label, value, time, received_at))
    return rows


def _storing(database: Database) -> Any:
    given = database.rows(**{x.name: sa.Text if x.primary_key else x.type for x in events.c})
    insert = database.insert_rows(events, given).on_conflict_do_nothing()
    return insert.returning(*events.primary_key)
