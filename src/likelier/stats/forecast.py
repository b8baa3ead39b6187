"""About how many more units a test needs, if its traffic keeps the same shares.

These are normal approximations, taken at the median of the gaps that a larger test would show.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from likelier.stats.evidence import is_proof
from likelier.stats.normal import expected_excess
from likelier.stats.posterior import Array

GROWTH = 1 + np.concatenate([[0], np.geomspace(0.02, 1e6, 80)])  # the test's size, now and later
_GROWTH_AND_ONE = np.stack([GROWTH, np.ones_like(GROWTH)])
_MEDIAN_SQUARE = float(ndtri(0.75)) ** 2  # of a standard normal


@dataclass(frozen=True)
class Forecast:
    """A test as it stands: each variant's estimate, the variance of one unit, and its units."""

    estimate: list[float]
    variance: list[float]
    units: list[float]

    def units_to_shrink_loss(self, variant: int, factor: float) -> int | None:
        """More units until the variant's expected loss is this factor of what it is now."""
        gap, error = self._against(variant, self._others(variant))
        loss = np.vecdot(error.T, expected_excess(gap / -error).T)
        return self._more_units(loss <= factor * loss.item(0))

    def units_to_shrink_error(self, variant: int, factor: float) -> int | None:
        """More units until the chance that the variant is not the best shrinks by this factor."""
        gap, error = self._against(variant, self._others(variant))
        total = ndtr(gap / -error).sum(axis=0)
        return self._more_units(total <= factor * total.item(0))

    def units_to_prove(self, variant: int, control: int) -> int | None:
        """More units until the variant is told from the control, or the control from all."""
        rivals = self._others(control) if variant == control else [control]
        gap, error = self._against(variant, rivals)
        scores = gap / error
        closest = int(scores[:, 0].argmin())
        size = self._size(variant, rivals[closest]) * GROWTH
        return self._more_units(is_proof(scores[closest], size, len(self.units) - 1))

    def _against(self, variant: int, others: list[int]) -> tuple[Array, Array]:
        """The sizes of the gaps to these variants, and their standard errors, (others, sizes)."""
        squares = np.array([[(self.estimate[x] - self.estimate[variant]) ** 2] for x in others])
        both = self._variances(variant, others)
        # The gap will drift as it is learnt; this is close to the median of its square.
        square = np.hypot(squares, _MEDIAN_SQUARE * (both[:, :1] - both))
        return np.sqrt(square), np.sqrt(both)

    def _others(self, variant: int) -> list[int]:
        return [x for x in range(len(self.units)) if x != variant]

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


def rounded_up(units: float) -> int:
    """A forecast, to the two digits that it deserves."""
    step = 10 ** max(len(str(int(units))) - 2, 0)
    return int(-(-units // step) * step)
