"""Which variant a unit gets, and keeps."""

from bisect import bisect
from hashlib import blake2b
from operator import attrgetter
from typing import Any

import msgspec
import sqlalchemy as sa

from likelier.live.catalog import Catalog, Live, Period, unknown
from likelier.live.counts import Added
from likelier.live.messages import Assigned, RefusalError, Visit
from likelier.live.store.database import Database
from likelier.live.store.schema import aliases, assignments


class Assignment(msgspec.Struct):
    """A row of the store."""

    experiment: str
    unit: str
    variant: int
    period: int
    probability: float
    assigned_at: int
    attributes: str | None


def assign(
    catalog: Catalog, visits: list[Visit], added: Added | None
) -> list[Assigned | RefusalError]:
    """Each visit's variant. Given `added`, new units are enrolled, and counted in it."""
    found = catalog.find(visit.experiment for visit in visits)
    people, known = _known(catalog, [(x.experiment, str(x.unit)) for x in visits])
    new: dict[tuple[str, str], Assignment] = {}

    def answer(visit: Visit) -> Assigned | RefusalError:
        if (live := found.get(visit.experiment)) is None:
            return unknown(visit.experiment)
        unit, names = str(visit.unit), live.design.variants
        if live.choice is not None:
            return Assigned(live.choice, 1.0, live.period, False, live.status)
        person = people.get(unit, unit)
        if own := known.get((live.key, person)) or new.get((live.key, person)):
            return Assigned(names[own.variant], own.probability, own.period, True, live.status)
        if live.status == "paused":
            return Assigned(names[0], 1.0, live.period, False, live.status)
        if (period := catalog.open_period(live, visit.period or live.period)) is None:
            return RefusalError(
                409, f"Period {visit.period} of {live.key!r} is not open. Evaluate again."
            )
        variant = _drawn(live, person, period)
        chance = period.shares[variant]
        if added is not None:
            kept = _kept_attributes(live, visit)
            new[live.key, person] = Assignment(
                live.key, unit, variant, period.number, chance, catalog.now, kept
            )
        return Assigned(names[variant], chance, period.number, added is not None, live.status)

    answers = list(map(answer, visits))
    if added is None or not new:
        return answers
    rows = sorted(
        new.values(), key=attrgetter("experiment", "unit")
    )  # or two commits could deadlock
    if catalog.transaction.with_rows(_enrolling, rows).rowcount < len(rows):
        raise RaceError
    added.update(("units", row.experiment, row.period) for row in rows)
    return answers


class RaceError(Exception):
    """Another worker enrolled one of the units meanwhile, so the commit must begin again."""


def _known(
    catalog: Catalog, visits: list[tuple[str, str]]
) -> tuple[dict[str, str], dict[tuple[str, str], Assignment]]:
    """The person of each id that has an alias, and each person's first assignment."""
    people: dict[str, str] = {}
    known: dict[tuple[str, str], Assignment] = {}
    asked = [{"experiment": key, "unit": unit} for key, unit in visits]
    for row in catalog.transaction.with_rows(_looking_up, asked).all():
        people[row.asked] = person = row.person or row.asked
        if row.experiment is not None:
            own = Assignment(*list[Any](row)[2:])
            first = known.setdefault((own.experiment, person), own)
            known[own.experiment, person] = min(
                first, own, key=attrgetter("assigned_at", "variant")
            )
    return people, known


def _looking_up(database: Database) -> Any:
    given, own, other = (
        database.rows(experiment=sa.Text, unit=sa.Text),
        aliases.alias(),
        aliases.alias(),
    )
    is_theirs = (assignments.c.experiment == given.c.experiment) & (
        assignments.c.unit == sa.func.coalesce(other.c.unit, given.c.unit)
    )
    return (
        sa.select(given.c.unit.label("asked"), own.c.person, assignments)
        .select_from(given)
        .outerjoin(own, own.c.unit == given.c.unit)
        .outerjoin(other, other.c.person == own.c.person)
        .outerjoin(assignments, is_theirs)
        .where(assignments.c.unit.is_not(None) | (other.c.unit == given.c.unit))
    )


def _enrolling(database: Database) -> Any:
    given = database.rows(**{x.name: sa.Text if x.primary_key else x.type for x in assignments.c})
    insert = database.insert_rows(assignments, given).on_conflict_do_nothing()
    return insert.execution_options(preserve_rowcount=True)


def _kept_attributes(live: Live, visit: Visit) -> str | None:
    if not (visit.attributes and (names := live.design.settings.segments)):
        return None
    kept = {x: own for x in names if (own := visit.attributes.get(x)) is not None}
    return msgspec.json.encode(kept).decode() if kept else None


def _drawn(live: Live, unit: str, period: Period) -> int:
    """The same on every host, and unrelated between experiments, since each has its own salt."""
    digest = blake2b(unit.encode(), digest_size=8, key=live.salt.encode()).digest()
    return min(bisect(period.ends, int.from_bytes(digest) / 2**64), len(period.ends) - 1)
