"""An experiment at one moment: all that an analysis needs to know, apart from the facts."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from likelier.live import counts
from likelier.live.catalog import Catalog, Live, Period
from likelier.live.design import Configuration


@dataclass(frozen=True)
class Snapshot:
    """It is small, and can be sent to another process."""

    location: str | None  # of the store; None for settings that are only being tried
    live: Live
    periods: list[Period]
    now: int
    units: Counter[int]  # by period
    events: Counter[str]  # of its names, in the whole store
    corrections: int
    taken: float = 0  # when its reading began, by this process's own steady clock

    @classmethod
    def of(cls, catalog: Catalog, key: str, taken: float = 0) -> Self:
        """The experiment as a transaction sees it."""
        live, transaction = catalog.experiment(key), catalog.transaction
        return cls(
            transaction.store.location,
            live,
            catalog.periods(live),
            catalog.now,
            counts.by_period(transaction, key),
            counts.by_name(transaction, "events", live.design.events),
            counts.by_name(transaction, "corrections").total(),
            taken,
        )

    @property
    def design(self) -> Configuration:
        return self.live.design

    @property
    def version(self) -> tuple[object, ...]:
        """What changes whenever a fact does."""
        return self.live, self.units, self.events, self.corrections

    @property
    def end(self) -> int:
        """After a conclusion every unit sees the same variant, so nothing more can be learnt."""
        return min(self.now, self.live.concluded_at or self.now)

    @property
    def split(self) -> list[float] | None:
        """The shares, unless they differ between the periods that have units."""
        first, *others = [x.shares for x in self.periods if self.units[x.number]] or [
            self.periods[-1].shares
        ]
        return None if any(shares != first for shares in others) else first
