"""Whether the traffic was split as planned, and whether its shares changed.

The split is looked at as often as the verdict, so its test is a likelihood ratio: the counts'
chance under a Dirichlet mixture of other splits, over their chance under the plan. That is a
martingale, so one over it is a p-value at any number of looks (Lindon and Malek, 2022).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, gammaln, logsumexp, xlogy

from likelier.stats.arrays import Array

# The other splits lie around the plan, from far off to within a few parts in a thousand.
_CONCENTRATIONS = 3.0 * 10.0 ** np.arange(6)
_FEWEST_EXPECTED = 5  # below this, the chi-square approximation raises false alarms
_ROUNDING = 0.02  # by which recorded chances may fall short of one, as three of 0.33 do
_NO_EVIDENCE = 4  # a chi-square under this leaves the likelihood ratio under e⁴, or 55


def split_p_value(units: list[float], expected: list[float]) -> float:
    """The p-value of the split, valid however often it is looked at. Large ones come as 1."""
    if not sum(units) or _chi_square(units, expected) < _NO_EVIDENCE:
        return 1.0
    seen, shares = np.array(units), np.array(expected) / sum(expected)
    # Half of the mixture is on all shares being off, and half on one variant's alone.
    each = logsumexp(_against_the_rest(seen, seen.sum(), shares)) - math.log(len(seen))
    return math.exp(min(math.log(2) - np.logaddexp(_log_ratio(seen, shares), each), 0))


def one_look_p_value(units: list[float], expected: list[float]) -> float:
    """The chance of a split at least this far from the expected one, at a single look."""
    if not (total := sum(units)):
        return 1.0
    if min(expected) >= _FEWEST_EXPECTED:
        return float(chdtrc(len(units) - 1.0, _chi_square(units, expected)))
    seen, shares = np.array(units), np.array(expected) / total
    at_least = np.where(seen > 0, betainc(seen, total - seen + 1, shares), 1)
    at_most = np.where(seen < total, betainc(total - seen, seen + 1, 1 - shares), 1)
    return min(float(2 * len(units) * np.minimum(at_least, at_most).min()), 1.0)


class Stray(NamedTuple):
    """The count that strays farthest from its recorded chances."""

    p_value: float
    period: int | None  # None for all periods together
    variant: int
    seen: float
    expected: float


def farthest_stray(units: Array, chances: Array) -> Stray:
    """Both tables are (periods, variants). A chance is NaN where it was not recorded."""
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
    expected = np.clip(seen, low, high)
    shares = np.clip(expected / np.maximum(total, 1), 1e-12, 1 - 1e-12)
    # The total has one half of the allowance, and the periods share the other.
    log_p = math.log(2 * units.shape[1]) - _against_the_rest(seen, total, shares)
    log_p[1:] += math.log(len(units))
    row, variant = place = tuple(map(int, np.unravel_index(log_p.argmin(), log_p.shape)))
    p_value = math.exp(min(log_p[place], 0))
    return Stray(p_value, row - 1 if row else None, variant, seen[place], expected[place])


def steady_p_value(units: Array) -> float:
    """Pearson's test that the variants (columns) have the same shares in every row.

    Neighbouring rows are added up until the counts are large enough for it.
    """
    statistic, freedom = _independence(_binned(units))
    return float(chdtrc(freedom, statistic)) if freedom else 1.0


class Kept(NamedTuple):
    """How many units a filter keeps. The tables are (periods, variants)."""

    units: Array
    kept: Array
    design_effect: float = 1

    def p_value(self) -> float:
        """The test that it keeps like shares within periods (Cochran, Mantel and Haenszel).

        A variant of which it keeps nothing was left out on purpose, and takes no part.
        """
        units, kept = (x[:, self.kept.any(axis=0)] for x in (self.units, self.kept))
        totals = np.maximum(units.sum(axis=1), 1)
        shares, rate = units / totals[:, None], kept.sum(axis=1) / totals
        weights = totals**2 / np.maximum(totals - 1, 1) * rate * (1 - rate)
        covariance = np.diag(weights @ shares) - shares.T * weights @ shares
        excess = (kept - units * rate[:, None]).sum(axis=0)
        tells = covariance.diagonal() >= _FEWEST_EXPECTED / 2
        if not tells.any():
            return 1.0
        solved, _, rank, _ = np.linalg.lstsq(covariance[np.ix_(tells, tells)], excess[tells], 1e-9)
        return float(chdtrc(float(rank), excess[tells] @ solved / self.design_effect))


def steps(units: Array, most: int, level: float) -> Array | None:
    """The rows, added up into at most so many stretches of steady shares; or None."""
    stretches = [_binned(units)]
    while len(stretches) <= most:
        statistics, freedoms = zip(*map(_independence, stretches), strict=True)
        if not sum(freedoms) or chdtrc(sum(freedoms), sum(statistics)) >= level:
            return np.array([stretch.sum(axis=0) for stretch in stretches])
        worst = int(np.subtract(statistics, freedoms).argmax())
        stretches[worst : worst + 1] = _cut_at_largest_change(stretches[worst])
    return None


def _cut_at_largest_change(rows: Array) -> list[Array]:
    before = rows.cumsum(axis=0)[:-1]
    fits = (
        xlogy(side, side / side.sum(axis=1, keepdims=True)).sum(axis=1)
        for side in (before, rows.sum(axis=0) - before)
    )
    return np.split(rows, [int(np.add(*fits).argmax()) + 1])


def _binned(units: Array) -> Array:
    """Rows in which each variant expects enough units. Variants too small for two are left out."""
    units = units[:, units.sum(axis=0) >= 2 * _FEWEST_EXPECTED]
    if units.shape[1] < 2:
        return units[:0]
    needed = _FEWEST_EXPECTED * units.sum() / units.sum(axis=0).min()
    starts, held = [0], 0.0
    for row, total in enumerate(units.sum(axis=1).tolist()):
        if (held := held + total) >= needed:
            starts, held = [*starts, row + 1], 0.0
    return np.add.reduceat(units, starts[:-1] or [0])  # what is left joins the last


def _independence(units: Array) -> tuple[float, int]:
    """The chi-square statistic of a table with no empty row, and its degrees of freedom."""
    units = units[:, units.any(axis=0)]
    if min(units.shape) < 2:
        return 0.0, 0
    expected = np.outer(units.sum(axis=1), units.sum(axis=0)) / units.sum()
    return float(((units - expected) ** 2 / expected).sum()), math.prod(x - 1 for x in units.shape)


def _chi_square(units: list[float], expected: list[float]) -> float:
    return sum((n - e) ** 2 / e for n, e in zip(units, expected, strict=True))


def _against_the_rest(seen: Array, total: Array, shares: Array) -> Array:
    """The log likelihood ratio of each count alone."""
    return _log_ratio(np.stack([seen, total - seen], -1), np.stack([shares, 1 - shares], -1))


def _log_ratio(seen: Array, shares: Array) -> Array:
    """The log likelihood ratio of counts against their shares, along the last axis."""
    prior = np.multiply.outer(_CONCENTRATIONS * shares.shape[-1], shares)
    weight = prior.sum(axis=-1)
    mixed = (gammaln(prior + seen) - gammaln(prior)).sum(axis=-1)
    mixed -= gammaln(weight + seen.sum(axis=-1)) - gammaln(weight)
    ratio: Array = logsumexp(mixed, axis=0, b=1 / len(mixed)) - xlogy(seen, shares).sum(axis=-1)
    return ratio
