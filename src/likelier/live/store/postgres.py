"""A store in PostgreSQL. Nothing is set or prepared beyond a transaction, for a pooler's sake."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSON, insert

from likelier.errors import InputError
from likelier.live.store.database import POOL, WAIT, Database, Lock

_FACTS = 0x6C696B656C696572  # "likelier", as the number of a lock
_PEOPLE = _FACTS + 1
_LIMITS = {"connect_timeout": WAIT, "tcp_user_timeout": 2000 * WAIT, "keepalives_idle": WAIT}
_NOW = "(extract(epoch from clock_timestamp()) * 1e6)::bigint"
# A worker that freezes while it holds a lock must not stop the others for long.
_WRITING = f"""
    with settings as materialized (select
        set_config('lock_timeout', '{WAIT}s', true),
        set_config('idle_in_transaction_session_timeout', '60s', true),
        case when current_setting('synchronous_commit') <> 'remote_apply'
            then set_config('synchronous_commit', 'on', true) end),
    locked as materialized (select {{}}({_FACTS}) from settings)
    select {_NOW} from locked"""
_BEGIN = {
    None: f"select {_NOW}",
    "shared": _WRITING.format("pg_advisory_xact_lock_shared"),
    "exclusive": _WRITING.format("pg_advisory_xact_lock"),
}


class Postgres(Database):
    """Its workers add facts side by side."""

    insert = staticmethod(insert)

    def __init__(self, url: sa.URL) -> None:
        self.name = str(url.set(query={}))  # which hides the password
        limits = {key: str(value) for key, value in _LIMITS.items() if key not in url.query}
        self._url = url.set(drivername="postgresql+psycopg").update_query_dict(limits)
        try:
            self.engine = sa.create_engine(
                self._url,
                connect_args={"prepare_threshold": None},
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                **POOL,
            )
        except ImportError:
            raise InputError(
                'PostgreSQL needs psycopg. Run pip install ".[postgres]" in the clone of likelier.'
            ) from None

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            encoding = connection.scalar(
                sa.text("select current_setting('server_encoding') = 'UTF8'")
            )
        if not encoding:
            raise InputError(f"{self.name} cannot hold every id, as its encoding is not UTF8.")

    def begin(self, connection: sa.Connection, lock: Lock | None) -> int:
        if lock is None:
            connection.execution_options(isolation_level="REPEATABLE READ")
        return int(connection.exec_driver_sql(_BEGIN[lock]).scalar_one())

    def lock_people(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"select pg_advisory_xact_lock({_PEOPLE})")

    def rows(self, **types: Any) -> sa.FromClause:
        records = sa.func.json_to_recordset(sa.cast(sa.bindparam("rows", type_=sa.Text), JSON))
        table = records.table_valued(*(sa.column(x, kind) for x, kind in types.items()))
        return table.render_derived("given", with_types=True)

    def is_among(self, column: Any, values: sa.Select[Any]) -> Any:
        return column == sa.any_(sa.func.array(values.scalar_subquery()))

    @contextmanager
    def bulk_cursor(self) -> Iterator[Any]:
        from adbc_driver_postgresql import dbapi  # noqa: PLC0415 - see `Store.batches`
        from psycopg.conninfo import make_conninfo  # noqa: PLC0415 - it is an extra

        given = self.engine.dialect.create_connect_args(self._url)[1]
        location = make_conninfo(**{x: y for x, y in given.items() if x != "context"})
        with dbapi.connect(location) as connection, connection.cursor() as cursor:
            yield cursor

    def back_up(self, path: Path) -> None:
        raise InputError("Back up a PostgreSQL store with pg_dump.")
