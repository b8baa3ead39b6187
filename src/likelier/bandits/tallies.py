"""The summaries of rewards that policies read, for one bandit or for many runs at once.

A tally's table is (figures, runs, variants), and all zeros before any reward. Its prior is a table
of the same figures. What a policy reads of it is turned so that higher is always better.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from likelier.metrics import Measured
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Normal, Student
from likelier.stats.counts import Counts
from likelier.stats.families.base import Family
from likelier.stats.families.beta import Beta, Betas
from likelier.stats.families.scales import Linear
from likelier.stats.families.student import Normals, Students
from likelier.stats.strata.two_way import ratio
from likelier.stats.summaries import Moments
from likelier.stats.values import Values

Figures = Sequence[Any] | Array  # one variant's as numbers, or many variants' as arrays

# Until the data tells, variants are taken to differ as estimates from so many outcomes would:
# by a quarter of a rare rate, or by a tenth of an amount's standard deviation.
_USUAL_OUTCOMES, _USUAL_UNITS = 16, 100


class Estimates(NamedTuple):
    """What pooling starts from. Priors count as units."""

    units: Array
    mean: Array
    variance: Array  # of one reward
    usual_spread: Array  # a guess at the variance between variants, (runs, 1)


@dataclass
class Tally(ABC):
    """Each variant's rewards so far, and the belief about it before them."""

    table: Array
    prior: Array
    lower_is_better: bool = False
    precision: float | None = None  # one over an amount's variance, where that is known
    has_periods: bool = False  # the table is what a comparison within periods is worth
    figures: ClassVar[tuple[str, ...]]
    is_rate: ClassVar[bool] = False

    @classmethod
    def empty(
        cls,
        priors: Sequence[Any],
        shape: tuple[int, ...],
        lower_is_better: bool,
        precision: float | None = None,
    ) -> Self:
        """A tally of no rewards, with a variant for each prior. `shape` has the other axes."""
        prior = np.array([cls.of_prior(each, precision) for each in priors], float).T[:, None]
        return cls(np.zeros((len(prior), *shape, len(priors))), prior, lower_is_better, precision)

    def of_variants(self, variants: list[int]) -> Self:
        """A copy with only these variants."""
        return replace(self, table=self.table[..., variants], prior=self.prior[..., variants])

    @staticmethod
    @abstractmethod
    def of_prior(prior: Any, precision: float | None) -> Figures:
        """The figures that a prior is worth."""

    @staticmethod
    @abstractmethod
    def of_reward(reward: Any) -> Figures:
        """The figures of one reward."""

    @staticmethod
    @abstractmethod
    def of_rewards(rewards: Array) -> Figures:
        """The figures of one variant's rewards, of which there is at least one."""

    @staticmethod
    @abstractmethod
    def of_summary(summary: Any) -> Figures:
        """The figures of every variant's rewards, from an analysis's summary."""

    @staticmethod
    @abstractmethod
    def of_values(values: Values) -> Array:
        """The table of rewards that have this count, mean and spread."""

    @staticmethod
    @abstractmethod
    def values(table: Array) -> Values:
        """The count, mean and spread of a table's rewards."""

    @staticmethod
    @abstractmethod
    def merged(first: Figures, second: Figures) -> Figures:
        """The figures of both sets of rewards."""

    @property
    @abstractmethod
    def units(self) -> Array:
        """The rewards counted."""

    @property
    @abstractmethod
    def mean(self) -> Array:
        """Their mean, which is zero where there are none."""

    @abstractmethod
    def posterior(self) -> Family:
        """The belief about each variant on its own, on a scale that keeps their order."""

    @abstractmethod
    def estimates(self) -> Estimates:
        """The means and their noise."""

    @abstractmethod
    def measured(self, figures: Figures) -> Measured:
        """Every variant's figures, as an analysis takes them."""


class RateTally(Tally):
    """Rewards of 0 or 1."""

    figures = ("successes", "failures")
    is_rate = True

    @staticmethod
    def of_prior(prior: Beta, precision: float | None) -> Figures:
        return prior.a, prior.b

    @staticmethod
    def of_reward(reward: Any) -> Figures:
        return reward, 1 - reward

    @staticmethod
    def of_rewards(rewards: Array) -> Figures:
        return rewards.sum(), len(rewards) - rewards.sum()

    @staticmethod
    def of_summary(summary: Counts) -> Figures:
        return summary.successes, summary.failures

    @staticmethod
    def of_values(values: Values) -> Array:
        rate = values.mean.clip(0, 1)
        return np.array([values.units * rate, values.units * (1 - rate)])

    @staticmethod
    def values(table: Array) -> Values:
        successes, failures = table
        rate = ratio(successes, successes + failures)
        return Values(successes + failures, rate, rate * failures)

    @staticmethod
    def merged(first: Figures, second: Figures) -> Figures:
        return first[0] + second[0], first[1] + second[1]

    @property
    def units(self) -> Array:
        units: Array = self.table[0] + self.table[1]
        return units

    @property
    def mean(self) -> Array:
        mean: Array = ratio(self.table[int(self.lower_is_better)], self.units)
        return mean

    def posterior(self) -> Family:
        return Betas(*self._good_and_bad(self.table + self.prior))

    def estimates(self) -> Estimates:
        good, bad = self._good_and_bad(self.table + np.maximum(self.prior - 1, 0))
        units = good + bad
        # All get the variance of the overall rate, so that an unlucky start is not taken as sure.
        rate = (_total(good) + 1) / (_total(units) + 2)
        variance = rate * (1 - rate)
        usual_spread = variance * np.minimum(rate, 1 - rate) / _USUAL_OUTCOMES
        return Estimates(units, ratio(good, units), variance, usual_spread)

    def measured(self, figures: Figures) -> Measured:
        successes, failures = figures
        return Measured("rate", Counts(successes, successes + failures))

    def _good_and_bad(self, table: Array) -> tuple[Array, Array]:
        return (table[1], table[0]) if self.lower_is_better else (table[0], table[1])


