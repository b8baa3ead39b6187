"""The store: SQLite in a file, or PostgreSQL by URL."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from likelier.errors import InputError
from likelier.live.store.database import Database, Lock, cause
from likelier.live.store.postgres import Postgres
from likelier.live.store.sqlite import Sqlite

__all__ = ["Store", "Transaction", "cause"]

Statement = Callable[[Database], sa.Executable]

_SLOTS = 16


@dataclass
class Transaction:
    """A connection in a transaction, and that transaction's time."""

    store: "Store"
    connection: sa.Connection
    now: int

    def with_rows(self, statement: Statement, rows: list[Any]) -> sa.CursorResult[Any]:
        """Run a statement on a batch of records."""
        built = self.store.built(statement)
        return self.connection.execute(built, {"rows": msgspec.json.encode(rows).decode()})


class Store:
    """Transactions on one database."""

    def __init__(self, location: str) -> None:
        try:
            url = (
                sa.make_url(location)
                if "://" in location
                else sa.URL.create("sqlite", database=location)
            )
        except (ArgumentError, ValueError):
            raise InputError("--store is not a URL, like postgresql://user@host/name.") from None
        if "@" in (url.host or ""):
            raise InputError("Write an @ in the password of --store as %40.")
        self.database: Database
        if url.get_backend_name() in ("postgres", "postgresql"):
            self.database = Postgres(url)
        elif url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            self.database = Sqlite(Path(str(url.database)).expanduser())
        else:
            raise InputError("--store is a file's path, or a URL like postgresql://user@host/name.")
        self.location, self.name, self.slot = location, self.database.name, random.randrange(_SLOTS)
        self._statements: dict[Statement, sa.Executable] = {}

    def built(self, statement: Statement) -> sa.Executable:
        """A statement for this database, which is built once."""
        if statement not in self._statements:
            self._statements[statement] = statement(self.database)
        return self._statements[statement]

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One moment's view, which holds up no write."""
        with self.database.engine.connect() as connection:
            yield Transaction(self, connection, self.database.begin(connection, None))
            self.database.confirm(connection)

    @contextmanager
    def writing(self, lock: Lock = "exclusive") -> Iterator[Transaction]:
        """A write, which is on the disk once this returns."""
        with self.database.engine.connect() as connection:
            with connection.begin():
                yield Transaction(self, connection, self.database.begin(connection, lock))
            self.database.confirm(connection)

    def batches(self, query: sa.Select[Any]) -> Iterator[pl.DataFrame]:
        """The rows of a large query, through ADBC.

        That driver has a SQLite of its own, and two in one process would undo each other's locks.
        So this is for a process that opens the store in no other way.
        """
        from adbc_driver_manager import Error  # noqa: PLC0415 - only those processes need it

        dialect = type(self.database.engine.dialect)(paramstyle="named")  # type: ignore[call-arg]
        # PostgreSQL streams only a query with no parameters.
        text = str(query.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
        try:
            with self.database.bulk_cursor() as cursor:
                cursor.execute(text)
                yield from map(pl.DataFrame, cursor.fetch_record_batch())
        except Error as error:
            raise OSError(cause(error)) from None

    def migrate(self) -> None:
        """Create the tables, or bring earlier ones up to date: wholly, or not at all."""
        from alembic import command, config, util  # noqa: PLC0415 - no worker needs it

        try:
            self.database.prepare()
            with self.writing() as transaction:
                settings = config.Config(attributes={"connection": transaction.connection})
                folder = str(Path(__file__).with_name("migrations"))
                settings.set_main_option("script_location", folder.replace("%", "%%"))
                command.upgrade(settings, "head")
        except util.CommandError:
            raise InputError(
                f"{self.name} is from a later version of likelier. Upgrade to open it."
            ) from None
        except (OSError, DBAPIError) as error:
            raise InputError(f"Cannot open the store {self.name}: {cause(error)}.") from None

    def close(self) -> None:
        """End its connections."""
        self.database.engine.dispose()
