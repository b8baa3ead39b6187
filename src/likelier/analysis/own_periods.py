"""Variants that ran for only a part of the test, as one that was added or stopped.

One level and one effect for each variant cannot fit periods whose base rates differ much. Such a
variant's lift would be a share of times in which it never ran, and other variants' gains from those
times would leak into it. So it is judged again, on its own periods alone.
"""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from likelier.analysis.result import MetricResult, Result
from likelier.data.experiment import Experiment

_MISSED_UNITS = 20  # that it would have had in the other periods, so that this is no chance
_OTHER_LEVEL = 0.05  # by which the control's value in its periods differs from that in all
_AGAINST_CONTROL = (
    "prob_beats_control",
    "lift",
    "lift_interval",
    "proven",
    "difference",
    "difference_interval",
    "impact",
    "impact_interval",
    "guardrail_status",
)


def own_periods(experiment: Experiment, control: int) -> list[tuple[list[int], Experiment]]:
    """Such variants, with the experiment in their periods, if the control fared otherwise there."""
    periods = (experiment.with_open or experiment).periods
    if not periods or len(experiment.variants) < 3:
        return []
    units, spans = np.array([x.units for x in periods.values()]), defaultdict(list)
    for variant, own in enumerate(units.T):
        beside, elsewhere = (units[x, control].sum() for x in (own > 0, own == 0))
        if beside and elsewhere * own.sum() / beside >= _MISSED_UNITS:
            spans[frozenset(np.array([*periods])[own > 0].tolist())].append(variant)
    parts = ((variants, _within(experiment, names)) for names, variants in spans.items())
    return [(variants, x) for variants, x in parts if _differs(experiment, x, control)]


def with_figures(result: Result, own: Result, variants: list[int]) -> Result:
    """A result in which these variants' comparisons with the control are those of another."""

    def merged(metric: MetricResult, other: MetricResult) -> MetricResult:
        rows = [*metric.variants]
        for variant in variants:
            figures = {name: getattr(other.variants[variant], name) for name in _AGAINST_CONTROL}
            rows[variant] = replace(rows[variant], **figures)
        return replace(metric, variants=rows)

    return replace(result, metrics=[*map(merged, result.metrics, own.metrics)])


def _within(experiment: Experiment, names: frozenset[str]) -> Experiment:
    return replace(
        experiment,
        periods={name: x for name, x in experiment.periods.items() if name in names},
        segments={},
        with_open=experiment.with_open and _within(experiment.with_open, names),
        by_window={metric: _within(x, names) for metric, x in experiment.by_window.items()},
    )


def _differs(whole: Experiment, part: Experiment, control: int) -> bool:
    def level(experiment: Experiment, name: str) -> float:
        summaries = [x.metrics[name].summary for x in experiment.periods.values()]
        own = [(x.units[control], x.mean[control]) for x in summaries if x.units[control]]
        if any(mean < 0 for _, mean in own):  # a level that crosses zero sets no scale
            return math.nan
        return float(sum(n * mean for n, mean in own) / max(sum(n for n, _ in own), 1))

    pairs = [(name, whole.for_metric(name), part.for_metric(name)) for name in whole.metrics]
    if whole.with_open and part.with_open:
        pairs += [(name, whole.with_open, part.with_open) for name in whole.metrics]
    return any(
        abs(level(own, name) - level(all_, name)) > _OTHER_LEVEL * abs(level(all_, name))
        for name, all_, own in pairs
    )
