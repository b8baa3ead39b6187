"""The store: SQLite in a file, or PostgreSQL by URL."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from likelier.errors import InputError
from likelier.live.store.schema import clock, tokens

ROLES = ("client", "admin")

_WAIT = 5  # seconds, for a lock or a connection
_MIGRATION_LOCK = 0x6C696B656C696572  # "likelier"
_NOW = sa.bindparam("time", type_=sa.BigInteger)
_TICK = clock.update().values(now=sa.case((clock.c.now < _NOW, _NOW), else_=clock.c.now + 1))
_TICK = _TICK.returning(clock.c.now)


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
        self.file: Path | None = None
        if url.get_backend_name() in ("postgres", "postgresql"):
            self.engine = _postgres(url)
        elif url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            self.file = Path(str(url.database)).expanduser()
            self.engine = _sqlite(self.file)
        else:
            raise InputError("--store is a file's path, or a URL like postgresql://user@host/name.")
        self.name = str(self.file or url.set(query={}))  # which hides the password

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One moment's view, which holds up no write."""
        with self.engine.connect() as connection:
            if self.file is None:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[tuple[sa.Connection, int]]:
        """The one write of any worker, and its time. It is on the disk once this returns."""
        with self.engine.begin() as connection:
            yield (
                connection,
                connection.execute(_TICK, {"time": time.time_ns() // 1000}).scalar_one(),
            )

    def migrate(self) -> None:
        """Create the tables, or bring those of an earlier version up to date."""
        from alembic import command, config, util  # noqa: PLC0415 - no worker needs it

        try:
            if self.file:  # SQLite gives its journal the same permissions
                os.close(os.open(self.file, os.O_CREAT | os.O_RDWR, 0o600))
            with (
                self.engine.connect().execution_options(locked=True) as connection,
                connection.begin(),
            ):
                if self.file is None:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                settings = config.Config(attributes={"connection": connection})
                folder = str(Path(__file__).with_name("migrations"))
                settings.set_main_option("script_location", folder.replace("%", "%%"))
                command.upgrade(settings, "head")
        except util.CommandError:
            raise InputError(
                f"{self.name} is from a later version of likelier. Upgrade to open it."
            ) from None
        except (OSError, DBAPIError) as error:
            raise InputError(f"Cannot open the store {self.name}: {cause(error)}.") from None

    def tokens(self) -> tuple[dict[str, str], list[str]]:
        """Each role's token, from the environment or else the store; and the roles that are new."""
        given = {
            role: os.environ.get(f"LIKELIER_{role.upper()}_TOKEN", "").strip() for role in ROLES
        }
        with self.writing() as (connection, _):
            kept = _kept_tokens(connection)
            new = {
                role: secrets.token_urlsafe(32)
                for role in ROLES
                if not (given[role] or role in kept)
            }
            for role, token in new.items():
                connection.execute(tokens.insert().values(role=role, token=token))
        found = {role: given[role] or (kept | new)[role] for role in ROLES}
        if found["client"] == found["admin"]:
            raise InputError(
                "The client token ends up in browsers, so it cannot be the admin's too."
            )
        return found, [*new]

    def kept_tokens(self) -> dict[str, str]:
        """The tokens that were generated, by role. Asking generates none."""
        try:
            with self.reading() as connection:
                return _kept_tokens(connection)
        except DBAPIError as error:
            raise InputError(
                f"Cannot read the store {self.name}: {cause(error)}. Name it with --store."
            ) from None

    def back_up(self, path: Path) -> None:
        """Copy a SQLite store as it stands, while it is in use."""
        if self.file is None:
            raise InputError("Back up a PostgreSQL store with pg_dump.")
        if path.exists():
            raise InputError(f"{path} is already there. Give a new name.")
        draft = path.with_name(f"{path.name}.{os.getpid()}.part")
        try:
            draft.touch(0o600, exist_ok=False)
            source = sqlite3.connect(f"{self.file.resolve().as_uri()}?mode=rw", uri=True)
            with closing(source), closing(sqlite3.connect(draft)) as copy:
                source.backup(copy)
            draft.replace(path)
        except (OSError, sqlite3.Error) as error:
            draft.unlink(missing_ok=True)
            raise InputError(f"Cannot copy {self.name} to {path}: {cause(error)}.") from None


def cause(error: Exception) -> str:
    """What went wrong, without the later lines in which a database quotes its rows."""
    text = getattr(error, "strerror", None) or str(getattr(error, "orig", None) or error)
    return text.strip().partition("\n")[0]


def _kept_tokens(connection: sa.Connection) -> dict[str, str]:
    return {row.role: row.token for row in connection.execute(tokens.select())}


def _sqlite(file: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        # If the file has gone, a new and empty one must not take its place.
        uri = f"{file.resolve().as_uri()}?mode=rw"
        connection = sqlite3.connect(
            uri, _WAIT, isolation_level=None, check_same_thread=False, uri=True
        )
        for setting in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "fullfsync=ON",
            "cache_size=-32000",
        ):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def begin(connection: sa.Connection) -> None:
        is_locked = connection.get_execution_options().get("locked")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_locked else "BEGIN")

    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, **_POOL)
    sa.event.listen(engine, "begin", begin)
    return engine


def _postgres(url: sa.URL) -> sa.Engine:
    def set_up(connection: Any, _: object) -> None:
        connection.execute(f"SET synchronous_commit = on; SET lock_timeout = '{_WAIT}s'")
        # A worker that freezes while it holds the clock must not stop the others for long.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        connection.commit()

    limits = {"connect_timeout": _WAIT, "tcp_user_timeout": 2000 * _WAIT, "keepalives_idle": _WAIT}
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=limits,
            pool_pre_ping=True,
            **_POOL,
        )
    except ImportError:
        raise InputError(
            'PostgreSQL needs psycopg. Run pip install ".[postgres]" in the clone of likelier.'
        ) from None
    sa.event.listen(engine, "connect", set_up)
    return engine


_POOL: dict[str, Any] = {
    "hide_parameters": True,
    "pool_size": 5,
    "max_overflow": 10,
    "pool_timeout": _WAIT,
}
