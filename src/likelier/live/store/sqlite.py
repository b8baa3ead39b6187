"""A store in a SQLite file."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from likelier.errors import InputError
from likelier.live.store.database import POOL, WAIT, Database, Lock, cause

_SETTINGS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",
    "cache_size=-32000",
    "secure_delete=FAST",
)


class Sqlite(Database):
    """It has one writer at a time, so every lock is the same one."""

    insert = staticmethod(insert)

    def __init__(self, file: Path) -> None:
        self.file, self.name = file, str(file)
        self._opened: int | None = None  # which file that was
        self.engine = sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.QueuePool, **POOL
        )

    def prepare(self) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise InputError(
                "The store needs SQLite 3.35 or later, and this Python has "
                f"{sqlite3.sqlite_version}."
            )
        os.close(os.open(self.file, os.O_CREAT | os.O_RDWR, 0o600))  # its journal gets the same

    def begin(self, connection: sa.Connection, lock: Lock | None) -> int:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if lock else "BEGIN")
        return time.time_ns() // 1000

    def confirm(self, connection: sa.Connection) -> None:
        """SQLite goes on writing to a file that was deleted, and to a journal that was."""
        found = self.file.stat().st_ino, Path(f"{self.file.resolve()}-wal").stat().st_ino
        if found != connection.info.setdefault("files", (self._opened, found[1])):
            raise OSError("its file was deleted or replaced")

    def rows(self, **types: Any) -> sa.FromClause:
        each = sa.func.json_each(sa.bindparam("rows")).table_valued("value")
        cells = (
            sa.func.json_extract(each.c.value, sa.literal_column(f"'$.{x}'")).label(x)
            for x in types
        )
        return sa.select(*cells).subquery("given")

    @contextmanager
    def bulk_cursor(self) -> Iterator[Any]:
        from adbc_driver_sqlite import dbapi  # noqa: PLC0415 - see `Store.batches`

        large = {"adbc.sqlite.query.batch_rows": "65536"}
        with (
            dbapi.connect(self._uri, autocommit=True) as connection,
            connection.cursor(adbc_stmt_kwargs=large) as cursor,
        ):
            cursor.execute(f"PRAGMA busy_timeout={1000 * WAIT}")
            cursor.fetchall()
            yield cursor

    def back_up(self, path: Path) -> None:
        if path.exists():
            raise InputError(f"{path} is already there. Give a new name.")
        draft = path.with_name(f"{path.name}.{os.getpid()}.part")
        try:
            draft.touch(0o600, exist_ok=False)
            source = sqlite3.connect(self._uri, uri=True)
            with closing(source), closing(sqlite3.connect(draft)) as copy:
                source.backup(copy)
            draft.replace(path)
        except (OSError, sqlite3.Error) as error:
            draft.unlink(missing_ok=True)
            raise InputError(f"Cannot copy {self.name} to {path}: {cause(error)}.") from None

    @property
    def _uri(self) -> str:
        """If the file has gone, a new and empty one must not take its place."""
        return f"{self.file.resolve().as_uri()}?mode=rw"

    def _connect(self) -> sqlite3.Connection:
        self._opened = self._opened or self.file.stat().st_ino
        if self._opened != self.file.stat().st_ino:
            raise OSError("its file was replaced")
        connection = sqlite3.connect(
            self._uri, WAIT, isolation_level=None, check_same_thread=False, uri=True
        )
        for setting in _SETTINGS:
            connection.execute(f"PRAGMA {setting}")
        return connection
