"""The Gamma family: the posterior of a Poisson mean or, inverted, of an exponential one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.families.scales import Log


@dataclass(frozen=True)
class Gammas:
    """A table of Gamma(events, exposure) variables to the power 1 or -1, as a `Family`."""

    events: Array  # above 1 for the power -1, or there is no mean
    exposure: Array
    power: int
    scale = Log()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.events.shape

    @property
    def mean(self) -> Array:
        mean: Array = (
            self.events / self.exposure if self.power > 0 else self.exposure / (self.events - 1)
        )
        return mean

    def take(self, rows: Array | slice, variants: Array | slice) -> Self:
        events, exposure = (x[rows, variants].copy() for x in (self.events, self.exposure))
        return replace(self, events=events, exposure=exposure)

    def log_density(self, position: Array) -> Array:
        offset = np.minimum(self.power * position[:, None] - self._peak, 600)
        log_density: Array = self.events[..., None] * (offset - np.expm1(offset))
        return log_density

    def cuts(self, scores: Array) -> Array:
        # Chernoff bounds. The mean of an inverse rests on a tail that is one event longer.
        normal = scores / np.sqrt(self.events[..., None] - (self.power < 0))
        heavy = normal + normal**2 / 2
        offsets = np.concatenate([-heavy[..., ::-1], 0 * self._peak, np.log1p(heavy)], axis=-1)
        cuts: Array = self.power * (self._peak + offsets)
        return cuts[..., :: self.power]

    def draw(self, random: np.random.Generator) -> Array:
        draws: Array = (random.standard_gamma(self.events) / self.exposure) ** self.power
        return draws

    @property
    def _peak(self) -> Array:
        return np.log(self.events / self.exposure)[..., None]
