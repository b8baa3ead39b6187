"""A sample quantile and its standard error, as a summary that takes the route of a mean.

The share of values under the true quantile has a standard error s. The sample quantiles at
q ± 1.96 s are then a 95% interval, whose width gives the quantile's own standard error (Woodruff,
1952). Where a unit has many values, s comes from the delta method (Deng, Knoblich and Lu, 2018).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from likelier.stats.arrays import Array
from likelier.stats.normal import Z_95
from likelier.stats.summaries import Moments

ENOUGH_BEYOND = 20  # values on the quantile's shorter side, counted as if they were independent
_SURE = 3.5  # standard errors of the share, within which the quantile may be the next value
_FLIP = 0.55  # of a step between tied values: an error so large that one step proves nothing


class Ranked(NamedTuple):
    """One variant's values in order: all that are next to the quantile, and fewer farther off."""

    values: Array  # distinct
    below: Array  # how many values are under each
    ties: Array  # and how many are equal to it
    size: float  # how many values there are in all
    design_effect: float = 1  # on the share under the quantile, of units that have many

    def at(self, rank: float) -> float:
        """The value with so many others under it, interpolated as NumPy's quantile is."""
        ranks = np.c_[self.below, self.below + self.ties - 1].ravel()
        return float(np.interp(rank, ranks, self.values.repeat(2)))


def quantile_summary(quantile: float, units: Array, ranked: Sequence[Ranked | None]) -> Moments:
    """Each variant's quantile. One with too few values beyond it has no variance."""
    estimate = np.array([x.at((x.size - 1) * quantile) if x else 0.0 for x in ranked])
    errors = np.array([_standard_error(x, quantile) if x else 0.0 for x in ranked])
    return Moments(units, estimate, errors**2 * units, estimate, units, quantile=quantile)


def _standard_error(ranked: Ranked, quantile: float) -> float:
    values, below, ties, count, design_effect = ranked
    beyond = count * min(quantile, 1 - quantile) / max(design_effect, 1)
    if beyond < ENOUGH_BEYOND - 1e-9 or len(values) < 2:
        return 0
    rank = (count - 1) * quantile
    spread = np.sqrt(count * quantile * (1 - quantile) * design_effect)  # in ranks
    # Tied values stand at the middle of their ranks, as if rounding had gathered them there.
    low, high = np.interp(
        [rank - Z_95 * spread, rank + Z_95 * spread], below + (ties - 1) / 2, values
    )
    # The width rests on few gaps between values, so it is in doubt as a variance would be.
    freedom = 4 * Z_95 * spread / max(design_effect, 1)
    error: float = (high - low) / (2 * Z_95) * stdtrit(freedom, 0.975) / Z_95

    nearest = int(np.searchsorted(below, rank, side="right")) - 1
    if ties[nearest] == 1:
        return error
    step = np.abs(np.delete(values, nearest) - values[nearest]).min()
    if ranked.at(rank - _SURE * spread) == ranked.at(rank + _SURE * spread):
        # The quantile is all but certain. Only with a tie at the very end is the width zero.
        return error or float(step * spread / ties[nearest])
    return float(max(np.hypot(error, step / np.sqrt(12)), _FLIP * step))
