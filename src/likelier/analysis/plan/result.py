"""What `plan` returns. Numbers are unrounded, and None where undefined."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likelier.analysis.plan.design import PlannedTest
from likelier.analysis.plan.rule import CONTINUE, STATUSES
from likelier.analysis.plan.runs import Outcomes
from likelier.analysis.records import Record
from likelier.analysis.result import Status
from likelier.stats.arrays import Array

_FEWEST_CHOICES = 100  # from which to tell how often one is wrong


@dataclass(frozen=True)
class Days:
    """By when half of the tests get there, and nine in ten. None is past the longest run."""

    median: int | None
    p90: int | None

    @classmethod
    def of(cls, days: Array) -> Self:
        """From each run's day."""
        ends = np.quantile(days, [0.5, 0.9], method="inverted_cdf")
        return cls(*(int(day) if np.isfinite(day) else None for day in ends))


@dataclass(frozen=True)
class Chance:
    """How often a test's first verdict has this status. With `continue`, it never got one."""

    status: Status
    chance: float


@dataclass(frozen=True)
class Day:
    """The chances of what a test has reached by the end of one day."""

    day: int
    units: int  # in all
    safe: float  # any verdict that names a choice
    wrong: float  # and the first choice did not meet the aim
    proof: float


@dataclass(frozen=True, repr=False)
class Plan(Record):
    """How long a test takes, and what is risked by acting on its first choice."""

    design: PlannedTest
    runs: int
    days_to_safe: Days
    days_to_proof: Days
    verdicts: list[Chance]
    prob_wrong_choice: float | None  # among the tests that reach a choice
    loss: float | None  # that those really suffer, on average, in the metric's units
    by_day: list[Day]  # until every run has a proof, or the longest run

    @classmethod
    def summed_up(cls, design: PlannedTest, runs: Outcomes) -> Self:
        """Sum up the runs."""
        chose = runs.status != CONTINUE
        wrong = chose & ~design.are_right[runs.choice]
        prob_wrong = float(wrong[chose].mean()) if chose.sum() >= _FEWEST_CHOICES else None
        days = np.arange(1, int(min(runs.proof_day.max(), design.days)) + 1)
        reached = (
            (np.searchsorted(np.sort(each), days, side="right") / len(chose)).tolist()
            for each in (runs.safe_day, runs.safe_day[wrong], runs.proof_day)
        )
        losses = (design.sign * design.truth).max() - design.sign * design.truth
        shares = np.bincount(runs.status, minlength=len(STATUSES)) / len(chose)
        return cls(
            design=design,
            runs=len(chose),
            days_to_safe=Days.of(runs.safe_day),
            days_to_proof=Days.of(runs.proof_day),
            verdicts=[*map(Chance, STATUSES, shares.tolist())],
            prob_wrong_choice=prob_wrong,
            loss=None if prob_wrong is None else float(losses[runs.choice[chose]].mean()),
            by_day=[*map(Day, days.tolist(), (days * design.daily_units).tolist(), *reached)],
        )
