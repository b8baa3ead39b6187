"""Experiments and their periods, as one transaction reads and changes them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate, combinations_with_replacement
from operator import add, sub
from typing import Any

import sqlalchemy as sa

from likelier.live.design import Configuration, design_of
from likelier.live.messages import RefusalError, Status
from likelier.live.store.schema import experiments, periods

DECIMALS = 12  # of a value, so that sums are whole numbers and no variance is too small for a float
STEPS = 10**DECIMALS

_GRACE = 3600 * 10**6  # after a period ends
_EXPERIMENTS = experiments.select().where(
    experiments.c.key.in_(sa.bindparam("keys", expanding=True))
)
_OF_EXPERIMENT = periods.c.experiment == sa.bindparam("key")
_ALL_PERIODS = periods.select().where(_OF_EXPERIMENT)
_PERIODS = _ALL_PERIODS.where(periods.c.number.in_(sa.bindparam("numbers", expanding=True)))
_SAVE_PERIOD = periods.update().where(_OF_EXPERIMENT, periods.c.number == sa.bindparam("place"))


@dataclass
class Live:
    """An experiment in the store."""

    key: str
    settings: str
    status: Status
    choice: str | None
    salt: str
    period: int
    created_at: int

    @property
    def design(self) -> Configuration:
        return design_of(self.settings)


class Period:
    """A time of fixed shares, with the sums of the units that came in it.

    The sums are exact, so that a unit's value can be taken out and put back at no cost in digits.
    """

    def __init__(self, row: Any) -> None:
        self.number, self.started_at, self.earlier_units = (
            row.number,
            row.started_at,
            row.earlier_units,
        )
        self.shares: list[float] = json.loads(row.shares)
        self.units: list[int] = json.loads(row.units)
        self._stored, self.is_changed = row.sums, False

    @cached_property
    def ends(self) -> list[float]:
        """The shares, added up."""
        return list(accumulate(self.shares))

    @cached_property
    def _sums(self) -> dict[str, list[int]]:
        sums: dict[str, list[int]] = json.loads(self._stored)
        return sums

    def sums(self, variant: int, outcome: int) -> list[int]:
        """The `terms` of a variant's units, added up: empty if all are zero."""
        return self._sums.get(f"{variant},{outcome}", [])

    def move(self, variant: int, outcome: int, before: list[float], after: list[float]) -> None:
        """Change one unit's measures for a metric."""
        changes = [*map(sub, terms(after), terms(before))]
        sums = self._sums.setdefault(f"{variant},{outcome}", [0] * len(changes))
        sums[:], self.is_changed = map(add, sums, changes), True

    def changes(self) -> dict[str, str]:
        """Its columns that can change."""
        sums = json.dumps(self._sums) if "_sums" in vars(self) else self._stored
        return {"units": json.dumps(self.units), "sums": sums}


def terms(values: list[float]) -> list[int]:
    """For each measure whether it is other than zero, then each in steps, then their products."""
    steps = [round(value * STEPS) for value in values]
    products = [first * second for first, second in combinations_with_replacement(steps, 2)]
    return [int(value != 0) for value in values] + steps + products


class Ledger:
    """Reads each experiment and period once, and saves the periods that changed."""

    def __init__(self, connection: sa.Connection, now: int = 0) -> None:
        self.connection, self.now = connection, now
        self._experiments: dict[str, Live | None] = {}
        self._periods: dict[tuple[str, int], Period] = {}

    def find(self, keys: Iterable[str]) -> dict[str, Live]:
        """Those of these experiments that there are."""
        keys = set(keys)
        if new := [*keys - self._experiments.keys()]:
            rows = self.connection.execute(_EXPERIMENTS, {"keys": new})
            self._experiments |= dict.fromkeys(new) | {row.key: Live(*row) for row in rows}
        return {key: live for key in keys if (live := self._experiments[key])}

    def experiment(self, key: str) -> Live:
        """One experiment, which must be there."""
        if (live := self._experiments.get(key) or self.find([key]).get(key)) is None:
            raise unknown(key)
        return live

    def listed(self, archived: bool = False) -> list[Live]:
        """The experiments, newest first."""
        query = experiments.select().order_by(experiments.c.created_at.desc(), experiments.c.key)
        rows = self.connection.execute(
            query if archived else query.where(experiments.c.status != "archived")
        )
        return [Live(*row) for row in rows]

    def fetch(self, key: str, numbers: Iterable[int]) -> None:
        """Read several periods at once."""
        if new := [number for number in set(numbers) if (key, number) not in self._periods]:
            for row in self.connection.execute(_PERIODS, {"key": key, "numbers": new}):
                self._periods[key, row.number] = Period(row)

    def period(self, key: str, number: int) -> Period:
        """One period, which must be there."""
        if (key, number) not in self._periods:
            self.fetch(key, [number])
        return self._periods[key, number]

    def is_open(self, live: Live, number: int) -> bool:
        """Whether a unit that was shown a variant in a period can still be enrolled in it."""
        if number >= live.period:
            return number == live.period
        self.fetch(live.key, [number, number + 1])
        is_kept = (live.key, number) in self._periods
        return is_kept and self.now - self.period(live.key, number + 1).started_at < _GRACE

    def periods(self, live: Live) -> list[Period]:
        """All of an experiment's periods, in order."""
        for row in self.connection.execute(_ALL_PERIODS, {"key": live.key}):
            self._periods.setdefault((live.key, row.number), Period(row))
        return [period for (key, _), period in sorted(self._periods.items()) if key == live.key]

    def begin_period(self, live: Live, shares: list[float], earlier_units: int) -> None:
        """Give the units from now on these shares."""
        live.period += 1
        row = {"experiment": live.key, "number": live.period, "started_at": self.now}
        counts = {
            "earlier_units": earlier_units,
            "units": json.dumps([0] * len(shares)),
            "sums": "{}",
        }
        self.connection.execute(periods.insert(), row | counts | {"shares": json.dumps(shares)})
        self.save_experiment(live)

    def clear_periods(self, live: Live) -> None:
        """Remove the periods of an experiment that has no units. Their numbers are not reused."""
        self.connection.execute(periods.delete().where(_OF_EXPERIMENT), {"key": live.key})
        self._periods = {place: x for place, x in self._periods.items() if place[0] != live.key}

    def save_experiment(self, live: Live) -> None:
        """Write an experiment's row."""
        self.connection.execute(
            experiments.update().where(experiments.c.key == live.key), vars(live)
        )

    def save(self) -> None:
        """Write the periods that changed."""
        changed = [
            {"key": key, "place": number, **period.changes()}
            for (key, number), period in self._periods.items()
            if period.is_changed
        ]
        if changed:
            self.connection.execute(_SAVE_PERIOD, changed)


def as_datetime(microseconds: float) -> datetime:
    """A stored time."""
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)


def all_units(periods: list[Period]) -> int:
    """The units of every variant in these periods."""
    return sum(sum(period.units) for period in periods)


def unknown(key: str) -> RefusalError:
    """The refusal for an experiment that is not there."""
    return RefusalError(404, f"There is no experiment {key!r}.")
