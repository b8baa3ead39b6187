"""What the integrals need to know of a posterior, whatever its family."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from likelier.stats.arrays import Array


class Scale(Protocol):
    """An unbounded axis on which a family's densities are smooth. Its points are positions."""

    @property
    def widest(self) -> float:
        """The widest 95% interval, in position, whose lifts a table of quantiles can follow."""

    def value(self, position: Array) -> Array:
        """The metric's value at each position."""

    def plus(self, position: Array, amount: Array) -> Array:
        """The position of value + amount: infinite if there is no such value."""

    def lifted(self, position: Array, log_factor: Array) -> Array:
        """The position of the value after a lift of exp(log_factor) - 1, likewise."""

    def contrasts(self, table: Array, variant_index: Array, control_index: Array) -> Array:
        """A rising function of each later variant's lift over the first, at pairs of quantiles.

        The table holds positions, (variants, components, scores). Along the indices' last axis
        the variant's score rises and the control's falls, and the contrast must rise.
        """

    def lift(self, contrast: Array) -> Array:
        """The lift that each contrast stands for."""


class Family(Protocol):
    """A table of independent distributions: a row for each component, a column for each variant."""

    @property
    def scale(self) -> Scale:
        """The axis that densities and cuts refer to."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of variants."""

    @property
    def mean(self) -> Array:
        """The mean values, (rows, variants)."""

    def take(self, rows: Array | slice, variants: Array | slice) -> Self:
        """A part of the table, indexed as an array would be."""

    def log_density(self, position: Array) -> Array:
        """A new array (rows, variants, n) of log densities that peak near zero, at (rows, n)."""

    def cuts(self, scores: Array) -> Array:
        """Rising positions, (rows, variants, n), near the median and these normal scores from it.

        They may be rough, but the outermost must leave no more mass outside than a normal's would.
        A family of mixtures gives each part its own, (rows, variants, parts, n).
        """

    def draw(self, random: np.random.Generator) -> Array:
        """One value from each distribution, (rows, variants)."""


@dataclass(frozen=True)
class Precision:
    """How finely a posterior is integrated."""

    scores: Array  # where panels are cut, in standard deviations
    roughness: float  # the mass a panel's polynomial may miss; integrals err by about its square
    steps: int  # quantiles tabulated between the median and the end of a 95% interval
    last_step: float  # the miss, in standard deviations, from which one Newton step is enough


_WHOLE = np.ones(1)
FINE = Precision(np.array([1.5, 3.2, 5.2, 8.0]), roughness=1e-6, steps=24, last_step=0.05)
# A mixture's own weights are good to about 1e-5, so finer work on each component would be wasted.
COARSE = Precision(np.array([2.4, 5.6]), roughness=1e-3, steps=8, last_step=0.01)
# Robust pooling promises 1e-3.
ROUGH = Precision(np.array([2.0, 4.6]), roughness=5e-3, steps=5, last_step=0.05)


@dataclass(frozen=True)
class Components:
    """A weighted mixture of components, within each of which the variants are independent.

    An unpooled posterior has one component. A pooled one has one for each population that the
    variants may have come from.
    """

    weights: Array
    family: Family
    precision: Precision = COARSE

    @classmethod
    def independent(cls, family: Family) -> Self:
        """The posterior of a family that has one row."""
        return cls(_WHOLE, family, FINE)

    def draws(self, count: int, random: np.random.Generator) -> Array:
        """Independent joint draws, (count, variants)."""
        components = random.choice(len(self.weights), count, p=self.weights)
        return self.family.take(components, slice(None)).draw(random)

    def of_variants(self, variants: list[int]) -> Self:
        """The posterior of these variants, in this order."""
        if variants == [*range(self.family.shape[1])]:
            return self
        return type(self)(
            self.weights, self.family.take(slice(None), np.array(variants)), self.precision
        )

    def of_components(self, components: slice) -> Self:
        """A part of the mixture, with its weights as they are."""
        return type(self)(
            self.weights[components], self.family.take(components, slice(None)), self.precision
        )

    @property
    def mean(self) -> Array:
        """Each variant's posterior mean."""
        return self.weights @ self.family.mean
