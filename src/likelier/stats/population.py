"""A small quadrature rule for the posterior of a population's location and spread."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from likelier.stats.locations import Panels, Population, tabulate_locations
from likelier.stats.posterior import Array

_NEGLIGIBLE = 14.0  # a log density this far below its peak is left out: about 1e-6
_SCAN = np.linspace(0, 1, 17)
_MOST_SPREADS = 300
_MOST_NODES = 12  # in one Gauss rule: a panel has no more


class Effort(NamedTuple):
    """How closely a rule follows the population's posterior."""

    spreads: int  # at least: a long range of them gets more
    spread_roughness: float
    location_roughness: float
    digits: float  # that the Gauss rules aim for
    miss: float  # allowed to one Gauss rule, in the mean of the log density
    left_out: float  # the weight of the lightest nodes, in all


CAREFUL = Effort(26, 1e-3, 1e-4, digits=7, miss=3e-7, left_out=2e-6)  # probabilities to 1e-4
QUICK = Effort(14, 1e-2, 1e-2, digits=4.7, miss=1e-4, left_out=2e-4)  # and to 1e-3


def population_nodes(
    population: Population, effort: Effort = CAREFUL
) -> tuple[Array, Array, Array]:
    """Locations, spreads and weights that stand for a posterior over the two.

    The density may keep mass at a spread of zero and have a long tail, so the spread is integrated
    on a scale that is linear below the first of the population's `spreads`, and logarithmic from
    there to the second. The location's nodes are placed afresh for each spread.
    """
    least_spread, most_spread = population.spreads

    def given(stretched: Array, weights: Array | float, tolerance: float) -> tuple[Panels, Array]:
        spread, log_weights = (
            least_spread * np.sinh(stretched),
            np.log(weights * np.cosh(stretched)),
        )
        panels = tabulate_locations(population, spread, log_weights, tolerance)
        starts = 12 * _starts(panels.row)
        return panels, np.logaddexp.reduceat(panels.log_mass.ravel(), starts)

    ends = 1e-3, np.arcsinh(most_spread / least_spread)
    low, high = _close_in(lambda stretched: given(stretched, 1.0, 0.1)[1], *ends)
    count = round(effort.spreads * max((high - low) / 6.5, 1))
    while True:
        stretched, weights, last_terms = _spread_rule(0 if low == ends[0] else low, high, count)
        panels, log_shares = given(stretched, weights, effort.location_roughness)
        log_total = np.logaddexp.reduce(log_shares)
        shares = np.exp(log_shares - log_total)
        # Two peaks, one with outliers and one without, need more spreads than one does.
        if np.abs(shares @ last_terms).max() < effort.spread_roughness or count > _MOST_SPREADS:
            break
        count += count // 2

    spread = least_spread * np.sinh(stretched)
    typical_spread = spread[np.searchsorted(shares.cumsum(), 0.5)]
    # How far a row's location moves its members, as a variance and in their own terms.
    # Among many members, the rows of little spread are lost in the middle of each one's posterior.
    members = len(population.centres)
    floor = typical_spread**2 * min(max(members / 100, 0.1), 1)
    sway = 1 / members + least_spread**2 / (spread**2 + floor)
    panels = panels._replace(log_mass=panels.log_mass - log_total)
    sway += _variances(panels) / population.bend**2
    location, row, weights = _compress(population, panels, spread, sway, effort)
    lightest = np.sort(weights)
    kept = weights >= lightest[np.searchsorted(lightest.cumsum(), effort.left_out)]
    return location[kept], spread[row[kept]], weights[kept] / weights[kept].sum()


def _close_in(
    log_density: Callable[[Array], Array], low: float, high: float
) -> tuple[float, float]:
    """Narrow a range until the density's peaks span most of it."""
    while True:
        points = low + (high - low) * _SCAN
        values = log_density(points)
        # A second, narrow peak may lie between two points. A steep fall beside one betrays it.
        rises, falls = np.diff(values, prepend=values[0]), -np.diff(values, append=values[-1])
        hidden = np.maximum(rises, falls).clip(0) / 3
        inside = np.flatnonzero(values + hidden > values.max() - _NEGLIGIBLE)
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(points) - 1)
        low, high = points[first], points[last]
        if last - first > len(points) // 2:
            return low, high


@cache
def _gauss_legendre(count: int) -> tuple[Array, Array, Array]:
    """Points, weights, and the two highest Legendre polynomials that the points can tell."""
    points, weights = legendre.leggauss(count)
    return points, weights, legendre.legvander(points, count - 1)[:, -2:]


