"""The periods' sums, as the summaries that an analysis and a policy read."""

from collections.abc import Mapping
from itertools import combinations_with_replacement, zip_longest
from typing import Any

import numpy as np

from likelier.bandits.policies import allocate
from likelier.bandits.tallies import AmountTally, RateTally, Tally
from likelier.data.columns import Field
from likelier.data.experiment import Experiment
from likelier.data.figures import Measured
from likelier.data.units.sums import measure
from likelier.live.design import Design
from likelier.live.ledger import STEPS, Period
from likelier.stats.beliefs import Student
from likelier.stats.beta import Beta
from likelier.stats.posterior import FINE
from likelier.stats.summaries import Moments

Extremes = Mapping[tuple[int, int], tuple[float, float]]  # by measure and variant


def summarised(
    design: Design, periods: list[Period], extremes: Extremes | None = None
) -> Experiment:
    """The units of these periods together."""
    units = sum((np.array(x.units) for x in periods), np.zeros(len(design.variants)))
    metrics = {
        name: _measured(design, periods, place, extremes)
        for place, name in enumerate(design.outcomes)
    }
    return Experiment(design.variants, units, metrics)


def next_shares(design: Design, periods: list[Period]) -> list[float]:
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
    design: Design, periods: list[Period], place: int, extremes: Extremes | None
) -> Measured:
    name, outcome = [*design.outcomes.items()][place]
    fields = [
        Field(str(x), name, "value", outcome.metric, design.measures[x].column, None)
        for x in outcome.places
    ]
    groups = {}
    for variant, label in enumerate(design.variants):
        units = sum(period.units[variant] for period in periods)
        sums = [*map(sum, zip_longest(*(x.sums(variant, place) for x in periods), fillvalue=0))]
        ends = [
            extremes.get((x, variant), (0, 0)) if extremes is not None else None
            for x in outcome.places
        ]
        groups[label] = _group([field.key for field in fields], units, sums, ends)
    return measure(fields, groups, [], is_whole=False)


def _group(
    keys: list[str], units: int, sums: list[int], ends: list[tuple[float, float] | None]
) -> dict[str, Any]:
    """One variant's figures, as the query of a table would give them."""
    size, pairs = len(keys), [*combinations_with_replacement(range(len(keys)), 2)]
    sums = sums or [0] * (2 * size + len(pairs))
    nonzero, totals = sums[:size], sums[size : 2 * size]
    covariances = {
        (a, b): (units * product - totals[a] * totals[b]) / (max(units * (units - 1), 1) * STEPS**2)
        for (a, b), product in zip(pairs, sums[2 * size :], strict=True)
    }
    group: dict[str, Any] = {f"units_{keys[0]}": units, f"nonzero_{keys[0]}": nonzero[0]}
    for place, key in enumerate(keys):
        mean, variance = totals[place] / (max(units, 1) * STEPS), covariances[place, place]
        # Only a whole experiment is checked for outliers; a part needs to show just its spread.
        low, high = ends[place] or (mean - variance**0.5, mean + variance**0.5)
        if nonzero[place] < units:
            low, high = min(low, 0), max(high, 0)
        figures = {"mean": mean, "var": variance, "min": low, "max": high}
        group |= {f"{name}_{key}": float(figure) for name, figure in figures.items()}
    if size == 2:
        group[f"var_{'_'.join(keys)}"] = float(sum(covariances.values()) + covariances[0, 1])
    return group
