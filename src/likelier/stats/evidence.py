"""Proof that one variant is better than another, which survives peeking and many variants.

Under no difference, a likelihood ratio mixed over effect sizes is a martingale, so it ever
reaches 1 / α with chance at most α (Ville's inequality), however often it is looked at. The
comparisons with the control share α between them.
"""

import numpy as np
from scipy.special import ndtri

from likelier.stats.counts import Counts
from likelier.stats.posterior import Array

FALSE_CLAIM_RATE = 0.05
# Differences in standard deviations of one unit, from a fraction of a percent on a large site
# to the obvious. Any weights keep the guarantee; these favour what everyday tests can detect.
_EFFECT_VARIANCES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]) ** 2
_EFFECT_WEIGHTS = np.array([0.04, 0.08, 0.18, 0.3, 0.27, 0.1, 0.03])


def find_proofs(
    summary: Counts, eligible: list[int], control: int, sign: int, single_look: bool
) -> tuple[set[int], int | None]:
    """The variants proven better than the control, and the one proven better than all, if any.

    Only eligible variants take part in a proof. `sign` is -1 where lower is better.
    """
    if control not in eligible:
        return set(), None
    units, mean, variance = (x.tolist() for x in (summary.units, summary.mean, summary.variance))
    comparisons = len(units) - 1
    one_look_bound = -float(ndtri(FALSE_CLAIM_RATE / 2 / comparisons))

    def beats(j: int, k: int) -> bool:
        gap, size = sign * (mean[j] - mean[k]), 1 / (1 / units[j] + 1 / units[k])
        welch = variance[j] / units[j] + variance[k] / units[k]
        squares = variance[j] * units[j] + variance[k] * units[k] + size * gap**2
        pooled = squares / (units[j] + units[k]) / size
        # Either variance alone makes too many false claims at uneven splits.
        score = gap / max(welch, pooled) ** 0.5 if gap > 0 else 0
        # What fails the one-look bound fails the other too.
        return score > one_look_bound and (single_look or bool(is_proof(score, size, comparisons)))

    proven = {j for j in eligible if beats(j, control)}
    top = max(eligible, key=lambda j: sign * mean[j])
    rest = (top in proven if k == control else beats(top, k) for k in eligible if k != top)
    return proven, top if len(eligible) == len(units) and all(rest) else None


def is_proof(score: Array | float, size: Array | float, comparisons: int) -> Array:
    """Whether each z-score is proof at any look, for groups of 1 / size = 1 / n₁ + 1 / n₂."""
    growth = 1 + np.multiply.outer(_EFFECT_VARIANCES, size)
    log_ratio = 0.5 * (score**2 * (1 - 1 / growth) - np.log(growth))
    ratio: Array = _EFFECT_WEIGHTS @ np.exp(np.minimum(log_ratio, 100))
    return ratio >= comparisons / FALSE_CLAIM_RATE
