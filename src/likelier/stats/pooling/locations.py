"""The posterior of a population's location at each of several spreads, on adaptive panels.

Where a variant may be an outlier, that posterior can have a narrow peak at every variant, on top
of a broad one. So the panels start from the variants, and each spread has as many as it needs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.integration.panels import nodes_and_weights, roughness
from likelier.stats.integration.threads import each_of

_LANDMARKS = 8  # variants picked by rank, and as many again by precision
_REACH = 5.5  # standard deviations
_MOST_HALVINGS = 60  # past a float's digits
_MOST_TERMS = 30_000  # of the likelihood at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Population:
    """A hierarchical model, as a posterior over its population's location and spread."""

    # The log posterior at locations (rows, n), given each row's spread (rows, 1).
    log_posterior: Callable[[Array, Array], Array]
    centres: Array  # roughly the location that each variant suggests,
    errors: Array  # its standard error,
    stretch: Array  # and the standard deviation that one unit of spread adds to that
    bounds: Callable[[Array], Array]  # rising locations (rows, n) that span these spreads' mass
    # The location's standard error with no spread, and a spread past all the mass.
    spreads: tuple[float, float]
    bend: float = np.inf  # a move in the location that changes the variants' shapes

    def log_density(self, location: Array, spread: Array) -> Array:
        """The log posterior at locations (rows, n) and spreads (rows,)."""
        step = max(_MOST_TERMS // (location.shape[1] * len(self.centres)), 1)
        parts = [slice(start, start + step) for start in range(0, len(spread), step)]
        done = each_of(lambda p: self.log_posterior(location[p], spread[p, None]), parts)
        return np.concatenate(done)


class Panels(NamedTuple):
    """Gauss-Legendre panels, in the order of the spreads that they belong to."""

    row: Array  # (panels,), an index into the spreads
    location: Array  # (panels, nodes)
    log_density: Array
    log_mass: Array


def tabulate_locations(
    population: Population, spread: Array, log_weights: Array, tolerance: float, depth: float
) -> Panels:
    """Halve panels until each is smooth, to a tolerance that is a share of the mass.

    A panel whose log mass is `depth` below the whole is left as it is.
    """
    row, ends = _first_panels(population, spread)
    found = []
    log_settled = np.full(len(spread), -np.inf)
    for _ in range(_MOST_HALVINGS):
        location, weights = nodes_and_weights(ends)
        log_density = population.log_density(location, spread[row])
        log_mass = log_density + np.log(weights) + log_weights[row, None]
        top = log_mass.max(axis=1)
        mass = np.exp(np.maximum(log_mass - top[:, None], -200))
        log_panel, log_rows = top + np.log(mass.sum(axis=1)), log_settled.copy()
        np.logaddexp.at(log_rows, row, log_panel)
        may_reach, log_all = top + _hidden_rise(log_density), np.logaddexp.reduce(log_rows)
        # A light row may be rougher for its mass than a heavy one.
        log_limit = np.log(tolerance) + (log_rows[row] + log_all) / 2
        rough = np.log(roughness(mass) + 1e-300) + may_reach > log_limit
        rough &= may_reach > log_all - depth
        found.append([part[~rough] for part in (row, location, log_density, log_mass)])
        if not rough.any():
            break
        np.logaddexp.at(log_settled, row[~rough], log_panel[~rough])
        low, high = ends[rough].T
        middle = (low + high) / 2
        row, ends = (
            np.tile(row[rough], 2),
            np.concatenate([[low, middle], [middle, high]], axis=1).T,
        )
    parts = [np.concatenate(part) for part in zip(*found, strict=True)]
    order = np.argsort(parts[0], kind="stable")
    return Panels(*(part[order] for part in parts))


def _hidden_rise(log_density: Array) -> Array:
    """How far a peak between a panel's nodes may rise above them, going by the fall beside it."""
    panel, top = np.arange(len(log_density)), log_density.argmax(axis=1)
    left = log_density[panel, np.maximum(top - 1, 0)]
    right = log_density[panel, np.minimum(top + 1, log_density.shape[1] - 1)]
    fall: Array = log_density[panel, top] - np.minimum(left, right)
    return fall / 3


def _first_panels(population: Population, spread: Array) -> tuple[Array, Array]:
    """Each panel's row and ends: no peak lies unseen in a panel far wider than itself."""
    # A peak that matters is a cluster of many variants, or is at one of the most precise.
    keys = population.errors, population.centres
    by_rank, by_error = np.lexsort(keys), np.lexsort(keys[::-1])
    ranks = np.linspace(0, len(by_rank) - 1, _LANDMARKS + 2)[1:-1].round().astype(int)
    picked = np.union1d(by_rank[ranks], by_error[:_LANDMARKS])
    centre = population.centres[picked]
    reach = _REACH * np.hypot(
        population.errors[picked], spread[:, None] * population.stretch[picked]
    )
    # Cuts move outward to multiples of a power of two, so that similar variants share them.
    unit = population.errors.min()  # so that the metric's own units move no cut
    step = unit * np.exp2(np.floor(np.log2(reach / unit)))
    middle = np.median(centre)
    below, above = (
        np.floor((centre - middle - reach) / step),
        np.ceil((centre - middle + reach) / step),
    )
    bounds = population.bounds(spread)
    below, above = below * step, above * step
    tails = 3 * below.min(axis=1), 3 * above.max(axis=1)
    cuts = np.column_stack([below, above, *tails, np.zeros_like(spread)])
    edges = np.concatenate([middle + cuts, bounds], axis=1)
    edges = np.sort(edges.clip(bounds[:, :1], bounds[:, -1:]))
    row, panel = np.nonzero(edges[:, 1:] > edges[:, :-1])
    return row, np.column_stack([edges[row, panel], edges[row, panel + 1]])
