"""Frequentist figures: the test of the traffic split, and those that readers may ask to see."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betainc, chdtrc

from likelier.stats.counts import Counts
from likelier.stats.quantiles import Z_95

_FEWEST_EXPECTED = 5  # below this, the chi-square approximation raises false alarms


def split_p_value(units: list[float], expected: list[float]) -> float:
    """The chance of a split at least this far from the expected one."""
    if min(expected) >= _FEWEST_EXPECTED:
        statistic = sum((n - e) ** 2 / e for n, e in zip(units, expected, strict=True))
        return float(chdtrc(len(units) - 1, statistic))
    if not (total := sum(units)):
        return 1.0
    seen, shares = np.array(units), np.array(expected) / total
    at_least = betainc(seen, total - seen + 1, shares)
    at_most = betainc(total - seen, seen + 1, 1 - shares)
    return min(float(2 * len(units) * np.minimum(at_least, at_most).min()), 1.0)


def chi_square_p_value(counts: Counts, variants: Iterable[int]) -> float | None:
    """Pearson's test that these variants' rates are equal, with no continuity correction."""
    seen = [variant for variant in variants if counts.units[variant]]
    part = Counts(counts.successes[seen], counts.units[seen])
    if len(seen) < 2 or part.rarer_count == 0:
        return None
    common = part.successes.sum() / part.total_units
    statistic = part.units @ (part.mean - common) ** 2 / (common * (1 - common))
    return float(chdtrc(len(seen) - 1, statistic))


def confidence_interval(counts: Counts, variant: int) -> tuple[float, float] | None:
    """The observed rate, less and plus 1.96 standard errors."""
    units, rate = counts.units.item(variant), counts.mean.item(variant)
    if not units:
        return None
    reach = Z_95 * (counts.variance.item(variant) / units) ** 0.5
    return max(rate - reach, 0.0), min(rate + reach, 1.0)
