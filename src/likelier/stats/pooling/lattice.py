"""The quick rule for a population whose spread has a lognormal prior: a lattice, thinned.

On a smooth density that fades at both ends the trapezoid rule needs about one point for each
standard deviation, so no panels have to be refined.
"""

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.pooling.locations import Population
from likelier.stats.pooling.spread import SpreadPrior

_STEP = 1.15  # in the location's standard deviations
_REACH = 4.0  # of those, past the outermost variants
_PRIOR_REACH = 3.4  # of the prior's standard deviations
_MOST_TERMS = 300_000  # of the likelihood, past which adaptive panels are quicker
_STEADY = 0.002  # by which rows that are kept may miss the whole mass
_LONGEST = 0.8  # between rows, in the log of the spread
_LIGHT = 0.0012  # nodes lighter than this are merged
_GOLDEN = 0.618034  # staggers the rows, which smooths the steps of narrow components


def lattice_nodes(population: Population, prior: SpreadPrior) -> tuple[Array, Array, Array] | None:
    """Locations, spreads and weights that stand for the posterior; None if it needs too many."""
    centres, errors, stretch = population.centres, population.errors, population.stretch
    middle = np.log(prior.median)
    widest = max(
        middle + _PRIOR_REACH * prior.log_sd, np.log(4 * np.ptp(centres) / stretch.min() + 1e-300)
    )
    # The more variants, the better the data can know the spread.
    step = min(0.7 * prior.log_sd, 1.1 / len(centres) ** 0.5)
    spread = np.exp(np.arange(middle - _PRIOR_REACH * prior.log_sd, widest + step, step))

    precision = 1 / (errors**2 + (spread[:, None] * stretch) ** 2)
    total = precision.sum(axis=1)
    gap = _STEP * np.minimum(total**-0.5, 0.6 * population.bend)
    # The variant that tells most may be an outlier, and then tells nothing.
    reach = _REACH * np.minimum(
        (total - precision.max(axis=1) + 1e-3 * total) ** -0.5, 2 * population.bend
    )
    counts = np.ceil((np.ptp(centres) + 2 * reach) / gap)
    if counts.sum() * len(centres) > _MOST_TERMS:
        return None
    row = np.arange(len(spread)).repeat(counts.astype(int))
    place = np.arange(len(row)) - (counts.cumsum() - counts)[row] + row * _GOLDEN % 1
    # The rows run from the better-known end, so that mirrored data get mirrored nodes.
    midway = (centres.min() + centres.max()) / 2
    way = 1 if np.average(centres - midway, weights=errors**-2) <= 0 else -1
    location = midway + way * (gap[row] * place - np.ptp(centres) / 2 - reach[row])
    log_weights = (
        population.log_density(location[:, None], spread[row])[:, 0] + np.log(gap * spread)[row]
    )
    weights = np.exp(log_weights - log_weights.max())
    weights *= row % _stride(np.bincount(row, weights), step) == 0
    kept, weights = _merged(weights / weights.sum())
    return location[kept], spread[row[kept]], weights


def _stride(masses: Array, step: float) -> int:
    """The longest step between rows at which they still give the whole mass, from any start."""
    rows, stride = np.arange(len(masses)), 1
    deviation = np.sqrt(np.cov(rows, aweights=masses, bias=True)) if 2 * step < _LONGEST else 0
    while stride + 1 <= min(_LONGEST / step, deviation):
        shares = np.bincount(rows % (stride + 1), masses) * (stride + 1) / masses.sum()
        if np.abs(shares - 1).max() > _STEADY:
            break
        stride += 1
    return stride


def _merged(weights: Array) -> tuple[Array, Array]:
    """The heavy nodes as they are, and each run of light ones as its middle one."""
    is_light = weights < _LIGHT
    running = (weights * is_light).cumsum()
    count = max(round(running[-1] / _LIGHT), 1)
    picked = running.searchsorted((np.arange(count) + 0.5) * running[-1] / count)
    merged = weights * ~is_light + np.bincount(picked, minlength=len(weights)) * running[-1] / count
    return np.flatnonzero(merged), merged[merged > 0]
