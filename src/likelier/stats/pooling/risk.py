"""The leader's risk in many tests at once, where every variant has the same standard error.

This is the normal approximation to `decide` that makes planning quick. Values are in standard
errors, (variants, tests), and rise from the worst variant to the leader.
"""

import math

import numpy as np
from scipy.special import ndtr

from likelier.stats.arrays import Array
from likelier.stats.families.blend import PRIOR_LOG_ODDS
from likelier.stats.normal import expected_excess
from likelier.stats.pooling.spread import DEFAULT

_SCORES = np.linspace(-2.1, 2.7, 9)[:, None]  # of the spread between variants, under its prior
_STEP = 0.75
_EDGES = _STEP * np.arange(-3, 6)  # of the cells that the best rival may fall in
_MIDDLES = np.append(_EDGES, _EDGES[-1] + _STEP) - _STEP / 2


def pooled_risk(values: Array, wider: Array, limit: Array, as_chance: bool) -> tuple[Array, Array]:
    """The leader's risk under robust pooling, and its estimated gap over a variant observed at 0.

    `wider` is the wider population's added standard deviation. A risk that is plainly over its
    limit is not worked out, and comes back infinite.
    """
    risk, lead = np.full((2, len(limit)), np.inf)
    pooled = _Pooled(values, wider)
    if len(values) == 2:
        return pooled.risk_of_runner_up(as_chance), pooled.lead()
    near = pooled.risk_of_runner_up(as_chance) < limit
    pooled = _Pooled(values[:, near], wider[near])
    risk[near], lead[near] = pooled.risk(as_chance), pooled.lead()
    return risk, lead


def _risk(gap: Array, deviation: Array, as_chance: bool) -> Array:
    score = -gap / deviation
    return ndtr(score) if as_chance else deviation * expected_excess(score)


class _Pooled:
    """A mixture over the spread, and over whether the leader is from the wider population.

    That a rival is from it hardly matters to the leader, and is left out. Arrays are
    (usual or wider, spreads, tests).
    """

    def __init__(self, values: Array, wider: Array) -> None:
        rivals = len(values) - 1
        self._centre = values[:-1].mean(axis=0)
        self._rivals, lead = values[:-1] - self._centre, values[-1] - self._centre
        spreads = DEFAULT.median * np.exp(DEFAULT.log_sd * _SCORES)
        usual = 1 + spreads**2  # the variance of an observed value
        own = usual + np.multiply.outer([0, 1], wider**2)[:, None]
        total = own + usual / rivals
        misfit = (self._rivals**2).sum(axis=0) / usual + lead**2 / total
        weights = np.exp((misfit[1, -1] - misfit).clip(None, 200) / 2) / np.sqrt(total)
        weights *= usual ** ((1 - rivals) / 2) * np.exp(-(_SCORES**2) / 2)
        weights[1] *= np.exp(PRIOR_LOG_ODDS) * (2 if rivals == 1 else 1)  # of two, either may be
        self._weights = weights / weights.sum(axis=(0, 1))

        # Each keeps a share of its observed value. What the rivals take from the centre cancels.
        self._kept, extra = 1 - 1 / usual, 1 / usual - 1 / own
        centre_share = usual / rivals / total
        self._leader = (self._kept + extra * (1 - centre_share)) * lead
        self._variance = self._kept + extra + extra**2 * own * centre_share

    def risk_of_runner_up(self, as_chance: bool) -> Array:
        """The risk from the runner-up alone, which is less than the whole and quicker."""
        gap = self._leader - self._kept * self._rivals[-1]
        return self._average(_risk(gap, np.sqrt(self._variance + self._kept), as_chance))

    def risk(self, as_chance: bool) -> Array:
        """The risk from whichever rival is the best, by the cell that its value falls in."""
        deviation = np.sqrt(self._kept)
        behind = deviation * (self._rivals[-1] - self._rivals)[:, None]
        below = math.prod(ndtr(_EDGES[:, None, None] + each) for each in behind)
        chances = np.diff(below, axis=0, prepend=0, append=1)[:, None]
        best = self._kept * self._rivals[-1] + deviation * _MIDDLES[:, None, None, None]
        variance = self._variance - self._kept * _STEP**2 / 12  # what cells add (Sheppard)
        risks = _risk(self._leader - best, np.sqrt(variance), as_chance)
        return self._average((chances * risks).sum(axis=0))

    def lead(self) -> Array:
        """The leader's estimated gap over a variant that was observed at zero."""
        return self._average(self._leader + self._kept * self._centre)

    def _average(self, figures: Array) -> Array:
        average: Array = (self._weights * figures).sum(axis=(0, 1))
        return average
