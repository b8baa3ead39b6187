"""Frequentist figures: the test of the traffic split, and those that readers may ask to see."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betainc, chdtrc, fdtrc

from likelier.stats.counts import Counts
from likelier.stats.quantiles import Z_95
from likelier.stats.summaries import Summary

_FEWEST_EXPECTED = 5  # below this, the chi-square approximation raises false alarms


def split_p_value(units: list[float], expected: list[float]) -> float:
    """The chance of a split at least this far from the expected one."""
    if min(expected) >= _FEWEST_EXPECTED:
        statistic = sum((n - e) ** 2 / e for n, e in zip(units, expected, strict=True))
        return float(chdtrc(len(units) - 1.0, statistic))
    if not (total := sum(units)):
        return 1.0
    seen, shares = np.array(units), np.array(expected) / total
    at_least = betainc(seen, total - seen + 1, shares)
    at_most = betainc(total - seen, seen + 1, 1 - shares)
    return min(float(2 * len(units) * np.minimum(at_least, at_most).min()), 1.0)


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
