"""An experiment's units as CSV, a row each."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from likelier.live.design import OWN_COLUMNS
from likelier.live.ledger import Live
from likelier.live.store.schema import assignments, outcomes
from likelier.report.exports import inert

_AT_ONCE = 2000  # rows
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def exported(connection: sa.Connection, live: Live) -> Iterator[str]:
    """The text, a few rows at a time."""
    design, own = live.design, assignments.c
    of_unit = outcomes.c.unit == own.unit, outcomes.c.experiment == own.experiment
    values = (
        sa.func.coalesce(
            sa.select(outcomes.c.value)
            .where(*of_unit, outcomes.c.measure == place)
            .scalar_subquery(),
            0,
        )
        for place in range(len(design.measures))
    )
    query = sa.select(own.variant, own.period, own.probability, own.assigned_at, own.unit, *values)
    rows = connection.execution_options(yield_per=_AT_ONCE).execute(
        query.where(own.experiment == live.key)
    )
    names, measures = [*map(inert, design.variants)], [each.column for each in design.measures]
    yield _text([[*OWN_COLUMNS, *measures]])
    for part in rows.partitions():
        yield _text(
            [
                names[variant],
                period,
                chance,
                _time(time),
                inert(unit),
                *(repr(float(x)).removesuffix(".0") for x in numbers),
            ]
            for variant, period, chance, time, unit, *numbers in part
        )


def _time(microseconds: int) -> str:
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec="microseconds")


def _text(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(sheet := io.StringIO(), lineterminator="\n").writerows(rows)
    return sheet.getvalue()
