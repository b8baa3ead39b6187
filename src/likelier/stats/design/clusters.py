"""How much less a variant's units tell when they were assigned in clusters.

The estimate stays that of the units. Its variance comes from leaving out one cluster at a time
(the jackknife), which holds where sizes are very unequal and the usual sandwich does not.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr, stdtrit

from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.normal import Z_95
from likelier.stats.summaries import Categories, Parts, Summary, Totals

ENOUGH_CLUSTERS = 5
_FEWEST_WIDENED = 10  # units


@dataclass(frozen=True)
class Clusters:
    """Arrays by variant."""

    count: Array
    freedom: Array  # in degrees, fewer where a few clusters hold most units
    design_effect: Array  # the variance of the mean, over what it would be for independent units
    dispersion: float  # the clusters' chi-square about their variants' means

    @classmethod
    def of(
        cls, parts: Parts, variant: Array, cluster: Array, period: Array | None, variance: Array
    ) -> Self:
        """Measure clusters against a unit's `variance` in each variant.

        The other arrays say where each part belongs, by numbers from zero.
        """
        weight = np.ones(len(variant))
        if period is not None and len(period):
            parts, weight, variance = _within_periods(parts, variant, period, variance)
        figures = []
        for place, own in enumerate(variance):
            rows = variant == place
            figures.append(
                _measured(Parts(*(x[rows] for x in parts)), cluster[rows], weight[rows], own)
            )
        count, freedom, design_effect, dispersion = np.array(figures).T
        return cls(count, freedom, design_effect, dispersion.sum())

    @cached_property
    def widening(self) -> Array:
        """The design effect, raised until a normal 95% interval is Student's."""
        widening: Array = self.design_effect * (stdtrit(self.freedom, 0.975) / Z_95) ** 2
        return widening

    def alike_p_value(self, design_effect: float = 1) -> float:
        """The test that the clusters differ no more than chance and this design effect explain."""
        freedom = np.maximum(self.count - 1, 0).sum()
        return float(chdtrc(freedom, self.dispersion / design_effect)) if freedom else 1.0

    def of_pair(self, pair: list[int], plain_variances: Array) -> tuple[float, float]:
        """The design effect of a gap, and its degrees of freedom (Satterthwaite's)."""
        count, plain = np.maximum(self.count[pair], 2), plain_variances + 1e-150
        own = plain * self.design_effect[pair]
        # As for units, the variant with fewer clusters may not have shown its spread yet.
        swapped = own * count / count[::-1]
        freedom = 1 / ((own / own.sum()) ** 2 / self.freedom[pair]).sum()
        return max(own.sum(), swapped.sum()) / plain.sum(), freedom


def normal_score(t_score: float, freedom: float) -> float:
    """The z-score that is as rare as this positive t-score."""
    return -float(ndtri(max(stdtr(freedom, -t_score), 1e-300)))


def _within_periods(
    parts: Parts, variant: Array, period: Array, variance: Array
) -> tuple[Parts, Array, Array]:
    """The parts and a unit's variance less what periods explain, and what a unit counts for."""

    def added(values: Array, group: Array) -> Array:
        return np.bincount(group, values)[group]

    def mean(group: Array) -> Array:
        means: Array = added(parts.total, group) / np.maximum(added(parts.units, group), 1)
        return means

    units, cell = parts.units, period * len(variance) + variant
    weight = 1 - added(units, cell) / np.maximum(added(units, period), 1)
    between = units * (mean(cell) - mean(variant)) ** 2 / np.maximum(added(units, variant), 1)
    within = np.maximum(variance - np.bincount(variant, between, len(variance)), 0)
    return parts._replace(total=parts.total - units * mean(period)), weight, within


def _measured(
    parts: Parts, cluster: Array, weight: Array, unit_variance: float
) -> tuple[int, float, float, float]:
    """One variant's clusters, degrees of freedom, design effect and dispersion."""
    units, total, size = parts
    weights, totals, sizes, squares = (
        np.bincount(cluster, weight * x) for x in (units, total, size, weight * units)
    )
    weights, totals, sizes, squares = (x[weights > 0] for x in (weights, totals, sizes, squares))
    count, whole = len(weights), weights.sum()
    if not (count and unit_variance):
        return count, max(count - 1, 1), 1, 0
    leverage = sizes / max(sizes.sum(), 1e-300)
    if leverage.max() > 1 - 1e-9:  # one cluster tells no more than one unit
        return count, 1, max(units.sum(), 1), 0
    residuals = totals - weights * totals.sum() / whole
    moves = residuals / (whole * (1 - leverage))  # of the mean, when a cluster is left out
    jackknife = (count - 1) * moves.var()
    plain = unit_variance * squares.sum() / whole**2
    # Halfway, on a log scale, from the clusters to as many equal ones as they are worth.
    freedom = max(np.sqrt(count / max((leverage**2).sum(), 1 / count)) - 1, 1)
    dispersion = (residuals**2 / squares).sum() / unit_variance
    return count, freedom, max(jackknife / plain, 1), dispersion


def widened(summary: Summary, widening: Array) -> Summary:
    """The summary of the fewer independent units that would tell as much."""
    if isinstance(summary, Counts):
        return Counts(summary.successes / widening, summary.units / widening)
    if isinstance(summary, Categories):
        return replace(summary, counts=summary.counts / widening[:, None])
    if isinstance(summary, Totals):
        return replace(summary, total=summary.total / widening, units=summary.units / widening)
    # Student's doubt about the spread is in the widening already.
    units = np.maximum(summary.units / widening, np.minimum(summary.units, _FEWEST_WIDENED))
    excess = units * widening / np.maximum(summary.units, 1)
    precision = summary.precision and summary.precision / excess.max()
    return replace(summary, units=units, variance=summary.variance * excess, precision=precision)
