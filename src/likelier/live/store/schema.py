"""The tables, for SQLite and PostgreSQL alike. Times are microseconds since 1970, in UTC."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()

# Ids are compared byte by byte, which is quicker than by the rules of a language.
_ID = Text().with_variant(Text(collation="C"), "postgresql")


def _key(name: str, type: Any = _ID) -> Column[Any]:
    return Column(name, type, primary_key=True, autoincrement=False)


def _filled(name: str, type: Any) -> Column[Any]:
    return Column(name, type, nullable=False)


tokens = Table(
    "likelier_tokens",
    metadata,
    _key("hash", Text),
    _filled("name", Text),
    _filled("role", Text),
    _filled("created_at", BigInteger),
    Column("revoked_at", BigInteger),
    Column("secret", Text),  # of the two that the first start makes, until they are revoked
)

secrets = Table("likelier_secrets", metadata, _key("name", Text), _filled("secret", Text))

sessions = Table(
    "likelier_sessions",
    metadata,
    _key("hash", Text),
    _filled("token", Text),
    _filled("ends_at", BigInteger),
)

experiments = Table(
    "likelier_experiments",
    metadata,
    _key("key", Text),
    _filled("settings", Text),
    _filled("status", Text),
    Column("choice", Text),
    _filled("salt", Text),
    _filled("period", Integer),
    _filled("created_at", BigInteger),
    Column("concluded_at", BigInteger),
    Column("redefined_at", BigInteger),  # when the deciding metric last changed, after launch
    _filled("reserved", Text),  # its ranges of its layer's slots
    _filled("past_gaps", Text),  # when its requirements last changed, and the gaps until then
    _filled("revision", BigInteger),  # the latest change to any experiment has the highest
    Index("likelier_revisions", "revision"),
)

periods = Table(
    "likelier_periods",
    metadata,
    _key("experiment", Text),
    _key("number", Integer),
    _filled("started_at", BigInteger),
    _filled("shares", Text),
    _filled("traffic", Integer),
    _filled("stopped", Text),
    _filled("by_segment", Text),
)

changes = Table(
    "likelier_changes",
    metadata,
    _key("experiment", Text),
    _key("number", Integer),
    _filled("time", BigInteger),
    Column("token", Text),
    _filled("action", Text),
    _filled("details", Text),
)

# What the service last saw of each experiment's result, and when it may look again.
looks = Table(
    "likelier_looks",
    metadata,
    _key("experiment", Text),
    _filled("due_at", BigInteger),
    Column("facts", Text),
    Column("summary", Text),
)

# What people are told, once for each topic.
notices = Table(
    "likelier_notices",
    metadata,
    _key("experiment", Text),
    _key("topic", Text),
    _filled("time", BigInteger),
    _filled("body", Text),
    Column("due_at", BigInteger),  # of the next try to send it, until one succeeds
)

SEGMENT = ""  # among a unit's attributes, the name of the one that a bandit chose by
# Each key leads to one experiment's facts without a look at any other's.
assignments = Table(
    "likelier_assignments",
    metadata,
    _key("experiment"),
    _key("unit"),
    _filled("variant", Integer),
    _filled("period", Integer),
    _filled("probability", Double),
    _filled("position", Integer),
    _filled("assigned_at", BigInteger),
    Column("attributes", Text),
    sqlite_with_rowid=False,
)

NO_ID = "\x01"  # begins the id of an event that was sent with none; no client can send it
events = Table(
    "likelier_events",
    metadata,
    _key("unit"),
    _key("metric"),
    _key("id"),
    _filled("value", Double),
    _filled("time", BigInteger),
    _filled("received_at", BigInteger),
    sqlite_with_rowid=False,
)

# A row for every id of a person who has several. One of those ids stands for the person.
aliases = Table(
    "likelier_aliases",
    metadata,
    _key("unit"),
    _filled("person", _ID),
    Index("likelier_people", "person"),
    sqlite_with_rowid=False,
)

# How many facts there are, so that a change shows without reading them. Writers keep to different
# slots, so that they need not wait for one another.
counts = Table(
    "likelier_counts",
    metadata,
    _key("subject"),
    _key("name"),
    _key("period", Integer),
    _key("slot", Integer),
    _filled("total", BigInteger),
    sqlite_with_rowid=False,
)
