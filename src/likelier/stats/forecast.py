"""About how many more units a test needs, if its traffic keeps the same shares.

These are normal approximations, taken at the median of the gaps that a larger test would show.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from likelier.stats.evidence import is_proof
from likelier.stats.posterior import Array

_GROWTH = 1 + np.concatenate([[0], np.geomspace(0.02, 1e6, 80)])  # the test's size, now and later
_MEDIAN_SQUARE = float(ndtri(0.75)) ** 2  # of a standard normal


@dataclass(frozen=True)
class Forecast:
    """A test as it stands: each variant's estimate, the variance of one unit, and its units."""

    estimate: list[float]
    variance: list[float]
    units: list[float]

    def units_to_shrink_loss(self, variant: int, factor: float) -> int | None:
        """More units until the variant's expected loss is this factor of what it is now."""
        score, error = self._against_each(variant)
        loss = error * (np.exp(-0.5 * score**2) / (2 * np.pi) ** 0.5 - score * ndtr(-score))
        total = loss.sum(axis=1)
        return self._more_units(total <= factor * total[0])

    def units_to_shrink_error(self, variant: int, factor: float) -> int | None:
        """More units until the chance that the variant is not the best shrinks by this factor."""
        total = ndtr(-self._against_each(variant)[0]).sum(axis=1)
        return self._more_units(total <= factor * total[0])

    def units_to_prove(self, variant: int, control: int) -> int | None:
        """More units until the variant is told from the control, or the control from all."""
        scores = self._against_each(variant)[0]
        column = scores[0].argmin() if variant == control else control - (control > variant)
        rival = column + (column >= variant)
        size = 1 / (1 / max(self.units[variant], 1) + 1 / max(self.units[rival], 1))
        return self._more_units(is_proof(scores[:, column], size * _GROWTH, len(self.units) - 1))

    def _against_each(self, variant: int) -> tuple[Array, Array]:
        """The z-scores and standard errors against each other variant, (sizes, variants - 1)."""
        figures = list(zip(self.estimate, self.variance, self.units, strict=True))
        estimate, unit_variance, units = np.array([figures.pop(variant), *figures]).T
        own = unit_variance / (units * _GROWTH[:, None] + 1)
        variance = own[:, 1:] + own[:, :1]
        gap = estimate[1:] - estimate[0]
        # The gap will drift as it is learnt; this is close to the median of its square.
        square = np.hypot(gap**2, _MEDIAN_SQUARE * (variance[0] - variance))
        return np.sqrt(square / variance), np.sqrt(variance)

    def _more_units(self, reached: Array) -> int | None:
        first = reached[1:].argmax() + 1
        return rounded_up((_GROWTH.item(first) - 1) * sum(self.units)) if reached[first] else None


def rounded_up(units: float) -> int:
    """A forecast, to the two digits that it deserves."""
    step = 10 ** max(len(str(int(units))) - 2, 0)
    return int(-(-units // step) * step)
