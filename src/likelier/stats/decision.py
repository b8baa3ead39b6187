"""The numbers that a decision rests on, for any posterior.

With densities f and distribution functions F, and summed over a mixture's components:

    P(j is best)         = ∫ f_j(x) ∏_{k≠j} F_k(x) dx
    expected loss of j   = E[max θ] - E[θ_j]
    P(j beats control c) = ∫ f_j(x) F_c(x) dx

Where lower is better, 1 - F stands for F and the values change sign.
"""

from __future__ import annotations  # or each call would build its inner functions' types

from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from likelier.stats.panels import Grid, tabulate
from likelier.stats.posterior import Array, Family, Posterior
from likelier.stats.quantiles import intervals_and_lifts
from likelier.stats.threads import each_of

if TYPE_CHECKING:
    from likelier.stats.joint import JointNormal

# Variants that share panels with the control. All at once, far-apart variants would each be
# evaluated on every other's panels.
GROUP = 8
_MOST_DENSITIES = 2_000  # tabulated at once, which bounds memory


@dataclass(frozen=True)
class Decision:
    """Lists in the order of the variants. The control's comparisons with itself are NaN."""

    estimate: list[float]
    interval: list[list[float]]  # at 2.5% and 97.5%
    prob_best: list[float]
    expected_loss: list[float]
    prob_beats_control: list[float]
    lift: list[list[float]]  # at 2.5%, 50% and 97.5%


def decide(
    posterior: Posterior | JointNormal, control: int, lower_is_better: bool = False
) -> Decision:
    """Integrate a posterior into every variant's decision numbers."""
    if not isinstance(posterior, Posterior):
        return posterior.decide(control, lower_is_better)
    sign = -1 if lower_is_better else 1
    estimate: list[float] = posterior.mean.tolist()
    variants = range(len(estimate))
    leader = estimate.index(min(estimate) if lower_is_better else max(estimate))
    challengers = [variant for variant in variants if variant != control]
    if len(challengers) > GROUP:
        challengers.sort(key=estimate.__getitem__)  # neighbours share the most panels

    groups = [[control, *challengers[x : x + GROUP]] for x in range(0, len(challengers), GROUP)]

    def against_control(group: list[int]) -> tuple[Array, Array, Array, tuple[Array, float] | None]:
        part = posterior.of_variants(group)
        grid = tabulate(part.family, part.precision)
        wins = part.weights @ np.vecdot(grid.mass[:, 1:], beaten(grid.cdf[:, :1], sign))
        contest = _contest(part, grid, sign, group.index(leader)) if len(groups) == 1 else None
        return wins, *intervals_and_lifts(part, grid), contest

    interval: dict[int, list[float]] = {}
    beats, lift = {control: nan}, {control: [nan] * 3}
    parts = each_of(against_control, groups, are_large=len(posterior.weights) > 1)
    for group, (wins, intervals, lifts, _) in zip(groups, parts, strict=True):
        beats.update(zip(group[1:], wins.tolist(), strict=True))
        interval.update(zip(group, intervals.tolist(), strict=True))
        lift.update(zip(group[1:], lifts.tolist(), strict=True))

    if contest := parts[0][-1]:  # the one group holds every variant
        shares, least_loss = contest
    else:
        group = sorted({leader, *_contenders(posterior, sign).tolist()})
        part = posterior.of_variants(group)
        shares, least_loss = _large_contest(part, sign, group.index(leader))
    best = dict(zip(group, shares.tolist(), strict=True))
    total = sum(best.values())
    return Decision(
        estimate=estimate,
        interval=[interval[variant] for variant in variants],
        prob_best=[best.get(variant, 0.0) / total for variant in variants],
        # All losses share E[max θ], so they differ exactly as the means do.
        expected_loss=[max(least_loss, 0) + abs(estimate[leader] - mean) for mean in estimate],
        prob_beats_control=[min(beats[variant], 1.0) for variant in variants],
        lift=[lift[variant] for variant in variants],
    )


def contest_by_row(
    family: Family, grid: Grid, sign: int, leaders: tuple[Array | slice, Array | int]
) -> tuple[Array, Array]:
    """In each row, every P(best), and the leader's expected loss: E[max θ] - E[θ_leader].

    `leaders` indexes one variant in each row.
    """
    best = _best_mass(grid, sign)
    # Values are measured from the leader's mean, so that a small loss keeps its digits.
    values = family.scale.value(grid.nodes) - family.mean[leaders][:, None]
    loss = np.vecdot(values, best.sum(axis=1) - grid.mass[leaders])
    return best.sum(axis=-1), loss if sign > 0 else -loss


def _contest(posterior: Posterior, grid: Grid, sign: int, leader: int) -> tuple[Array, float]:
    """The same, over a mixture's components."""
    prob_best, loss = contest_by_row(posterior.family, grid, sign, (slice(None), leader))
    return posterior.weights @ prob_best, float(posterior.weights @ loss)


def _best_mass(grid: Grid, sign: int) -> Array:
    """The chance that each variant lies at each node and beats all the others."""
    worse = beaten(grid.cdf, sign)
    beats_others: Array = worse.prod(axis=1, keepdims=True) / worse
    return grid.mass * beats_others


def beaten(cdf: Array, sign: int) -> Array:
    """The chance that a variant is worse than each node; never zero, as it is divided by."""
    return np.maximum(cdf if sign > 0 else 1 - cdf, 1e-30)


def _contenders(posterior: Posterior, sign: int) -> Array:
    """The variants that are not always wholly behind some other."""
    cuts = sign * posterior.family.cuts(posterior.precision.scores[-1:])
    cuts = cuts.reshape(*posterior.family.shape, -1)
    return np.flatnonzero((cuts.max(-1) > cuts.min(-1).max(1, keepdims=True)).any(axis=0))


def _large_contest(posterior: Posterior, sign: int, leader: int) -> tuple[Array, float]:
    """A contest among many, whose best is narrower than any one of them and needs finer panels."""
    components, variants = posterior.family.shape
    step = max(_MOST_DENSITIES // variants, 1)

    def contest(start: int) -> tuple[Array, float]:
        part = posterior.of_components(slice(start, start + step))
        grid = tabulate(
            part.family, posterior.precision, lambda g: _best_mass(g, sign).sum(1, keepdims=True)
        )
        return _contest(part, grid, sign, leader)

    prob_best, losses = zip(*each_of(contest, range(0, components, step)), strict=True)
    return np.sum(prob_best, axis=0), sum(losses)
