"""A small quadrature rule for the posterior of a population's location and spread."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy.special import logsumexp

from likelier.stats.posterior import Array

# Log posterior density at locations (rows, n), given each row's spread (rows, 1).
LogDensity = Callable[[Array, Array], Array]

_NEGLIGIBLE = 14.0  # a log density this far below its peak is left out: about 1e-6
_SCAN = np.linspace(0, 1, 17)
_FINE_SCAN = np.linspace(0, 1, 48)


def population_nodes(
    log_density: LogDensity,
    members: int,
    locations: tuple[float, float],
    spreads: tuple[float, float],
    bend: float = 12.0,
) -> tuple[Array, Array, Array]:
    """Locations, spreads and weights that stand for a posterior over the two.

    The density may keep mass at a spread of zero and have a long tail, so the spread is integrated
    on a scale that is linear below the first of `spreads`, which is the location's standard error
    with no spread, and logarithmic from there to the second. The location's nodes are placed afresh
    for each spread, within `locations`.
    """
    least_spread, most_spread = spreads

    def given(stretched: Array, scan: Array) -> tuple[Array, Array, Array]:
        spread = least_spread * np.sinh(stretched[:, None])
        low, high = (np.full_like(spread, end) for end in locations)
        low, high = _close_in(lambda location: log_density(location, spread), low, high)
        location = low + (high - low) * scan
        log_mass = log_density(location, spread) + np.log(
            (high - low) * np.cosh(stretched[:, None])
        )
        return spread[:, 0], location, log_mass

    def log_marginal(stretched: Array) -> Array:
        return logsumexp(given(stretched[0], _SCAN)[2], axis=1)[None]

    ends = np.array([[1e-3]]), np.array([[np.arcsinh(most_spread / least_spread)]])
    low, high = (end.item() for end in _close_in(log_marginal, *ends))
    stretched, row_weights = _spread_rule(0 if low == ends[0].item() else low, high)
    spread, location, log_mass = given(stretched, _FINE_SCAN)
    mass = np.exp(log_mass - log_mass.max()) * row_weights[:, None]
    mass /= mass.sum()
    shares = mass.sum(axis=1)
    typical_spread = spread[np.searchsorted(shares.cumsum(), 0.5)]
    # How far a row's location moves its members, as a variance and in their own terms. The last
    # term is for locations so uncertain that the members' shapes change along them.
    sway = 1 / members + least_spread**2 / (spread**2 + typical_spread**2 / 10)
    sway += ((location[:, -1] - location[:, 0]) / bend) ** 2

    rules = []
    for row in np.flatnonzero(shares > 1e-7):
        count = _nodes_needed(shares[row], sway[row])
        nodes, weights = _compress(location[row], mass[row], count)
        rules.append([nodes, np.full(count, spread[row]), weights])
    nodes, spread, weights = np.concatenate(rules, axis=1)
    kept = weights > 1e-8
    return nodes[kept], spread[kept], weights[kept] / weights[kept].sum()


_gauss_legendre = cache(legendre.leggauss)


def _close_in(
    log_density: Callable[[Array], Array], low: Array, high: Array
) -> tuple[Array, Array]:
    """Narrow each row's range, (rows, 1), until the density fills most of it."""
    while True:
        width = high - low
        values = log_density(low + width * _SCAN)
        inside = values > values.max(axis=1, keepdims=True) - _NEGLIGIBLE
        below, above = (
            _SCAN[np.maximum(side.argmax(axis=1, keepdims=True) - 1, 0)]
            for side in (inside, inside[:, ::-1])
        )
        low, high = low + width * below, high - width * above
        if (below + above < 0.5).all():
            return low, high


def _spread_rule(low: float, high: float) -> tuple[Array, Array]:
    """Gauss-Legendre nodes, crowded toward no spread, where a small margin's chance turns fast."""
    points, weights = _gauss_legendre(max(26, round(4 * (high - low))))
    first, last = low ** (2 / 3), high ** (2 / 3)
    roots = first + (last - first) * (points + 1) / 2
    return roots**1.5, weights * roots**0.5


def _nodes_needed(weight: float, sway: float) -> int:
    """How many locations stand for one spread, given its share of the posterior.

    A Gauss rule gains digits at a steady rate, which falls as the location's sway grows.
    """
    digits = 7 + np.log10(weight)
    return int(np.ceil(digits * min(1 / np.log10(1 + 4 / sway), 3)))


def _compress(points: Array, masses: Array, count: int) -> tuple[Array, Array]:
    """The Gauss rule of `count` nodes that keeps the moments of these masses (Golub-Welsch)."""
    polynomials = chebyshev.chebvander(2 * _FINE_SCAN - 1, count - 1)
    basis = np.linalg.qr(np.sqrt(masses)[:, None] * polynomials).Q
    nodes, vectors = np.linalg.eigh(basis.T * points @ basis)
    return nodes, masses.sum() * vectors[0] ** 2
