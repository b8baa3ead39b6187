"""Variants that show too little spread of their own, though they have the units to show it."""

from dataclasses import replace

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.summaries import Categories, Moments, Summary, Totals

# With fewer telling outcomes the prior decides, and "safe" picks the worse too often.
ENOUGH_OUTCOMES = 5
_PLAINLY_MISSING = 15  # outcomes that the other variants' rate would have given


def informative_outcomes(summary: Summary) -> Array:
    """The outcomes that tell how an amount varies."""
    if isinstance(summary, Moments) and summary.precision is None:
        return summary.nonzero
    if isinstance(summary, Totals) and not summary.are_durations:
        return summary.total
    return summary.units


def borrowed_variance(summary: Summary) -> Array:
    """What one unit like the others' would add to each broken variant's variance; else zero.

    A variant is broken if it has next to no sales, or only one value, where the others show that
    it should have had many.
    """
    units, mean, variance = summary.units, summary.mean, summary.variance
    outcomes = informative_outcomes(summary)
    is_sound = (outcomes >= ENOUGH_OUTCOMES) & (variance > 0)
    if is_sound.all() or not is_sound.any():
        return np.zeros(len(units))
    weights = units * is_sound / units[is_sound].sum()
    squares = (weights @ mean - mean) ** 2 + weights @ variance
    # The share of the others' units that differ from this mean is at least so large.
    differing = 1 - weights @ variance / squares
    is_sparse = outcomes < ENOUGH_OUTCOMES
    sales = weights @ (outcomes / np.maximum(units, 1))
    differing = np.where(is_sparse & (sales < 1), np.maximum(differing, sales), differing)
    # A deviation that was typed as 0 may only mean that it is not known.
    is_seen = isinstance(summary, Categories) or getattr(summary, "extremes", None) is not None
    is_broken = ~is_sound & (is_sparse | is_seen) & (units * differing >= _PLAINLY_MISSING)
    return np.where(is_broken, squares / np.maximum(differing * units, 1), 0)


def with_borrowed_variance(summary: Summary) -> Summary:
    """A summary whose broken variants have a spread, and so a posterior."""
    if isinstance(summary, Moments) and (borrowed := borrowed_variance(summary)).any():
        return replace(summary, variance=summary.variance + borrowed)
    return summary
