"""An experiment's assignments and events, read from the store as tables that `analyze` takes."""

import gc
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
import sqlalchemy as sa

from likelier.analysis.result import Check
from likelier.errors import count_of
from likelier.live.audience import as_text
from likelier.live.messages import SKEW
from likelier.live.snapshot import Snapshot
from likelier.live.store import Store
from likelier.live.store.schema import SEGMENT, aliases, assignments, events

Reader = Callable[[sa.Select[Any], dict[str, Any]], pl.DataFrame]  # given the columns' types

_MANY_UNITS = 200_000
_TIME = pl.Datetime("us", "UTC")
_ASSIGNED = {"id": pl.String, "variant": pl.UInt8, "period": pl.Int32, "assigned_at": pl.Int64}
_LOGGED = {
    "id": pl.String,
    "event": pl.UInt8,
    "value": pl.Float64,
    "time": pl.Int64,
    "delay": pl.Int64,
}


@dataclass
class Facts:
    """A row for each person, numbered as `unit`, and a row for each of their events."""

    assigned: pl.DataFrame
    events: pl.DataFrame
    ids: pl.Series  # of each unit as it was first assigned, if they were asked for
    checks: list[Check] = field(default_factory=list)


def read_facts(snapshot: Snapshot, with_ids: bool = False) -> Facts:
    """The facts, with each person's ids taken as one."""
    if snapshot.units.total() > _MANY_UNITS:
        gc.collect()  # an earlier analysis's tables may be held in a cycle
    design, checks = snapshot.design, list[Check]()
    read = partial(_read, Store(snapshot.location) if snapshot.location else None)
    with ThreadPoolExecutor(1) as beside:  # each query sees all that was acknowledged
        coming = beside.submit(_assigned, snapshot, read, with_ids)
        members = _members(snapshot, read)
        logged, assigned = _logged(snapshot, read, members), coming.result()
    del coming  # which would keep the ids in memory
    unassigned = snapshot.events.total() - len(logged)
    assigned, owners = _people(_not_overridden(snapshot, assigned, members), members, checks)
    logged = logged.join(owners, on="id").drop("id")
    assigned, logged = _on_one_clock(snapshot, assigned, logged, checks)
    logged = logged.with_columns(event=_named(logged["event"], design.events))
    logged = _possible(snapshot, logged, checks)
    if unassigned > 0:
        message = (
            f"Left out {count_of(unassigned, 'event')} of units that are not in this experiment."
        )
        checks.append(Check("events_left_out", "note", message))
    return Facts(
        _described(snapshot, assigned),
        logged,
        assigned.get_column("written", default=pl.Series()),
        checks,
    )


def _read(store: Store | None, query: sa.Select[Any], types: dict[str, Any]) -> pl.DataFrame:
    """An `id` is read as a hash of 64 bits, which takes a quarter of the memory."""
    batches = chain([pl.DataFrame(schema=types)], store.batches(query) if store else [])
    hashed = pl.selectors.by_name("id", require_all=False).hash()
    typed = (batch.cast(pl.Schema(types)).with_columns(hashed) for batch in batches)
    # Reversing copies each batch, one of whose columns would keep all the driver's buffers alive.
    return pl.concat(batch.reverse() for batch in typed)


def _is_enrolled(snapshot: Snapshot) -> sa.ColumnElement[bool]:
    return (assignments.c.experiment == snapshot.live.key) & (
        assignments.c.period <= snapshot.live.period
    )


def _assigned(snapshot: Snapshot, read: Reader, with_ids: bool) -> pl.DataFrame:
    own, types = assignments.c, dict[str, Any](_ASSIGNED)
    query = sa.select(own.unit.label("id"), own.variant, own.period, own.assigned_at)
    if snapshot.design.settings.segments or snapshot.is_personalised:
        query = query.add_columns(sa.func.coalesce(own.attributes, "{}").label("attributes"))
        types["attributes"] = pl.Categorical()
    if snapshot.gaps or snapshot.set_aside:
        query, types["_position"] = query.add_columns(own.position.label("_position")), pl.Int32
    if with_ids:
        query, types["written"] = query.add_columns(own.unit.label("written")), pl.String
    return read(query.where(_is_enrolled(snapshot)), types)


