"""Weighted least squares for value = stratum's level + variant's effect.

Tables are (..., strata, variants), and each place on the leading axes is a problem of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.values import Values

# Keeps the equations solvable where a variant has met no other: as a share, and as a weight.
_RELATIVE_RIDGE, _RIDGE = 1e-9, 1e-6


class Equations(NamedTuple):
    """The normal equations of the effects: information · effect = score."""

    information: Array  # (..., variants, variants)
    score: Array
    weight: Array  # each variant's, over all strata


class Effects(NamedTuple):
    """The effects about their weighted mean, with the variances of independent estimates."""

    effect: Array
    variance: Array
    log_determinant: Array  # of the information, up to a constant


def within_strata(weight: Array, value: Array) -> Equations:
    """The equations that are left when each stratum's own level is taken out."""
    shares = ratio(weight, weight.sum(axis=-1, keepdims=True))
    gaps = value - np.vecdot(shares, value)[..., None]
    total = weight.sum(axis=-2)
    return Equations(_diagonal(total) - weight.mT @ shares, (weight * gaps).sum(axis=-2), total)


def solve(equations: Equations) -> Effects:
    """The effects. Their variances are exact for two variants, and for steady shares."""
    information, score, weight = equations
    weight = weight + _RIDGE
    total = weight.sum(axis=-1, keepdims=True)
    share = weight / total
    # Only differences are known, so the effects' weighted mean is held at zero.
    matrix = information + weight[..., None] * share[..., None, :]
    matrix += _diagonal(_RELATIVE_RIDGE * matrix.diagonal(axis1=-2, axis2=-1) + _RIDGE)
    covariance = np.linalg.inv(matrix)
    about_mean = covariance.diagonal(axis1=-2, axis2=-1) - 1 / total
    variance = np.maximum(about_mean / np.maximum(1 - share, _RELATIVE_RIDGE), 1 / weight)
    log_determinant = np.linalg.slogdet(matrix)[1] - np.log(total[..., 0])
    return Effects(np.vecdot(covariance, score[..., None, :]), variance, log_determinant)


def summed(values: Values, axis: int) -> Values:
    """The sets along an axis as one set. The axis is kept."""
    units = values.units.sum(axis, keepdims=True)
    mean = (ratio(values.units, units) * values.mean).sum(axis, keepdims=True)
    squares = values.squares + values.units * (values.mean - mean) ** 2
    return Values(units, mean, squares.sum(axis, keepdims=True))


def usual_variance(units: Array, variance: Array) -> Array:
    """The variance of one reward within its stratum, from each stratum's (..., strata, 1)."""
    usual: Array = (ratio(units, units.sum(-2, keepdims=True)) * variance).sum(-2, keepdims=True)
    return usual


def ratio(top: Any, bottom: Any) -> Any:
    """Top over bottom, where a bottom of zero counts as one."""
    return top / (bottom + (bottom == 0))


def _diagonal(entries: Array) -> Array:
    matrix: Array = entries[..., None] * np.eye(entries.shape[-1])
    return matrix
