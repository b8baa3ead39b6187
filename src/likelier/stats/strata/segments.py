"""Each variant's effect in each segment, pooled as far as the segments agree.

In segment s, variant k has the mean level(s) + slope(s) · (a(k) + b(s, k)), with b ~ Normal(0, τ²).
Effects are in standard deviations of one reward, and τ is integrated on a grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from likelier.stats.arrays import Array
from likelier.stats.strata.two_way import ratio, solve, summed, usual_variance, within_strata
from likelier.stats.values import Values

SPREADS = np.r_[0, 2.0 ** np.arange(-8, 1)]  # the values of τ
# Found by simulation. With less, a segment that goes against the others is too often missed.
_USUAL_SPREAD = 0.05
PRIOR = SPREADS / (1 + (SPREADS / _USUAL_SPREAD) ** 2)  # half-Cauchy, on steps of equal ratio
PRIOR[0] = PRIOR.sum() / 5  # and one chance in six that the segments do not differ at all
# Likewise: what one segment explores serves all, so each need explore less.
_NARROWING = 0.7
_NO_UNITS = 1e-3  # less comes only from the solver's ridge


@dataclass(frozen=True)
class Pooled:
    """The posterior for each τ. Arrays broadcast to (spreads, ..., segments, variants)."""

    chance: Array  # of that τ
    effect: Array  # a + b
    borrowed: Array  # the weight of a in it, and not of the segment's own data
    common_variance: Array  # of a
    own_variance: Array  # of the effect, were a known
    slope: Array
    level: Array  # the mean of all rewards
    deviation: Array  # of one reward within its segment

    @classmethod
    def fit(cls, cells: Values, is_rate: bool) -> Self:
        """From (..., segments, variants). A segment with no units gets what all have shown."""
        segments = summed(cells, -1)
        deviation = np.sqrt(usual_variance(segments.units, segments.variance))
        # An effect moves a rate's log odds, and an amount by the segment's own deviation.
        slope = ratio(segments.variance, deviation) if is_rate else np.sqrt(segments.variance)
        observed = ratio(cells.mean - segments.mean, slope)
        precision = cells.units * ratio(slope**2, segments.variance)

        spreads = SPREADS.reshape(-1, *[1] * observed.ndim)
        borrowed = 1 / (1 + spreads**2 * precision)
        weight = precision * borrowed
        total = weight.sum(axis=-1, keepdims=True)
        common = solve(within_strata(weight, observed))
        residual = observed - common.effect[..., None, :]
        residual -= ratio(np.vecdot(weight, residual)[..., None], total)

        # Minus twice the log likelihood of τ, with the levels and a integrated out.
        misfit = common.log_determinant + np.log(total + (total == 0)).sum(axis=(-2, -1))
        misfit += (weight * residual**2 - np.log(borrowed)).sum(axis=(-2, -1))
        # Doubt about a segment's level matters as far as a variant borrows more than another.
        from_level = ratio((borrowed - borrowed.min(axis=-1, keepdims=True)) ** 2, total)
        return cls(
            softmax(np.log(PRIOR).reshape(spreads.shape) - misfit[..., None, None] / 2, axis=0),
            common.effect[..., None, :] + (1 - borrowed) * residual,
            borrowed,
            common.variance[..., None, :],
            spreads**2 * borrowed + from_level,
            slope,
            summed(segments, -2).mean,
            deviation,
        )

    def average(self, figure: Array) -> Array:
        """The posterior mean of a figure that depends on τ."""
        mean: Array = (self.chance * figure).sum(axis=0)
        return mean

    def by_segment(self) -> Values:
        """The rewards that would tell a policy as much on their own, (..., segments, variants)."""
        variance = self.own_variance + self.borrowed**2 * self.common_variance
        return self._as_rewards(self.average(self.effect), _NARROWING * self.average(variance))

    def as_one(self) -> Values:
        """The same for all segments together, which is the fit at τ = 0: (..., 1, variants)."""
        return self._as_rewards(self.effect[0, ..., :1, :], self.common_variance[0])

    def _as_rewards(self, effect: Array, variance: Array) -> Values:
        units = np.where(variance < 1 / _NO_UNITS, 1 / variance, 0)
        squares = self.deviation**2 * np.maximum(units - 1, 0)
        return Values(units, self.level + self.deviation * effect, squares)
