"""Whether a variant's lift differs between the units that came early and those that came late."""

from typing import NamedTuple

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.summaries import Summary

_FEWEST_TELLING = 25  # values other than zero in each half, or the like


class Change(NamedTuple):
    """The lifts of the two halves, and the z-score of their difference."""

    early: float = 0
    late: float = 0
    score: float = 0
    first_late: int = 0  # day


def late_score(units: Array, totals: Array, summary: Summary, variant: int, control: int) -> Change:
    """Compare within days, in halves that tell alike. The tables are (days, variants)."""
    pair = [control, variant]
    units, means = units[:, pair], totals[:, pair] / np.maximum(units[:, pair], 1)
    weights = units.prod(axis=1) / np.maximum(units.sum(axis=1), 1)
    level, variance = abs(summary.mean[pair].mean()), summary.variance[pair].max()
    if np.count_nonzero(weights) < 2 or not (level and variance):
        return Change()
    cut = int(np.abs(weights.cumsum()[:-1] - weights.sum() / 2).argmin()) + 1
    logs, noise = [], 0.0
    for own, weight in zip(np.split(means, [cut]), np.split(weights, [cut]), strict=True):
        both = weight @ own / max(weight.sum(), 1e-300)
        if both.min() <= 0:
            return Change()
        # A unit's variance is taken to grow with the level, as a rate's does.
        spreads = both * (1 - both) if isinstance(summary, Counts) else variance * both / level
        error = (spreads / both**2).max() / weight.sum()
        if error > 2 / _FEWEST_TELLING:
            return Change()
        logs.append(np.log(both[1] / both[0]))
        noise += error
    early, late = np.expm1(logs)
    return Change(early, late, (logs[1] - logs[0]) / np.sqrt(noise or np.inf), cut)
