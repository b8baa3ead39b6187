"""Version 2: the store keeps facts, and no sums of outcomes."""

import hashlib
import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from likelier.data.cells.times import parse_window

revision, down_revision = "2", "1"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_KINDS = {"rate": "any", "count": "count", "ratio": "count"}  # the others add up values


def upgrade() -> None:
    connection = op.get_bind()
    last_write = connection.scalar(sa.text("select now from likelier_clock")) or 0
    op.add_column("likelier_experiments", sa.Column("concluded_at", sa.BigInteger))
    op.add_column("likelier_experiments", sa.Column("redefined_at", sa.BigInteger))
    for table, column, kind, default in (
        ("experiments", "reserved", sa.Text, "[]"),
        ("experiments", "past_gaps", sa.Text, "[0, []]"),
        ("experiments", "revision", sa.BigInteger, "0"),
        ("periods", "traffic", sa.Integer, "1000000"),
        ("periods", "stopped", sa.Text, "[]"),
        ("periods", "by_segment", sa.Text, "{}"),
    ):
        added = sa.Column(column, kind, nullable=False, server_default=default)
        op.add_column(f"likelier_{table}", added)
    op.create_index("likelier_revisions", "likelier_experiments", ["revision"])
    concluded = "select key, settings from likelier_experiments where choice is not null"
    for key, settings in connection.execute(sa.text(concluded)).all():
        connection.execute(
            sa.text("update likelier_experiments set concluded_at = :time where key = :key"),
            {"key": key, "time": _conclusion(connection, key, json.loads(settings), last_write)},
        )
    for column in ("earlier_units", "units", "sums"):
        op.execute(f"alter table likelier_periods drop column {column}")
    _facts(connection.dialect.name == "sqlite")
    _tokens(connection, last_write)
    op.drop_table("likelier_outcomes")
    op.drop_table("likelier_clock")


def _table(name: str, keys: dict[str, Any], optional: dict[str, Any], /, **filled: Any) -> None:
    op.create_table(
        f"likelier_{name}",
        *(
            sa.Column(x, kind, nullable=False, autoincrement=False)
            for x, kind in (keys | filled).items()
        ),
        *(sa.Column(x, kind) for x, kind in optional.items()),
        sa.PrimaryKeyConstraint(*keys, name=f"likelier_{name}_key"),
        sqlite_with_rowid=_ID not in keys.values(),
    )


def _facts(is_sqlite: bool) -> None:
    text, small, large, real = sa.Text, sa.Integer, sa.BigInteger, sa.Double
    for name in ("assignments", "events"):
        op.rename_table(f"likelier_{name}", f"likelier_old_{name}")
    _table(
        "assignments",
        {"experiment": _ID, "unit": _ID},
        {"attributes": text},
        variant=small,
        period=small,
        probability=real,
        position=small,
        assigned_at=large,
    )
    _table(
        "events",
        {"unit": _ID, "metric": _ID, "id": _ID},
        {},
        value=real,
        time=large,
        received_at=large,
    )
    _table("aliases", {"unit": _ID}, {}, person=_ID)
    op.create_index("likelier_people", "likelier_aliases", ["person"])
    _table("counts", {"subject": _ID, "name": _ID, "period": small, "slot": small}, {}, total=large)
    _table(
        "changes",
        {"experiment": text, "number": small},
        {"token": text},
        time=large,
        action=text,
        details=text,
    )
    _table("secrets", {"name": text}, {}, secret=text)
    _table("sessions", {"hash": text}, {}, token=text, ends_at=large)
    _table("looks", {"experiment": text}, {"facts": text, "summary": text}, due_at=large)
    _table("notices", {"experiment": text, "topic": text}, {"due_at": large}, time=large, body=text)
    position = "abs(random() % 1000000)" if is_sqlite else "floor(random() * 1000000)"
    chosen = (
        "json_object('variant', choice)"
        if is_sqlite
        else "json_build_object('variant', choice)::text"
    )
    no_id = "char(1) || rowid" if is_sqlite else "chr(1) || ctid::text"
    for statement in (
        f"""insert into likelier_assignments
        (experiment, unit, variant, period, probability, position, assigned_at)
        select experiment, unit, variant, period, probability, {position}, assigned_at
        from likelier_old_assignments order by experiment, unit""",
        f"""insert into likelier_events (unit, metric, id, value, time, received_at)
        select unit, metric, coalesce(id, {no_id}), value, received_at, received_at
        from likelier_old_events order by unit""",
        """insert into likelier_counts select 'units', experiment, period, 0, count(*)
        from likelier_assignments group by experiment, period""",
        """insert into likelier_counts select 'events', metric, 0, 0, count(*)
        from likelier_events group by metric""",
        """insert into likelier_changes (experiment, number, time, action, details)
        select key, 1, created_at, 'created', '{}' from likelier_experiments""",
        """insert into likelier_changes (experiment, number, time, action, details)
        select key, 2, coalesce((select max(assigned_at) + 1 from likelier_assignments
        where experiment = key), created_at), 'paused', '{}'
        from likelier_experiments where status = 'paused'""",
        f"""insert into likelier_changes (experiment, number, time, action, details)
        select key, 2, concluded_at, status, {chosen} from likelier_experiments
        where choice is not null""",
        "drop table likelier_old_assignments",
        "drop table likelier_old_events",
    ):
        op.get_bind().exec_driver_sql(statement)


