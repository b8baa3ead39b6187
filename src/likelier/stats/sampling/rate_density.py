"""The joint log density of the rates, for MCMC.

It is prior times likelihood, with nothing integrated out, and shares no code with the exact
posterior: that is what makes the two a check on each other.

The coordinates are *scores*: a logit is a rough centre plus its score times a rough width, and
the width is the Jacobian. Both follow the population, which straightens the funnel in which
pooled chains otherwise stick. A poor centre or width slows the chains but cannot bias them.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import digamma, expit, gammaln

from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.families.beta import Beta
from likelier.stats.pooling.spread import SpreadPrior

# Past a + b = e^55 a float cannot tell a rate from the population's mean. At a trillion units
# that leaves out about 1e-5 of the posterior, where all the rates are the same.
_LARGEST_LOG_SIZE = 55.0
_LARGEST_LOGIT = 200.0  # of the population's mean: far past any mass, and short of underflow


class Given(NamedTuple):
    """What each chain's population fixes. The last axis is the variants', or has length 1."""

    a: Array
    b: Array
    centre: Array
    width: Array
    log_terms: Array  # each variant's terms of the log density that its score leaves alone
    log_constant: Array  # and the population's own
    shapes: Array  # its a and b


class Model(Protocol):
    """Rates drawn from a Beta population, which has `dimensions` unknowns."""

    @property
    def counts(self) -> Counts: ...

    @property
    def dimensions(self) -> int: ...

    @property
    def outlier_chance(self) -> float: ...

    def given(self, population: Array, is_outlier: Array | bool = False) -> Given:
        """What follows from populations (chains, dimensions), and from which rates are outliers."""


@dataclass(frozen=True)
class Unpooled:
    """rate ~ Beta(a, b), with a and b known."""

    counts: Counts
    prior: Beta
    dimensions, outlier_chance = 0, 0.0

    def given(self, population: Array, is_outlier: Array | bool = False) -> Given:
        ones = np.ones((len(population), 1))
        return _given(self.prior.a * ones, self.prior.b * ones, 0 * ones, self.counts)


@dataclass(frozen=True)
class Pooled:
    """rate ~ Beta(a, b), with p(a, b) ∝ (a + b)^(-5/2).

    The population is the score of its mean a / (a + b), and the log of its size a + b.
    """

    counts: Counts
    dimensions, outlier_chance = 2, 0.0

    def given(self, population: Array, is_outlier: Array | bool = False) -> Given:
        a, b, log_prior = self._shapes(population)
        return _given(a, b, log_prior, self.counts)

    def _shapes(self, population: Array) -> tuple[Array, Array, Array]:
        """The population's a and b, and its log prior."""
        counts, score = self.counts, population[:, :1]
        log_size = population[:, 1:].clip(-_LARGEST_LOG_SIZE, _LARGEST_LOG_SIZE)
        size = np.exp(log_size)
        # What a variant's units are worth as evidence of the mean, given how variants differ.
        worth = counts.units * (size + 1) / (size + counts.units)
        centre, width = _rough_logit(
            1 + (worth * counts.mean).sum(axis=1, keepdims=True),
            1 + (worth * (1 - counts.mean)).sum(axis=1, keepdims=True),
        )
        unbounded = centre + width * score
        logit = unbounded.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        a, b = size * expit(logit), size * expit(-logit)
        # a b is the Jacobian from (a, b) to the logit of the mean and the log of the size.
        log_prior = np.log(a * b * width) - 2.5 * log_size
        log_prior[(logit != unbounded) | (log_size != population[:, 1:])] = -np.inf
        return a, b, log_prior


@dataclass(frozen=True)
class Robust(Pooled):
    """The spread (a + b)^(-1/2) is lognormal, and a rate may come from a wider Beta."""

    spread: SpreadPrior
    wider_logit: float
    outlier_chance: float = field()

    def given(self, population: Array, is_outlier: Array | bool = False) -> Given:
        a, b, log_flat_prior = self._shapes(population)
        size, log_spread = a + b, -0.5 * np.log(a + b)
        score = (log_spread - np.log(self.spread.median)) / self.spread.log_sd
        log_prior = log_flat_prior - 0.5 * score**2 - log_spread
        # An outlier's population has the same mean and a smaller size.
        shrunk = np.where(is_outlier, 1 / (1 + self.wider_logit**2 * a * b / size), 1)
        given = _given(a * shrunk, b * shrunk, log_prior, self.counts)
        chance = np.where(is_outlier, self.outlier_chance, 1 - self.outlier_chance)
        return given._replace(log_terms=given.log_terms + np.log(chance), shapes=np.hstack([a, b]))


def log_density(given: Given, scores: Array, counts: Counts) -> Array:
    """Each variant's term, log Beta(rate | a, b) + log Binomial(successes | rate).

    The joint log density is their sum plus `given.log_constant`.
    """
    logit = given.centre + given.width * scores
    log_rate, log_rest = _log_rates(logit)
    log_likelihood: Array = counts.successes * log_rate + counts.failures * log_rest
    log_beta = _log_beta_from_peak(given.a, given.b, logit, log_rate, log_rest)
    terms: Array = log_likelihood + log_beta + given.log_terms
    return terms


def _given(a: Array, b: Array, log_prior: Array, counts: Counts) -> Given:
    centre, width = _rough_logit(a + counts.successes, b + counts.failures)
    # The log of Beta(a, b) at its peak, as a density of the logit.
    rest = _stirling_rest(np.array([a + b, a, b]))
    log_peak = rest[0] - rest[1] - rest[2]
    shapes = np.hstack([a[:, :1], b[:, :1]])
    return Given(a, b, centre, width, log_peak + np.log(width), log_prior, shapes)


def _rough_logit(a: Array, b: Array) -> tuple[Array, Array]:
    """The mean of a Beta variable's logit, and roughly its standard deviation."""
    return digamma(a) - digamma(b), np.sqrt((1 + 1 / a) / a + (1 + 1 / b) / b)


def _log_rates(logit: Array) -> tuple[Array, Array]:
    """log(rate) and log(1 - rate)."""
    shared = np.log1p(np.exp(-np.abs(logit)))
    return np.minimum(logit, 0) - shared, np.minimum(-logit, 0) - shared


def _log_beta_from_peak(
    a: Array, b: Array, logit: Array, log_rate: Array, log_rest: Array
) -> Array:
    """a log(rate / mean) + b log((1 - rate) / (1 - mean)), where mean = a / (a + b)."""
    mean, rest = a / (a + b), b / (a + b)
    plain: Array = a * (log_rate - np.log(mean)) + b * (log_rest - np.log(rest))
    if (a + b).max() < 1e10:
        return plain
    # Near the peak the plain form is off by 1e-16 (a + b), and the posterior reaches a + b = 1e20.
    offset = logit - np.log(a / b)
    near = np.clip(offset, -1, 1)
    careful = -a * np.log1p(rest * np.expm1(-near)) - b * np.log1p(mean * np.expm1(near))
    either: Array = np.where(offset == near, careful, plain)
    return either


def _stirling_rest(x: Array) -> Array:
    """log Γ(x) - (x log x - x). For a large x the two cancel, and Stirling's series takes over."""
    log = np.log(x)
    rest: Array = np.where(x < 1e7, gammaln(x) - x * (log - 1), (np.log(2 * np.pi) - log) / 2)
    return rest