def _spread_rule(low: float, high: float, count: int) -> tuple[Array, Array, Array]:
    """Gauss-Legendre nodes, crowded toward no spread, where a small margin's chance turns fast."""
    points, weights, last_terms = _gauss_legendre(count)
    first, last = low ** (2 / 3), high ** (2 / 3)
    roots = first + (last - first) * (points + 1) / 2
    return roots**1.5, weights * roots**0.5, last_terms


def _compress(
    population: Population, panels: Panels, spread: Array, sway: Array, effort: Effort
) -> tuple[Array, Array, Array]:
    """A few locations, with their rows and weights, that stand for all the panels' nodes.

    The log density bends wherever the members change shape or turn into outliers, so a rule must
    get its mean right. A row gets one Gauss rule if that is enough, and else one for each panel.
    """
    rules = []
    waiting = np.exp(panels.log_mass).sum(axis=1) > 1e-8
    for whole_rows in (True, False):
        for extra in range(0, _MOST_NODES, 2):
            if not waiting.any():
                break
            row, location, log_density, log_mass = (part[waiting] for part in panels)
            mass = np.exp(log_mass)
            starts = _starts(row) if whole_rows else np.arange(len(row))
            share = np.add.reduceat(mass.sum(axis=1), starts)
            counts = np.minimum(
                _nodes_needed(share, sway[row[starts]], effort) + extra, _MOST_NODES
            )
            nodes, weights = _gauss_rules(location, mass, starts, counts)
            found = np.vecdot(weights, population.log_density(nodes, spread[row[starts]]))
            miss = found - np.add.reduceat(np.vecdot(mass, log_density), starts)
            good = (np.abs(miss) < effort.miss) | (not whole_rows and extra + 2 >= _MOST_NODES)
            rows = np.broadcast_to(row[starts, None], nodes.shape)
            rules.append([part[good].ravel() for part in (nodes, rows, weights)])
            waiting[waiting] = ~good.repeat(np.diff(starts, append=len(row)))
    location, row, weights = (np.concatenate(part) for part in zip(*rules, strict=True))
    return location, row, weights


def _variances(panels: Panels) -> Array:
    """The location's variance in each row."""
    mass = np.exp(np.maximum(panels.log_mass, -200))
    total, first, second = (
        np.bincount(panels.row, np.vecdot(mass, panels.location**power)) for power in range(3)
    )
    variances: Array = np.maximum(second / total - (first / total) ** 2, 0)
    return variances


def _starts(row: Array) -> Array:
    return np.flatnonzero(np.diff(row, prepend=-1))


def _nodes_needed(weight: Array, sway: Array, effort: Effort) -> Array:
    """How many locations stand for one spread, given its share of the posterior.

    A Gauss rule gains digits at a steady rate, which falls as the location's sway grows.
    """
    digits = np.maximum(effort.digits + np.log10(weight), 0.1)
    counts: Array = np.ceil(digits * np.minimum(1 / np.log10(1 + 4 / sway), 3)).astype(int)
    return counts


def _gauss_rules(points: Array, masses: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    """For each run of panels, the Gauss rule that keeps its masses' moments (Golub-Welsch).

    The rules are rows of one length. Past a rule's count, its nodes have no weight.
    """
    run = np.arange(len(starts)).repeat(np.diff(starts, append=len(points)))

    def inner(one: Array, other: Array) -> Array:
        return np.add.reduceat(np.vecdot(one, other), starts)

    total = np.add.reduceat(masses.sum(axis=1), starts)
    centre = inner(masses, points) / total
    points = points - centre[run, None]
    # Lanczos's recurrence gives the matrix of "times x" in the masses' orthonormal polynomials.
    matrix = np.zeros((len(starts), counts.max(), counts.max()))
    vector, previous = np.sqrt(masses / total[run, None]), np.zeros_like(masses)
    for degree in range(counts.max()):
        following = points * vector - previous
        matrix[:, degree, degree] = middle = inner(following, vector)
        following -= middle[run, None] * vector
        norm = np.sqrt(inner(following, following)) + 1e-300
        goes_on = degree + 1 < counts
        matrix[:, degree + 1 : degree + 2, degree] = (norm * goes_on)[:, None]
        vector, previous = (
            following * (goes_on / norm)[run, None],
            vector * (norm * goes_on)[run, None],
        )
    nodes, vectors = np.linalg.eigh(matrix)
    return centre[:, None] + nodes, total[:, None] * vectors[:, 0] ** 2
