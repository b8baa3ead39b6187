"""What the draws say of each rate and difference, beside what the integrals say."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from likelier.analysis.result import Result
from likelier.stats.arrays import Array
from likelier.stats.sampling.metropolis import Draws
from likelier.stats.sampling.mixing import Mixing, measure_mixing


@dataclass(frozen=True)
class Answers:
    """One method's answers. Those that do not apply are None."""

    estimate: float
    interval: tuple[float, float] | None = None  # `compare` has none for a difference
    prob_best: float | None = None  # of a rate
    expected_loss: float | None = None  # of a rate
    prob_better: float | None = None  # of a difference: that the variant beats the other


@dataclass(frozen=True)
class Quantity:
    """A variant's rate, or that rate minus another's."""

    variant: str
    other: str | None
    sampled: Answers
    exact: Answers
    mixing: Mixing

    @property
    def name(self) -> str:
        return self.variant if self.other is None else f"{self.variant} - {self.other}"


class Quantities:
    """The draws and the exact result, from which any quantity is worked out."""

    def __init__(self, draws: Draws, exact: Result) -> None:
        self.draws, self.exact = draws, exact
        self.rates: Array = expit(draws.logits)
        self.rates.flags.writeable = False  # users get this very array
        metric = exact.metrics[0]
        self._variants, self._sign = metric.variants, -1 if metric.lower_is_better else 1
        self._means = [each.estimate or 0.0 for each in metric.variants]  # a rate always has one
        self._best = (np.argmin if metric.lower_is_better else np.argmax)(draws.logits, axis=-1)
        self._best_rate = np.take_along_axis(self.rates, self._best[..., None], axis=-1)[..., 0]

    def rate(self, index: int) -> Quantity:
        """One variant's rate."""
        values, exact = self.rates[..., index].copy(), self._variants[index]
        sampled = replace(
            _located(values),
            prob_best=float((self._best == index).mean()),
            expected_loss=float(np.abs(self._best_rate - values).mean()),
        )
        known = Answers(self._means[index], exact.interval, exact.prob_best, exact.expected_loss)
        return Quantity(exact.name, None, sampled, known, measure_mixing(values))

    def difference(self, first: int, second: int) -> Quantity:
        """The first variant's rate minus the second's."""
        values = self.rates[..., first] - self.rates[..., second]
        ahead = self._sign * (self.draws.logits[..., first] - self.draws.logits[..., second]) > 0
        sampled = replace(_located(values), prob_better=float(ahead.mean()))
        variant, other = self._variants[first], self._variants[second]
        chance = (
            variant.prob_beats_control
            if other.name == self.exact.control
            else self.exact.prob_better(variant.name, other.name)
        )
        known = Answers(self._means[first] - self._means[second], prob_better=chance)
        return Quantity(variant.name, other.name, sampled, known, measure_mixing(values))


def _located(values: Array) -> Answers:
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return Answers(float(values.mean()), (low, high))
