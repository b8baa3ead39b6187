"""The independent or pooled `Posterior`: the decision's formulas, averaged over its components."""

from __future__ import annotations  # or each call would build its inner functions' types

from math import nan
from typing import NamedTuple

import numpy as np

from likelier.stats import decision
from likelier.stats.arrays import Array
from likelier.stats.decision import Decision
from likelier.stats.families.base import Components
from likelier.stats.integration.margins import exceedance
from likelier.stats.integration.panels import Grid, tabulate
from likelier.stats.integration.quantiles import intervals_and_contrasts
from likelier.stats.integration.threads import each_of

# Variants that share panels with the control. All at once, far-apart variants would each be
# evaluated on every other's panels.
GROUP = 8
_MOST_DENSITIES = 2_000  # tabulated at once, which bounds memory


class Mixture(Components):
    """A posterior whose numbers are integrals."""

    def decide(self, control: int, lower_is_better: bool = False) -> Decision:
        """Every variant's decision numbers."""
        sign, means = -1 if lower_is_better else 1, self.mean
        against, leader = _against_control(self, control, sign), int((sign * means).argmax())
        if against.grid:  # which holds every variant, so it serves the contest too
            variants, part = against.variants, self.of_variants(against.variants)
            shares, leaders_loss = _contest(part, against.grid, variants.index(leader), sign)
        else:
            variants = sorted({leader, *_contenders(self, sign).tolist()})
            shares, leaders_loss = _large_contest(
                self.of_variants(variants), variants.index(leader), sign
            )
        best, everyone = (
            dict(zip(variants, (shares / shares.sum()).tolist(), strict=True)),
            range(len(means)),
        )
        return Decision(
            estimate=means.tolist(),
            interval=[against.interval[variant] for variant in everyone],
            prob_best=[best.get(variant, 0.0) for variant in everyone],
            expected_loss=decision.expected_loss(means, leaders_loss, sign).tolist(),
            prob_beats_control=[min(against.prob_beats[variant], 1.0) for variant in everyone],
            lift=[against.lift[variant] for variant in everyone],
            difference_interval=[against.difference[variant] for variant in everyone],
        )

    def prob_exceeds(self, variant: int, base: int, margin: float, relative: bool) -> float:
        """P(variant > base + margin), where a relative margin is a share of |base| above -1."""
        scale = self.family.scale
        move = scale.lifted if relative or margin == 0 else scale.plus
        amounts = np.full(len(self.weights), np.log1p(margin) if relative else margin)
        ahead, behind = (self.of_variants([index]).family for index in (variant, base))
        chances = exceedance(ahead, behind, move, self.precision)(amounts)
        return min(float(self.weights @ chances), 1.0)


class _Against(NamedTuple):
    """What concerns only a variant and the control, by variant."""

    variants: list[int]
    prob_beats: dict[int, float]
    interval: dict[int, list[float]]
    lift: dict[int, list[float]]
    difference: dict[int, list[float]]
    grid: Grid | None  # kept if there was only one


def _against_control(posterior: Mixture, control: int, sign: int) -> _Against:
    others = [variant for variant in range(posterior.family.shape[1]) if variant != control]
    if len(others) > GROUP:
        others.sort(key=posterior.mean.__getitem__)  # neighbours share the most panels
    groups = [[control, *others[first : first + GROUP]] for first in range(0, len(others), GROUP)]

    def of_group(group: list[int]) -> _Against:
        part = posterior.of_variants(group)
        grid = tabulate(part.family, part.precision)
        beats = part.weights @ decision.prob_beats_first(grid, sign)
        intervals, lifts, differences = intervals_and_contrasts(part, grid)
        return _Against(
            group,
            prob_beats=dict(zip(group, [nan, *beats[1:].tolist()], strict=True)),
            interval=dict(zip(group, intervals.tolist(), strict=True)),
            lift=dict(zip(group, [[nan] * 3, *lifts.tolist()], strict=True)),
            difference=dict(zip(group, [[nan] * 2, *differences[:, ::2].tolist()], strict=True)),
            grid=grid if len(groups) == 1 else None,
        )

    whole, *rest = each_of(of_group, groups, are_large=len(posterior.weights) > 1)
    for each in rest:
        whole.prob_beats.update(each.prob_beats)
        whole.interval.update(each.interval)
        whole.lift.update(each.lift)
        whole.difference.update(each.difference)
    return whole


def _contest(posterior: Mixture, grid: Grid, leader: int, sign: int) -> tuple[Array, float]:
    """Every P(best), and the leader's expected loss."""
    best_mass = decision.mass_of_best(grid, sign)
    loss = decision.loss_of_leader(posterior.family, grid, best_mass, leader, sign)
    return posterior.weights @ decision.prob_best(best_mass), float(posterior.weights @ loss)


def _contenders(posterior: Mixture, sign: int) -> Array:
    """The variants that are not always wholly behind some other."""
    cuts = sign * posterior.family.cuts(posterior.precision.scores[-1:])
    cuts = cuts.reshape(*posterior.family.shape, -1)
    return np.flatnonzero((cuts.max(-1) > cuts.min(-1).max(1, keepdims=True)).any(axis=0))


def _large_contest(posterior: Mixture, leader: int, sign: int) -> tuple[Array, float]:
    """A contest among many, whose best is narrower than any one of them and needs finer panels."""
    components, variants = posterior.family.shape
    step = max(_MOST_DENSITIES // variants, 1)

    def mass_of_max(grid: Grid) -> Array:
        mass: Array = decision.mass_of_best(grid, sign).sum(axis=1, keepdims=True)
        return mass

    def contest(start: int) -> tuple[Array, float]:
        part = posterior.of_components(slice(start, start + step))
        return _contest(part, tabulate(part.family, posterior.precision, mass_of_max), leader, sign)

    shares, losses = zip(*each_of(contest, range(0, components, step)), strict=True)
    return np.sum(shares, axis=0), sum(losses)
