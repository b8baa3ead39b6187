"""A bandit's allocation for each segment, kept until the rewards have outgrown it."""

from dataclasses import replace

from likelier.bandits.allocations import Allocation
from likelier.bandits.policies import WITHOUT_CHANCE, allocate
from likelier.bandits.state import State
from likelier.bandits.strata import ALL_SEGMENTS, NEW_SEGMENT, by_segment
from likelier.stats.arrays import Array
from likelier.stats.families.base import FINE

# A fit costs far more than a draw. So much more data moves an estimate by a tenth of its error.
_MOST_GROWTH = 0.01


class Allocator:
    """The policy, fitted to the rewards that a state holds now."""

    def __init__(self, state: State) -> None:
        self._state, self.growth = state, 0.0
        self._seen = by_segment(state.policy, state.strata, state.memory)
        self._units: list[list[float]] = []
        self._allocations: dict[int, Allocation] = {}
        self._shares: dict[int, Array] = {}

    def outgrown_by(self, units: float, variant: int, segment: str | None) -> bool:
        """Count new rewards, and say whether it is time for a new fit."""
        if self._state.policy in WITHOUT_CHANCE:
            return True
        self._units = self._units or self._seen.units[0].tolist()
        self.growth += units / (self._units[self._place(segment)][variant] + 1)
        return self.growth > _MOST_GROWTH

    def allocation(self, segment: str | None) -> Allocation:
        """Among the variants that can be chosen."""
        state, place = self._state, self._place(segment)
        if place not in self._allocations:
            seen = replace(self._seen, table=self._seen.table[:, :, place])
            if len(state.active) < len(state.names):
                seen = seen.of_variants(state.active)
            self._allocations[place] = allocate(state.policy, seen, state.tuning)
        return self._allocations[place]

    def shares(self, segment: str | None) -> Array:
        """The allocation's shares."""
        if (place := self._place(segment)) not in self._shares:
            self._shares[place] = self.allocation(segment).shares(FINE)[0]
        return self._shares[place]

    def _place(self, segment: str | None) -> int:
        return ALL_SEGMENTS if segment is None else self._state.segments.get(segment, NEW_SEGMENT)
