"""What differs between the databases that can hold a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

# Facts are added under a shared lock. A change to experiments, or a deletion, waits for those.
Lock = Literal["shared", "exclusive"]

WAIT = 5  # seconds, for a lock or a connection
POOL: dict[str, Any] = {
    "hide_parameters": True,
    "pool_size": 5,
    "max_overflow": 10,
    "pool_timeout": WAIT,
}


class Database(ABC):
    """One database."""

    engine: sa.Engine
    name: str  # with no password
    insert: Callable[[sa.Table], Any]  # a statement that has `on_conflict_do_nothing`

    @abstractmethod
    def prepare(self) -> None:
        """Make it ready for its first tables, or refuse it."""

    @abstractmethod
    def begin(self, connection: sa.Connection, lock: Lock | None) -> int:
        """Begin a transaction, and return its time by the clock that all workers share."""

    def lock_people(self, connection: sa.Connection) -> None:  # noqa: B027 - one lock may be all
        """Wait until no other transaction is joining ids."""

    def confirm(self, connection: sa.Connection) -> None:  # noqa: B027 - a commit may be enough
        """Raise `OSError` if what was just committed will not last."""

    @abstractmethod
    def rows(self, **types: Any) -> sa.FromClause:
        """The parameter `rows`, a JSON list of records, as a table, for one statement."""

    def is_among(self, column: Any, values: sa.Select[Any]) -> Any:
        """A condition that leads into an index, value by value."""
        return column.in_(values)

    def insert_rows(self, table: sa.Table, rows: sa.FromClause) -> Any:
        """A statement that inserts them. SQLite needs a WHERE before any ON CONFLICT."""
        return self.insert(table).from_select(rows.c.keys(), sa.select(rows).where(sa.true()))

    @abstractmethod
    def bulk_cursor(self) -> AbstractContextManager[Any]:
        """An ADBC cursor, on a connection of its own."""

    @abstractmethod
    def back_up(self, path: Path) -> None:
        """Copy it as it stands, while it is in use."""


def cause(error: BaseException) -> str:
    """What went wrong, without the later lines in which a database quotes its rows."""
    text = getattr(error, "strerror", None) or str(getattr(error, "orig", None) or error)
    return text.strip().partition("\n")[0] or "it did not answer in time"
