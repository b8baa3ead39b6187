"""Posteriors for rates, unpooled or pooled.

Pooled, the rates are draws from Beta(a, b), with p(a, b) ∝ (a + b)^(-5/2). That prior is flat
in the population's mean a / (a + b) and in its spread (a + b)^(-1/2). Robust pooling gives
the spread a lognormal prior, and lets a few rates come from a wider Beta with the same mean.
"""

import numpy as np
from scipy.special import expit, gammaln, log_expit

from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.families.base import ROUGH
from likelier.stats.families.beta import Beta, Betas
from likelier.stats.families.blend import Blend, log_either
from likelier.stats.mixture import Mixture
from likelier.stats.pooling.locations import Population
from likelier.stats.pooling.population import AS_NO_SPREAD, population_nodes
from likelier.stats.pooling.spread import SpreadPrior, default_prior

_LOGITS = (-48.0, 48.0)  # past any mean that a permitted count can suggest
WIDER_LOGIT = 0.3  # the standard deviation that the wider population adds to a logit
_MOST_SPREAD = 1e7  # the tail falls at least as fast as 1 / spread²
_LOG_GAMMA_ROUNDING = 5e-15  # of log Γ(x) as a share of x, near 1e11


def unpooled(counts: Counts, prior: Beta) -> Mixture:
    """Each rate on its own: Beta(a + successes, b + failures)."""
    return Mixture.independent(
        Betas(prior.a + counts.successes[None], prior.b + counts.failures[None])
    )


def can_pool(counts: Counts) -> bool:
    """Whether the pooled posterior is proper: some variant must have both outcomes."""
    return bool(((counts.successes > 0) & (counts.failures > 0)).any())


def default_spread(counts: Counts) -> SpreadPrior:
    """The default prior. In a unit's standard deviations, a standard error is one over √n."""
    return default_prior(np.maximum(counts.units, 1) ** -0.5)


def pooled(counts: Counts, robust: bool = False, learnt: SpreadPrior | None = None) -> Mixture:
    """The hierarchical posterior, as a mixture over the populations that the counts allow."""
    prior = learnt or (default_spread(counts) if robust else None)
    # The plain formula loses most digits at no spread, where a + b is largest.
    rounding = _LOG_GAMMA_ROUNDING * len(counts.units) * counts.total_units / AS_NO_SPREAD**2
    log_likelihoods = _log_likelihoods if robust and rounding < 0.1 else _stable_log_likelihoods

    def log_posterior(logit: Array, spread: Array) -> Array:
        terms = log_likelihoods(logit, spread, counts)
        if robust:
            terms = log_either(terms, log_likelihoods(logit, _wider(logit, spread), counts))
        flat_in_mean = log_expit(logit) + log_expit(-logit)
        total: Array = flat_in_mean + terms.sum(axis=0)
        if prior:
            total += prior.log_density(spread)
        return total

    won, lost = counts.successes + 0.5, counts.failures + 0.5
    logit, spread, weights = population_nodes(
        Population(
            log_posterior,
            centres=np.log(won / lost),
            errors=np.sqrt(1 / won + 1 / lost),
            stretch=(won + lost) / np.sqrt(won * lost),
            bounds=lambda spread: np.tile(_LOGITS, (len(spread), 1)),
            spreads=(counts.total_units**-0.5, _MOST_SPREAD),
            bend=1.0,
        ),
        prior,
        robust,
    )
    usual = _updated(logit, spread, counts)
    if not robust:
        return Mixture(weights, usual)
    wider = _wider(logit, spread)
    wide = _updated(logit, wider, counts)
    evidence = log_likelihoods(logit, wider, counts) - log_likelihoods(logit, spread, counts)
    breadth = _log_area(wide) - _log_area(usual)
    return Mixture(weights, Blend.given(usual, wide, evidence.T, breadth), ROUGH)


def _wider(logit: Array, spread: Array) -> Array:
    """The wider population's spread. A logit's variance is near spread² / (mean (1 - mean))."""
    wider: Array = np.sqrt(spread**2 + WIDER_LOGIT**2 * expit(logit) * expit(-logit))
    return wider


def _shapes(logit: Array, spread: Array) -> tuple[Array, Array]:
    return expit(logit) / spread**2, expit(-logit) / spread**2


def _updated(logit: Array, spread: Array, counts: Counts) -> Betas:
    a, b = _shapes(logit, spread)
    return Betas(a[:, None] + counts.successes, b[:, None] + counts.failures)


def _log_area(betas: Betas) -> Array:
    """The log of the integral of exp(log_density): log B(a, b), less the density's peak."""
    a, b = betas.a, betas.b
    log_area: Array = _log_gamma_rest(a) + _log_gamma_rest(b) - _log_gamma_rest(a + b)
    return log_area


def _log_likelihoods(logit: Array, spread: Array, counts: Counts) -> Array:
    """Each variant's log B(a + successes, b + failures) / B(a, b).

    The variants are on the first axis, as NumPy is slow along a short last one.
    """
    won, lost = np.reshape([counts.successes, counts.failures], (2, -1, *[1] * logit.ndim))
    (a, b), size = _shapes(logit, spread), spread**-2
    terms: Array = gammaln(a + won) + gammaln(b + lost) - gammaln(size + (won + lost))
    terms -= gammaln(a) + gammaln(b) - gammaln(size)
    return terms


def _stable_log_likelihoods(logit: Array, spread: Array, counts: Counts) -> Array:
    """The same up to a constant, at three times the cost, for counts of any size.

    The posterior keeps mass where a + b is huge, and there the two log Beta functions cancel to
    noise. Stirling's formula lets their large terms cancel on paper instead.
    """
    # The addition stands for a count of zero, whose deviance is then right with no special case.
    outcomes = np.array([counts.successes, counts.failures]) + 1e-100
    outcomes = outcomes.reshape(2, -1, *[1] * logit.ndim)
    size, units = spread**-2, outcomes.sum(axis=0)
    total = size + units
    terms: Array = _log_gamma_rest(size) - _log_gamma_rest(total)
    for shape, count in zip(_shapes(logit, spread), outcomes, strict=True):
        updated = shape + count
        rate = updated / total
        terms = terms + _log_gamma_rest(updated)
        terms -= _log_gamma_rest(shape)
        terms -= _deviance(shape, rate * (size / shape))
        terms -= _deviance(count, rate * (units / count))
    return terms


def _deviance(count: Array, ratio: Array) -> Array:
    """count log(count / expected) - count + expected, from the ratio expected / count."""
    deviance: Array = ratio - 1
    deviance -= np.log(ratio)
    deviance *= count
    return deviance


def _log_gamma_rest(x: Array) -> Array:
    """log Γ(x) - (x log x - x)."""
    inverse = 1 / x
    rest: Array = 0.5 * np.log(2 * np.pi * inverse) + inverse * (1 / 12 - inverse * inverse / 360)
    small = x < 25  # above this, the series' next term is under 1e-10
    if small.any():
        few = x[small]
        rest[small] = gammaln(few) - few * (np.log(few) - 1)
    return rest
