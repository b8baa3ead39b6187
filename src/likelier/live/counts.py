"""How many units and events the store holds, and how often it has been corrected."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa

from likelier.live.store import Transaction
from likelier.live.store.database import Database
from likelier.live.store.schema import counts

Subject = Literal["units", "events", "corrections"]
# By subject, the experiment's or event's name, and period.
Added = Counter[tuple[Subject, str, int]]

CORRECTION: tuple[Subject, str, int] = ("corrections", "", 0)


def add(transaction: Transaction, added: Added) -> None:
    """Count what a transaction wrote. It goes in order, so that no two wait for each other."""
    slot = transaction.store.slot
    rows = [
        {"subject": subject, "name": name, "period": period, "slot": slot, "total": total}
        for (subject, name, period), total in sorted(added.items())
    ]
    if rows:
        transaction.with_rows(_adding, rows)


def by_name(
    transaction: Transaction, subject: Subject, names: Iterable[str] | None = None
) -> Counter[str]:
    """Each experiment's units, or each name's events."""
    own = counts.c
    query = sa.select(own.name, sa.func.sum(own.total)).where(own.subject == subject)
    query = query if names is None else query.where(own.name.in_([*names]))
    rows = transaction.connection.execute(query.group_by(own.name))
    return Counter({name: int(total) for name, total in rows})


def by_period(transaction: Transaction, key: str) -> Counter[int]:
    """An experiment's units in each period."""
    own = counts.c
    query = sa.select(own.period, sa.func.sum(own.total)).where(
        own.subject == "units", own.name == key
    )
    rows = transaction.connection.execute(query.group_by(own.period))
    return Counter({period: int(total) for period, total in rows})


def _adding(database: Database) -> Any:
    given = database.rows(
        subject=sa.Text, name=sa.Text, period=sa.Integer, slot=sa.Integer, total=sa.BigInteger
    )
    insert = database.insert_rows(counts, given)
    return insert.on_conflict_do_update(
        index_elements=counts.primary_key, set_={"total": counts.c.total + insert.excluded.total}
    )
