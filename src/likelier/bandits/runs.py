"""Many runs of one policy, stepped together from one update to the next."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from likelier.bandits.allocations import Allocation
from likelier.bandits.options import Tuning, generator
from likelier.bandits.policies import allocate
from likelier.bandits.scenario import Traffic, Truth
from likelier.bandits.tallies import TALLIES, Figures
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Student
from likelier.stats.families.base import COARSE
from likelier.stats.families.beta import Beta

_FEW_STEPS = 25  # quicker to draw one by one than to integrate for their shares
# Shares come out good to about 1e-4, in two thirds of the time.
ROUGH = replace(COARSE, scores=np.array([4.8]), roughness=1e-2)


class Stretch(NamedTuple):
    """Some steps under one allocation. Arrays are (runs, variants), or have one row for all."""

    end: int
    units: Array
    values: Array  # the true rates or means, on average over these steps


class Runs:
    """Iterating plays the runs. `seen` holds the rewards that the policy has been told."""

    def __init__(self, policy: str, tuning: Tuning, truth: Truth, traffic: Traffic) -> None:
        self.policy, self.tuning, self.truth, self.traffic = policy, tuning, truth, traffic
        priors = [Beta() if truth.sd is None else Student()] * len(truth.names)
        self.seen = TALLIES[truth.kind].empty(priors, traffic.runs, truth.lower_is_better)
        self.random = generator(traffic.seed)

    def __iter__(self) -> Iterator[Stretch]:
        steps, batch, delay = self.traffic.steps, self.traffic.batch, self.traffic.delay
        waiting: deque[tuple[int, Figures]] = deque()
        for start in range(0, steps, batch):
            allocation = allocate(self.policy, self.seen, self.tuning)
            # A delay that is no multiple of the batch holds its last steps back one update more.
            end = min(start + batch, steps)
            cuts = sorted({start, min(start + batch - delay % batch, end), end})
            sizes = [last - first for first, last in pairwise(cuts)]
            for last, size, units in zip(
                cuts[1:], sizes, self._units(allocation, sizes), strict=True
            ):
                values = self.truth.start + self.truth.change * ((last - size / 2) / steps)
                waiting.append((last + delay, self._rewards(units, values, size)))
                while waiting and waiting[0][0] <= last:
                    self.seen.table = np.array(
                        self.seen.merged(self.seen.table, waiting.popleft()[1])
                    )
                yield Stretch(last, units, values)

    def _units(self, allocation: Allocation, sizes: list[int]) -> list[Array]:
        """The units that each variant gets, in stretches of these sizes."""
        if sum(sizes) > _FEW_STEPS:
            shares = allocation.shares(ROUGH)
            return [self.random.multinomial(size, shares) for size in sizes]
        runs = np.arange(self.traffic.runs)
        counts = [np.zeros(self.seen.table.shape[1:], int) for _ in sizes]
        for units, size in zip(counts, sizes, strict=True):
            for _ in range(size):
                units[runs, allocation.draw(self.random)] += 1
        return counts

    def _rewards(self, units: Array, values: Array, size: int) -> Figures:
        """The figures of these units' rewards, drawn whole."""
        random, sd = self.random, self.truth.sd
        if sd is None:
            if size == 1:
                won = units * (random.random((len(units), 1)) < values)
            else:
                won = random.binomial(units, values)
            return won, units - won
        mean = values + sd * random.standard_normal(units.shape) / np.sqrt(np.maximum(units, 1))
        squares = 2 * sd**2 * random.standard_gamma(np.maximum(units - 1, 0) / 2)  # chi-square
        return units, mean, squares, units