def _of_people(snapshot: Snapshot) -> sa.Select[Any]:
    """The ids of every person who has several, and is in the experiment."""
    enrolled = aliases.alias()
    people = sa.select(enrolled.c.person).join(assignments, assignments.c.unit == enrolled.c.unit)
    ids = sa.select(aliases.c.unit.label("id"), aliases.c.person)
    return ids.where(aliases.c.person.in_(people.where(_is_enrolled(snapshot))))


def _members(snapshot: Snapshot, read: Reader) -> pl.DataFrame:
    # With no aliases, there is no need to look at each unit.
    has_any = len(read(sa.select(aliases.c.unit).limit(1), {"unit": pl.String}))
    query = _of_people(snapshot)
    return read(query if has_any else query.limit(0), {"id": pl.String, "person": pl.String})


def _logged(snapshot: Snapshot, read: Reader, members: pl.DataFrame) -> pl.DataFrame:
    """The events of the experiment's units. One that was sent under two ids counts once."""
    own, names = events.c, snapshot.design.events
    event = sa.case({name: place for place, name in enumerate(names)}, value=own.metric)
    columns = own.unit.label("id"), event.label("event"), own.value, own.time
    # A name that is compared through `event` uses no index, so each unit is looked up only once.
    query = sa.select(*columns, (own.received_at - own.time).label("delay")).where(
        event.is_not(None)
    )
    of_units = query.join(assignments, assignments.c.unit == own.unit).where(_is_enrolled(snapshot))
    logged = read(of_units, _LOGGED)
    if members.is_empty():
        return logged
    people = _of_people(snapshot).subquery()
    query = query.add_columns(people.c.person, own.id.label("label")).join(
        people, people.c.id == own.unit
    )
    shared = read(query, _LOGGED | {"person": pl.String, "label": pl.String})
    shared = shared.sort(pl.col("time") + pl.col("delay"), "time", "value").unique(
        ["person", "event", "label"], keep="first"
    )
    return pl.concat([logged.join(members, on="id", how="anti"), shared.select(*_LOGGED)])


def _not_overridden(
    snapshot: Snapshot, assigned: pl.DataFrame, members: pl.DataFrame
) -> pl.DataFrame:
    """Without the units that were enrolled, and have been given a variant by name since."""
    if not (overrides := snapshot.design.settings.overrides):
        return assigned
    named = pl.DataFrame({"id": pl.Series([*overrides]).hash()})
    theirs = members.join(members.join(named, on="id"), on="person", how="semi")
    return assigned.join(pl.concat([named, theirs.select("id")]), on="id", how="anti")