def _tokens(connection: sa.Connection, time: int) -> None:
    kept = connection.execute(sa.text("select role, token from likelier_tokens")).all()
    op.drop_table("likelier_tokens")
    _table(
        "tokens",
        {"hash": sa.Text},
        {"revoked_at": sa.BigInteger, "secret": sa.Text},
        name=sa.Text,
        role=sa.Text,
        created_at=sa.BigInteger,
    )
    for role, token in kept:
        connection.execute(
            sa.text(
                "insert into likelier_tokens (hash, name, role, created_at, secret) "
                "values (:hash, :role, :role, :time, :token)"
            ),
            {
                "hash": hashlib.sha256(token.encode()).hexdigest(),
                "role": role,
                "time": time,
                "token": token,
            },
        )


def _conclusion(connection: sa.Connection, key: str, settings: Any, last_write: int) -> int:
    """Version 1 kept no time of a conclusion, but it counted no event after it.

    So the events are replayed, and it is just before the first that takes a unit's value away from
    the one that was kept, once all units have reached theirs.
    """
    measures, window = _measures(settings), parse_window(settings.get("window"))
    outcomes = "select unit, measure, value from likelier_outcomes where experiment = :key"
    kept = {(x, y): value for x, y, value in connection.execute(sa.text(outcomes), {"key": key})}
    latest = sa.text("select max(assigned_at) from likelier_assignments where experiment = :key")
    launched = connection.scalar(latest, {"key": key}) or 0
    logged = sa.text(
        "select e.unit, metric, value, received_at from likelier_events e "
        "join likelier_assignments a on a.unit = e.unit and a.experiment = :key "
        "where received_at >= assigned_at and received_at - assigned_at < :window "
        "order by received_at"
    )
    length = round(1e6 * window.total_seconds()) if window else 2**62  # type: ignore[union-attr]
    values: dict[tuple[str, int], float] = defaultdict(float)
    unmet, previous = {place for place, value in kept.items() if value}, 0
    given = {"key": key, "window": length}
    with connection.execute(logged, given, execution_options={"yield_per": 10_000}) as rows:
        for unit, metric, value, time in rows:
            was_met = not unmet and time > max(previous, launched)
            for measure, way in measures.get(metric, []):
                place = unit, measure
                if way == "any":
                    values[place] = max(values[place], value != 0)
                else:
                    values[place] += 1 if way == "count" else value
                is_met = abs(values[place] - kept.get(place, 0)) <= 1e-9 * abs(values[place])
                (unmet.discard if is_met else unmet.add)(place)
            if was_met and unmet:
                return int(time) - 1
            previous = time if not was_met else previous
    return last_write


def _measures(settings: Any) -> dict[str, list[tuple[int, str]]]:
    """For each event, the measures that version 1 made of it: their numbers and their ways."""
    found, number = defaultdict(list), 0
    for text in [
        settings["metric"],
        *settings.get("other_metrics", []),
        *settings.get("guardrails", []),
    ]:
        kind, _, events = text.partition(":") if ":" in text else ("rate", "", text)
        for event in events.split("/") if kind == "ratio" else [events]:
            way = "sum" if event.endswith(".value") else _KINDS.get(kind, "sum")
            found[event.removesuffix(".value")].append((number, way))
            number += 1
    return found
