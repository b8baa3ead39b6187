"""Variants compared within periods: outcome = variant effect + period effect, by least squares.

With n a period's units, N their sum and s their outcome totals, the effects solve Q β = u, where

    Q = Σ diag(n) - n nᵀ / N        u = Σ s - n Σs / N

The effects are placed about one level, in which each variant's mean in each period counts by its
part in Q's diagonal. For two variants those are Mantel and Haenszel's weights, so a lift that is
the same share of every period's level comes out as that share.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc, stdtrit

from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.normal import Z_95
from likelier.stats.summaries import Moments, Summary

_ROUNDING = 1e-13  # a deviation this small, beside the values themselves, is none


@dataclass(frozen=True)
class Cells:
    """One metric's tables, with a row for each period and a column for each variant."""

    units: Array
    mean: Array
    squares: Array  # of the units' distances from their cell's mean
    outcomes: int = 0  # that a unit can have, if the mean is the rate of one of them
    precision: float | None = None  # one over a unit's variance, if that is known
    # By variant: the least variance of a unit, and the factor by which clusters widen it.
    least_variance: Array | None = None
    widening: Array | None = None

    @classmethod
    def of(cls, whole: Summary, periods: Sequence[Summary]) -> Self:
        """The cells of a metric, from its summary in each period."""
        figures = np.array([(x.units, x.mean, x.variance) for x in periods], float)
        units, mean, variance = figures.reshape(-1, 3, len(whole.units)).swapaxes(0, 1)
        if isinstance(whole, Moments) and whole.quantile:  # too few values give it no variance
            units = units * (variance > 0)
        freedom = units if isinstance(whole, Counts) else units - 1
        return cls(
            units,
            np.where(units > 0, mean, 0),
            np.where(freedom > 0, freedom * variance, 0),
            outcomes=2 if isinstance(whole, Counts) else 0,
            precision=whole.precision if isinstance(whole, Moments) else None,
        )

    def among(self, variants: Array | list[int]) -> Self:
        """These variants, in the periods that hold at least two of them."""
        rows = np.count_nonzero(self.units[:, variants], axis=1) > 1
        units, mean, squares = (x[:, variants][rows] for x in (self.units, self.mean, self.squares))
        own = (x if x is None else x[variants] for x in (self.least_variance, self.widening))
        return type(self)(units, mean, squares, self.outcomes, self.precision, *own)

    def linked_to(self, variant: int) -> Array:
        """Which variants a chain of shared periods joins to this one."""
        present = self.units > 0
        linked: Array = np.arange(present.shape[1]) == variant
        while ((reached := linked | (present @ linked) @ present) != linked).any():
            linked = reached
        return linked

    @cached_property
    def totals(self) -> Array:
        """Each period's units."""
        totals: Array = self.units.sum(axis=1)
        return totals

    @cached_property
    def shares(self) -> Array:
        """Each cell's share of its period's units."""
        shares: Array = self.units / self.totals[:, None]
        return shares

    @cached_property
    def information(self) -> Array:
        """What each cell tells of its variant against the rest: its part in Q's diagonal."""
        information: Array = self.shares * (self.totals[:, None] - self.units)
        return information

    @cached_property
    def excess(self) -> Array:
        """How far each cell's mean is above its period's."""
        excess: Array = self.mean - np.vecdot(self.shares, self.mean)[:, None]
        excess -= np.vecdot(self.shares, excess)[:, None]  # what rounding left of an offset
        return excess

    @cached_property
    def common_variance(self) -> Array:
        """A unit's variance in each period, if the variants do not differ."""
        squares = (self.squares + self.units * self.excess**2).sum(axis=1)
        variance: Array = squares / (self.totals - 1)
        return variance


