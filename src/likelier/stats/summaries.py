"""The summaries of amounts. Like `Counts`, each has arrays of units, means and variances."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.counts import Counts

_ROUNDING = 1e-12  # a variance this small, beside the terms that it came from, is none
_UNITS_PER_SLOPE = 10


@dataclass(frozen=True)
class Moments:
    """Each variant's units, and the mean and variance of their values."""

    units: Array
    mean: Array  # adjusted for the covariate, if there is one
    variance: Array  # likewise
    observed: Array  # the plain mean
    nonzero: Array  # the units with a value other than zero, or a lower bound on them
    precision: float | None = None  # one over the variance, where that is known beforehand
    extremes: Array | None = None  # the value farthest from the mean; only rows show it
    extreme_shares: Array = field(default_factory=lambda: np.zeros(0))  # its part in the variance
    covariate: "Moments | None" = None  # what the covariates foretell of the value
    gradient: Array | None = None  # of the mean, by each quantity that it was made from
    saving: float | None = None  # the share of the variance that the covariates took away
    quantile: float | None = None  # that the mean stands for
    is_ratio: bool = False
    is_rate: bool = False
    counts_buyers: bool = False  # the units other than zero are worth showing

    def __post_init__(self) -> None:
        if self.precision is not None:
            object.__setattr__(self, "variance", np.full_like(self.mean, 1 / self.precision))


@dataclass(frozen=True)
class Totals:
    """Each variant's units and their total, with no spread but what a model supplies.

    Counts are taken as Poisson, and durations as exponential.
    """

    total: Array
    units: Array
    are_durations: bool

    @property
    def mean(self) -> Array:
        mean: Array = self.total / np.maximum(self.units, 1)
        return mean

    @property
    def variance(self) -> Array:
        return self.mean**2 if self.are_durations else self.mean


@dataclass(frozen=True)
class Categories:
    """Each variant's units in each category. With no scores, every mean and variance is zero."""

    labels: list[str]
    counts: Array  # (variants, categories)
    scores: Array | None

    @property
    def units(self) -> Array:
        units: Array = self.counts.sum(axis=1)
        return units

    @property
    def mean(self) -> Array:
        mean: Array = self.counts @ self.values / np.maximum(self.units, 1)
        return mean

    @property
    def variance(self) -> Array:
        squares = np.vecdot(self.counts, (self.values - self.mean[:, None]) ** 2)
        variance: Array = squares / np.maximum(self.units - 1, 1)
        return np.where((self.counts > 0).sum(axis=1) > 1, variance, 0)

    @property
    def values(self) -> Array:
        """The scores, or zeros."""
        return np.zeros(len(self.labels)) if self.scores is None else self.scores


Summary = Counts | Moments | Totals | Categories


class Parts(NamedTuple):
    """What each of some groups of units adds to its variant's mean."""

    units: Array
    total: Array  # of their values; for a ratio or a covariate, of the linear stand-ins
    size: Array  # the units or, for a ratio, the denominator


def observed_mean(summary: Summary, variant: int) -> float | None:
    """A variant's plain mean, with no adjustment, where it has one."""
    if not summary.units.item(variant) or (
        isinstance(summary, Categories) and summary.scores is None
    ):
        return None
    return float((summary.observed if isinstance(summary, Moments) else summary.mean).item(variant))


def linearised(
    units: Array, means: Array, covariances: Array, nonzero: Array, is_ratio: bool
) -> Moments:
    """One mean and variance a variant, from the moments of its value, denominator and covariates.

    `means` is (variants, columns) and `covariances` (variants, columns, columns), in that order
    of columns. A ratio goes by the delta method, and covariates by CUPED.
    """
    gradient = np.zeros_like(means)
    gradient[:, 0], observed = 1, means[:, 0]
    if is_ratio:
        denominator = np.where(units > 0, means[:, 1], 1)
        observed = observed / denominator
        gradient[:, 0], gradient[:, 1] = 1 / denominator, -observed / denominator
    plain = _variance(gradient, covariances)
    moments = Moments(
        units, observed, plain, observed, nonzero, gradient=gradient, is_ratio=is_ratio
    )
    if means.shape[1] == 1 + is_ratio:
        return moments
    return _adjusted(moments, gradient, means, covariances)


def _adjusted(plain: Moments, gradient: Array, means: Array, covariances: Array) -> Moments:
    """One least-squares fit for all, from within the variants, so that no gap enters it."""
    units, before = plain.units, slice(1 + plain.is_ratio, None)
    weights, spread = np.maximum(units - 1, 0), covariances[:, before, before]
    shared = weights @ np.vecdot(gradient[:, None], covariances[:, before])
    slopes, fitted = _slopes(np.tensordot(weights, spread, 1), shared)
    if (freedom := weights.sum()) < max(_UNITS_PER_SLOPE * fitted, 2):
        return replace(plain, saving=0)
    gradient = gradient.copy()
    gradient[:, before] = -slopes
    # Slopes fit some of the noise, and are uncertain themselves.
    overfit = freedom / (freedom - fitted) * (freedom - 1) / (freedom - fitted - 1)
    variance, foretold = overfit * _variance(gradient, covariances), means[:, before] @ slopes
    return replace(
        plain,
        mean=plain.observed - (foretold - units @ foretold / units.sum()),
        variance=variance,
        covariate=Moments(units, foretold, spread @ slopes @ slopes, foretold, units),
        gradient=gradient,
        saving=1 - float(weights @ variance / (weights @ plain.variance))
        if plain.variance.any()
        else 0,
    )


def _variance(gradient: Array, covariances: Array) -> Array:
    terms = gradient[:, :, None] * covariances * gradient[:, None]
    variance: Array = terms.sum(axis=(1, 2))
    variance[variance <= _ROUNDING * np.abs(terms).sum(axis=(1, 2))] = 0
    return variance


def _slopes(spread: Array, shared: Array) -> tuple[Array, int]:
    """The slopes, and how many count. They are fitted on one scale, so no copy upsets them."""
    scale = np.sqrt(np.where(spread.diagonal() > 0, spread.diagonal(), 1))
    slopes, _, rank, _ = np.linalg.lstsq(spread / np.outer(scale, scale), shared / scale, 1e-8)
    return slopes / scale, int(rank)
