"""A batch of visits: what is stored of their units, and the enrolment of the new ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from likelier.live.catalog import Catalog, as_microseconds, unknown
from likelier.live.counts import Added
from likelier.live.messages import Assigned, Attributes, RefusalError, Visit
from likelier.live.roster import Roster, Served
from likelier.live.store.database import Database
from likelier.live.store.schema import aliases, assignments
from likelier.live.visitors import Assignment, Visitor

_EARLIEST = attrgetter("assigned_at", "variant")


class RaceError(Exception):
    """Another worker enrolled one of the units meanwhile, so the commit must begin again."""


def assign(
    roster: Roster, catalog: Catalog, visits: list[Visit], added: Added
) -> list[Assigned | RefusalError]:
    """Each visit's variant. New units are enrolled, and counted in `added`."""
    asked = [(str(x.unit), x.attributes, x.experiment) for x in visits]
    rows = list[Assignment]()

    def answer(visit: Visit, visitor: Visitor) -> Assigned | RefusalError:
        if (served := roster.get(visit.experiment)) is None:
            return unknown(visit.experiment)
        shown = None
        if visit.period and not (shown := catalog.period(served.live, visit.period)):
            return RefusalError(
                409, f"{served.key!r} has no period {visit.period}. Evaluate again."
            )
        if visit.period == 0:  # it was shown no draw
            return _assigned(served, 0)
        if visit.time:
            visitor.time = min(as_microseconds(visit.time), catalog.now)
        visitor.new = rows
        return _assigned(served, *visitor.outcome(served, shown, visit.variant or ""))

    answers = list(map(answer, visits, visitors(roster, catalog, asked)))
    rows.sort(key=attrgetter("experiment", "unit"))  # or two commits could deadlock
    if rows and catalog.transaction.with_rows(_enrolling, rows).rowcount < len(rows):
        raise RaceError
    added.update(("units", row.experiment, row.period) for row in rows)
    return answers


def _assigned(
    served: Served, variant: int, chance: float = 1.0, period: int = 0, is_enrolled: bool = False
) -> Assigned:
    name, value, live = served.design.variants[variant], served.design.values[variant], served.live
    return Assigned(name, value, chance, period or live.period, is_enrolled, live.status)


def visitors(
    roster: Roster, catalog: Catalog, asked: Sequence[tuple[str, Attributes | None, str | None]]
) -> list[Visitor]:
    """Units with their attributes, as they are known to one experiment each, or else to all."""
    roster.refresh(catalog)
    people = _people(catalog, {unit for unit, _, _ in asked})
    pairs, everywhere = set[tuple[str, str]](), set[str]()
    for unit, _, key in asked:
        ids = people[unit]
        if key is None:
            everywhere.update(ids)
            continue
        keys = roster.required(key)
        if len(ids) > 1:
            keys += [other for each in keys for other in roster.layer_of(each)]
        pairs.update((x, y) for x in keys for y in ids)
    person_of = {x: ids[0] for ids in people.values() for x in ids}
    known: dict[str, dict[str, Assignment]] = defaultdict(dict)
    for row in sorted(_stored(catalog, roster, pairs, everywhere), key=_EARLIEST):
        known[person_of[row.unit]].setdefault(row.experiment, row)
    return [
        Visitor(roster, unit, people[unit], known[people[unit][0]], attributes or {}, catalog.now)
        for unit, attributes, _ in asked
    ]


def _people(catalog: Catalog, units: set[str]) -> dict[str, list[str]]:
    """All the ids of each unit's person, first the one that stands for them."""
    people = {unit: [unit] for unit in units}
    rows = list[Any](catalog.transaction.with_rows(_aliased, [{"unit": x} for x in units]))
    people |= {unit: [person] for unit, person, _ in rows}
    for unit, person, other in rows:
        if other != person:
            people[unit].append(other)
    return people


def _stored(
    catalog: Catalog, roster: Roster, pairs: set[tuple[str, str]], everywhere: set[str]
) -> Iterable[Assignment]:
    """The assignments of these pairs of experiment and id, and of those ids in any experiment."""
    rows = list[Any]()
    if pairs:
        given = [{"experiment": key, "unit": unit} for key, unit in pairs]
        rows += catalog.transaction.with_rows(_of_pairs, given).all()
    if everywhere:
        keys = [x.key for x in roster.values() if not x.choice or x.design.settings.audience]
        given = [*({"experiment": x} for x in keys), *({"unit": x} for x in everywhere)]
        rows += catalog.transaction.with_rows(_of_all, given).all()
    return (Assignment(*row) for row in rows)


def _aliased(database: Database) -> Any:
    given, own, other = database.rows(unit=sa.Text), aliases.alias(), aliases.alias()
    return (
        sa.select(own.c.unit, own.c.person, other.c.unit)
        .join(other, other.c.person == own.c.person)
        .where(own.c.unit.in_(sa.select(given.c.unit)))
    )


def _of_pairs(database: Database) -> Any:
    given, own = database.rows(experiment=sa.Text, unit=sa.Text), assignments.c
    is_asked = (own.experiment == given.c.experiment) & (own.unit == given.c.unit)
    return sa.select(assignments).select_from(given).join(assignments, is_asked)


def _of_all(database: Database) -> Any:
    given, own = database.rows(experiment=sa.Text, unit=sa.Text), assignments.c
    return assignments.select().where(
        *(database.is_among(own[x], sa.select(given.c[x])) for x in ("experiment", "unit"))
    )


def _enrolling(database: Database) -> Any:
    given = database.rows(**{x.name: sa.Text if x.primary_key else x.type for x in assignments.c})
    insert = database.insert_rows(assignments, given).on_conflict_do_nothing()
    return insert.execution_options(preserve_rowcount=True)
