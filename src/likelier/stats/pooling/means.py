"""The pooled posterior of means: θ ~ Normal(μ, τ²), with μ flat, and τ flat or lognormal."""

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.families.base import ROUGH
from likelier.stats.families.blend import Blend, log_either
from likelier.stats.families.student import Normals
from likelier.stats.mixture import Mixture
from likelier.stats.pooling.locations import Population
from likelier.stats.pooling.population import population_nodes
from likelier.stats.pooling.spread import SpreadPrior, default_prior

# The wider population's added standard deviation, in the median variant's standard errors. A rate
# of 3% on 14,000 units gets the same.
WIDER_ERRORS = 6.0
_MOST_SPREAD = 1e7  # in the data's own range: with three variants the tail falls only as 1 / τ²
_SIDES = np.array([-6.0, 6.0])  # standard deviations


def pooled_means(estimates: Normals, robust: bool, learnt: SpreadPrior | None = None) -> Mixture:
    """Pool one row of observed means: three or more, unless the spread has a prior."""
    observed, errors = estimates.centre[0], estimates.width[0]
    prior = learnt or (default_prior(errors) if robust else None)
    added = (WIDER_ERRORS * np.median(errors)) ** 2 if robust else 0.0

    def log_likelihoods(location: Array, variance: Array) -> Array:
        total = variance[..., None] + errors**2
        terms: Array = -0.5 * (np.log(total) + (observed - location[..., None]) ** 2 / total)
        return terms

    def log_posterior(location: Array, spread: Array) -> Array:
        terms = log_likelihoods(location, spread**2)
        if robust:
            terms = log_either(terms, log_likelihoods(location, spread**2 + added))
        total: Array = terms.sum(axis=-1)
        if prior:  # given in positions
            total += prior.log_density(spread)
        return total

    def bounds(spread: Array) -> Array:
        deviation = np.sqrt(spread**2 + added + errors.min() ** 2)
        ends: Array = np.array([observed.min(), observed.max()]) + deviation[:, None] * _SIDES
        return ends

    def shrunk(location: Array, variance: Array) -> Normals:
        kept = variance[:, None] / (variance[:, None] + errors**2)
        centre = location[:, None] + kept * (observed - location[:, None])
        return Normals(estimates.scale, centre, np.sqrt(kept) * errors)

    spreads = (errors**-2.0).sum() ** -0.5, _MOST_SPREAD * (np.ptp(observed) + errors.max())
    location, spread, weights = population_nodes(
        Population(log_posterior, observed, errors, np.ones_like(errors), bounds, spreads),
        prior,
        robust,
    )
    usual = shrunk(location, spread**2)
    if not robust:
        return Mixture(weights, usual)
    wide = shrunk(location, spread**2 + added)
    evidence = log_likelihoods(location, spread**2 + added) - log_likelihoods(location, spread**2)
    return Mixture(
        weights, Blend.given(usual, wide, evidence, np.log(wide.width / usual.width)), ROUGH
    )
