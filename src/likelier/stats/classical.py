"""Frequentist figures: the test of the traffic split, and those that readers may ask to see."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betainc, chdtrc, fdtrc

from likelier.stats.counts import Counts
from likelier.stats.posterior import Array
from likelier.stats.quantiles import Z_95
from likelier.stats.summaries import Summary

_FEWEST_EXPECTED = 5  # below this, the chi-square approximation raises false alarms
_ROUNDING = 0.02  # by which recorded chances may fall short of one, as three of 0.33 do


def split_p_value(units: list[float], expected: list[float]) -> float:
    """The chance of a split at least this far from the expected one."""
    if min(expected) >= _FEWEST_EXPECTED:
        statistic = sum((n - e) ** 2 / e for n, e in zip(units, expected, strict=True))
        return float(chdtrc(len(units) - 1.0, statistic))
    if not (total := sum(units)):
        return 1.0
    seen, shares = np.array(units), np.array(expected) / total
    return min(float(2 * len(units) * _tails(seen, total, shares, shares).min()), 1.0)


class Stray:
    """The count that strays farthest from its recorded chances, in one period or over all."""

    def __init__(self, units: Array, chances: Array) -> None:
        """Both are (periods, variants). A chance is NaN where it was not recorded."""
        unknown, known = np.isnan(chances), np.nan_to_num(chances)
        recorded = known.sum(axis=1, keepdims=True)
        # What the recorded chances leave belongs to the variants with no rows. If there are
        # several, each may have had none of it or all.
        left = np.where(recorded < 1 - _ROUNDING, 1 - recorded, 0)
        most = np.where(
            unknown, np.maximum(1 - recorded, 0), known / np.maximum(recorded + left, 1e-300)
        )
        least = np.where(unknown & (unknown.sum(axis=1, keepdims=True) > 1), 0, most)
        totals = units.sum(axis=1, keepdims=True)
        # A sum of binomials has no heavier tails than one at their average chance (Hoeffding).
        seen, total, low, high = (
            np.vstack([x.sum(axis=0), x]) for x in (units, totals, totals * least, totals * most)
        )
        low_share, high_share = (np.minimum(x / np.maximum(total, 1), 1) for x in (low, high))
        # The total has one half of the allowance, and the periods share the other.
        p_values = 4 * units.shape[1] * _tails(seen, total, low_share, high_share)
        p_values[1:] *= len(units)
        row, variant = map(int, np.unravel_index(p_values.argmin(), p_values.shape))
        self.p_value, self.seen = p_values.item(row, variant), seen.item(row, variant)
        self.period, self.variant = row - 1 if row else None, variant
        self.expected = float(np.clip(seen, low, high)[row, variant])


def _tails(seen: Array, total: Array | float, least: Array, most: Array) -> Array:
    """The binomial chance of so few at the least share, or so many at the most: the smaller."""
    at_least = np.where(seen > 0, betainc(seen, total - seen + 1, most), 1)
    at_most = np.where(seen < total, betainc(total - seen, seen + 1, 1 - least), 1)
    tails: Array = np.minimum(at_least, at_most)
    return tails


def p_value(summary: Summary, variants: Iterable[int]) -> float | None:
    """The test that these variants are equal: Pearson's for rates, and else Welch's."""
    seen = [variant for variant in variants if summary.units[variant]]
    units, mean, variance = (x[seen] for x in (summary.units, summary.mean, summary.variance))
    others = len(seen) - 1
    if others < 1:
        return None
    if isinstance(summary, Counts):
        common = units @ mean / units.sum()
        if not 0 < common < 1:
            return None
        return float(chdtrc(others, units @ (mean - common) ** 2 / (common * (1 - common))))
    if variance.min() == 0 or units.min() < 2:
        return None
    weights = units / variance
    centred = mean - mean[0]
    between = weights @ (centred - weights @ centred / weights.sum()) ** 2 / others
    doubt = ((1 - weights / weights.sum()) ** 2 / (units - 1)).sum() / (len(seen) ** 2 - 1)
    return float(fdtrc(others, 1 / (3 * doubt), between / (1 + 2 * (others - 1) * doubt)))


def confidence_interval(summary: Summary, variant: int) -> tuple[float, float] | None:
    """The observed mean, less and plus 1.96 standard errors."""
    units, mean = summary.units.item(variant), summary.mean.item(variant)
    if not units:
        return None
    reach = Z_95 * (summary.variance.item(variant) / units) ** 0.5
    if isinstance(summary, Counts):
        return max(mean - reach, 0.0), min(mean + reach, 1.0)
    return (mean - reach, mean + reach) if reach else None
