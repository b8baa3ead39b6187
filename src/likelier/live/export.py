"""An experiment's units as CSV, a row each."""

from collections.abc import Iterator

import sqlalchemy as sa

from likelier.live.design import OWN_COLUMNS
from likelier.live.ledger import Live, as_datetime
from likelier.live.store.schema import assignments, outcomes
from likelier.report.exports import csv_text

_AT_ONCE = 2000  # rows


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
    yield csv_text([[*OWN_COLUMNS, *(measure.column for measure in design.measures)]])
    for part in rows.partitions():
        yield csv_text(
            [
                design.variants[variant],
                period,
                chance,
                f"{as_datetime(time):%FT%T.%fZ}",
                unit,
                *map(_plain, numbers),
            ]
            for variant, period, chance, time, unit, *numbers in part
        )


def _plain(number: float) -> float:
    return int(number) if number % 1 == 0 else number
