"""About how many more units a test needs, if its traffic keeps the same shares.

These are normal approximations, taken at the median of the gaps that a larger test would show.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from likelier.stats.evidence import is_proof
from likelier.stats.posterior import Array

_GROWTH = 1 + np.concatenate([[0], np.geomspace(0.02, 1e6, 80)])  # the test's size, now and later
_GROWTH_AND_ONE = np.stack([_GROWTH, np.ones_like(_GROWTH)])
_LOG_PEAK = -0.5 * float(np.log(2 * np.pi))  # of a standard normal's density
_MEDIAN_SQUARE = float(ndtri(0.75)) ** 2  # of a standard normal


@dataclass(frozen=True)
class Forecast:
    """A test as it stands: each variant's estimate, the variance of one unit, and its units."""

    estimate: list[float]
    variance: list[float]
    units: list[float]

    def units_to_shrink_loss(self, variant: int, factor: float) -> int | None:
        """More units until the variant's expected loss is this factor of what it is now."""
        gap, error = self._against_each(variant)
        below = gap / -error
        loss = np.vecdot(error.T, (np.exp(_LOG_PEAK - 0.5 * below * below) + below * ndtr(below)).T)
        return self._more_units(loss <= factor * loss.item(0))

    def units_to_shrink_error(self, variant: int, factor: float) -> int | None:
        """More units until the chance that the variant is not the best shrinks by this factor."""
        gap, error = self._against_each(variant)
        total = ndtr(gap / -error).sum(axis=0)
        return self._more_units(total <= factor * total.item(0))

    def units_to_prove(self, variant: int, control: int) -> int | None:
        """More units until the variant is told from the control, or the control from all."""
        others = [other for other in range(len(self.units)) if other != variant]
        rival = control
        if variant == control:
            rival = min(others, key=lambda other: self._squared_score(control, other))
        gap, error = self._against(variant, [rival])
        size = 1 / (1 / max(self.units[variant], 1) + 1 / max(self.units[rival], 1))
        return self._more_units(is_proof(gap[0] / error[0], size * _GROWTH, len(others)))

    def _squared_score(self, j: int, k: int) -> float:
        variance = sum(self.variance[x] / (self.units[x] + 1) for x in (j, k))
        return (self.estimate[j] - self.estimate[k]) ** 2 / variance

    def _against_each(self, variant: int) -> tuple[Array, Array]:
        return self._against(variant, [x for x in range(len(self.units)) if x != variant])

    def _against(self, variant: int, others: list[int]) -> tuple[Array, Array]:
        """The sizes of the gaps to these variants, and their standard errors, (others, sizes)."""
        estimate, variance, units = self.estimate, self.variance, self.units
        # A variance falls as 1 / (units + 1), so that a variant with no traffic keeps its own.
        figures = np.array(
            [
                [(estimate[x] - estimate[variant]) ** 2, units[x] / variance[x], 1 / variance[x]]
                for x in (variant, *others)
            ]
        )
        own = 1 / (figures[:, 1:] @ _GROWTH_AND_ONE)
        both = own[1:] + own[0]
        # The gap will drift as it is learnt; this is close to the median of its square.
        square = np.hypot(figures[1:, :1], _MEDIAN_SQUARE * (both[:, :1] - both))
        return np.sqrt(square), np.sqrt(both)

    def _more_units(self, reached: Array) -> int | None:
        first = int(reached[1:].argmax()) + 1
        return rounded_up((_GROWTH.item(first) - 1) * sum(self.units)) if reached[first] else None


def rounded_up(units: float) -> int:
    """A forecast, to the two digits that it deserves."""
    step = 10 ** max(len(str(int(units))) - 2, 0)
    return int(-(-units // step) * step)
