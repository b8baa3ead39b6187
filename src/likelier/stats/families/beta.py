"""The Beta family: the posterior of a rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.counts import MOST_UNITS, check_counts
from likelier.stats.families.scales import Logit

_LARGEST_EXPONENT = 600.0  # safely short of where exp overflows
_LARGEST_TERM = 1e7  # of a log density, whose rounding then stays near 1e-9


@dataclass(frozen=True)
class Beta:
    """A belief about one rate, worth `a` successes and `b` failures.

    >>> Beta(51, 51).update(60, trials=100)
    Beta(a=111.0, b=91.0)
    >>> Beta().update(1).update([0, 0, 1])
    Beta(a=3.0, b=3.0)
    """

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        if not all(1 / MOST_UNITS <= count <= MOST_UNITS for count in (self.a, self.b)):
            raise InputError(
                f"Beta({self.a:g}, {self.b:g}) is not a usable prior. Both numbers must be "
                f"positive, from {1 / MOST_UNITS:g} to {MOST_UNITS:g}, as in 1,1 or 0.5,0.5."
            )

    def update(self, successes: ArrayLike, trials: ArrayLike = 1) -> Self:
        """The belief after one outcome, a sequence of outcomes, or successes out of trials."""
        try:
            won, tried = np.broadcast_arrays(
                np.asarray(successes, float), np.asarray(trials, float)
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"An update takes outcomes of 0 or 1, or counts: {error}.") from None
        for pair in set(zip(won.ravel().tolist(), tried.ravel().tolist(), strict=True)):
            check_counts(*pair, owner="The update")
        return type(self)(self.a + float(won.sum()), self.b + float((tried - won).sum()))

    @property
    def mean(self) -> float:
        """The expected rate."""
        return self.a / (self.a + self.b)

    @property
    def interval(self) -> tuple[float, float]:
        """The equal-tailed 95% interval."""
        return float(betaincinv(self.a, self.b, 0.025)), float(betaincinv(self.a, self.b, 0.975))


@dataclass(frozen=True)
class Betas:
    """A table of Beta(a, b) distributions, as a `Family`."""

    a: Array
    b: Array
    scale = Logit()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.a.shape

    @property
    def mean(self) -> Array:
        mean: Array = self.a / (self.a + self.b)
        return mean

    def take(self, rows: Array | slice, variants: Array | slice) -> Self:
        # The copies are in row order, which every array computed from them then keeps.
        return type(self)(self.a[rows, variants].copy(), self.b[rows, variants].copy())

    def log_density(self, position: Array) -> Array:
        if len(self.a) > 1 and (shared := self._shared_log_density(position)) is not None:
            return shared
        # This is a log(rate) + b log(1 - rate), measured from its peak and in terms of the rarer
        # outcome: written plainly, it loses nine digits at a billion trials.
        a, b = self.a[..., None], self.b[..., None]
        of_rarer, of_commoner = _log_changes(position[:, None], a, b)
        log_density: Array = np.minimum(a, b) * of_rarer + np.maximum(a, b) * of_commoner
        return log_density

    def cuts(self, scores: Array) -> Array:
        shapes = np.array([self.a, self.b])[..., None]
        # The logit is a difference of two log-gamma variables, each with one exponential tail
        # and one far lighter. Two Chernoff bounds on each side say how far it can reach.
        normal = scores * np.maximum(shapes, 1.0) ** -0.5
        exponential = 0.5 * normal * normal
        heavy = normal + exponential
        reach = np.minimum(np.hypot(*normal) + exponential, heavy + np.log1p(heavy[::-1]))
        if shapes.min() < 1:
            # Below 1, a shape keeps the shoulder that it has at 1 and only lengthens its tail.
            stretch = np.maximum(1 / shapes, 2) ** np.array([1 / 3, 2 / 3, 1])
            reach = np.concatenate([reach, reach[..., -1:] * stretch], axis=-1)
        peak = np.log(exponential[1, ..., :1] / exponential[0, ..., :1])
        return np.concatenate([peak - reach[0, ..., ::-1], peak, peak + reach[1]], axis=-1)

    def draw(self, random: np.random.Generator) -> Array:
        return random.beta(self.a, self.b)

    def _shared_log_density(self, position: Array) -> Array | None:
        """The same, faster, from logs that a row shares: None if its variants are far apart."""
        a, b = self.a[:, :1], self.b[:, :1]
        shapes = np.stack([self.a, self.b], axis=-1)
        # The outcome that is rarer in the row's first variant goes first.
        shapes = np.where((a <= b)[..., None], shapes, shapes[..., ::-1])
        at_peaks = shapes * np.stack(_log_changes(np.log(self.a / self.b), a, b), axis=-1)
        if np.abs(at_peaks).max() > _LARGEST_TERM:
            return None
        log_density: Array = shapes @ np.stack(_log_changes(position, a, b), axis=1)
        log_density -= at_peaks.sum(axis=-1, keepdims=True)
        return log_density


def _log_changes(position: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """How the rarer and the commoner outcome's log rates differ from those at the Beta's peak."""
    offset = position - np.log(a / b)
    offset *= np.copysign(1.0, b - a)
    capped = np.minimum(offset, _LARGEST_EXPONENT)
    growth = np.log1p(np.minimum(a, b) / (a + b) * np.expm1(capped))
    return capped - growth, capped - offset - growth
