"""An experiment at one moment: all that an analysis needs to know, apart from the facts."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from likelier.live import counts, gaps, harms
from likelier.live.catalog import Catalog, Live, Period
from likelier.live.design import Configuration
from likelier.live.gaps import Gap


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
    set_aside: list[int] = field(default_factory=list)  # variants that are compared with none
    other_gaps: list[Gap] = field(default_factory=list)  # than those of its own periods
    harmful: dict[int, str] = field(default_factory=dict)  # variants, with their guardrails

    @classmethod
    def of(cls, catalog: Catalog, key: str, taken: float = 0) -> Self:
        """The experiment as a transaction sees it."""
        live, transaction = catalog.experiment(key), catalog.transaction
        return cls(
            transaction.store.location,
            live,
            periods := catalog.periods(live),
            catalog.now,
            counts.by_period(transaction, key),
            counts.by_name(transaction, "events", live.design.events),
            counts.by_name(transaction, "corrections").total(),
            taken,
            gaps.set_aside(periods),
            gaps.of_requirements(catalog, live),
            harms.standing(catalog, live),
        )

    @property
    def design(self) -> Configuration:
        return self.live.design

    @property
    def version(self) -> tuple[object, ...]:
        """What changes whenever a fact does."""
        return self.live, self.units, self.events, self.corrections, self.other_gaps, self.harmful

    @property
    def moves(self) -> tuple[object, ...]:
        """What changes when a person acts, or harm is stopped."""
        return self.live.settings, self.live.status, self.live.choice, self.periods[-1].stopped

    @property
    def end(self) -> int:
        """After a conclusion every unit sees the same variant, so nothing more can be learnt."""
        return min(self.now, self.live.concluded_at or self.now)

    @property
    def split(self) -> list[float] | None:
        """The shares, unless they differ between the periods that have units."""
        filled = [x.shares for x in self.periods if self.units[x.number]]
        first, *others = filled or [self.design.first_shares]
        is_fixed = all(first) and all(shares == first for shares in others)
        return first if is_fixed and not self.has_own_strata else None

    @property
    def is_personalised(self) -> bool:
        """Whether its units have segments, by which their shares may differ."""
        return bool(self.design.settings.personalise_by) or any(x.by_segment for x in self.periods)

    @property
    def has_own_strata(self) -> bool:
        """Whether its periods are divided further."""
        return bool(self.set_aside) or self.is_personalised

    @property
    def draws(self) -> dict[tuple[int, str | None], list[float]]:
        """The shares by which units were drawn: each period's, and those of its segments."""
        return {
            (period.number, segment): shares
            for period in self.periods
            for segment, shares in [(None, period.shares), *period.by_segment.items()]
        }

    @property
    def gaps(self) -> list[Gap]:
        """Those that are for every variant."""
        stopped = {x for period in self.periods for x in period.stopped}.difference(self.set_aside)
        stops = (gap for variant in stopped for gap in gaps.of_stops(self.periods, variant))
        found = [*gaps.of_traffic(self.periods), *stops, *self.other_gaps]
        return [gap for gap in found if gap.start <= self.end]