class AmountTally(Tally):
    """Real-valued rewards. Only differences are squared, so an offset costs nothing."""

    figures = ("units", "mean", "squares", "nonzero")

    @staticmethod
    def of_prior(prior: Student | Normal, precision: float | None) -> Figures:
        if isinstance(prior, Normal):
            return prior.sd**-2 / (precision or 1), prior.mean, 0, 0
        return *Values.of(prior.units, prior.mean, prior.sd), 0

    @staticmethod
    def of_reward(reward: Any) -> Figures:
        return 1, reward, 0, reward != 0

    @staticmethod
    def of_rewards(rewards: Array) -> Figures:
        gaps = rewards - rewards[0]  # so that equal rewards have no spread at all
        count = len(rewards)
        return count, rewards[0] + gaps.mean(), count * gaps.var(), np.count_nonzero(rewards)

    @staticmethod
    def of_summary(summary: Moments) -> Figures:
        squares = summary.variance * np.maximum(summary.units - 1, 0)
        return summary.units, summary.mean, squares, summary.nonzero

    @staticmethod
    def of_values(values: Values) -> Array:
        return np.array([*values, values.units])  # no policy reads how many are other than zero

    @staticmethod
    def values(table: Array) -> Values:
        return Values(*table[:3])

    @staticmethod
    def merged(first: Figures, second: Figures) -> Figures:
        (*earlier, nonzero), (*later, more_nonzero) = first, second
        return *(Values(*earlier) + Values(*later)), nonzero + more_nonzero

    @property
    def units(self) -> Array:
        units: Array = self.table[0]
        return units

    @property
    def mean(self) -> Array:
        mean: Array = -self.table[1] if self.lower_is_better else self.table[1]
        return mean

    def posterior(self) -> Family:
        units, mean, variance, _ = self.estimates()
        width = np.sqrt(ratio(variance, units))
        if self.precision is not None:
            return Normals(*placed(mean, width))
        return Students(*placed(mean, width), np.maximum(units, 2))

    def estimates(self) -> Estimates:
        units, mean, squares, _ = self.merged(self.table, self.prior)
        tried, mean = units > 0, -mean if self.lower_is_better else mean
        # Means are measured from the best, and an untried variant starts level with it.
        best = np.where(tried, mean, -np.inf).max(axis=-1, keepdims=True)
        mean = np.where(tried, mean - best, 0)
        if self.precision is not None:
            variance = np.full_like(mean, 1 / self.precision)
        else:
            # A few equal rewards, as of visitors who bought nothing, must not pass for certainty.
            # So no variance is below the common one, and the gaps between means count as a unit.
            freedom = np.maximum(units - 1, 0)
            variance = np.maximum(ratio(squares, freedom), ratio(_total(squares), _total(freedom)))
            variance += ratio(_total(mean**2), _total(tried)) / np.maximum(units, 1)
            variance[variance == 0] = 1  # every reward is the same, so any scale will do
        usual_spread = variance.mean(axis=-1, keepdims=True) / _USUAL_UNITS
        return Estimates(units, mean, variance, usual_spread)

    def measured(self, figures: Figures) -> Measured:
        units, mean, squares, nonzero = figures
        variance = Values(units, mean, squares).variance
        return Measured("mean", Moments(units, mean, variance, mean, nonzero, self.precision))


TALLIES: dict[str, type[Tally]] = {"rate": RateTally, "mean": AmountTally}
_PLAIN = Linear(0, 1)


def placed(mean: Array, width: Array) -> tuple[Linear, Array, Array]:
    """Centres and widths in the same order, on a scale where floats can resolve them."""
    unit = width.min(axis=-1, keepdims=True)
    centre = (mean - mean.max(axis=-1, keepdims=True)) / unit
    return _PLAIN, centre, np.maximum(width / unit, -1e-8 * centre)


def _total(figure: Array) -> Array:
    total: Array = figure.sum(axis=-1, keepdims=True)
    return total
