"""Gauss-Legendre panels that resolve every variant's posterior, however narrow or skewed.

Each row of a family gets panels of its own. A mass is a density times its node's weight.
"""

from __future__ import annotations  # or each call would build its inner functions' types

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.polynomial import legendre

from likelier.stats.arrays import Array
from likelier.stats.families.base import Family, Precision

T = TypeVar("T")

_ORDER = 12
_POINTS, _WEIGHTS = legendre.leggauss(_ORDER)
_UNIT_POINTS, _UNIT_WEIGHTS = (_POINTS + 1) / 2, _WEIGHTS / 2
# A panel's masses, times these, give the Legendre series of its density, the series of that
# density's integral, and the integral up to each node.
_SERIES = legendre.legvander(_POINTS, _ORDER - 1) * (np.arange(_ORDER) + 0.5)
_INTEGRAL = legendre.legint(_SERIES, lbnd=-1, axis=1)
_RUNNING = _INTEGRAL @ legendre.legvander(_POINTS, _ORDER).T
_WHOLE = np.ones(_ORDER)
_LAST_TERMS = _SERIES[:, -2:] / _ORDER
_FEW_CUTS = 20  # quicker to use as they are than to merge
_MOST_PANELS = 2_000  # far more than any posterior needs: past it, the roughness is rounding


@dataclass(frozen=True)
class Grid:
    """A family, tabulated."""

    edges: Array  # (rows, panels + 1)
    nodes: Array  # (rows, n), positions
    weights: Array  # (rows, n)
    total: Array  # (rows, variants, 1), the integral of exp(log_density)
    mass: Array  # (rows, variants, n), summing to one
    before: Array  # (rows, variants, panels), the mass below each panel
    cdf: Array  # (rows, variants, n)

    def cdf_at(self, position: Array, variant: int) -> Array:
        """One variant's distribution function between the nodes, at positions (rows, n)."""
        position = np.clip(position, self.edges[:, :1], self.edges[:, -1:])
        rows = np.arange(len(position))[:, None]
        panel = (position[..., None] > self.edges[:, None, 1:]).sum(-1)
        left, right = self.edges[rows, panel], self.edges[rows, panel + 1]
        series = self.mass[:, variant].reshape(len(rows), -1, _ORDER) @ _INTEGRAL
        terms = legendre.legvander(2 * (position - left) / (right - left) - 1, _ORDER)
        within = np.einsum("rnt,rnt->rn", series[rows, panel], terms)
        cdf: Array = self.before[rows, variant, panel] + within
        return cdf.clip(0, 1)


def tabulate(
    family: Family, precision: Precision, integrand: Callable[[Grid], Array] | None = None
) -> Grid:
    """Tabulate a family on panels that resolve its densities, and the integrand's masses too."""

    def evaluate(edges: Array) -> tuple[Grid, Array]:
        grid = _tabulate_on(edges, family)
        return grid, np.concatenate([grid.mass, integrand(grid)], 1) if integrand else grid.mass

    return refine(_merge(family.cuts(precision.scores)), evaluate, precision.roughness)


def refine(edges: Array, evaluate: Callable[[Array], tuple[T, Array]], tolerance: float) -> T:
    """Halve rough panels until none is left, and return what `evaluate` then gives.

    From edges, `evaluate` computes a result and the masses, (rows, any, n), that it rests on.
    """
    while edges.shape[1] <= _MOST_PANELS:
        result, masses = evaluate(edges)
        last_terms = np.abs(masses.reshape(*masses.shape[:2], -1, _ORDER) @ _LAST_TERMS)
        if last_terms.max() <= tolerance:
            return result
        missed = last_terms.max(axis=1).max(axis=-1)
        # Every row halves as many panels, so that the rows stay one array.
        count = max((missed > tolerance).sum(axis=1).max(), 1)
        roughest = np.argsort(-missed, axis=1)[:, :count]
        middles = np.take_along_axis((edges[:, 1:] + edges[:, :-1]) / 2, roughest, axis=1)
        edges = np.sort(np.concatenate([edges, middles], axis=1))
    raise ArithmeticError("A posterior could not be integrated to the promised precision.")


def roughness(masses: Array) -> Array:
    """The mass that each panel's polynomial may miss, from its masses (panels, nodes)."""
    missed: Array = np.abs(masses @ _LAST_TERMS).max(axis=1)
    return missed


def nodes_and_weights(edges: Array) -> tuple[Array, Array]:
    """The quadrature rule, as two arrays (rows, n), of the panels between these edges."""
    left = edges[:, :-1, None]
    width = edges[:, 1:, None] - left
    nodes, weights = left + width * _UNIT_POINTS, width * _UNIT_WEIGHTS
    return nodes.reshape(len(edges), -1), weights.reshape(len(edges), -1)


def _tabulate_on(edges: Array, family: Family) -> Grid:
    nodes, weights = nodes_and_weights(edges)
    # The floor keeps far tails out of the subnormal numbers, on which arithmetic crawls.
    mass = family.log_density(nodes)
    np.exp(np.maximum(mass, -200.0, out=mass), out=mass)
    mass *= weights[:, None]
    # Many small products, unlike one large one, leave the cores to the caller's own threads.
    by_panel = mass.reshape(*mass.shape[:2], -1, _ORDER)
    panel_mass = by_panel @ _WHOLE
    up_to = panel_mass.cumsum(axis=-1)
    total = up_to[..., -1:]
    by_panel /= total[..., None]
    before = (up_to - panel_mass) / total
    cdf = by_panel @ _RUNNING
    cdf += before[..., None]
    mass = by_panel.reshape(mass.shape)
    return Grid(edges, nodes, weights, total, mass, before, cdf.reshape(mass.shape))


def _merge(cuts: Array) -> Array:
    """All variants' cuts as one rising sequence for each row.

    Each cut moves to a multiple of a power of two that is no larger than the gaps beside it, so
    that similar variants share their panels, and a thousand need few more than two.
    """
    if len(cuts) == 1 and cuts.size <= _FEW_CUTS:
        return np.array([sorted(set(cuts.ravel().tolist()))])
    gaps = cuts[..., 1:] - cuts[..., :-1]
    gaps = np.concatenate([gaps[..., :1], gaps, gaps[..., -1:]], axis=-1)
    step = np.exp2(np.floor(np.log2(np.minimum(gaps[..., 1:], gaps[..., :-1]))))
    multiples = cuts / step
    multiples[..., 0] -= 0.5  # the ends move only outward
    multiples[..., -1] += 0.5
    edges = np.sort((np.rint(multiples) * step).reshape(len(cuts), -1))
    # Repeats go to the end of their row, where any that must stay make panels of no width.
    repeated = edges[:, 1:] == edges[:, :-1]
    np.copyto(edges[:, 1:], edges[:, -1:].copy(), where=repeated)
    edges.sort()
    return edges[:, : edges.shape[1] - repeated.sum(axis=1).min()]
