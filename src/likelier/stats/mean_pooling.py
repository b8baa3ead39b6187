"""The pooled posterior of means: θ ~ Normal(μ, τ²), with flat priors on μ and τ."""

import numpy as np

from likelier.stats.population import population_nodes
from likelier.stats.posterior import Array, Posterior
from likelier.stats.student import Normals

# In the data's own range. With three variants the tail falls only as 1 / τ².
_MOST_SPREAD = 1e7


def pooled_means(estimates: Normals, robust: bool) -> Posterior:
    """Pool one row of three or more observed means, whose standard errors are above zero."""
    observed, variance = estimates.centre[0], estimates.width[0] ** 2

    def log_posterior(location: Array, spread: Array) -> Array:
        total = variance + spread[..., None] ** 2
        terms: Array = np.log(total) + (observed - location[..., None]) ** 2 / total
        return -0.5 * terms.sum(axis=-1)

    most = _MOST_SPREAD * (np.ptp(observed) + variance.max() ** 0.5)
    location, spread, weights = population_nodes(
        log_posterior,
        len(observed),
        (observed.min() - 10 * most, observed.max() + 10 * most),
        ((1 / variance).sum() ** -0.5, most),
        bend=np.inf,
    )
    kept = spread[:, None] ** 2 / (spread[:, None] ** 2 + variance)
    centre = location[:, None] + kept * (observed - location[:, None])
    return Posterior(weights, Normals(estimates.scale, centre, np.sqrt(kept * variance)))
