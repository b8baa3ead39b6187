"""About how many more units a test needs, if its traffic keeps the same shares.

These are normal approximations, taken at the median of the gaps that a growing test would show.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from likelier.stats.arrays import Array
from likelier.stats.evidence import is_proof
from likelier.stats.normal import expected_excess
from likelier.stats.pooling.means import WIDER_ERRORS
from likelier.stats.pooling.risk import pooled_risk

# The test's size, now and later, in steps that are finer where most forecasts fall.
GROWTH = 1 + np.concatenate([[0], np.geomspace(0.02, 30, 60), np.geomspace(40, 1e6, 20)])
_GROWTH_AND_ONE = np.stack([GROWTH, np.ones_like(GROWTH)])
# The share of a gap's drift, as a variance, that adds to its square. At one later look the median
# would be 0.45, but looks on the way catch its peaks. This is fitted to simulated tests.
_DRIFT = 0.75
_LEAST_DOUBT = 0.3  # the share of a gap's variance that pooling leaves, where there is no gap
_SCORES = np.linspace(0, 8, 33)


@dataclass(frozen=True)
class Forecast:
    """A test as it stands: each variant's estimate and mean, a unit's variance, and its units."""

    estimate: list[float]
    observed: list[float]
    variance: list[float]
    units: list[float]
    is_pooled: bool = False  # then the estimates are nearer to one another than the means

    def units_to_shrink_loss(self, variant: int, factor: float) -> int | None:
        """More units until the variant's expected loss is this factor of what it is now."""
        gap, error = self._against(variant, self._others(variant))
        score = gap / error
        losses = _pooled_pair(score, as_chance=False) if self.is_pooled else expected_excess(-score)
        loss = np.vecdot(error.T, losses.T)
        return self._more_units(loss <= factor * loss.item(0))

    def units_to_shrink_error(self, variant: int, factor: float) -> int | None:
        """More units until the chance that the variant is not the best shrinks by this factor."""
        gap, error = self._against(variant, self._others(variant))
        score = gap / error
        total = (_pooled_pair(score, as_chance=True) if self.is_pooled else ndtr(-score)).sum(
            axis=0
        )
        return self._more_units(total <= factor * total.item(0))

    def units_to_prove(self, variant: int, control: int) -> int | None:
        """More units until the variant is told from the control, or the control from all."""
        rivals = self._others(control) if variant == control else [control]
        gap, error = self._against(variant, rivals)
        rival = rivals[0]
        if len(rivals) > 1:
            closest = int((gap / error)[:, 0].argmin())
            rival, gap, error = rivals[closest], gap[closest:], error[closest:]
        scores, size = gap[0] / error[0], self._size(variant, rival)
        return self._more_units(is_proof(scores, size * GROWTH, len(self.units) - 1))

    def _against(self, variant: int, others: list[int]) -> tuple[Array, Array]:
        """The gaps that the data would show to these variants, with errors, (others, sizes)."""
        both = self._variances(variant, others)
        now, share = both[:, :1], both / both[:, :1]  # of the data, that is in already
        believed, seen = (
            np.array([[x[other] - x[variant]] for other in others])
            for x in (self.estimate, self.observed)
        )
        # The gap will drift as it is learnt. The more close rivals, the less a lead can widen.
        drift = _DRIFT
        if len(others) > 1:
            misfit = believed**2 / now
            drift *= 2 / (1 + np.exp((misfit.min() - misfit) / 2).sum())
        if not self.is_pooled:
            return np.sqrt(believed**2 + drift * (now - both)), np.sqrt(both)
        # What pooling discounts fades from the data only slowly, and a true gap is in less doubt.
        doubt = np.clip(np.abs(believed) / (np.abs(seen) + 1e-300), _LEAST_DOUBT, 1)
        later = share * seen + (1 - share) * believed
        noise = now * (1 - share) * (share + (1 - share) * doubt)
        return np.sqrt(later**2 + drift * noise), np.sqrt(both)

    def _others(self, variant: int) -> list[int]:
        return [
            x for x in range(len(self.units)) if x != variant and not math.isnan(self.estimate[x])
        ]

    def _size(self, j: int, k: int) -> float:
        return 1 / (1 / max(self.units[j], 1) + 1 / max(self.units[k], 1))

    def _variances(self, variant: int, others: list[int]) -> Array:
        """Of the gaps to these variants, (others, sizes)."""
        variance, units = self.variance, self.units
        # A variance falls as 1 / (units + 1), so that a variant with no traffic keeps its own.
        figures = np.array([[units[x] / variance[x], 1 / variance[x]] for x in (variant, *others)])
        own = 1 / (figures @ _GROWTH_AND_ONE)
        both: Array = own[1:] + own[0]
        return both

    def _more_units(self, reached: Array) -> int | None:
        first = int(reached[1:].argmax()) + 1
        return rounded_up((GROWTH.item(first) - 1) * sum(self.units)) if reached[first] else None


def _pooled_pair(score: Array, as_chance: bool) -> Array:
    """The leader's loss in the gap's standard errors, or its chance of being the worse."""
    risk: Array = np.exp(np.interp(score, _SCORES, _log_risks(as_chance)))
    return risk


@cache
def _log_risks(as_chance: bool) -> Array:
    values, wider = np.outer([0, 2**0.5], _SCORES), np.full(len(_SCORES), WIDER_ERRORS)
    risks, _ = pooled_risk(values, wider, wider, as_chance)
    logs: Array = np.log(risks if as_chance else risks / 2**0.5)
    return logs


def rounded_up(units: float) -> int:
    """A forecast, to the two digits that it deserves."""
    step = 10 ** max(len(str(int(units))) - 2, 0)
    return int(-(-units // step) * step)
