"""The experiments as they are served, kept in memory while they do not change."""

from bisect import bisect
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from likelier.live import rollout
from likelier.live.catalog import Catalog, Live, Period
from likelier.live.design import Configuration


class Outcome(NamedTuple):
    """What a unit gets of one experiment."""

    variant: int
    probability: float = 1.0
    period: int = 0  # in which the variant was drawn; 0 if it was not
    is_enrolled: bool = False


class Served:
    """One experiment, in its present period."""

    def __init__(self, live: Live, period: Period) -> None:
        self.live, self.key, self.period = live, live.key, period
        self.flags: dict[Outcome, Any] = {}  # replies that are already encoded
        self._hasher = blake2b(digest_size=8, key=live.salt.encode())

    @cached_property
    def design(self) -> Configuration:
        return self.live.design

    @cached_property
    def choice(self) -> Outcome | None:
        """What was shipped."""
        name = self.live.choice
        return None if name is None else Outcome(self.design.variants.index(name))

    @cached_property
    def is_for_all(self) -> bool:
        """Whether every unit is admitted, with no need to work out its position."""
        return self.period.traffic == rollout.SLOTS

    def draw(self, unit: str, period: Period) -> int:
        """The same on every host, and unrelated between experiments, as each has its own salt."""
        hasher = self._hasher.copy()
        hasher.update(unit.encode())
        return bisect(period.ends, int.from_bytes(hasher.digest()) / 2**64)

    def position(self, unit: str) -> int:
        """A unit takes part while this is below the traffic."""
        return rollout.position(unit, *self._slots)

    @cached_property
    def _slots(self) -> tuple[bytes, rollout.Ranges]:
        if layer := self.design.settings.layer:
            return f"layer {layer} ".encode(), self.live.ranges
        return self.live.salt.encode(), [(0, rollout.SLOTS)]


class Roster(dict[str, Served]):
    """Every experiment, by its key. It belongs to one thread."""

    revision = -1

    def refresh(self, catalog: Catalog) -> None:
        """Read the experiments that have changed."""
        if (revision := catalog.revision()) < self.revision:  # a backup was restored
            self.clear()
            self.revision = -1
        if revision != self.revision:
            for live in catalog.changed_since(self.revision):
                self[live.key] = Served(live, catalog.current(live))
            self.revision = revision

    def required(self, key: str) -> list[str]:
        """An experiment's key, after those of all that it requires, directly or not."""
        if key not in self:
            return []
        keys = [x for other in self[key].design.settings.requires for x in self.required(other)]
        return [*dict.fromkeys(keys), key]

    def layer_of(self, key: str) -> list[str]:
        """The experiments that share no unit with this one."""
        layer = self[key].design.settings.layer
        others = (x for x in self.values() if layer and not x.choice and x.key != key)
        return [x.key for x in others if x.design.settings.layer == layer]
