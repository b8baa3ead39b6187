"""The standard normal's density and loss function, which the approximations share."""

import numpy as np
from scipy.special import ndtr, ndtri

from likelier.stats.arrays import Array

Z_95 = float(ndtri(0.975))
_LOG_PEAK = -0.5 * float(np.log(2 * np.pi))


def density(score: Array) -> Array:
    """The density at each score."""
    height: Array = np.exp(_LOG_PEAK - 0.5 * score * score)
    return height


def expected_excess(score: Array) -> Array:
    """E[max(Z + score, 0)]: in standard errors, the loss to a rival that is this far ahead."""
    excess: Array = density(score) + score * ndtr(score)
    return excess
