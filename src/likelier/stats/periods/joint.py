"""A posterior whose variants are correlated normals, as a comparison within periods leaves them.

Whatever concerns a pair has a closed form. A contest among more is integrated on a fixed lattice.
"""

from dataclasses import dataclass, replace
from math import inf, nan
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from likelier.stats.arrays import Array
from likelier.stats.decision import Decision, expected_loss
from likelier.stats.normal import Z_95, density, expected_excess
from likelier.stats.periods.effects import gap_variances

_MOST_MISFIT = 0.3  # of a gap's variance
_NO_CHANCE = 1e-9
_BLOCKS, _BLOCK = 16, 2048  # of lattice points, each used with its mirror image
_SCORES = np.linspace(-8, 8, 40_001)


@dataclass(frozen=True)
class JointNormal:
    """The variants' means and their covariance. A variant of which nothing is known has NaN."""

    mean: Array
    covariance: Array
    is_rate: bool = False  # then no value is reported outside 0 to 1

    def of_variants(self, variants: list[int] | Array) -> Self:
        """The posterior of these variants, in this order."""
        covariance = self.covariance[variants][:, variants]
        return replace(self, mean=self.mean[variants], covariance=covariance)

    def draws(self, count: int, random: np.random.Generator) -> Array:
        """Independent joint draws, (count, variants)."""
        draws = np.full((count, len(self.mean)), nan)
        known = self.of_variants(self._known)
        noise = random.standard_normal((count, len(known.mean))) @ _root(known.covariance).T
        draws[:, self._known] = known.mean + noise
        return self._bounded(draws)

    def prob_exceeds(self, variant: int, base: int, margin: float, relative: bool) -> float:
        """P(variant > base + margin), where a relative margin is a share of |base|."""
        pair = self.of_variants([variant, base])
        (own, shared), (_, variance) = pair.covariance
        level, gap = pair.mean[1], pair.mean[0] - pair.mean[1]
        if relative and margin and not self.is_rate and level**2 < _SCORES[-1] ** 2 * variance:
            # The base may have either sign, so its size is not linear in it.
            moved = _SCORES * variance**0.5
            excess = gap + moved * (shared / variance - 1) - margin * np.abs(level + moved)
            chances = ndtr(excess / np.sqrt(own - shared**2 / variance))
            return float(np.average(chances, weights=density(_SCORES)))
        slope = margin * (1 if self.is_rate else np.sign(level)) if relative else 0
        weights = np.array([1, -1 - slope])
        excess = gap - (slope * level if relative else margin)
        return float(ndtr(excess / np.sqrt(weights @ pair.covariance @ weights)))

    def independent_errors(self) -> Array | None:
        """Standard errors with which independent estimates would have these gaps' variances.

        Those are quasi-variances (Firth and de Menezes, 2004). None if they miss by much, or if a
        rate is so near an end that a normal would cross it.
        """
        gaps, own, count = (
            gap_variances(self.covariance),
            self.covariance.diagonal(),
            len(self.mean),
        )
        variances = own * gaps[0, 1] / own[:2].sum()
        if count > 2:  # least squares of each pair's relative miss
            weights = 1 / (gaps + np.diag(np.full(count, np.inf))) ** 2
            variances = np.linalg.solve(
                weights + np.diag(weights.sum(axis=1)), np.vecdot(weights, gaps)
            )
        fitted = (variances + variances[:, None]) * (1 - np.eye(count))
        if variances.min() <= 0 or (np.abs(fitted - gaps) > _MOST_MISFIT * gaps).any():
            return None
        errors: Array = np.sqrt(variances)
        is_near_an_end = self.is_rate and (np.minimum(self.mean, 1 - self.mean) < 2 * errors).any()
        return None if is_near_an_end else errors

    def intervals(self) -> Array:
        """Each variant's 95% interval, (variants, 2)."""
        reach = Z_95 * np.sqrt(self.covariance.diagonal())
        ends = self._bounded(self.mean[:, None] + reach[:, None] * [-1, 1])
        return np.where(np.isnan(ends), [-inf, inf], ends)

    def decide(self, control: int, lower_is_better: bool = False) -> Decision:
        """The decision numbers. A variant of which nothing is known is never best."""
        known, value = self._known, -self.mean if lower_is_better else self.mean
        errors = np.sqrt(gap_variances(self.covariance))
        np.fill_diagonal(errors, nan)
        beats = ndtr((value[:, None] - value) / errors)
        best, loss = np.zeros(len(value)), np.full(len(value), inf)
        behind = value[known].max() - value[known]
        ceilings = np.fmin.reduce(beats[known], axis=1)  # no variant is best more often than this
        best[known], least = _contest(-behind, self.of_variants(known).covariance, ceilings)
        loss[known] = expected_loss(value[known], least, 1)
        figures = (self._bounded(self.mean), self.intervals(), best, loss, beats[:, control])
        differences = (self.mean - self.mean[control] + Z_95 * np.outer([-1, 1], errors[control])).T
        return Decision(*map(np.ndarray.tolist, (*figures, self._lifts(control), differences)))

    def _lifts(self, control: int) -> Array:
        """Each lift's quantiles, by Fieller's theorem: NaN unless the control is clear of zero."""
        level, variance = self.mean[control], self.covariance[control, control]
        gap, own = self.mean - level, gap_variances(self.covariance)[control]
        shared = np.sign(level) * (self.covariance[control] - variance)
        clearance = level**2 - Z_95**2 * variance
        if clearance <= 0:
            return np.full((len(gap), 3), nan)
        centre = (gap * abs(level) - Z_95**2 * shared) / clearance
        reach = np.sqrt(np.maximum(centre**2 - (gap**2 - Z_95**2 * own) / clearance, 0))
        lifts = np.stack([centre - reach, gap / abs(level), centre + reach], axis=1)
        lifts[control] = nan
        return np.maximum(lifts, -1) if self.is_rate else lifts

    @property
    def _known(self) -> Array:
        return np.flatnonzero(~np.isnan(self.mean))

    def _bounded(self, values: Array) -> Array:
        return values.clip(0, 1) if self.is_rate else values


