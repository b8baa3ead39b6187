"""One person's ids: joining them, forgetting the person, and removing one of their events."""

from collections import Counter

import sqlalchemy as sa

from likelier.live import counts, history
from likelier.live.catalog import Catalog
from likelier.live.counts import CORRECTION, Added
from likelier.live.messages import Alias, Person, RefusalError, Removed
from likelier.live.settings import edited
from likelier.live.store.schema import NO_ID, aliases, assignments, events, experiments

MOST_IDS = 1000

_PERSON = sa.select(aliases.c.person).where(aliases.c.unit == sa.bindparam("unit"))
_IDS = aliases.select().where(aliases.c.person == _PERSON.scalar_subquery())
_MOVING = aliases.update().where(aliases.c.person == sa.bindparam("former"))


def join(catalog: Catalog, pairs: list[Alias], added: Added) -> list[Person | RefusalError]:
    """Make each pair one person, who is known by the id that `same_as` was."""
    connection, answers = catalog.connection, list[Person | RefusalError]()
    catalog.transaction.store.database.lock_people(connection)
    for pair in pairs:
        (former, own), (person, others) = (_ids(catalog, str(x)) for x in (pair.unit, pair.same_as))
        if len(everyone := {*own, *others}) > MOST_IDS:
            answers.append(
                RefusalError(409, f"A person has at most {MOST_IDS:,} ids. Is one of these shared?")
            )
            continue
        if former != person:
            if len(own) > 1:
                connection.execute(_MOVING, {"former": former, "person": person})
            if alone := [{"unit": x[0], "person": person} for x in (own, others) if len(x) == 1]:
                connection.execute(aliases.insert(), alone)
            added[CORRECTION] += 1
        answers.append(Person(len(everyone)))
    return answers


def forget(catalog: Catalog, unit: str, token: str) -> Removed:
    """Delete all that is stored of a person, under any of their ids."""
    connection, ids = catalog.connection, _ids(catalog, unit)[1]
    own = assignments.c
    is_theirs = own.experiment.in_(sa.select(experiments.c.key)) & own.unit.in_(ids)
    left = connection.execute(
        assignments.delete().where(is_theirs).returning(own.experiment, own.period)
    ).all()
    connection.execute(aliases.delete().where(aliases.c.unit.in_(ids)))
    for live in catalog.mentioning('"overrides":'):
        kept = {x: own for x, own in live.design.settings.overrides.items() if x not in ids}
        if kept != live.design.settings.overrides:
            live.settings = edited(live.settings, {"overrides": kept})
            catalog.save(live)
    for key in sorted({key for key, _ in left}):
        history.record(catalog, key, token, "unit forgotten")
    gone: Added = Counter(("units", key, period) for key, period in left)
    return Removed(len(left), _delete_events(catalog, events.c.unit.in_(ids), gone))


def remove_event(
    catalog: Catalog, unit: str, metric: str, label: str | None, token: str
) -> Removed:
    """Delete a person's event of this id; with none, their events that were sent with none."""
    ids, own = _ids(catalog, unit)[1], events.c
    is_meant = sa.func.substr(own.id, 1, 1) == NO_ID if label is None else own.id == label
    count = _delete_events(
        catalog, own.unit.in_(ids) & (own.metric == metric) & is_meant, Counter()
    )
    using = [x.key for x in catalog.listed(archived=True) if count and metric in x.design.events]
    theirs = sa.select(assignments.c.experiment).where(
        assignments.c.experiment.in_(using), assignments.c.unit.in_(ids)
    )
    for key in catalog.connection.scalars(theirs.distinct()).all():
        history.record(catalog, key, token, "event removed", metric=metric)
    return Removed(0, count)


def _delete_events(catalog: Catalog, condition: sa.ColumnElement[bool], gone: Added) -> int:
    names = catalog.connection.scalars(
        events.delete().where(condition).returning(events.c.metric)
    ).all()
    gone.update(("events", name, 0) for name in names)
    counts.add(catalog.transaction, Counter({CORRECTION: 1} | {x: -y for x, y in gone.items()}))
    return len(names)


def _ids(catalog: Catalog, unit: str) -> tuple[str, list[str]]:
    """The person whose id this is, and all their ids."""
    rows = catalog.connection.execute(_IDS, {"unit": unit}).all()
    return (rows[0].person, [row.unit for row in rows]) if rows else (unit, [unit])
