"""Robust pooling's family: each variant is from the usual population, or from a wider one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from likelier.stats.arrays import Array
from likelier.stats.families.base import Family, Scale

OUTLIER_CHANCE = 0.05  # of being from the wider population
PRIOR_LOG_ODDS = np.log(OUTLIER_CHANCE / (1 - OUTLIER_CHANCE))
_CERTAIN = 23.0  # log odds past which the other part, at 1e-10, gets no panels
_FLOOR = -200.0  # keeps far tails out of the subnormal numbers


def log_either(usual: Array, wide: Array) -> Array:
    """A variant's log likelihood, up to a constant, from those under the two populations."""
    wide = wide + PRIOR_LOG_ODDS
    # This is logaddexp, at a third of its cost.
    either: Array = np.maximum(usual, wide)
    either += np.log1p(np.exp(np.maximum(-np.abs(usual - wide), _FLOOR)))
    return either


@dataclass(frozen=True)
class Blend:
    """A table of mixtures of two distributions on one scale, as a `Family`."""

    usual: Family
    wide: Family
    log_odds: Array  # of the wide part
    log_breadth: Array  # the integral of exp(log_density): the wide part's over the usual part's

    @classmethod
    def given(cls, usual: Family, wide: Family, log_evidence: Array, log_breadth: Array) -> Self:
        """The posterior, from each variant's log likelihood ratio for the wider population."""
        return cls(usual, wide, PRIOR_LOG_ODDS + log_evidence, log_breadth)

    @property
    def scale(self) -> Scale:
        return self.usual.scale

    @property
    def shape(self) -> tuple[int, ...]:
        return self.usual.shape

    @property
    def mean(self) -> Array:
        usual = self.usual.mean
        mean: Array = usual + expit(self.log_odds) * (self.wide.mean - usual)
        return mean

    def take(self, rows: Array | slice, variants: Array | slice) -> Self:
        return type(self)(
            self.usual.take(rows, variants),
            self.wide.take(rows, variants),
            self.log_odds[rows, variants].copy(),
            self.log_breadth[rows, variants].copy(),
        )

    def log_density(self, position: Array) -> Array:
        log_height = (self.log_odds - self.log_breadth)[..., None]  # of the wide part's peak
        log_density = self.wide.log_density(position)
        # The usual part over the wide one is the ratio of their priors, so it cannot overflow.
        # The steps are in place, as with many variants these arrays are most of the cost.
        ratio = self.usual.log_density(position)
        ratio -= log_density
        ratio -= log_height
        np.exp(ratio.clip(_FLOOR, -_FLOOR, out=ratio), out=ratio)
        ratio += 1
        log_density += np.log(ratio, out=ratio)
        log_density += np.minimum(log_height, 0)
        return log_density

    def cuts(self, scores: Array) -> Array:
        usual, wide = self.usual.cuts(scores), self.wide.cuts(scores)
        if usual.shape != wide.shape:
            usual, wide = _lengthened(usual, wide), _lengthened(wide, usual)
        log_odds = self.log_odds[..., None]
        parts = (
            np.where(log_odds < _CERTAIN, usual, wide),
            np.where(log_odds > -_CERTAIN, wide, usual),
        )
        return np.stack(parts, axis=2)

    def draw(self, random: np.random.Generator) -> Array:
        is_wide = random.random(self.shape) < expit(self.log_odds)
        return np.where(is_wide, self.wide.draw(random), self.usual.draw(random))


def _lengthened(cuts: Array, other: Array) -> Array:
    """At least as many cuts as the other has, by going on outward at the same pace."""
    extra = max(other.shape[-1] - cuts.shape[-1], 0) // 2
    return np.pad(cuts, [(0, 0), (0, 0), (extra, extra)], "reflect", reflect_type="odd")
