"""Quantiles of each variant's value, and of its lift and its difference from the control.

Within a component, a value is a rising function of a standard normal score, and a lift rises
with the variant's score and falls with the control's. Turn those two scores by 45°, and the lift
rises along one new axis wherever it stands on the other, whichever posterior is the narrower.
So a value and a lift are both mixtures of rising curves of one score, and one solver finds the
quantiles of either from a table of those curves. A difference is like a lift.
"""

from __future__ import annotations  # or each call would build its inner functions' types

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from likelier.stats.arrays import Array
from likelier.stats.families.base import FINE, Components
from likelier.stats.integration.margins import exceedance
from likelier.stats.integration.panels import Grid
from likelier.stats.normal import Z_95

_TARGETS = np.array([-Z_95, 0, Z_95])
_REACH = 4.4  # scores past this hold 1e-5 of the mass, and count as this
_FAR = 30.0  # a score as good as infinite, whose square cannot overflow
_MOST_STEPS = 200


class Lattice(NamedTuple):
    """Evenly spaced scores, and the lines through their pairs that the turn by 45° gives."""

    scores: Array
    chances: Array  # below each score
    variant_index: Array  # into the scores, (lines, points)
    control_index: Array
    line_scores: Array  # of the points along a line
    line_weights: Array


def intervals_and_contrasts(posterior: Components, grid: Grid) -> tuple[Array, Array, Array]:
    """Each variant's 95% interval; and the others' lifts and differences from the first.

    Those are at 2.5%, 50% and 97.5%.
    """
    scale, precision = posterior.family.scale, posterior.precision
    lattice = lattice_for(precision.steps)
    table = tabulate_quantiles(grid, lattice).swapaxes(0, 1)  # (variants, components, scores)
    ends = mixture_quantiles(table, posterior.weights, lattice.scores, precision.last_step)[:, ::2]

    values, width = scale.value(table), np.ptp(scale.value(ends), axis=1).max() + 1e-300
    curves = np.concatenate(
        [
            scale.contrasts(table, lattice.variant_index, lattice.control_index),
            difference_curves(values, lattice) / width,  # the solver's steps are absolute
        ]
    )
    contrasts, differences = mixture_quantiles(
        curves.reshape(len(curves), -1, len(lattice.line_scores)),
        (posterior.weights[:, None] * lattice.line_weights).ravel(),
        lattice.line_scores,
        precision.last_step,
    ).reshape(2, -1, len(_TARGETS))
    too_wide = [high - low > scale.widest for low, high in ends.tolist()]
    if precision is FINE and any(too_wide):
        rough = np.flatnonzero(np.logical_or(too_wide[1:], too_wide[0]))
        contrasts[rough] = _polish(posterior, rough + 1, contrasts[rough])
    return scale.value(ends), scale.lift(contrasts), width * differences


def difference_curves(values: Array, lattice: Lattice) -> Array:
    """Along each line, the others' values less the first's, from a table of quantiles."""
    first = values[0].take(lattice.control_index, -1)
    curves: Array = values[1:].take(lattice.variant_index, -1) - first
    return curves


