"""What showing each segment its own variant gains over showing one variant to all."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from likelier.stats.arrays import Array
from likelier.stats.strata.segments import Pooled


class Gain(NamedTuple):
    """The choices that look best, as places, and what they gain for a unit."""

    single: int
    by_segment: list[int]
    mean: float
    interval: tuple[float, float]


def gain_of(pooled: Pooled, traffic: Array, sign: int, among: list[int]) -> Gain:
    """The posterior of the gain, in which pooling has discounted each winner's luck.

    `traffic` is each segment's share, and only the variants `among` can be chosen.
    """
    scale = sign * traffic[:, None] * pooled.slope
    effect = pooled.average(pooled.effect)[:, among]
    single = among[(scale * effect).sum(axis=0).argmax()]
    by_segment = np.take(among, (sign * effect).argmax(axis=-1))
    is_place = np.eye(pooled.effect.shape[-1])
    contrast = scale * (is_place[by_segment] - is_place[single])
    if not contrast.any():
        return Gain(single, by_segment.tolist(), 0.0, (0.0, 0.0))

    # For each τ the gain is normal. The segments' errors in a are one and the same, and add up.
    chance, mean = pooled.chance.ravel(), (contrast * pooled.effect).sum(axis=(1, 2))
    shared = (contrast * pooled.borrowed).sum(axis=1, keepdims=True) ** 2 * pooled.common_variance
    error = np.sqrt((contrast**2 * pooled.own_variance).sum(axis=(1, 2)) + shared.sum(axis=(1, 2)))

    def quantile(share: float) -> float:
        low, high = (mean - 3 * error).min(), (mean + 3 * error).max()
        return brentq(
            lambda x: chance @ ndtr((x - mean) / error) - share, low, high, xtol=1e-6 * error.min()
        )

    interval = quantile(0.025), quantile(0.975)
    return Gain(single, by_segment.tolist(), float(chance @ mean), interval)
