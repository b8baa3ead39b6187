"""Planned tests, run day by day through `compare` itself."""

from itertools import islice

import numpy as np

import likelier as lk
from likelier.analysis.plan.rule import STATUSES, Look, verdicts


def simulated_looks(design, runs, seed):
    """Each day's look at the runs. Means are worked out from a value for every unit."""
    random, daily = np.random.default_rng(seed), design.daily_units // design.variants
    truth, sums = design.truth[:, None], np.zeros((2, design.variants, runs))
    for units in range(daily, daily * design.days + 1, daily):
        if design.sd is None:
            sums += random.binomial(daily, truth, sums[0].shape)
        else:
            values = random.normal(truth, design.sd, (daily, *sums[0].shape))
            sums += values.sum(axis=0), (values**2).sum(axis=0)
        mean = sums[0] / units
        yield Look(units, mean, (sums[1] - units * mean**2) / (units - (design.sd is not None)))


def real_verdict(design, look, run, **options):
    """What `compare` says of one run."""
    figures = [
        (look.units, mean, variance**0.5) if design.sd else (round(look.units * mean), look.units)
        for mean, variance in zip(look.mean[:, run], look.variance[:, run], strict=True)
    ]
    return lk.compare(
        dict(enumerate(figures)),
        threshold=design.threshold and str(design.threshold),
        max_error=design.max_error,
        lower_is_better=design.sign < 0,
        no_worse_than=design.no_worse_than and str(design.no_worse_than),
        **options,
    ).verdict


def by_both_rules(design, runs, seed=1, until_proof=False):
    """Each run's first choice, and its day: by the real rule, and by the plan's on the same data.

    With `until_proof`, it is the first proven choice.
    """
    days, choices = np.full((2, runs), np.inf), np.full((2, runs), -1)
    ends = STATUSES[: 2 if until_proof else 3]
    # Proof does not depend on pooling, which takes most of the time.
    options = {"pooling": "none"} if until_proof else {}
    for day, look in enumerate(simulated_looks(design, runs, seed), 1):
        for run in np.flatnonzero(choices[0] < 0):
            if (verdict := real_verdict(design, look, run, **options)).status in ends:
                days[0, run], choices[0, run] = day, int(verdict.choice)
        status, choice = verdicts(design, look, choices[1] < 0)
        ended = (choices[1] < 0) & (status < len(ends))
        days[1, ended], choices[1, ended] = day, choice[ended]
        if choices.min() >= 0:
            break
    return days, choices


def forecast_over_plan(plan, goal, elapsed, runs, seed=2):
    """The median "more units" of planned tests, over the median that the plan says are left.

    It is taken at this share of the plan's median, of tests that are then short of the goal.
    """
    design, status = plan.design, {"safe": "continue", "proof": "safe"}[goal]
    today = round(elapsed * getattr(plan, f"days_to_{goal}").median)
    halfway = (1 + getattr(plan.by_day[today - 1], goal)) / 2
    left = next(day.day for day in plan.by_day if getattr(day, goal) >= halfway) - today
    look = next(islice(simulated_looks(design, runs, seed), today - 1, None))
    said = (real_verdict(design, look, run) for run in range(runs))
    more = [each.more_units or np.inf for each in said if each.status == status]
    return np.median(more) / (left * design.daily_units)
