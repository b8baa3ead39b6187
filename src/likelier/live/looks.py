"""What the service last saw of each experiment, and whose turn it is to look again."""

from typing import NamedTuple

import msgspec

from likelier.analysis.result import Check
from likelier.live.catalog import Catalog
from likelier.live.store.schema import looks
from likelier.report.page import Highlight


class Summary(msgspec.Struct):
    """A result in brief."""

    time: int
    status: str
    reason: str
    choice: str | None
    headline: str
    lead: str
    tone: str
    highlights: list[Highlight]
    errors: list[str]  # the codes of the checks that failed
    leader: str  # among the challengers
    lift: float | None
    lift_interval: tuple[float, float] | None
    began_at: int  # with its first unit
    holds_until: int  # if no fact changes
    silent_at: int | None  # by when another event is to be expected


class Drawn(msgspec.Struct):
    """A result for an experiment's page."""

    summary: Summary
    cautions: list[Check]  # but for the one that the summary leads with
    html: str


class Look(NamedTuple):
    """An experiment's row."""

    due_at: int = 0
    facts: str | None = None  # how many there were of each sort
    summary: Summary | None = None


def read(catalog: Catalog, key: str | None = None) -> dict[str, Look]:
    """The latest look at one experiment, or at each."""
    query = looks.select().where(looks.c.experiment == key) if key else looks.select()
    return {
        key: Look(due_at, facts, summary and msgspec.json.decode(summary, type=Summary))
        for key, due_at, facts, summary in catalog.connection.execute(query)
    }


def claim(catalog: Catalog, key: str, seen: Look, seconds: float) -> bool:
    """Take the next look for so long, unless another worker has since it was `seen`."""
    due = {"due_at": catalog.now + round(1e6 * seconds)}
    insert = catalog.transaction.store.database.insert(looks).values(experiment=key, **due)
    claiming = insert.on_conflict_do_update(
        index_elements=looks.primary_key, set_=due, where=looks.c.due_at == seen.due_at
    )
    return catalog.connection.execute(claiming.returning(looks.c.due_at)).first() is not None


def save(catalog: Catalog, key: str, facts: str, summary: Summary, rest: float) -> None:
    """Keep a look, and allow the next after so many seconds."""
    row = {"due_at": catalog.now + round(1e6 * rest), "facts": facts}
    row["summary"] = msgspec.json.encode(summary).decode()
    catalog.connection.execute(looks.update().where(looks.c.experiment == key), row)
