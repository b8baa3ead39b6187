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
from likelier.bandits.strata import NEW_SEGMENT, by_segment, memory_of
from likelier.bandits.tallies import TALLIES, Figures, Tally
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Student
from likelier.stats.families.base import COARSE
from likelier.stats.families.beta import Beta

_FEW_STEPS = 25  # quicker to draw one by one than to integrate for their shares
# Shares come out good to about 1e-4, in two thirds of the time.
ROUGH = replace(COARSE, scores=np.array([4.8]), roughness=1e-2)


class Stretch(NamedTuple):
    """Some steps under one allocation. Arrays are (runs, segments, variants), or broadcast so."""

    end: int
    units: Array
    values: Array  # the true rates or means, on average over these steps


class Runs:
    """Iterating plays the runs. `strata` holds the rewards that the policy has been told."""

    def __init__(self, policy: str, tuning: Tuning, truth: Truth, traffic: Traffic) -> None:
        self.policy, self.tuning, self.truth, self.traffic = policy, tuning, truth, traffic
        priors = [Beta() if truth.sd is None else Student()] * len(truth.names)
        shape = (traffic.runs, len(truth.mix), traffic.periods)
        self.strata = TALLIES[truth.kind].empty(priors, shape, truth.lower_is_better)
        self._periods_told = 1
        self.random = generator(traffic.seed)

    def seen(self) -> Tally:
        """What the policy reads, with a row for each segment of each run."""
        told = replace(self.strata, table=self.strata.table[:, :, :, : self._periods_told])
        memory = memory_of(self._periods_told, self.tuning.half_life)
        seen = by_segment(self.policy, told, memory)
        table = seen.table[:, :, :NEW_SEGMENT]
        return replace(seen, table=table.reshape(len(table), -1, table.shape[-1]))

    def __iter__(self) -> Iterator[Stretch]:
        steps, batch, delay = self.traffic.steps, self.traffic.batch, self.traffic.delay
        waiting: deque[tuple[int, int, Figures]] = deque()  # when they are known, and their period
        for start in range(0, steps, batch):
            allocation = allocate(self.policy, self.seen(), self.tuning)
            period = start * self.traffic.periods // steps
            # A delay that is no multiple of the batch holds its last steps back one update more.
            end = min(start + batch, steps)
            cuts = sorted({start, min(start + batch - delay % batch, end), end})
            sizes = [last - first for first, last in pairwise(cuts)]
            for last, size, units in zip(
                cuts[1:], sizes, self._units(allocation, sizes), strict=True
            ):
                values = self.truth.start + self.truth.change * ((last - size / 2) / steps)
                waiting.append((last + delay, period, self._rewards(units, values, size)))
                while waiting and waiting[0][0] <= last:
                    self._tell(*waiting.popleft()[1:])
                yield Stretch(last, units, values)

    def _tell(self, period: int, figures: Figures) -> None:
        own = self.strata.table[:, :, :, period]
        own[:] = self.strata.merged(own, figures)
        self._periods_told = period + 1

    def _units(self, allocation: Allocation, sizes: list[int]) -> list[Array]:
        """The units that each variant gets in each segment, in stretches of these sizes."""
        _, runs, segments, _, variants = self.strata.table.shape
        random, mix, shape = self.random, self.truth.mix, (runs, segments, variants)
        if sum(sizes) > _FEW_STEPS:
            shares = (mix[:, None] * allocation.shares(ROUGH).reshape(shape)).reshape(runs, -1)
            return [random.multinomial(size, shares).reshape(shape) for size in sizes]
        run, counts = np.arange(runs), [np.zeros(shape, int) for _ in sizes]
        for units, size in zip(counts, sizes, strict=True):
            for _ in range(size):
                segment = random.choice(segments, runs, p=mix) if segments > 1 else 0
                units[run, segment, allocation.draw(random)[run * segments + segment]] += 1
        return counts

    def _rewards(self, units: Array, values: Array, size: int) -> Figures:
        """The figures of these units' rewards, drawn whole."""
        random, sd = self.random, self.truth.sd
        if sd is None:
            if size == 1:
                won = units * (random.random((len(units), 1, 1)) < values)
            else:
                won = random.binomial(units, values)
            return won, units - won
        mean = values + sd * random.standard_normal(units.shape) / np.sqrt(np.maximum(units, 1))
        squares = 2 * sd**2 * random.standard_gamma(np.maximum(units - 1, 0) / 2)  # chi-square
        return units, mean, squares, units
