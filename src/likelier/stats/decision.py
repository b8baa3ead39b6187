"""The numbers that a decision rests on.

For variants with densities f and distribution functions F:

    P(j beats k)       = ∫ f_j(x) F_k(x) dx
    P(j is best)       = ∫ f_j(x) ∏_{k≠j} F_k(x) dx
    expected loss of j = E[max θ] - E[θ_j]

Where lower is better the `sign` is -1: then 1 - F stands for F, and the values change sign.
Each integral is a sum over a grid's nodes, for every row of the grid at once.
"""

from dataclasses import dataclass

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.families.base import Family
from likelier.stats.integration.panels import Grid


@dataclass(frozen=True)
class Decision:
    """Lists in the order of the variants. The control's comparisons with itself are NaN."""

    estimate: list[float]
    interval: list[list[float]]  # at 2.5% and 97.5%
    prob_best: list[float]
    expected_loss: list[float]
    prob_beats_control: list[float]
    lift: list[list[float]]  # at 2.5%, 50% and 97.5%
    difference_interval: list[list[float]]  # from the control


def prob_beats_first(grid: Grid, sign: int) -> Array:
    """P(j beats the first variant), (rows, variants)."""
    chance: Array = np.vecdot(grid.mass, _prob_worse(grid.cdf[:, :1], sign))
    return chance


def mass_of_best(grid: Grid, sign: int) -> Array:
    """f_j(x) ∏ F_k(x) dx: the chance that a variant lies at a node and beats all the others."""
    worse = _prob_worse(grid.cdf, sign)
    beats_others: Array = worse.prod(axis=1, keepdims=True) / worse
    return grid.mass * beats_others


def prob_best(best_mass: Array) -> Array:
    """P(j is best), (rows, variants)."""
    chance: Array = best_mass.sum(axis=-1)
    return chance


def loss_of_leader(
    family: Family, grid: Grid, best_mass: Array, leader: Array | int, sign: int
) -> Array:
    """E[max θ] - E[θ_leader] in each row."""
    own = np.arange(len(best_mass)), leader
    # Values are measured from the leader's mean, so that a small loss keeps its digits.
    value = sign * (family.scale.value(grid.nodes) - family.mean[own][:, None])
    mass_of_max, mass_of_leader = best_mass.sum(axis=1), grid.mass[own]
    loss: Array = np.vecdot(value, mass_of_max - mass_of_leader)
    return loss


def expected_loss(means: Array, leaders_loss: Array | float, sign: int) -> Array:
    """Each variant's. All share E[max θ], so they differ from the leader's as the means do."""
    values = sign * means
    loss: Array = np.maximum(leaders_loss, 0) + (values.max(axis=-1, keepdims=True) - values)
    return loss


def _prob_worse(cdf: Array, sign: int) -> Array:
    """The chance that a variant is worse than each node; never zero, as it is divided by."""
    return np.maximum(cdf if sign > 0 else 1 - cdf, 1e-30)
