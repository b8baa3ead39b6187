"""Rates that differ between twelve segments, of sizes 1, 1/2 … 1/12."""

import numpy as np

SIZES = 1 / np.arange(1, 13)
MIX = SIZES / SIZES.sum()


def drawn(runs, variants, base, spread):
    """(runs, segments, variants): the base times exp(0.3 z) for each segment, exp(0.15 z) for each
    variant, and exp(spread · z) for each variant in each segment.
    """
    random = np.random.default_rng(2027)
    level, common, own = random.normal(size=(runs, 3, len(MIX), variants)).swapaxes(0, 1)
    return base * np.exp(0.3 * level[..., :1] + 0.15 * common[:, :1] + spread * own)
