"""Who changed an experiment, how, and when."""

import msgspec
import sqlalchemy as sa

from likelier.live.catalog import Catalog, as_datetime
from likelier.live.messages import Change
from likelier.live.store.schema import changes

CORRECTIONS = ("unit forgotten", "event removed")


def record(catalog: Catalog, key: str, token: str | None, action: str, **details: object) -> None:
    """Add an entry, under the exclusive lock. It must name no unit, since one may be forgotten."""
    last = sa.select(sa.func.max(changes.c.number)).where(changes.c.experiment == key)
    entry = {
        "experiment": key,
        "number": (catalog.connection.scalar(last) or 0) + 1,
        "time": catalog.now,
    }
    entry |= {"token": token, "action": action, "details": msgspec.json.encode(details).decode()}
    catalog.connection.execute(changes.insert(), entry)


def last_move(catalog: Catalog, key: str) -> int:
    """The number of the latest entry that changed how the experiment runs."""
    is_move = (changes.c.experiment == key) & changes.c.action.not_in(CORRECTIONS)
    return catalog.connection.scalar(sa.select(sa.func.max(changes.c.number)).where(is_move)) or 0


def entries(catalog: Catalog, key: str) -> list[Change]:
    """An experiment's history, the oldest first."""
    query = changes.select().where(changes.c.experiment == catalog.experiment(key).key)
    return [
        Change(as_datetime(x.time), x.token, x.action, msgspec.json.decode(x.details))
        for x in catalog.connection.execute(query.order_by(changes.c.number))
    ]