@cache
def lattice_for(steps: int) -> Lattice:
    """The lattice with this many steps from the median to the end of a 95% interval."""
    step = Z_95 / steps
    last, last_turned = round(_REACH / step), round(_REACH / step / 2**0.5)
    along = np.arange(-last_turned, last_turned + 1)
    stride = max(steps // 4, 3)  # the trapezoid rule across the lines needs only a few
    across = stride * np.arange(-(last_turned // stride), last_turned // stride + 1)[:, None]
    weights = np.exp(-((step * across[:, 0]) ** 2))
    variant, control = (np.clip(across + sign * along, -last, last) + last for sign in (1, -1))
    scores = step * np.arange(-last, last + 1)
    line_scores = 2**0.5 * step * along
    return Lattice(scores, ndtr(scores), variant, control, line_scores, weights / weights.sum())


def tabulate_quantiles(grid: Grid, lattice: Lattice) -> Array:
    """Each distribution's position at each score, by cubic interpolation between its nodes."""
    rows, variants, _ = grid.cdf.shape
    offsets = np.arange(0.0, 2 * rows * variants, 2).reshape(rows, variants, 1)  # for one search
    above = (grid.cdf + offsets).ravel().searchsorted(lattice.chances + offsets)
    either_side = np.array([above - 1, above])
    position = grid.nodes.repeat(variants, axis=0).take(either_side)
    density = grid.mass.take(either_side) / grid.weights.repeat(variants, axis=0).take(either_side)
    score = _score(grid.cdf.take(either_side))
    gap, rise = score[1] - score[0] + 1e-100, position[1] - position[0]
    slope = np.exp(-0.5 * score**2) / ((2 * np.pi) ** 0.5 * density)
    bend = np.minimum(slope * gap - rise, 2 * rise)  # the cap keeps the cubic rising
    share = (lattice.scores - score[0]) / gap
    rest = 1 - share
    quantiles: Array = position[0] + share * (rise + rest * (rest * bend[0] - share * bend[1]))
    return quantiles


def mixture_quantiles(curves: Array, weights: Array, scores: Array, last_step: float) -> Array:
    """The quantiles (variants, 3) of mixtures of rising curves (variants, n, scores)."""
    middle = len(scores) // 2
    step = scores.item(middle + 1)
    reach = round(Z_95 / step)
    at_targets = curves[..., middle - reach : middle + reach + 1 : reach]
    if len(weights) == 1:
        return at_targets[:, 0]
    starts = np.arange(0, curves.size, len(scores)).reshape(len(curves), 1, -1)

    def score_and_slope(value: Array) -> tuple[Array, Array]:
        value = value[..., None]
        reached = curves[:, None, :, 1:] >= value[..., None]
        reached[..., -1] = True
        segment = reached.argmax(axis=-1)
        index = starts + segment
        left = curves.take(index)
        rate = step / np.maximum(curves.take(index + 1) - left, 1e-100)
        on_curves = (scores.take(segment) + (value - left) * rate).clip(-_FAR, _FAR)
        score = _score(ndtr(on_curves) @ weights)
        steepness = (np.exp(-0.5 * on_curves**2) * rate) @ weights
        return score, np.exp(-0.5 * score**2) / (steepness + 1e-100)

    # Start as if the mixture were normal, with the variances along and between its curves added.
    typical = weights @ at_targets
    centre = typical[:, 1:2]
    between = (at_targets[..., 1] - centre) ** 2 @ weights
    along = (typical - centre) / (reach * step)
    guess = centre + _TARGETS * np.sqrt(along**2 + between[:, None])
    return _solve(score_and_slope, guess, last_step)


def _polish(posterior: Components, variants: Array, guess: Array) -> Array:
    """Solve again for these variants' log ratios, on the slower and exact integral."""
    family, each = posterior.family, np.repeat(variants, len(_TARGETS))[:, None]
    first = np.zeros_like(each)
    pairs = family.take(first, each), family.take(first, first)
    above = exceedance(*pairs, family.scale.lifted, replace(FINE, roughness=1e-3))
    nudge = 1e-6 * (guess[:, -1:] - guess[:, :1]) + 1e-15

    def score_and_slope(value: Array) -> tuple[Array, Array]:
        here, there = (-_score(above(x.ravel())).reshape(x.shape) for x in (value, value + nudge))
        return here, nudge / np.maximum(there - here, 1e-12)

    return _solve(score_and_slope, guess, last_step=1e-3)


def _score(probability: Array) -> Array:
    return ndtri(np.minimum(np.maximum(probability, 1e-12), 1 - 1e-12))


def _solve(
    score_and_slope: Callable[[Array], tuple[Array, Array]], value: Array, last_step: float
) -> Array:
    """Where a rising function meets the targets: Newton's steps, or halving where they stray.

    The slope is the change in value for each unit of score. No step is longer than the range of
    the starting values.
    """
    start = value
    low: Array | float = -np.inf
    high: Array | float = np.inf
    for attempt in range(_MOST_STEPS):
        score, slope = score_and_slope(value)
        miss = _TARGETS - score
        step = miss * slope
        distance = np.abs(miss) * np.maximum(slope, 1.0)
        if distance.max() < last_step:
            value = value + step
            break
        longest = start[:, -1:] - start[:, :1] + 1e-15
        step, settled = step.clip(-longest, longest), distance < last_step
        low, high = np.where(miss > 0, value, low), np.where(miss > 0, high, value)
        bracket = high - low
        if (settled | (bracket < 1e-8 * np.minimum(longest, 1))).all():
            break
        stalled = (attempt > 6 and attempt % 2 == 1) & ~settled & (bracket < np.inf)
        strays = stalled | (np.abs(step) > bracket / 2)
        value = value + np.where(strays, np.copysign(bracket / 2, miss), step)
    value.sort()  # quantiles that all but coincide may have crossed
    return value
