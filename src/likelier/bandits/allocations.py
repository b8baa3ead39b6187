"""How traffic is divided. Each way gives its shares, and draws choices that follow them.

A draw needs no integral, so one choice is quick. Arrays have a row for each run.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.decision import mass_of_best, prob_best
from likelier.stats.families.base import Family, Precision
from likelier.stats.families.beta import Betas
from likelier.stats.integration.panels import tabulate

_MOST_DENSITIES = 100  # tabulated at once: more would no longer fit the processor's cache
_FEW_DRAWS = 10  # quicker one by one than as an array, which NumPy takes long to check


class Allocation(Protocol):
    """A distribution over the variants, in each run."""

    def shares(self, precision: Precision) -> Array:
        """Each variant's chance of being chosen, (runs, variants)."""

    def draw(self, random: np.random.Generator) -> Array:
        """One variant's place for each run."""


@dataclass
class Weighted:
    """In proportion to these weights."""

    weights: Array

    def shares(self, precision: Precision) -> Array:
        shares: Array = self.weights / self.weights.sum(axis=-1, keepdims=True)
        return shares

    def draw(self, random: np.random.Generator) -> Array:
        chosen: Array = (self._ends > random.random((len(self._ends), 1))).argmax(axis=-1)
        return chosen

    @cached_property
    def _ends(self) -> Array:
        sums = self.weights.cumsum(axis=-1)
        ends: Array = sums / sums[:, -1:]
        return ends


def largest(scores: Array) -> Weighted:
    """The variant with the largest score. Ties share equally."""
    return Weighted(scores == scores.max(axis=-1, keepdims=True))


@dataclass
class LargestDraw:
    """The variant whose draw from its distribution is largest: as shares, P(best)."""

    family: Family

    def shares(self, precision: Precision) -> Array:
        runs, variants = self.family.shape
        step = max(_MOST_DENSITIES // variants, 1)
        chances = []
        for start in range(0, runs, step):
            part = self.family.take(slice(start, start + step), slice(None))
            chances.append(prob_best(mass_of_best(tabulate(part, precision), 1)))
        return Weighted(np.concatenate(chances)).shares(precision)

    def draw(self, random: np.random.Generator) -> Array:
        family = self.family
        if isinstance(family, Betas) and len(family.a) == 1 and family.a.size <= _FEW_DRAWS:
            draws = [*map(random.beta, family.a[0].tolist(), family.b[0].tolist())]
            return np.array([draws.index(max(draws))])
        chosen: Array = family.draw(random).argmax(axis=-1)
        return chosen


@dataclass
class Mixed:
    """One allocation, but with this chance another."""

    usual: Allocation
    other: Allocation
    chance: float | Array  # one for all runs, or (runs,)

    def shares(self, precision: Precision) -> Array:
        chance = np.reshape(self.chance, (-1, 1))
        usual, other = self.usual.shares(precision), self.other.shares(precision)
        shares: Array = (1 - chance) * usual + chance * other
        return shares

    def draw(self, random: np.random.Generator) -> Array:
        usual = self.usual.draw(random)
        is_other = random.random(len(usual)) < self.chance
        if not np.count_nonzero(is_other):
            return usual
        return np.where(is_other, self.other.draw(random), usual)
