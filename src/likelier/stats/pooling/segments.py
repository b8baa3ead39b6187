"""One effect, pooled across segments: effect ~ Normal(μ, τ²), with μ flat and τ half-Cauchy."""

import numpy as np
from scipy.special import ndtr, softmax

from likelier.stats.arrays import Array

_QUANTILES = np.array([0.025, 0.5, 0.975])[:, None]
_LOG_SPREADS = np.arange(-16, 9, 0.1)  # about the prior's scale
_HALVINGS = 40


def pool_effects(effects: Array, errors: Array) -> tuple[Array, Array]:
    """Each segment's chance of a positive effect, and its quantiles at 2.5%, 50% and 97.5%."""
    # The prior is as good as flat wherever the data can reach, yet proper for two segments.
    spread = (np.ptp(effects) + errors.max()) * np.exp(_LOG_SPREADS)
    total = errors[:, None] ** 2 + spread**2  # (segments, spreads)
    centre_variance = 1 / (1 / total).sum(axis=0)
    centre = centre_variance * (effects[:, None] / total).sum(axis=0)
    misfit = (np.log(total) + (effects[:, None] - centre) ** 2 / total).sum(axis=0)
    weights = softmax((np.log(centre_variance) - misfit) / 2 - np.log(np.cosh(_LOG_SPREADS)))

    shrink = errors[:, None] ** 2 / total
    mean = effects[:, None] + shrink * (centre - effects[:, None])
    deviation = np.sqrt(shrink * spread**2 + shrink**2 * centre_variance)
    low, high = (mean - 3 * deviation).min(axis=1), (mean + 3 * deviation).max(axis=1)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = ndtr((middle[..., None] - mean) / deviation) @ weights < _QUANTILES
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return ndtr(mean / deviation) @ weights, middle.T
