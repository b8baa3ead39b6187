"""The tables, for SQLite and PostgreSQL alike. Times are microseconds since 1970, in UTC."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)
from sqlalchemy.types import TypeEngine

metadata = MetaData()


def _column(name: str, type: type[TypeEngine], is_key: bool = False) -> Column:  # type: ignore[type-arg]
    return Column(name, type, primary_key=is_key, nullable=False, autoincrement=False)


# One row. Each write begins by moving it on, which puts all writes in one order.
clock = Table("likelier_clock", metadata, _column("now", BigInteger))

tokens = Table("likelier_tokens", metadata, _column("role", Text, True), _column("token", Text))

experiments = Table(
    "likelier_experiments",
    metadata,
    _column("key", Text, True),
    _column("settings", Text),
    _column("status", Text),
    Column("choice", Text),
    _column("salt", Text),
    _column("period", Integer),
    _column("created_at", BigInteger),
)

# A period holds its own summaries, so that a result need not read the units.
periods = Table(
    "likelier_periods",
    metadata,
    _column("experiment", Text, True),
    _column("number", Integer, True),
    _column("started_at", BigInteger),
    _column("earlier_units", BigInteger),
    _column("shares", Text),
    _column("units", Text),
    _column("sums", Text),
)

assignments = Table(
    "likelier_assignments",
    metadata,
    _column("unit", Text, True),
    _column("experiment", Text, True),
    _column("variant", Integer),
    _column("period", Integer),
    _column("probability", Double),
    _column("assigned_at", BigInteger),
    sqlite_with_rowid=False,
)

# What each unit's events add up to, for each of an experiment's measures. No row is a zero.
outcomes = Table(
    "likelier_outcomes",
    metadata,
    _column("unit", Text, True),
    _column("experiment", Text, True),
    _column("measure", Integer, True),
    _column("variant", Integer),
    _column("value", Double),
    Index("likelier_extremes", "experiment", "measure", "variant", "value"),
    sqlite_with_rowid=False,
)

events = Table(
    "likelier_events",
    metadata,
    _column("unit", Text),
    _column("metric", Text),
    _column("value", Double),
    _column("received_at", BigInteger),
    Column("id", Text),
    Column("fingerprint", LargeBinary),  # of the unit, metric and id, where there is an id
    Index("likelier_retries", "fingerprint", unique=True),
)
