"""How far apart an experiment's variants tend to be, learnt from past experiments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from likelier.stats.arrays import Array

_LOG_SPREADS = np.arange(-16, 6, 0.125)
_LOG_MEDIANS = np.arange(-12, 2, 0.05)
_LOG_DEVIATIONS = np.arange(0.2, 2.5, 0.05)


@dataclass(frozen=True)
class SpreadPrior:
    """A lognormal prior on the standard deviation between the variants' true values.

    That is measured in one unit's standard deviations: for a rate it is (a + b)^(-1/2).
    """

    median: float
    log_sd: float

    def log_density(self, spread: Array) -> Array:
        """Up to a constant."""
        log_spread = np.log(spread)
        score = (log_spread - np.log(self.median)) / self.log_sd
        log_density: Array = -0.5 * score**2 - log_spread
        return log_density


DEFAULT = SpreadPrior(0.7, 1.2)  # in standard errors; chosen on Upworthy's and ASOS's tests


def default_prior(errors: Array) -> SpreadPrior:
    """The prior that needs no history, given each variant's standard error.

    People size tests to the effects that they expect, so gaps are alike when they are measured in
    standard errors (van Zwet and Gelman, 2022).
    """
    # Of two, the typical one is that which gives their gap's standard error.
    typical = np.median(errors) if len(errors) > 2 else np.sqrt(np.mean(errors**2))
    return SpreadPrior(DEFAULT.median * float(typical), DEFAULT.log_sd)


def fit_spread(experiments: Sequence[tuple[Array, Array]]) -> SpreadPrior:
    """The next experiment's prior, from each past one's observed values and their variances."""
    likelihoods = np.array([_likelihood(*experiment) for experiment in experiments])
    log_median, log_sd = (x.ravel() for x in np.meshgrid(_LOG_MEDIANS, _LOG_DEVIATIONS))
    priors = softmax(-0.5 * ((_LOG_SPREADS[:, None] - log_median) / log_sd) ** 2, axis=0)
    # With no history this comes to the default. Half of its variance is doubt about the median.
    usual = np.median([default_prior(np.sqrt(variances)).median for _, variances in experiments])
    half = DEFAULT.log_sd / 2**0.5
    log_weights = -0.5 * ((log_median - np.log(usual)) / half) ** 2
    log_weights -= 0.5 * ((log_sd - 0.9 * half) / 0.4) ** 2
    for chunk in np.array_split(likelihoods, 1 + len(likelihoods) // 200):
        log_weights += np.log(chunk @ priors + 1e-300).sum(axis=0)
    weights = softmax(log_weights)
    centre = weights @ log_median
    variance = weights @ (log_sd**2 + (log_median - centre) ** 2)
    return SpreadPrior(float(np.exp(centre)), float(np.sqrt(variance)))


def _likelihood(values: Array, variances: Array) -> Array:
    """Of each spread, with the experiment's own level integrated out."""
    weights = 1 / (variances + np.exp(2 * _LOG_SPREADS)[:, None])
    total = weights.sum(axis=1)
    misfit = np.vecdot(weights, (values - (weights @ values / total)[:, None]) ** 2)
    likelihood: Array = softmax((np.log(weights).sum(axis=1) - np.log(total) - misfit) / 2)
    return likelihood
