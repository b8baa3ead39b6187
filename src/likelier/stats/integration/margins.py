"""The chance that one variant exceeds another by a margin: ∫ f_base(x) (1 - F(x + margin)) dx."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.families.base import Family, Precision
from likelier.stats.integration.panels import nodes_and_weights, refine, tabulate

Move = Callable[[Array, Array], Array]


def exceedance(
    variant: Family, base: Family, move: Move, precision: Precision
) -> Callable[[Array], Array]:
    """For families of one column, each row's P(variant > move(base, amount)), by its amount."""
    # Between the nodes, and at a kink, the error is the roughness itself and not its square.
    finer = replace(precision, roughness=precision.roughness / 1000)
    variant_grid, base_grid = tabulate(variant, finer), tabulate(base, finer)
    lowest, highest = base_grid.edges[:, :1], base_grid.edges[:, -1:]

    def chance(amounts: Array) -> Array:
        def evaluate(edges: Array) -> tuple[Array, Array]:
            nodes, weights = nodes_and_weights(edges)
            mass = np.exp(base.log_density(nodes)) * weights[:, None] / base_grid.total
            mass *= 1 - variant_grid.cdf_at(move(nodes, amounts[:, None]), 0)[:, None]
            return mass.sum(axis=(1, 2)), mass

        moved_back = np.clip(move(variant_grid.edges, -amounts[:, None]), lowest, highest)
        edges = np.sort(np.concatenate([base_grid.edges, moved_back], axis=1))
        return refine(edges, evaluate, finer.roughness)

    return chance
