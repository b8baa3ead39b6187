"""Posteriors for rates, unpooled or pooled.

Pooled, the rates are draws from Beta(a, b), with p(a, b) ∝ (a + b)^(-5/2). That prior is flat
in the population's mean a / (a + b) and in its spread (a + b)^(-1/2).
"""

import numpy as np
from scipy.special import expit, gammaln, log_expit

from likelier.stats.beta import Beta, Betas
from likelier.stats.counts import Counts
from likelier.stats.population import population_nodes
from likelier.stats.posterior import Array, Posterior

_LOGITS = (-48.0, 48.0)  # past any mean that a permitted count can suggest
_MOST_SPREAD = 1e7  # the tail falls at least as fast as 1 / spread²


def unpooled(counts: Counts, prior: Beta) -> Posterior:
    """Each rate on its own: Beta(a + successes, b + failures)."""
    return Posterior.independent(
        Betas(prior.a + counts.successes[None], prior.b + counts.failures[None])
    )


def can_pool(counts: Counts) -> bool:
    """Whether the pooled posterior is proper: some variant must have both outcomes."""
    return bool(((counts.successes > 0) & (counts.failures > 0)).any())


def pooled(counts: Counts) -> Posterior:
    """The hierarchical posterior, as a mixture over the populations that the counts allow."""

    def log_posterior(logit: Array, spread: Array) -> Array:
        flat_in_mean = log_expit(logit) + log_expit(-logit)
        return flat_in_mean + _log_likelihood(*_shapes(logit, spread), counts)

    logit, spread, weights = population_nodes(
        log_posterior, len(counts.units), _LOGITS, (counts.total_units**-0.5, _MOST_SPREAD)
    )
    a, b = _shapes(logit, spread)
    return Posterior(weights, Betas(a + counts.successes, b + counts.failures))


def _shapes(logit: Array, spread: Array) -> tuple[Array, Array]:
    return (expit(logit) / spread**2)[..., None], (expit(-logit) / spread**2)[..., None]


def _log_likelihood(a: Array, b: Array, counts: Counts) -> Array:
    """Σ log B(a + successes, b + failures) / B(a, b), up to a constant.

    The posterior keeps mass where a + b is huge, and there the two log Beta functions cancel to
    noise. Stirling's formula lets their large terms cancel on paper instead.
    """
    size = a[:, :1] + b[:, :1]
    total = size + counts.units
    terms = _log_gamma_rest(size) - _log_gamma_rest(total)
    for shape, count in ((a, counts.successes), (b, counts.failures)):
        updated = shape + count
        rate = updated / total
        terms = terms + _log_gamma_rest(updated) - _log_gamma_rest(shape)
        terms -= _deviance(shape, size * rate) + _deviance(count, counts.units * rate)
    log_likelihood: Array = terms.sum(axis=-1)
    return log_likelihood


def _deviance(count: Array, expected: Array) -> Array:
    """count log(count / expected) - count + expected, which is small where the two agree."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = expected / count
        return np.where(count > 0, count * (ratio - 1 - np.log(ratio)), expected)


def _log_gamma_rest(x: Array) -> Array:
    """log Γ(x) - (x log x - x), up to a constant."""
    log = np.log(x)
    rest: Array = (np.log(2 * np.pi) - log) / 2 + 1 / (12 * x)
    small = x < 300  # above this, the series' next term is under 1e-10
    rest[small] = gammaln(x[small]) - x[small] * (log[small] - 1)
    return rest
