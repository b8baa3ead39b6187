"""A posterior's densities on a grid, for drawing.

Each height is the exact mass of its cell over the cell's size, so that no narrow peak is missed.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy.special import expit, ndtr, ndtri

from likelier.stats.arrays import Array
from likelier.stats.families.base import FINE
from likelier.stats.families.blend import Blend
from likelier.stats.integration.panels import tabulate
from likelier.stats.mixture import Mixture
from likelier.stats.periods.joint import JointNormal
from likelier.stats.posterior import Posterior

_CELLS, _FINE_CELLS, _PLANE_CELLS = 300, 1000, 121
_NARROWEST = 0.6  # a component's deviation, over that of the narrowest ones' centres
_NARROW_SHARE = 0.2
_TAIL = 2e-4  # the mass left out at each end


class Curve(NamedTuple):
    """A density, at the middles of equal cells."""

    values: Array
    density: Array


class Plane(NamedTuple):
    """A joint density, with a row for each y."""

    x: Array
    y: Array
    density: Array


class _Marginal:
    """One variant's distribution function, in each component of the mixture."""

    def __init__(self, posterior: Posterior, variant: int) -> None:
        self._posterior = own = cast(Mixture | JointNormal, posterior.of_variants([variant]))
        self.weights = own.weights if isinstance(own, Mixture) else np.ones(1)
        if isinstance(own, Mixture):
            self._grid = tabulate(own.family, FINE)

    def cdfs(self, values: Array) -> Array:
        if not isinstance(own := self._posterior, Mixture):
            return np.atleast_2d(ndtr((values - own.mean) / own.covariance[0] ** 0.5))
        scale, middle = own.family.scale, np.median(self._grid.nodes, keepdims=True)
        positions = scale.plus(middle, values - scale.value(middle))
        return self._grid.cdf_at(positions.repeat(len(self.weights), axis=0), 0)

    def span(self, tail: float = _TAIL) -> tuple[float, float]:
        if not isinstance(own := self._posterior, Mixture):
            low, high = own.mean + ndtri([tail, 1 - tail]) * own.covariance[0] ** 0.5
            return (max(low, 0), min(high, 1)) if own.is_rate else (low, high)
        nodes = self._grid.nodes.ravel()
        order = nodes.argsort()
        masses = (self.weights[:, None] * self._grid.mass[:, 0]).ravel()[order]
        positions = np.interp([tail, 1 - tail], masses.cumsum() - masses / 2, nodes[order])
        low, high = own.family.scale.value(positions)
        # Far from zero, floats may be too coarse to cut a narrow posterior into cells.
        spare = max(2 * _FINE_CELLS * np.spacing(abs(high)) - (high - low), 0) / 2
        return low - spare, high + spare

    def masses(self, edges: Array) -> Array:
        return np.diff(self.cdfs(edges)).clip(0)

    def even_masses(self, edges: Array) -> Array:
        """The same, without the spikes of components that are narrower than their spacing."""
        own = self._posterior
        if not isinstance(own, Mixture) or len(own.weights) == 1:
            return self.masses(edges)
        if not isinstance(family := own.family, Blend):
            return _widened(self.masses(edges), own.weights)
        usual, wide = (_Marginal(Mixture(own.weights, x), 0) for x in (family.usual, family.wide))
        share = expit(family.log_odds)
        blended: Array = (1 - share) * usual.even_masses(edges) + share * wide.masses(edges)
        return blended


def _widened(masses: Array, weights: Array) -> Array:
    """Narrow components, spread out and drawn together so that their joint variance stays.

    A pooled posterior has a continuum of them, of which the integrals need only a few.
    """
    cells, totals = np.arange(masses.shape[1]), masses.sum(axis=1)
    shares = masses / np.maximum(totals, 1e-300)[:, None]
    means = shares @ cells
    variances = np.where(totals > 0.9, np.vecdot(shares, (cells - means[:, None]) ** 2), np.inf)
    # A share of the weight, since the very narrowest may be one or two light and stray ones.
    limit = np.quantile(variances, _NARROW_SHARE, weights=weights, method="inverted_cdf")
    narrowest = weights * (variances <= max(limit, 4 * variances.min() + 1))
    centre = np.average(means, weights=narrowest)
    spread = np.average((means - centre) ** 2, weights=narrowest) + 1e-9
    added = np.maximum(_NARROWEST**2 * spread - variances, 0)
    moves = (means - centre) * (np.sqrt(1 - added / spread) - 1)
    turns = 2 * np.pi * np.fft.rfftfreq(2 * len(cells))
    waves = np.exp(-np.outer(added, turns**2) / 2 - 1j * np.outer(moves, turns))
    widened: Array = np.fft.irfft(np.fft.rfft(masses, 2 * len(cells)) * waves)[:, : len(cells)]
    return widened.clip(0)


def marginal(posterior: Posterior, variant: int) -> Curve:
    """One variant's density, where its mass is."""
    own = _Marginal(posterior, variant)
    edges = np.linspace(*own.span(), _CELLS + 1)
    return Curve(_middles(edges), own.weights @ own.even_masses(edges) / (edges[1] - edges[0]))


def difference(posterior: Posterior, variant: int, other: int) -> Curve:
    """The density of one variant's value minus another's."""
    if not isinstance(posterior := cast(Mixture | JointNormal, posterior), Mixture):
        pair, signs = posterior.of_variants([variant, other]), np.array([[1.0, -1.0]])
        return marginal(JointNormal(signs @ pair.mean, signs @ pair.covariance @ signs.T), 0)
    both = _Marginal(posterior, variant), _Marginal(posterior, other)
    (low, high), (other_low, other_high) = (each.span(_TAIL / 4) for each in both)
    step = (high - low + other_high - other_low) / _FINE_CELLS
    edges = (
        start + step * np.arange(np.ceil((end - start) / step) + 1)
        for start, end in ((low, high), (other_low, other_high))
    )
    own, others = (each.masses(x) for each, x in zip(both, edges, strict=True))
    masses = posterior.weights @ np.array([*map(np.convolve, own, others[:, ::-1])])
    values = low - other_low + step * (np.arange(len(masses)) - others.shape[1] + 1)
    first, last = np.searchsorted(masses.cumsum(), [_TAIL / 2, 1 - 2 * _TAIL])
    return Curve(values[first : last + 1], masses[first : last + 1] / step)


def joint(posterior: Posterior, x: int, y: int) -> Plane:
    """Two variants' joint density."""
    both = _Marginal(posterior, x), _Marginal(posterior, y)
    across, up = (np.linspace(*each.span(_TAIL / 20), _PLANE_CELLS + 1) for each in both)
    if not isinstance(posterior := cast(Mixture | JointNormal, posterior), Mixture):
        pair = posterior.of_variants([x, y])
        gaps = np.stack(np.meshgrid(_middles(across), _middles(up)), axis=-1) - pair.mean
        masses = np.exp(-np.vecdot(gaps @ np.linalg.inv(pair.covariance), gaps) / 2)
        masses /= masses.sum()
    else:
        masses = (posterior.weights * both[1].even_masses(up).T) @ both[0].even_masses(across)
    area = (across[1] - across[0]) * (up[1] - up[0])
    return Plane(_middles(across), _middles(up), masses / area)


def _middles(edges: Array) -> Array:
    middles: Array = (edges[1:] + edges[:-1]) / 2
    return middles