def _contest(mean: Array, covariance: Array, ceilings: Array) -> tuple[Array, float]:
    """Each variant's chance of being the highest, and the expected loss of the leader."""
    order = np.argsort(-ceilings)
    contenders = order[: max(np.count_nonzero(ceilings > _NO_CHANCE), 2)]
    mean, covariance = mean[contenders], covariance[np.ix_(contenders, contenders)]
    best = np.zeros(len(ceilings))
    if len(contenders) == 2:
        error = np.sqrt(gap_variances(covariance)[0, 1])
        score = (mean[1] - mean[0]) / error
        best[contenders] = ndtr([-score, score])
        return best, float(error * expected_excess(score))
    best[contenders], loss = _lattice_contest(mean, covariance)
    # The lattice's error must not show as a P(best) above the chance of beating one rival.
    best = np.minimum(best / best.sum(), ceilings)
    room = ceilings - best
    return best + room * max(1 - best.sum(), 0) / max(room.sum(), 1e-300), loss


def _lattice_contest(mean: Array, covariance: Array) -> tuple[Array, float]:
    """The same where the first variant leads.

    At each point, each variant in turn is integrated exactly given the others. That makes the
    integrand smooth, and a small chance or loss does not come out as zero.
    """
    root = _root(covariance)
    pull = np.linalg.inv(root)
    deviation = 1 / np.linalg.norm(pull, axis=0)  # of each variant, given the others
    best, loss = np.zeros(len(mean)), 0.0
    steps = np.sqrt(_primes(len(mean)))  # Richtmyer's lattice, folded to make it periodic
    for block in range(_BLOCKS):
        points = np.outer(block * _BLOCK + np.arange(_BLOCK) + 0.5, steps) % 1
        scores = ndtri(np.abs(2 * points - 1))
        scores = np.concatenate([scores, -scores])
        values = mean + scores @ root.T
        centres = values - scores @ pull * deviation**2
        second, first = np.partition(values, -2, axis=1)[:, -2:].T[..., None]
        ahead = (centres - np.where(values == first, second, first)) / deviation
        chances = ndtr(ahead)
        best += chances.sum(axis=0)
        loss += (deviation * density(ahead) + (centres - values[:, :1]) * chances)[:, 1:].sum()
    count = 2 * _BLOCKS * _BLOCK
    return best / count, max(loss / count, 0.0)


def _root(covariance: Array) -> Array:
    """A square root whose first columns matter most, since a lattice is best in its first axes."""
    scale = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    root: Array = scale[:, None] * vectors * np.sqrt(np.maximum(values, 1e-15))
    return root[:, ::-1]


def _primes(count: int) -> Array:
    numbers = np.arange(2, 10 * count)  # enough for thousands
    for divisor in range(2, int((10 * count) ** 0.5) + 1):
        numbers = numbers[(numbers % divisor > 0) | (numbers == divisor)]
    return numbers[:count]
