"""The decision numbers of many unpooled rate experiments at once.

One small experiment's cost is mostly that of calling NumPy, which a batch pays only once.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from math import nan
from typing import NamedTuple

import numpy as np

from likelier.stats import decision
from likelier.stats.decision import Decision
from likelier.stats.families.base import FINE
from likelier.stats.families.beta import Betas
from likelier.stats.integration.panels import tabulate
from likelier.stats.integration.quantiles import (
    difference_curves,
    lattice_for,
    mixture_quantiles,
    tabulate_quantiles,
)
from likelier.stats.mixture import GROUP, Mixture
from likelier.stats.posterior import Posterior

_MOST_VARIANTS = GROUP + 1  # with the control, they share one set of panels
_MOST_ROWS = 32  # more would no longer fit the processor's cache


class Problem(NamedTuple):
    """What there is to decide."""

    posterior: Posterior | None
    control: int
    sign: int


def small_rates(posterior: Posterior | None) -> Betas | None:
    """The posterior's family, if it is of a few unpooled rates, and so gains from a batch."""
    family = posterior.family if isinstance(posterior, Mixture) else None
    is_small = family and family.shape[0] == 1 and family.shape[1] <= _MOST_VARIANTS
    return family if is_small and isinstance(family, Betas) else None


def decide_alike(problems: Sequence[Problem]) -> list[Decision | None]:
    """The decision of each problem that has others like it. The rest are left to their own."""
    alike, decisions = defaultdict(list), dict[int, Decision | None]()
    for index, (posterior, control, sign) in enumerate(problems):
        if family := small_rates(posterior):
            alike[family.shape[1], control, sign].append((index, family))
    for (_, control, sign), members in alike.items():
        for first in range(0, len(members), _MOST_ROWS) if len(members) > 1 else ():
            indices, families = zip(*members[first : first + _MOST_ROWS], strict=True)
            stacked = Betas(np.vstack([x.a for x in families]), np.vstack([x.b for x in families]))
            with suppress(ArithmeticError):  # each is then decided alone, and fails alone
                decisions.update(zip(indices, _decide_rows(stacked, control, sign), strict=True))
    return [*map(decisions.get, range(len(problems)))]


def _decide_rows(family: Betas, control: int, sign: int) -> list[Decision | None]:
    """Each row as an experiment. One that needs more care gets None."""
    rows, variants = family.shape
    order = np.array([control, *(variant for variant in range(variants) if variant != control)])
    family = family.take(slice(None), order)
    grid, mean, scale = tabulate(family, FINE), family.mean, family.scale

    beats, best_mass = (
        decision.prob_beats_first(grid, sign).clip(max=1),
        decision.mass_of_best(grid, sign),
    )
    leaders_loss = decision.loss_of_leader(
        family, grid, best_mass, (sign * mean).argmax(axis=1), sign
    )
    loss, prob_best = (
        decision.expected_loss(mean, leaders_loss[:, None], sign),
        decision.prob_best(best_mass),
    )
    prob_best /= prob_best.sum(axis=1, keepdims=True)

    lattice = lattice_for(FINE.steps)
    table = tabulate_quantiles(grid, lattice)
    middle = len(lattice.scores) // 2
    ends = table[..., [middle - FINE.steps, middle + FINE.steps]]
    table = table.swapaxes(0, 1)
    curves = np.array(
        [
            scale.contrasts(table, lattice.variant_index, lattice.control_index),
            difference_curves(scale.value(table), lattice),
        ]
    )
    contrasts, differences = (
        mixture_quantiles(
            curves.reshape(-1, *curves.shape[3:]),
            lattice.line_weights,
            lattice.line_scores,
            FINE.last_step,
        )
        .reshape(2, -1, rows, 3)
        .swapaxes(1, 2)
    )
    lift, difference = np.full((2, rows, variants, 3), nan)
    lift[:, 1:], difference[:, 1:], beats[:, 0] = scale.lift(contrasts), differences, nan

    figures = (mean, scale.value(ends), prob_best, loss, beats, lift, difference[..., ::2])
    decisions = map(Decision, *(figure[:, order.argsort()].tolist() for figure in figures))
    too_wide = np.diff(ends).max(axis=(1, 2)) > scale.widest
    return [None if wide else each for each, wide in zip(decisions, too_wide, strict=True)]
