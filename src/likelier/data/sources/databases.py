"""A database, reached through Ibis, so that the work is done where the rows are."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import narwhals as nw

from likelier.data.sources.engines import Table
from likelier.errors import InputError, listed
from likelier.passwords import with_escaped_password, without_secrets
from likelier.validation import find_name

_URL = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_QUERY = re.compile(r"\s*(\(|--|/\*|(select|with|from)\s)", re.IGNORECASE)
_IN_FILES = ("duckdb", "sqlite")
_ON_SERVERS = "athena bigquery clickhouse databricks mssql mysql postgres snowflake trino".split()  # noqa: SIM905
_SYNONYMS = {"postgresql": "postgres", "redshift": "postgres"}


def is_database(given: str) -> bool:
    """Whether it is a URL, or the path of a database. No other form can be quoted safely."""
    if re.search(r"(^|\s)(password|pwd) *=", given, re.IGNORECASE) and not (
        _URL.match(given) or _QUERY.match(given)
    ):
        raise InputError("Give a database as a URL, like postgres://user:password@host/name.")
    return bool(_URL.fullmatch(given) or _kind_of_file(given))


class Database:
    """One connection, which only reads."""

    def __init__(self, given: list[str]) -> None:
        if len(given) > 1:
            raise InputError("Give one database, and no files beside it.")
        self._given, url = given[0], _URL.fullmatch(given[0])
        kind = _SYNONYMS.get(url[1].lower(), url[1].lower()) if url else _kind_of_file(given[0])
        if kind not in (*_IN_FILES, *_ON_SERVERS):
            raise InputError(
                f"There is no way to read {kind}://. Download the file, or give the URL of one of "
                f"these databases: {', '.join(sorted([*_IN_FILES, *_ON_SERVERS]))}."
            )
        if kind in _ON_SERVERS:
            location: str | Path = with_escaped_password(f"{kind}://{url and url[2]}")
        else:
            location = _existing(url[2] if url else given[0])
        self._kind, connect = kind, _driver(kind)
        with self._blamed("Cannot open"):
            self._connection = connect(location)

    def close(self) -> None:
        """End the connection."""
        self._connection.disconnect()

    def rows(self, table: str | None, query: str | None) -> Table:
        """Those of a table, or of a query; with neither, those of the only table."""
        if table and query:
            raise InputError("Give --table or --sql, not both.")
        if query:
            return self._selected(query)
        if table:
            return self._named(table)
        with self._blamed("Cannot list the tables of"):
            names = self._connection.list_tables()
        if len(names) != 1:
            raise InputError(
                f"Name a table with --table, or give --sql. The tables are {listed(names)}."
            )
        return self._named(names[0])

    def named_or_selected(self, text: str) -> Table:
        """The rows of a table's name or of a query, whichever this is."""
        return self._selected(text) if _QUERY.match(text) else self._named(text)

    def _named(self, wanted: str) -> Table:
        *schema, name = without_secrets(wanted).split(".")
        where = {"database": ".".join(schema)} if schema else {}
        with self._blamed("Cannot read a table of"):
            name = find_name(name, self._connection.list_tables(**where), "table")
            table: Table = nw.from_native(self._connection.table(name, **where))
        return table

    def _selected(self, query: str) -> Table:
        import sqlglot  # noqa: PLC0415 - it is slow to import

        with self._blamed("Cannot run the query on"):
            trees = [
                x
                for x in sqlglot.parse(query, self._connection.dialect)
                if x and x.key != "semicolon"
            ]
            writes = any(x.find(sqlglot.exp.DML, sqlglot.exp.Into) for x in trees)
            if len(trees) != 1 or writes or not isinstance(trees[0], sqlglot.exp.Query):
                raise InputError("--sql takes one SELECT query, which changes nothing.")
            query = trees[0].sql(self._connection.dialect, comments=False)
            known = {"schema": self._postgres_schema(query)} if self._kind == "postgres" else {}
            table: Table = nw.from_native(self._connection.sql(query, **known))
        return table

    def _postgres_schema(self, query: str) -> dict[str, Any]:
        """Ibis would make a view to learn it, which a reader of a replica may not do."""
        cursor = self._connection.con.execute(f"select * from ({query}) as asked limit 0")
        mapper = self._connection.compiler.type_mapper
        return {x.name: mapper.from_string(x.type_display) for x in cursor.description}

    @contextmanager
    def _blamed(self, failure: str) -> Iterator[None]:
        try:
            yield
            return
        except InputError:
            raise
        except Exception as error:  # each driver has errors of its own
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
        # Raised out here, so that the driver's error, which may quote the URL, is not attached.
        cause = without_secrets(cause, self._given)[:300].rstrip(".")
        raise InputError(f"{failure} {without_secrets(self._given)}: {cause}.")


class _DuckDB:
    """Its own client, with Ibis's names. Ibis 12 cannot take a query on DuckDB 2."""

    dialect = "duckdb"

    def __init__(self, path: Path) -> None:
        self._connection = import_module("duckdb").connect(path, read_only=True)
        self.sql, self.disconnect = self._connection.sql, self._connection.close

    def list_tables(self, database: str = "main") -> list[str]:
        query = "select table_name from information_schema.tables where table_schema = ? order by 1"
        return [name for (name,) in self._connection.execute(query, [database]).fetchall()]

    def table(self, name: str, database: str = "main") -> Any:
        return self.sql(
            "from " + ".".join('"{}"'.format(x.replace('"', '""')) for x in (database, name))
        )


def _driver(kind: str) -> Callable[[Any], Any]:
    """What connects to a database of this kind."""
    try:
        if kind == "duckdb":
            import_module("duckdb")
            return _DuckDB
        ibis = import_module("ibis")
        backend = getattr(ibis, kind)
    except ImportError:
        package = "duckdb" if kind == "duckdb" else f"'ibis-framework[{kind}]'"
        raise InputError(f"Reading {kind} needs a driver. Run: pip install {package}") from None
    connect: Callable[[Any], Any] = backend.connect if kind in _IN_FILES else ibis.connect
    return connect


def _existing(given: str) -> Path:
    """A database's file. People write both sqlite://shop.db and sqlite:///shop.db for one here."""
    for path in (Path(given).expanduser(), Path(given.removeprefix("/"))):
        if path.is_file():
            return path
    raise InputError(f"There is no database at {given}. Check the path.")


def _kind_of_file(given: str) -> str:
    try:
        if not (path := Path(given).expanduser()).is_file():
            return ""
        with path.open("rb") as file:
            start = file.read(16)
    except (OSError, ValueError):
        return ""
    return (
        "sqlite"
        if start == b"SQLite format 3\0"
        else "duckdb"
        if start[8:12] == b"DUCK" and b"\0" in start
        else ""
    )