def _people(
    assigned: pl.DataFrame, members: pl.DataFrame, checks: list[Check]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each person's first assignment, numbered, and the number that each id belongs to.

    Leaving out those who were in two variants would bias an uneven split.
    """
    if members.is_empty():
        assigned = assigned.with_row_index("unit")
        return assigned, assigned.select("id", "unit")
    several = assigned.join(members, on="id").sort("assigned_at", "variant", "id")
    if torn := len(
        several.group_by("person").agg(pl.n_unique("variant")).filter(pl.col("variant") > 1)
    ):
        message = (
            f"{count_of(torn, 'unit')} had ids in different variants, and counted once, in the "
            "variant assigned first. Send an alias before the second id is assigned."
        )
        checks.append(Check("ids_in_two_variants", "warning", message))
    first = several.unique("person", keep="first", maintain_order=True).with_row_index("unit")
    alone = assigned.join(members, on="id", how="anti").with_row_index("unit", len(first))
    owners = members.join(first.select("person", "unit"), on="person").select("id", "unit")
    return pl.concat([first.drop("person"), alone]), pl.concat([owners, alone.select("id", "unit")])


def _on_one_clock(
    snapshot: Snapshot, assigned: pl.DataFrame, logged: pl.DataFrame, checks: list[Check]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Times that hosts' clocks had put a little out of order, or a wrong clock far ahead."""
    now, since, time = snapshot.now, pl.col("assigned_at"), pl.col("time")
    if ahead := sum(int((x > now + SKEW).sum()) for x in (assigned["assigned_at"], logged["time"])):
        message = (
            f"A clock that was ahead dated {count_of(ahead, 'fact')} in the future. Such a unit is "
            "taken to have come when its period began, and such an event to have happened now."
        )
        checks.append(Check("clock_ahead", "warning", message))
        starts, known = {}, snapshot.live.created_at if snapshot.live.created_at <= now else 0
        for period in snapshot.periods:
            starts[period.number] = known = period.started_at if period.started_at <= now else known
        earliest = pl.col("period").replace_strict(starts, return_dtype=pl.Int64)
        assigned = assigned.with_columns(
            assigned_at=pl.when(since > now + SKEW).then(earliest).otherwise(since)
        )
    assigned = assigned.with_columns(since.clip(upper_bound=snapshot.end))
    # An event that arrived after its unit's assignment, and is dated just before it, came after.
    since = pl.lit(assigned["assigned_at"].gather(logged["unit"]))
    is_skewed = time.is_between(since - SKEW, since) & (time + pl.col("delay") >= since)
    logged = logged.with_columns(
        time=pl.when(is_skewed).then(since).otherwise(time).clip(upper_bound=now)
    )
    return assigned, logged.select("unit", "event", "value", time.cast(_TIME))


def _possible(snapshot: Snapshot, logged: pl.DataFrame, checks: list[Check]) -> pl.DataFrame:
    """The events whose value is in the reward's range, and no negative duration."""
    design, value, event = snapshot.design, pl.col("value"), pl.col("event")
    is_wrong = event.is_in([*design.durations]) & (value < 0)
    if design.settings.reward_range and design.metrics[design.deciding].kind != "count":
        is_wrong |= (event == design.events[0]) & ~value.is_between(*design.settings.reward_range)
    if not (count := logged.select(is_wrong.sum()).item()):
        return logged
    message = f"Left out {count_of(count, 'event')} outside reward_range, or of a negative length."
    checks.append(Check("impossible_values", "warning", message))
    return logged.filter(~is_wrong)


def _described(snapshot: Snapshot, assigned: pl.DataFrame) -> pl.DataFrame:
    """With the variants' names, their chances, and a column for each attribute."""
    design, draws = snapshot.design, snapshot.draws
    attributes = _attributes(snapshot, assigned)
    draw = _draws(snapshot, assigned["period"], attributes.get("_segment"))
    chances = pl.Series([share for shares in draws.values() for share in shares])
    columns = {
        "unit": assigned["unit"],
        "variant": _named(assigned["variant"], design.variants),
        "period": assigned["period"],
        "probability": chances.gather(draw * len(design.variants) + assigned["variant"]),
        "assigned_at": assigned["assigned_at"].cast(_TIME),
    }
    if "_position" in assigned:
        columns["_position"] = assigned["_position"]
    return pl.DataFrame(columns | attributes | ({"_draw": draw} if snapshot.has_own_strata else {}))


def _attributes(snapshot: Snapshot, assigned: pl.DataFrame) -> dict[str, pl.Series]:
    if "attributes" not in assigned:
        return {}
    names = {name: name for name in snapshot.design.settings.segments}
    names |= {"_segment": SEGMENT} if snapshot.is_personalised else {}
    written = assigned["attributes"].unique()
    records = [*map(json.loads, written)]
    places = pl.int_range(len(written), dtype=pl.UInt32, eager=True)
    place = assigned["attributes"].to_physical().replace_strict(written.to_physical(), places)
    cells = {
        x: [as_text(own[y]) if y in own else None for own in records] for x, y in names.items()
    }
    return {x: pl.Series(own, dtype=pl.Categorical).gather(place) for x, own in cells.items()}


def _draws(snapshot: Snapshot, period: pl.Series, segment: pl.Series | None) -> pl.Series:
    """Each unit's place among the snapshot's draws."""
    known = pl.DataFrame(
        [*snapshot.draws], {"period": pl.Int32, "segment": pl.String}, orient="row"
    )
    known = known.with_row_index("draw")
    overall = known.filter(pl.col("segment").is_null())
    draw = period.replace_strict(overall["period"], overall["draw"], return_dtype=pl.UInt32)
    if segment is None:
        return draw
    units = pl.DataFrame({"period": period, "segment": segment.cast(pl.String)})
    own = units.join(known, on=["period", "segment"], how="left", maintain_order="left")
    return own["draw"].fill_null(draw)


def _named(places: pl.Series, names: list[str]) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(names)).gather(places)
