"""The Student t and normal families: the posteriors of a mean. Both are given in positions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from likelier.stats.arrays import Array
from likelier.stats.families.scales import Linear

_LIGHT_TAILS = 30  # degrees of freedom
_GEOMETRIC = np.arange(1, 13) / 12


@dataclass(frozen=True)
class Normals:
    """A table of normal distributions, as a `Family`."""

    scale: Linear
    centre: Array
    width: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.centre.shape

    @property
    def mean(self) -> Array:
        return self.scale.value(self.centre)

    def take(self, rows: Array | slice, variants: Array | slice) -> Self:
        tables = {
            name: x[rows, variants].copy() for name, x in vars(self).items() if name != "scale"
        }
        return replace(self, **tables)

    def log_density(self, position: Array) -> Array:
        log_density: Array = -0.5 * self._scores(position) ** 2
        return log_density

    def cuts(self, scores: Array) -> Array:
        reach = self.width[..., None] * self._reach(scores)
        centre = self.centre[..., None]
        return np.concatenate([centre - reach[..., ::-1], centre, centre + reach], axis=-1)

    def draw(self, random: np.random.Generator) -> Array:
        return self.scale.value(self.centre + self.width * random.standard_normal(self.shape))

    def _scores(self, position: Array) -> Array:
        scores: Array = (position[:, None] - self.centre[..., None]) / self.width[..., None]
        return scores

    def _reach(self, scores: Array) -> Array:
        return scores


@dataclass(frozen=True)
class Students(Normals):
    """A table of Student t distributions, with at least two degrees of freedom, as a `Family`."""

    freedom: Array

    def log_density(self, position: Array) -> Array:
        freedom = self.freedom[..., None]
        log_density: Array = -0.5 * (freedom + 1) * np.log1p(self._scores(position) ** 2 / freedom)
        return log_density

    def draw(self, random: np.random.Generator) -> Array:
        return self.scale.value(self.centre + self.width * random.standard_t(self.freedom))

    def _reach(self, scores: Array) -> Array:
        reach: Array = -stdtrit(self.freedom[..., None], ndtr(-scores))
        if self.freedom.min() < _LIGHT_TAILS:
            # A power-law tail spans decades, and a panel must not.
            reach = np.sinh(np.arcsinh(reach[..., -1:]) * _GEOMETRIC)
        return reach
