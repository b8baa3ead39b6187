"""Proof that one variant is better than another, which survives peeking and many variants.

Under no difference, a likelihood ratio mixed over effect sizes is a martingale, so it ever
reaches 1 / α with chance at most α (Ville's inequality), however often it is looked at. The
comparisons with the control share α between them.
"""

import math
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from likelier.stats.arrays import Array
from likelier.stats.design.clusters import Clusters, normal_score
from likelier.stats.summaries import Summary

Figure = TypeVar("Figure", float, Array)

FALSE_CLAIM_RATE = 0.05
# Differences in standard deviations of one unit, from a fraction of a percent on a large site
# to the obvious. Any weights keep the guarantee; these favour what everyday tests can detect.
_EFFECT_VARIANCES = np.array([0.001, 0.003, 0.01, 0.03, 0.08, 0.25]) ** 2
_EFFECT_WEIGHTS = np.array([0.01, 0.03, 0.1, 0.24, 0.57, 0.05])


class Evidence:
    """The proofs that a summary holds. Only eligible variants take part in any."""

    def __init__(
        self,
        summary: Summary,
        eligible: list[bool],
        single_look: bool,
        segments: int = 1,
        can_prove: bool = True,
        clusters: Clusters | None = None,
    ) -> None:
        self.clusters = clusters
        self.units: list[float] = summary.units.tolist()
        self.mean: list[float] = summary.mean.tolist()
        self.variance: list[float] = summary.variance.tolist()
        self.eligible, self.single_look, self.can_prove = eligible, single_look, can_prove
        self.comparisons = (len(eligible) - 1) * segments
        self.one_look_bound = -float(ndtri(FALSE_CLAIM_RATE / 2 / self.comparisons))

    def proves(self, variant: int, other: int, sign: int) -> bool:
        """Whether the variant is proven higher than the other or, with a sign of -1, lower."""
        return self.proves_gap(variant, other, sign * (self.mean[variant] - self.mean[other]))

    def proves_gap(self, variant: int, other: int, gap: float) -> bool:
        """Whether a gap between the two, which may count from a margin, is proven above zero."""
        if gap <= 0 or not (self.can_prove and self.eligible[variant] and self.eligible[other]):
            return False
        score = gap / self.standard_error(variant, other)
        design_effect, freedom = self._clustering(variant, other)
        score = normal_score(score, freedom) if self.clusters else score
        if score <= self.one_look_bound:  # what fails this bound fails the other too
            return False
        size = self.size(variant, other) / design_effect
        return self.single_look or bool(is_proof(score, size, self.comparisons))

    def size(self, j: int, k: int) -> float:
        """A gap is known as well as the mean of this many units would be, clusters aside."""
        return 1 / (1 / self.units[j] + 1 / self.units[k])

    def standard_error(self, j: int, k: int) -> float:
        """Of a gap."""
        return self._plain_error(j, k) * math.sqrt(self._clustering(j, k)[0])

    def _clustering(self, j: int, k: int) -> tuple[float, float]:
        """A gap's design effect and degrees of freedom."""
        if not self.clusters:
            return 1, math.inf
        variances = np.array([self.variance[x] / self.units[x] for x in (j, k)])
        return self.clusters.of_pair([j, k], variances)

    def _plain_error(self, j: int, k: int) -> float:
        """Welch's or the pooled, as either alone errs too often at uneven splits."""
        units, variance, gap = self.units, self.variance, self.mean[j] - self.mean[k]
        return math.sqrt(max(welch_and_pooled(gap, variance[j], variance[k], units[j], units[k])))


def welch_and_pooled(
    gap: Figure, variance: Figure, other_variance: Figure, units: float, other_units: float
) -> tuple[Figure, Figure]:
    """A gap's variance, from each variant's own variance and from their common one."""
    welch = variance / units + other_variance / other_units
    return welch, variance / other_units + other_variance / units + gap * gap / (
        units + other_units
    )


def is_proof(score: Array | float, size: Array | float, comparisons: int) -> Array:
    """Whether each z-score is proof at any look, for groups of 1 / size = 1 / n₁ + 1 / n₂."""
    shrink = 1.0 / (1.0 + np.multiply.outer(_EFFECT_VARIANCES, size))
    exponent = np.minimum(0.5 * score * score * (1.0 - shrink), 100.0)
    ratio: Array = _EFFECT_WEIGHTS @ (np.sqrt(shrink) * np.exp(exponent))
    return ratio >= comparisons / FALSE_CLAIM_RATE
