"""Experiments and their periods, as one transaction reads and changes them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate

import sqlalchemy as sa

from likelier.live.design import Configuration, design_of
from likelier.live.messages import SKEW, RefusalError, Status
from likelier.live.store import Transaction
from likelier.live.store.schema import experiments, periods

_GRACE = 3600 * 10**6  # after a period ends
_EPOCH = datetime.fromtimestamp(0, UTC)
_IS_CURRENT = (periods.c.experiment == experiments.c.key) & (
    periods.c.number == experiments.c.period
)
_EXPERIMENTS = sa.select(experiments, periods.c.started_at, periods.c.shares).join(
    periods, _IS_CURRENT
)
_BY_KEY = _EXPERIMENTS.where(experiments.c.key.in_(sa.bindparam("keys", expanding=True)))
_PERIODS = sa.select(periods.c.number, periods.c.started_at, periods.c.shares).where(
    periods.c.experiment == sa.bindparam("key")
)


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
    concluded_at: int | None = None
    redefined_at: int | None = None

    @property
    def design(self) -> Configuration:
        return design_of(self.settings)


@dataclass
class Period:
    """A time of fixed shares."""

    number: int
    started_at: int
    shares: list[float]

    @cached_property
    def ends(self) -> list[float]:
        """The shares, added up."""
        return list(accumulate(self.shares))

    def age(self, now: int) -> float:
        """One that a wrong clock dated ahead is as old as can be, so that it can end."""
        return now - self.started_at if self.started_at < now + SKEW else float("inf")


class Catalog:
    """Reads each experiment and period once."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction, self.connection, self.now = (
            transaction,
            transaction.connection,
            transaction.now,
        )
        self._experiments: dict[str, Live | None] = {}
        self._periods: dict[tuple[str, int], Period | None] = {}

    def find(self, keys: Iterable[str]) -> dict[str, Live]:
        """Those of these experiments that there are."""
        keys = set(keys)
        if new := [*keys - self._experiments.keys()]:
            self._experiments |= dict.fromkeys(new)
            self._read(_BY_KEY, keys=new)
        return {key: live for key in keys if (live := self._experiments[key])}

    def experiment(self, key: str) -> Live:
        """One experiment, which must be there."""
        if (live := self.find([key]).get(key)) is None:
            raise unknown(key)
        return live

    def listed(self, archived: bool = False) -> list[Live]:
        """The experiments, newest first."""
        query = _EXPERIMENTS.order_by(experiments.c.created_at.desc(), experiments.c.key)
        return self._read(query if archived else query.where(experiments.c.status != "archived"))

    def count(self) -> int:
        """How many experiments are not archived."""
        query = sa.select(sa.func.count()).where(experiments.c.status != "archived")
        return self.connection.scalar(query) or 0

    def current(self, live: Live) -> Period:
        """The period that new units come in."""
        period = self._periods[live.key, live.period]
        assert period
        return period

    def open_period(self, live: Live, number: int) -> Period | None:
        """A period, if a unit that was shown a variant in it can still be enrolled."""
        if number >= live.period:
            return self.current(live) if number == live.period else None
        if (live.key, number) not in self._periods:
            found = {x.number: x for x in self.periods(live, [number, number + 1])}
            is_open = number in found and found[number + 1].age(self.now) < _GRACE
            self._periods[live.key, number] = found[number] if is_open else None
        return self._periods[live.key, number]

    def periods(self, live: Live, numbers: list[int] | None = None) -> list[Period]:
        """An experiment's periods, in order."""
        query = _PERIODS if numbers is None else _PERIODS.where(periods.c.number.in_(numbers))
        rows = self.connection.execute(query.order_by(periods.c.number), {"key": live.key})
        return [Period(number, start, json.loads(shares)) for number, start, shares in rows]

    def begin_period(self, live: Live, shares: list[float]) -> None:
        """Give the units from now on these shares."""
        live.period += 1
        row = {"experiment": live.key, "number": live.period, "started_at": self.now}
        self.connection.execute(periods.insert(), row | {"shares": json.dumps(shares)})
        self._periods[live.key, live.period] = Period(live.period, self.now, shares)
        self.save(live)

    def clear_periods(self, live: Live) -> None:
        """Remove the periods of an experiment that has no units. Their numbers are not reused."""
        self.connection.execute(periods.delete().where(periods.c.experiment == live.key))

    def save(self, live: Live) -> None:
        """Write an experiment's row."""
        self.connection.execute(
            experiments.update().where(experiments.c.key == live.key), vars(live)
        )

    def _read(self, query: sa.Executable, **given: object) -> list[Live]:
        found = []
        for *own, started_at, shares in self.connection.execute(query, given).all():
            found.append(live := Live(*own))
            self._experiments[live.key] = live
            self._periods[live.key, live.period] = Period(
                live.period, started_at, json.loads(shares)
            )
        return found


def as_datetime(microseconds: float) -> datetime:
    """A stored time."""
    return _EPOCH + timedelta(microseconds=microseconds)


def as_microseconds(time: datetime) -> int:
    """A time to store."""
    return (time - _EPOCH) // timedelta(microseconds=1)


def unknown(key: str) -> RefusalError:
    """The refusal for an experiment that is not there."""
    return RefusalError(404, f"There is no experiment {key!r}.")
