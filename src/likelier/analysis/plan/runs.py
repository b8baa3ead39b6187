"""Many runs of a planned test, each looked at daily until it has a proof."""

from typing import NamedTuple

import numpy as np

from likelier.analysis.plan.design import PlannedTest
from likelier.analysis.plan.rule import CONTINUE, SAFE, Look, verdicts
from likelier.stats.arrays import Array
from likelier.stats.values import Values

_FIRST_RUNS, _MOST_RUNS = 100, 20_000
# Work is counted in one variant's draws for one day, and not timed, so that a plan is repeatable.
_WORK, _POOLED_LOOK = 3.5e6, 15


class Outcomes(NamedTuple):
    """What became of each run. A day that never came is infinite."""

    safe_day: Array  # of its first verdict other than to continue
    status: Array  # on that day, as a place in STATUSES
    choice: Array
    proof_day: Array


def simulate(design: PlannedTest) -> Outcomes:
    """As many runs as there is time for, judged by the length of the first few."""
    random = np.random.default_rng(design.seed)
    first = run(design, _FIRST_RUNS, random)
    safe, proof = (np.minimum(x, design.days).mean() for x in (first.safe_day, first.proof_day))
    work = proof * (design.variants + 1) + safe * (_POOLED_LOOK if design.variants > 2 else 5)
    fewest = 2_000 / design.variants**0.5  # the more variants, the more runs are alike
    count = int(round(np.clip(_WORK / work, fewest, _MOST_RUNS), -2))
    rest = run(design, count - _FIRST_RUNS, random)
    return Outcomes(*map(np.concatenate, zip(first, rest, strict=True)))


def run(design: PlannedTest, count: int, random: np.random.Generator) -> Outcomes:
    """This many runs, side by side."""
    runs = Outcomes(*(np.full(count, x) for x in (np.inf, CONTINUE, 0, np.inf)))
    going, look = np.arange(count), Look(0, *np.zeros((2, design.variants, count)))
    for day in range(1, design.days + 1):
        if not (added := day * design.daily_units // design.variants - look.units):
            continue
        look = grown(design, look, added, random)
        undecided = runs.status[going] == CONTINUE
        status, choice = verdicts(design, look, undecided)
        decided = undecided & (status != CONTINUE)
        ended = going[decided]
        runs.safe_day[ended], runs.status[ended] = day, status[decided]
        runs.choice[ended] = choice[decided]
        unproven = status == CONTINUE if design.no_worse_than else status >= SAFE
        runs.proof_day[going[~unproven]] = day
        going, look = going[unproven], look.of(unproven)
        if not len(going):
            break
    return runs


def grown(design: PlannedTest, look: Look, added: int, random: np.random.Generator) -> Look:
    """The tests after each variant has had more units."""
    units, truth, shape = look.units + added, design.truth[:, None], look.mean.shape
    if design.sd is None:
        mean = (np.rint(look.mean * look.units) + random.binomial(added, truth, shape)) / units
        return Look(units, mean, mean * (1 - mean))
    mean = random.normal(truth, design.sd / added**0.5, shape)
    today = Values(added, mean, random.gamma((added - 1) / 2, 2 * design.sd**2, shape))
    both = Values(look.units, look.mean, (look.units - 1) * look.variance) + today
    return Look(units, both.mean, both.variance)