class Effects:
    """The fit to the variants that are linked to the control. Its arrays omit the others."""

    @classmethod
    def fit(cls, whole: Cells, control: int) -> Self | None:
        """The fit, unless no variant shares a period with the control."""
        linked = whole.linked_to(control)
        return cls(whole, linked, control) if linked.sum() > 1 else None

    def __init__(self, whole: Cells, linked: Array, control: int) -> None:
        self.whole, self.linked = whole, linked
        self.meets_control: Array = (whole.units[:, control] > 0) @ (whole.units > 0)
        self.cells = cells = whole.among(linked)
        units, shares, information = cells.units, cells.shares, cells.information
        # Effects are measured from the best-known variant, which keeps Q well conditioned.
        self._hub = int(information.sum(axis=0).argmax())
        rest = np.ix_(*2 * [np.arange(units.shape[1]) != self._hub])
        matrix = -units.T @ shares
        np.fill_diagonal(matrix, information.sum(axis=0))
        self._inverse = np.zeros_like(matrix)
        self._inverse[rest] = np.linalg.inv(matrix[rest])
        self.effects: Array = self._inverse @ np.vecdot(units.T, cells.excess.T)

        weights = information / information.sum()
        self.mix: Array = weights.sum(axis=0)  # each variant's part in the level
        self.level = float((weights * cells.mean).sum())
        self.mean: Array = self.level + (self.effects - self.mix @ self.effects)
        # Units count unequally, so they are worth fewer than their number (Kish).
        self.worth: Array = information.sum(axis=0) ** 2 / (information * (1 - shares)).sum(axis=0)

    def spread_out(self, figures: Array) -> Array:
        """Figures of the linked variants, or of their pairs, with NaN for the others."""
        spread = np.full(self.linked.shape * figures.ndim, np.nan)
        spread[np.ix_(*figures.ndim * [self.linked])] = figures
        return spread

    @cached_property
    def sizes(self) -> Array:
        """For each pair of all the variants, what stands for 1 / (1 / n₁ + 1 / n₂)."""
        with np.errstate(divide="ignore"):
            return self.spread_out(1 / gap_variances(self._inverse))

    @cached_property
    def gap_variances(self) -> Array:
        """For each pair of all the variants, the variance of its difference."""
        return self.spread_out(gap_variances(self.covariance))

    @property
    def compared_units(self) -> Array:
        """Each variant's units that have a counterpart in their period."""
        units = self.cells.units
        matched = np.minimum(units, self.cells.totals[:, None] - units).sum(axis=0)
        # Two groups of variants may each have plenty, and few units join one to the other.
        compared: Array = np.minimum(matched, 2 * self.sizes[self.linked][self._hub, self.linked])
        return compared

    @cached_property
    def residual_variance(self) -> Array:
        """A unit's variance about the fit, in each variant: zero where none shows."""
        cells = self.cells
        if cells.precision:
            return np.full(len(self.mean), 1 / cells.precision)
        misfit = cells.excess - self.effects + (cells.shares @ self.effects)[:, None]
        weights = 1 - cells.shares
        leverage = 1 / cells.totals[:, None] + weights**2 / cells.information.sum(axis=0)
        squares = (weights * (cells.squares + cells.units * misfit**2)).sum(axis=0)
        freedom = (cells.information * (1 - leverage)).sum(axis=0)
        variance = squares / np.maximum(freedom, 1e-9)
        if cells.least_variance is not None:
            variance = np.maximum(variance, cells.least_variance)
        least = _ROUNDING**2 * np.average(cells.mean**2, weights=cells.information)
        return np.where(variance > least, variance, 0)

    @cached_property
    def covariance(self) -> Array:
        """Of the means, widened for the doubt about each variant's own variance."""
        variance, worth = self.residual_variance, self.worth
        if self.cells.outcomes:  # as if with one more success and one more failure
            variance = (variance * (worth - 1) + 1) / (worth + 4)
        elif not self.cells.precision:  # so that a 95% interval is Student's
            variance = variance * (stdtrit(np.maximum(worth - 1, 1), 0.975) / Z_95) ** 2
        return self._covariance(variance)

    @property
    def estimate(self) -> Array:
        """The means or, for rates, what one more unit of each outcome makes of them."""
        if not (outcomes := self.cells.outcomes):
            return self.mean
        estimate: Array = (self.worth * self.mean + 1) / (self.worth + outcomes)
        return estimate

    def p_value(self) -> float | None:
        """The test that the variants are equal: Cochran-Mantel-Haenszel for rates, else Wald's."""
        covariance = self.covariance
        if self.cells.outcomes:
            covariance = self._covariance(self.cells.common_variance[:, None])
        elif not self.residual_variance.all():
            return None
        gaps = self.effects[1:] - self.effects[0]
        spread = covariance[1:, 1:] - covariance[:1, 1:] - covariance[1:, :1] + covariance[0, 0]
        solved, _, rank, _ = np.linalg.lstsq(spread, gaps)
        return float(chdtrc(float(rank), gaps @ solved)) if rank else None

    def _covariance(self, variance: Array) -> Array:
        """A unit moves the means through its variant, through its period, and through the level."""
        cells = self.cells
        by_variant = self._inverse - (self._inverse @ self.mix)[:, None]
        by_period = -cells.shares @ by_variant
        by_level = (1 - cells.shares) / cells.information.sum()
        noise = cells.units * variance * (1 if cells.widening is None else cells.widening)
        level_noise = noise * by_level
        crossed = by_variant.T @ (noise.T @ by_period)
        crossed += level_noise.sum(axis=0) @ by_variant + level_noise.sum(axis=1) @ by_period
        covariance: Array = (by_variant.T * noise.sum(axis=0)) @ by_variant + crossed + crossed.T
        covariance += (by_period.T * noise.sum(axis=1)) @ by_period + (level_noise * by_level).sum()
        # Beside a variant of three units, the variance of one with a billion can round to nothing.
        covariance += np.eye(len(covariance)) * 1e-15 * covariance.max()
        return covariance


def gap_variances(covariance: Array) -> Array:
    """The variance of each pair's difference."""
    own = covariance.diagonal()
    variances: Array = np.maximum(own + own[:, None] - 2 * covariance, 0)
    return variances
