"""Version 1: the first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def upgrade() -> None:
    def table(name: str, keys: list[str], optional: dict[str, Any], **columns: Any) -> None:
        op.create_table(
            f"likelier_{name}",
            *(
                sa.Column(x, kind, nullable=False, autoincrement=False)
                for x, kind in columns.items()
            ),
            *(sa.Column(x, kind) for x, kind in optional.items()),
            *([sa.PrimaryKeyConstraint(*keys)] if keys else []),
            sqlite_with_rowid="unit" not in keys,
        )

    text, small, large, real = sa.Text, sa.Integer, sa.BigInteger, sa.Double
    table("clock", [], {}, now=large)
    table("tokens", ["role"], {}, role=text, token=text)
    table(
        "experiments",
        ["key"],
        {"choice": text},
        key=text,
        settings=text,
        status=text,
        salt=text,
        period=small,
        created_at=large,
    )
    table(
        "periods",
        ["experiment", "number"],
        {},
        experiment=text,
        number=small,
        started_at=large,
        earlier_units=large,
        shares=text,
        units=text,
        sums=text,
    )
    table(
        "assignments",
        ["unit", "experiment"],
        {},
        unit=text,
        experiment=text,
        variant=small,
        period=small,
        probability=real,
        assigned_at=large,
    )
    table(
        "outcomes",
        ["unit", "experiment", "measure"],
        {},
        unit=text,
        experiment=text,
        measure=small,
        variant=small,
        value=real,
    )
    table(
        "events",
        [],
        {"id": text, "fingerprint": sa.LargeBinary},
        unit=text,
        metric=text,
        value=real,
        received_at=large,
    )
    op.create_index(
        "likelier_extremes", "likelier_outcomes", ["experiment", "measure", "variant", "value"]
    )
    op.create_index("likelier_retries", "likelier_events", ["fingerprint"], unique=True)
    op.execute("INSERT INTO likelier_clock VALUES (0)")
