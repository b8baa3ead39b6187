"""The frequentist figures that readers may ask to see."""

from collections.abc import Iterable

from scipy.special import chdtrc, fdtrc

from likelier.stats.counts import Counts
from likelier.stats.normal import Z_95
from likelier.stats.summaries import Summary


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
