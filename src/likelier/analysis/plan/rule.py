"""The table of statuses, applied to thousands of evenly split tests at once.

Proof and enough data are as in the verdict. Only the leader's risk is approximate, and tests hold
the two rules together.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from likelier.analysis.models import OTHER_SIGN
from likelier.analysis.plan.design import PlannedTest
from likelier.analysis.result import Status
from likelier.analysis.verdict.no_harm import room_within
from likelier.analysis.verdict.statuses import RULES, Standing
from likelier.stats.arrays import Array
from likelier.stats.evidence import is_proof, welch_and_pooled
from likelier.stats.pooling.means import WIDER_ERRORS
from likelier.stats.pooling.rates import WIDER_LOGIT
from likelier.stats.pooling.risk import pooled_risk
from likelier.stats.sparse import ENOUGH_OUTCOMES
from likelier.validation import Amount

STATUSES: tuple[Status, ...] = (*dict.fromkeys(rule.status for rule in RULES), "continue")
WINNER, SAFE, CONTINUE = map(STATUSES.index, ("winner", "safe", "continue"))
_LEAST_PROOF = 2.5  # no z-score under this is proof, at any size


class Look(NamedTuple):
    """Tests on one day. The arrays are (variants, tests), and the control is the first."""

    units: int  # of each variant
    mean: Array
    variance: Array  # of one unit

    def of(self, tests: Array) -> "Look":
        """Some of the tests."""
        return Look(self.units, self.mean[:, tests], self.variance[:, tests])


def verdicts(design: PlannedTest, look: Look, undecided: Array) -> tuple[Array, Array]:
    """Each test's status and choice. Safety is worked out only for the `undecided`."""
    units, tests = look.units, np.arange(len(undecided))
    values = design.sign * look.mean
    leader = values.argmax(axis=0)
    enough = np.full(len(tests), units >= ENOUGH_OUTCOMES)
    if design.kind == "rate":
        enough = units * _rarer(look) > ENOUGH_OUTCOMES - 1e-9
    if not enough.any():
        return np.full(len(tests), CONTINUE), leader

    def is_proof_of(gap: Array, variant: Array | int, other: Array | int) -> Array:
        variances = look.variance[variant, tests], look.variance[other, tests]
        observed = values[variant, tests] - values[other, tests]
        # At an even split the pooled variance is the larger.
        score = gap / np.sqrt(welch_and_pooled(observed, *variances, units, units)[1] + 1e-300)
        proven: Array = enough & (score > _LEAST_PROOF)
        size = np.full(np.count_nonzero(proven), units / 2)
        proven[proven] = is_proof(score[proven], size, design.variants - 1)
        return proven

    def is_proven(other: Array | int) -> Array:
        return is_proof_of(values[leader, tests] - values[other, tests], leader, other)

    if margin := design.no_worse_than:
        best = values[1:].argmax(axis=0) + 1
        room = room_within(margin, look.mean[best, tests], look.mean[0], design.sign)
        is_within, is_beyond = (is_proof_of(x, best, 0) for x in (room, -room))
        status = np.select([is_beyond | is_proven(0), is_within], [WINNER, SAFE], CONTINUE)
        return status, np.where(is_beyond, 0, best)

    rivals = values.copy()
    rivals[leader, tests] = -np.inf
    beats_all, beats_control = is_proven(rivals.argmax(axis=0)), is_proven(0)
    safe, control_is_safe = np.zeros((2, len(tests)), bool)
    if (open_ := enough & undecided).any():
        safe[open_], control_is_safe[open_] = _safety(design, look.of(open_))
    standing = Standing(beats_all, beats_control, safe)
    earned = [rule.holds(standing) for rule in RULES]
    status = np.select(earned, [STATUSES.index(rule.status) for rule in RULES], CONTINUE)
    return status, np.where((status == SAFE) & control_is_safe, 0, leader)


def _safety(design: PlannedTest, look: Look) -> tuple[Array, Array]:
    """Whether the leader is safe, and whether the control is."""
    units, as_chance = look.units, design.max_error is not None
    wider = np.full(look.mean.shape[1], WIDER_ERRORS)
    if design.kind == "mean":
        widened = (units - 1) / (units - 4)  # a normal this much wider has about a t's tail
        error = np.sqrt(look.variance.mean(axis=0) * widened / units)
        values = look.mean / error
    else:
        # On this scale every rate has one standard error. It is turned back where the lead is.
        added = 0.1  # what the prior is worth there, in units of each outcome
        rate = (units * look.mean + added) / (units + 2 * added)
        values = 2 * np.sqrt(units + 2) * np.arcsin(np.sqrt(rate))
        front = design.sign * np.sort(design.sign * rate, axis=0)[-2:].mean(axis=0)
        error = np.sqrt(front * (1 - front) / (units + 2))
        wider = WIDER_LOGIT * np.sqrt(units * _rarer(look) * (1 - _rarer(look)))
    values = np.sort(design.sign * (values - values[0]), axis=0)
    limit = np.broadcast_to(design.max_error or _threshold(design, look) / error, error.shape)
    risk, lead = pooled_risk(values, wider, limit, as_chance)
    # The control's loss is the leader's, and the gap between them.
    return risk < limit, (risk + lead < limit) & (not as_chance)


def _threshold(design: PlannedTest, look: Look) -> Array | float:
    """The expected loss that counts as safe, in the metric's units."""
    threshold = design.threshold or Amount(0, relative=False)
    if not threshold.relative:
        return threshold.value
    if design.kind == "rate":
        return threshold.value * _rarer(look)
    size, deviation = np.abs(look.mean.mean(axis=0)), np.sqrt(look.variance.mean(axis=0))
    has_lift = look.mean[0] ** 2 * look.units > ndtri(OTHER_SIGN) ** 2 * look.variance[0]
    base: Array = np.where(has_lift, np.minimum(size, deviation), deviation)
    return threshold.value * base


def _rarer(look: Look) -> Array:
    common = look.mean.mean(axis=0)
    rarer: Array = np.minimum(common, 1 - common)
    return rarer
