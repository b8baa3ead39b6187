"""Experiments and their periods, as one transaction reads and changes them."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import sqlalchemy as sa

from likelier.live.design import Configuration, design_of
from likelier.live.messages import SKEW, RefusalError, Status
from likelier.live.rollout import SLOTS, Ranges
from likelier.live.store import Transaction
from likelier.live.store.schema import experiments, periods

_EPOCH = datetime.fromtimestamp(0, UTC)
_IS_CURRENT = (periods.c.experiment == experiments.c.key) & (
    periods.c.number == experiments.c.period
)
_OF_PERIOD = [column for column in periods.c if column.name != "experiment"]
_EXPERIMENTS = sa.select(experiments, *_OF_PERIOD).join(periods, _IS_CURRENT)
_BY_KEY = _EXPERIMENTS.where(experiments.c.key.in_(sa.bindparam("keys", expanding=True)))
_PERIODS = sa.select(*_OF_PERIOD).where(periods.c.experiment == sa.bindparam("key"))
_REVISION = sa.select(sa.func.coalesce(sa.func.max(experiments.c.revision), 0))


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
    reserved: str = "[]"
    past_gaps: str = "[0, []]"
    revision: int = 0

    @property
    def design(self) -> Configuration:
        return design_of(self.settings)

    @property
    def ranges(self) -> Ranges:
        """The slots of its layer that it has reserved."""
        return [(start, end) for start, end in json.loads(self.reserved)]


class Split(NamedTuple):
    """The variants' shares: those of all the traffic, and of each segment that has its own."""

    shares: list[float]
    by_segment: Mapping[str, list[float]] = {}

    def held_to(self, most: float, variants: Collection[int]) -> "Split":
        """With what these variants have above a share given to the control, so no other grows."""

        def held(shares: list[float]) -> list[float]:
            kept = [min(x, most) if place in variants else x for place, x in enumerate(shares)]
            return [shares[0] + sum(shares[x] - kept[x] for x in variants), *kept[1:]]

        return Split(held(self.shares), {x: held(own) for x, own in self.by_segment.items()})


@dataclass
class Period:
    """A time of fixed shares. Variants that were added later have none in it."""

    number: int
    started_at: int
    shares: list[float]
    traffic: int = SLOTS
    stopped: list[int] = field(default_factory=list)
    by_segment: Mapping[str, list[float]] = field(default_factory=dict)

    @classmethod
    def read(cls, number: int, started_at: int, shares: str, traffic: int, *others: str) -> Self:
        """From its row."""
        return cls(number, started_at, json.loads(shares), traffic, *map(json.loads, others))

    @property
    def split(self) -> Split:
        return Split(self.shares, self.by_segment)

    def of_segment(self, segment: str) -> "Period":
        """The period with a segment's own shares, if it has any."""
        shares = self.by_segment.get(segment)
        return Period(self.number, self.started_at, shares, self.traffic) if shares else self

    @cached_property
    def ends(self) -> list[float]:
        """The shares, added up. The last that has one takes what rounding leaves."""
        last = max(variant for variant, share in enumerate(self.shares) if share)
        return [*accumulate(self.shares[:last]), math.inf]

    @cached_property
    def has_challenger(self) -> bool:
        """Whether any variant but the control is served. If none is, nobody is enrolled."""
        return any(self.shares[1:])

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

    def related(self) -> list[Live]:
        """The experiments, archived too, that may have a layer or require another."""
        return self.mentioning('"layer":', '"requires":')

    def mentioning(self, *texts: str) -> list[Live]:
        """The experiments whose settings' JSON holds any of these texts."""
        holds = (experiments.c.settings.contains(x, autoescape=True) for x in texts)
        return self._read(_EXPERIMENTS.where(sa.or_(*holds)))

    def revision(self) -> int:
        """A number that grows with each change to any experiment."""
        return int(self.connection.execute(_REVISION).scalar_one())

    def changed_since(self, revision: int) -> list[Live]:
        """The experiments that have changed."""
        return self._read(_EXPERIMENTS.where(experiments.c.revision > revision))

    def count(self) -> int:
        """How many experiments are not archived."""
        query = sa.select(sa.func.count()).where(experiments.c.status != "archived")
        return self.connection.scalar(query) or 0

    def current(self, live: Live) -> Period:
        """The period that new units come in."""
        period = self._periods[live.key, live.period]
        assert period
        return period

    def period(self, live: Live, number: int) -> Period | None:
        """One of an experiment's periods, if it has that."""
        if (live.key, number) not in self._periods:
            query = _PERIODS.where(periods.c.number == number)
            row = self.connection.execute(query, {"key": live.key}).first()
            self._periods[live.key, number] = Period.read(*row) if row else None
        return self._periods[live.key, number]

    def periods(self, live: Live) -> list[Period]:
        """An experiment's periods, in order, each with a share for every variant."""
        rows = self.connection.execute(_PERIODS.order_by(periods.c.number), {"key": live.key})
        found = [Period.read(*row) for row in rows]
        for period in found:
            for shares in (period.shares, *period.by_segment.values()):
                shares.extend([0.0] * (len(live.design.variants) - len(shares)))
        return found

    def begin_period(self, live: Live, split: Split, stopped: list[int]) -> None:
        """Give the units from now on these shares."""
        live.period += 1
        traffic = live.design.traffic
        period = Period(live.period, self.now, split.shares, traffic, stopped, split.by_segment)
        texts = {x: json.dumps(getattr(period, x)) for x in ("shares", "stopped", "by_segment")}
        self.connection.execute(periods.insert(), {"experiment": live.key} | vars(period) | texts)
        self._periods[live.key, live.period] = period
        self.save(live)

    def clear_periods(self, live: Live) -> None:
        """Remove the periods of an experiment that has no units. Their numbers are not reused."""
        self.connection.execute(periods.delete().where(periods.c.experiment == live.key))

    def add(self, live: Live) -> None:
        """Write a new experiment's row."""
        self.connection.execute(experiments.insert(), vars(live))
        self._experiments[live.key] = live

    def save(self, live: Live) -> None:
        """Write an experiment's row, under the exclusive lock."""
        live.revision = self.revision() + 1
        self.connection.execute(
            experiments.update().where(experiments.c.key == live.key), vars(live)
        )

    def _read(self, query: sa.Executable, **given: object) -> list[Live]:
        found = []
        for row in self.connection.execute(query, given).all():
            stored, period = Live(*row[: -len(_OF_PERIOD)]), Period.read(*row[-len(_OF_PERIOD) :])
            # One that was read before may have been changed since, and not saved yet.
            live = self._experiments[stored.key] = self._experiments.get(stored.key) or stored
            self._periods[live.key, period.number] = period
            found.append(live)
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
