"""The posterior of a mean score, Σ score · share, where the shares are Dirichlet."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.families.scales import Linear

_MOST_STEPS = 100


@dataclass(frozen=True)
class MeanScores:
    """A table of mean scores, as a `Family`."""

    scale: Linear
    scores: Array  # in positions, (categories,)
    shapes: Array  # (rows, variants, categories)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shapes.shape[:2]

    @property
    def mean(self) -> Array:
        return self.scale.value(self.moments()[0][..., 0])

    def take(self, rows: Array | slice, variants: Array | slice) -> Self:
        return replace(self, shapes=self.shapes[rows, variants].copy())

    def log_density(self, position: Array) -> Array:
        # The score is x where Σ (score - x) G = 0, for independent Gamma variables G. This is the
        # saddlepoint density of that sum at zero, with its first correction. It is exact for two
        # categories.
        lowest, highest = self.scores.min(), self.scores.max()
        inside = (position > lowest) & (position < highest)
        place = np.where(inside, position, (lowest + highest) / 2)[:, None]
        gaps = self.scores[:, None, None, None] - place  # (categories, rows, 1, n)
        shapes = np.moveaxis(self.shapes, -1, 0)[..., None]
        tilt = _saddlepoint(shapes, gaps)
        tilted = gaps / (1 - tilt * gaps)
        squares = shapes * tilted * tilted
        second, third, fourth = (
            x.sum(axis=0) for x in (squares, squares * tilted, squares * tilted**2)
        )
        correction = 0.75 * fourth / second**2 - 5 / 6 * third**2 / second**3
        total = shapes.sum(axis=0)
        at_peak = self.moments()[1] ** 2 * total * (total + 1)
        log_density = (
            correction
            - (shapes * np.log1p(-tilt * gaps)).sum(axis=0)
            - np.log(second / at_peak) / 2
        )
        return np.where(inside[:, None], log_density, -np.inf)

    def cuts(self, scores: Array) -> Array:
        centre, deviation = self.moments()
        # A sub-gamma bound: a rare category gives a tail that is exponential.
        reach = scores * deviation + scores**2 / 2 * np.ptp(self.scores) / self.shapes.sum(
            -1, keepdims=True
        )
        return np.concatenate([centre - reach[..., ::-1], centre, centre + reach], axis=-1)

    def draw(self, random: np.random.Generator) -> Array:
        weights = random.standard_gamma(self.shapes)
        return self.scale.value(weights @ self.scores / weights.sum(axis=-1))

    def moments(self) -> tuple[Array, Array]:
        """The mean and the standard deviation in positions, each (rows, variants, 1)."""
        total = self.shapes.sum(axis=-1, keepdims=True)
        centre = (self.shapes @ self.scores)[..., None] / total
        squares = (self.shapes * (self.scores - centre) ** 2).sum(axis=-1, keepdims=True)
        return centre, np.sqrt(squares / (total * (total + 1)))


def _saddlepoint(shapes: Array, gaps: Array) -> Array:
    """The tilt at which Σ shape · gap / (1 - tilt · gap) = 0, summed over the first axis."""
    lowest, highest = 1 / gaps.min(axis=0), 1 / gaps.max(axis=0)
    tilt: Array = np.zeros(np.broadcast_shapes(shapes.shape, gaps.shape)[1:])
    for _ in range(_MOST_STEPS):
        tilted = gaps / (1 - tilt * gaps)
        slope = (shapes * tilted).sum(axis=0)
        step = -slope / (shapes * tilted * tilted).sum(axis=0)
        # A step may go most of the way to a pole, but never past it.
        tilt = tilt + np.clip(step, 0.9 * (lowest - tilt), 0.9 * (highest - tilt))
        if (-step * slope).max() < 1e-9:
            break
    return tilt
