"""The decision numbers of many unpooled rate experiments at once.

One small experiment's cost is mostly that of calling NumPy, which a batch pays only once.
"""

from math import nan

import numpy as np

from likelier.stats.beta import Betas
from likelier.stats.decision import GROUP, Decision, beaten, contest_by_row
from likelier.stats.panels import tabulate
from likelier.stats.posterior import FINE
from likelier.stats.quantiles import lattice_for, mixture_quantiles, tabulate_quantiles

MOST_VARIANTS = GROUP + 1  # with the control, they share one set of panels
MOST_ROWS = 32  # more would no longer fit the processor's cache


def decide_each(family: Betas, control: int, sign: int) -> list[Decision | None]:
    """`decide`, with each row as an experiment. A row that needs more care gets None."""
    rows, variants = family.shape
    order = np.array([control, *(variant for variant in range(variants) if variant != control)])
    family = family.take(slice(None), order)
    grid, mean, scale = tabulate(family, FINE), family.mean, family.scale

    beats = np.minimum(np.vecdot(grid.mass, beaten(grid.cdf[:, :1], sign)), 1)
    leaders = np.arange(rows), (sign * mean).argmax(axis=1)
    prob_best, least_loss = contest_by_row(family, grid, sign, leaders)
    loss = np.maximum(least_loss, 0)[:, None] + np.abs(mean - mean[leaders][:, None])
    prob_best /= prob_best.sum(axis=1, keepdims=True)

    lattice = lattice_for(FINE.steps)
    table = tabulate_quantiles(grid, lattice)
    middle = len(lattice.scores) // 2
    ends = table[..., [middle - FINE.steps, middle + FINE.steps]]
    curves = scale.contrasts(table.swapaxes(0, 1), lattice.variant_index, lattice.control_index)
    contrasts = mixture_quantiles(
        curves.reshape(-1, *curves.shape[2:]),
        lattice.line_weights,
        lattice.line_scores,
        FINE.last_step,
    )
    lift = np.full((rows, variants, 3), nan)
    lift[:, 1:], beats[:, 0] = scale.lift(contrasts).reshape(-1, rows, 3).swapaxes(0, 1), nan

    figures = (mean, scale.value(ends), prob_best, loss, beats, lift)
    decisions = map(Decision, *(figure[:, order.argsort()].tolist() for figure in figures))
    too_wide = np.diff(ends).max(axis=(1, 2)) > scale.widest
    return [None if wide else decision for decision, wide in zip(decisions, too_wide, strict=True)]
