"""A small quadrature rule for the posterior of a population's location and spread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.pooling.lattice import lattice_nodes
from likelier.stats.pooling.locations import Panels, Population, tabulate_locations
from likelier.stats.pooling.spread import SpreadPrior

AS_NO_SPREAD = 1e-3  # of the location's standard error: any less is counted as this
_LOWEST = -2.6  # on the spread's scale, which leaves about 1e-7 of a flat density below it
_SCAN = np.linspace(0, 1, 17)
_MOST_SPREADS = 300
_MOST_NODES = 12  # in one Gauss rule: a panel has no more


class Effort(NamedTuple):
    """How closely a rule follows the population's posterior."""

    negligible: float  # a log density this far below its peak is left out
    scan_span: int  # the steps of a scan that the density must fill, for it to be the last
    scan_roughness: float  # of the locations, in a scan
    spreads: int  # at least: a long range of them gets more
    spread_ripple: float
    location_roughness: float
    digits: float  # that the Gauss rules aim for
    miss: float  # allowed to one Gauss rule, in the mean of the log density
    left_out: float  # the weight of the lightest nodes, in all


CAREFUL = Effort(  # probabilities to 1e-4
    negligible=14,
    scan_span=9,
    scan_roughness=0.1,
    spreads=26,
    spread_ripple=3e-3,
    location_roughness=1e-4,
    digits=7,
    miss=3e-7,
    left_out=2e-6,
)
QUICK = Effort(  # and to 1e-3
    negligible=9,
    scan_span=4,
    scan_roughness=1,
    spreads=20,
    spread_ripple=2.5e-2,
    location_roughness=2e-3,
    digits=4.7,
    miss=5e-5,
    left_out=2e-4,
)


def population_nodes(
    population: Population, prior: SpreadPrior | None, robust: bool
) -> tuple[Array, Array, Array]:
    """The rule for a model: to 1e-3 in probability if it is robust, and else to 1e-4."""
    if robust and prior and (nodes := lattice_nodes(population, prior)):
        return nodes
    return adaptive_nodes(population, QUICK if robust else CAREFUL)


def adaptive_nodes(population: Population, effort: Effort) -> tuple[Array, Array, Array]:
    """Locations, spreads and weights that stand for a posterior over the two.

    The density may keep mass at a spread of zero and have a long tail, so the spread is integrated
    on a scale that is logarithmic between the population's two `spreads`, and closes on zero
    doubly exponentially below the first. The density then fades at both ends, which suits the
    trapezoid rule. The location's nodes are placed afresh for each spread.
    """
    least_spread, most_spread = population.spreads

    def given(points: Array, tolerance: float) -> tuple[Array, Panels, Array]:
        """The spreads at these points of the scale, their panels, and the log density there."""
        log_spread = points - np.exp(-points)
        log_slope = log_spread + np.log1p(np.exp(-points))
        spread = least_spread * np.maximum(np.exp(log_spread), AS_NO_SPREAD)
        panels = tabulate_locations(population, spread, log_slope, tolerance, effort.negligible)
        starts = 12 * _starts(panels.row)
        return spread, panels, np.logaddexp.reduceat(panels.log_mass.ravel(), starts)

    ends = _LOWEST, np.log(most_spread / least_spread)
    low, high = _close_in(lambda points: given(points, effort.scan_roughness)[2], *ends, effort)
    count = round(effort.spreads * max((high - low) / 8, 1))
    while True:
        spread, panels, log_shares = given(np.linspace(low, high, count), effort.location_roughness)
        log_total = np.logaddexp.reduce(log_shares)
        shares = np.exp(log_shares - log_total)
        # Two peaks, one with outliers and one without, need more spreads than one does.
        if _ripple(shares) < effort.spread_ripple or count > _MOST_SPREADS:
            break
        count += count // 2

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
    log_density: Callable[[Array], Array], low: float, high: float, effort: Effort
) -> tuple[float, float]:
    """Narrow a range until the density's peaks span most of it."""
    while True:
        points = low + (high - low) * _SCAN
        values = log_density(points)
        # A second, narrow peak may lie between two points. A steep fall beside one betrays it.
        rises, falls = np.diff(values, prepend=values[0]), -np.diff(values, append=values[-1])
        hidden = np.maximum(rises, falls).clip(0) / 3
        inside = np.flatnonzero(values + hidden > values.max() - effort.negligible)
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(points) - 1)
        low, high = points[first], points[last]
        if last - first >= effort.scan_span:
            return low, high


def _ripple(shares: Array) -> float:
    """The size of nearly the shortest wave that evenly spaced shares can show.

    The trapezoid rule errs by a wave under half as long, and so by about the square of this.
    The very shortest would not do: a peak midway between two points shows none of it.
    """
    return float(abs(shares @ np.exp(0.85j * np.pi * np.arange(len(shares)))))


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
