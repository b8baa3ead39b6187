"""From rewards by segment and period to the tally that a policy reads for each segment.

A tally of strata has the table (figures, runs, segments, periods, variants), in order of time.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from likelier.bandits.policies import WITHOUT_CHANCE
from likelier.bandits.tallies import Tally
from likelier.stats.arrays import Array
from likelier.stats.strata.periods import without_timing
from likelier.stats.strata.segments import Pooled
from likelier.stats.strata.two_way import summed
from likelier.stats.values import Values

NEW_SEGMENT, ALL_SEGMENTS = -2, -1  # their places, after those of the segments


def remembered(ages: Array, half_life: float | None) -> Array:
    """How much periods of these ages still count."""
    return 0.5 ** (ages / (half_life or np.inf))


@lru_cache(maxsize=16)
def memory_of(periods: int, half_life: float | None) -> Array:
    """The same for so many periods in a row, with the half-life counted in periods."""
    return remembered(np.arange(periods)[::-1], half_life)


def by_segment(policy: str, strata: Tally, memory: Array) -> Tally:
    """What a policy reads for each segment, for a new one and for all as one.

    The table is (figures, runs, segments + 2, variants). One stratum gives its plain sums.
    """
    has_periods = strata.table.shape[3] > 1
    if has_periods and policy in WITHOUT_CHANCE:
        table = _summed(strata, memory)
    else:
        table = within_periods(strata, memory)
    if table.shape[2] == 1:
        return replace(strata, table=table.repeat(3, axis=2), has_periods=has_periods)
    with_new = np.concatenate([table, np.zeros_like(table[:, :, :1])], axis=2)
    fit = Pooled.fit(strata.values(with_new), strata.is_rate)
    table = np.concatenate([strata.of_values(x) for x in (fit.by_segment(), fit.as_one())], axis=2)
    return replace(strata, table=table, has_periods=has_periods)


def within_periods(strata: Tally, memory: Array) -> Array:
    """The table with the timing taken out, (figures, runs, segments, variants)."""
    if strata.table.shape[3] == 1:
        return strata.table[:, :, :, 0]
    return strata.of_values(without_timing(strata.values(strata.table), memory, strata.is_rate))


def _summed(strata: Tally, memory: Array) -> Array:
    units, mean, squares = strata.values(strata.table)
    discounted = Values(memory[:, None] * units, mean, memory[:, None] * squares)
    return strata.of_values(summed(discounted, -2))[..., 0, :]
