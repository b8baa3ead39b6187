"""What a simulation returns, and how it is gathered from the runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from likelier.analysis.records import Record
from likelier.bandits.allocations import largest
from likelier.bandits.runs import Runs
from likelier.stats.arrays import Array
from likelier.stats.families.base import COARSE

MOST_POINTS = 200  # of a series


@dataclass(frozen=True)
class SimulatedVariant:
    """One variant, on average over the runs."""

    name: str
    value: float  # its true rate or mean, before any drift
    share: float  # of all the steps


@dataclass(frozen=True)
class SimulatedSegment:
    """One segment, on average over the runs."""

    name: str
    share: float  # of the traffic
    variants: list[SimulatedVariant]  # with their values in it, and their shares of its steps


@dataclass(frozen=True)
class Series:
    """The runs on average. Reward and shares are of the steps since the point before."""

    steps: list[int]
    regret: list[float]  # so far
    reward: list[float]  # a step
    best_share: list[float]
    shares: list[list[float]]  # by variant, then point


@dataclass(frozen=True, repr=False)
class Simulation(Record):
    """What one policy earned. Regret is the expected reward lost, against the best variant."""

    policy: str
    regret: float
    regret_error: float | None  # the standard error of that mean
    regret_p99: float
    reward: float  # expected, a step
    best_share: float  # of all the steps, that went to a best variant
    best_leads: float  # the share of runs in which a best variant ends with the best mean
    variants: list[SimulatedVariant]
    kind: str
    lower_is_better: bool
    drift: str | None
    epsilon: float | None
    decay: float | None
    floor: float
    steps: int
    runs: int
    batch: int
    delay: int
    seed: int
    series: Series
    periods: int
    half_life: float | None
    gain: float | None  # with segments: the reward of a run, beyond that of the best single variant
    segments: list[SimulatedSegment]


class Simulations(Record, list[Simulation]):
    """Several policies on the same problem."""


def gather(runs: Runs, progress: Callable[[float], object]) -> Simulation:
    """Play the runs, and keep their totals and a series of bounded length."""
    truth, traffic, tuning = runs.truth, runs.traffic, runs.tuning
    sign = -1 if truth.lower_is_better else 1
    regrets, units = np.zeros(traffic.runs), np.zeros((traffic.runs, *truth.start.shape[1:]))
    # Drift keeps the order of the variants, unless it is of 100% or more.
    middle = sign * (truth.start + truth.change / 2)
    is_best = middle == middle.max(axis=-1, keepdims=True)
    spacing = traffic.batch * math.ceil(traffic.steps / traffic.batch / MOST_POINTS)
    points, reward = [], 0.0
    for end, given, values in runs:
        units += given
        signed = sign * values
        regrets += np.vecdot(given, signed.max(axis=-1, keepdims=True) - signed).sum(axis=-1)
        reward += (given * values).sum()
        if end % spacing == 0 or end == traffic.steps:
            to_best = (units * is_best).sum()
            points.append([end, regrets.sum(), reward, to_best, *units.sum(axis=(0, 1))])
            progress(end / traffic.steps)

    totals = np.array(points).T
    steps, regret = totals[0], totals[1] / traffic.runs
    overall = (totals[2:, -1] / (traffic.runs * traffic.steps)).tolist()
    lately = (np.diff(totals[2:], prepend=0) / (traffic.runs * np.diff(steps, prepend=0))).tolist()
    seen = runs.seen()
    leaders = largest(np.where(seen.units > 0, seen.mean, -np.inf)).shares(COARSE)
    values = truth.start.mean(axis=0)
    # What a step loses to each segment's own best, if all are shown the best single variant.
    of_single = (truth.mix @ (middle.max(axis=-1, keepdims=True) - middle)).min(axis=-1).mean()
    has_epsilon = runs.policy == "epsilon-greedy"
    return Simulation(
        policy=runs.policy,
        regret=regret.item(-1),
        regret_error=float(regrets.std(ddof=1)) / traffic.runs**0.5 if traffic.runs > 1 else None,
        regret_p99=float(np.quantile(regrets, 0.99)),
        reward=overall[0],
        best_share=overall[1],
        best_leads=float((np.vecdot(leaders.reshape(units.shape), is_best) @ truth.mix).mean()),
        variants=[*map(SimulatedVariant, truth.names, (truth.mix @ values).tolist(), overall[2:])],
        kind=truth.kind,
        lower_is_better=truth.lower_is_better,
        drift=str(truth.drift) if truth.drift.value else None,
        epsilon=tuning.epsilon if has_epsilon else None,
        decay=tuning.decay if has_epsilon else None,
        floor=tuning.floor,
        series=Series([*map(int, steps)], regret.tolist(), lately[0], lately[1], lately[2:]),
        half_life=tuning.half_life,
        gain=float(traffic.steps * of_single - regret[-1]) if truth.segments else None,
        segments=[
            SimulatedSegment(
                name, truth.mix.item(x), _variants(truth.names, values[x], units[:, x])
            )
            for x, name in enumerate(truth.segments)
        ],
        **vars(traffic),
    )


def _variants(names: list[str], values: Array, units: Array) -> list[SimulatedVariant]:
    shares = units.sum(axis=0) / max(units.sum(), 1)
    return [*map(SimulatedVariant, names, values.tolist(), shares.tolist())]
