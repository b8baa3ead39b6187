"""The periods' sums, as the summaries that an analysis and a policy read."""

from collections.abc import Mapping
from itertools import combinations_with_replacement, zip_longest
from typing import Any

import numpy as np

from likelier.bandits.policies import allocate
from likelier.bandits.tallies import AmountTally, RateTally, Tally
from likelier.data.experiment import Experiment
from likelier.live.design import Configuration
from likelier.live.ledger import STEPS, Period
from likelier.metrics import Measured, Sums
from likelier.stats.beliefs import Student
from likelier.stats.families.base import FINE
from likelier.stats.families.beta import Beta
from likelier.stats.summaries import Moments

Extremes = Mapping[tuple[int, int], tuple[float, float]]  # by measure and variant


def summarised(
    design: Configuration, periods: list[Period], extremes: Extremes | None = None
) -> Experiment:
    """The units of these periods together."""
    units = sum((np.array(x.units) for x in periods), np.zeros(len(design.variants)))
    metrics = {
        name: _measured(design, periods, place, extremes)
        for place, name in enumerate(design.outcomes)
    }
    return Experiment(design.variants, units, metrics)


def next_shares(design: Configuration, periods: list[Period]) -> list[float]:
    """What the policy makes of everything so far."""
    summary, size = _measured(design, periods, 0, None).summary, len(design.variants)
    is_lower = next(iter(design.outcomes)) in design.lower_is_better
    units, total = summary.units, summary.units * summary.mean
    tally: Tally
    if isinstance(summary, Moments):
        tally = AmountTally.empty([Student()] * size, 1, is_lower)
        tally.table[:, 0] = (
            units,
            summary.mean,
            summary.variance * np.maximum(units - 1, 0),
            summary.nonzero,
        )
    else:
        tally = RateTally.empty([Beta()] * size, 1, is_lower)
        tally.table[:, 0] = total.round(), units - total.round()
    shares: list[float] = allocate(design.policy, tally, design.tuning).shares(FINE)[0].tolist()
    return shares


def _measured(
    design: Configuration, periods: list[Period], place: int, extremes: Extremes | None
) -> Measured:
    outcome, variants = [*design.outcomes.values()][place], []
    for variant in range(len(design.variants)):
        units = sum(period.units[variant] for period in periods)
        sums = [*map(sum, zip_longest(*(x.sums(variant, place) for x in periods), fillvalue=0))]
        ends = [
            None if extremes is None else extremes.get((x, variant), (0, 0)) for x in outcome.places
        ]
        variants.append(_moments(units, sums, ends))
    arrays = (np.array(figure, float) for figure in zip(*variants, strict=True))
    return Measured(outcome.metric.kind, outcome.metric.summary(Sums(design.variants, *arrays)))  # type: ignore[arg-type]


def _moments(
    units: int, sums: list[int], ends: list[tuple[float, float] | None]
) -> tuple[Any, ...]:
    """One variant's figures, in the order of `Sums`."""
    size, pairs = len(ends), [*combinations_with_replacement(range(len(ends)), 2)]
    sums = sums or [0] * (2 * size + len(pairs))
    nonzero, totals, covariances = sums[:size], sums[size : 2 * size], np.zeros((size, size))
    for (a, b), product in zip(pairs, sums[2 * size :], strict=True):
        covariances[a, b] = covariances[b, a] = (units * product - totals[a] * totals[b]) / (
            max(units * (units - 1), 1) * STEPS**2
        )
    means, ranges = [total / (max(units, 1) * STEPS) for total in totals], []
    for own, mean, sd, count in zip(
        ends, means, covariances.diagonal() ** 0.5, nonzero, strict=True
    ):
        # Only a whole experiment is checked for outliers; a part needs to show just its spread.
        low, high = own or (mean - sd, mean + sd)
        ranges.append((min(low, 0), max(high, 0)) if count < units else (low, high))
    return units, nonzero[0], means, *zip(*ranges, strict=True), covariances
