"""Stopped variants in a result. Each is compared up to its stop, while the others go on."""

from dataclasses import replace

from likelier.analysis.result import Check, MetricResult, Result
from likelier.live import gaps
from likelier.live.analysis.facts import Facts
from likelier.live.analysis.options import studied
from likelier.live.catalog import as_datetime
from likelier.live.snapshot import Snapshot

_AGAINST_CONTROL = (
    "prob_beats_control",
    "lift",
    "lift_interval",
    "proven",
    "difference",
    "difference_interval",
)


def with_stopped(result: Result, snapshot: Snapshot, facts: Facts) -> Result:
    """The result, with a note on each stopped variant, and the figures of those set aside."""
    checks = [x for x in result.checks if not (snapshot.set_aside and x.code == "not_comparable")]
    metrics, names = result.metrics, snapshot.design.variants
    for variant in snapshot.periods[-1].stopped:
        day = as_datetime(gaps.of_stops(snapshot.periods, variant)[-1].start).date()
        message = f"{names[variant]} was stopped on {day}, and is compared only up to then."
        checks.append(Check("variant_stopped", "note", message))
    for variant in snapshot.set_aside:
        others = [x for x in snapshot.set_aside if x != variant]
        with studied(replace(snapshot, set_aside=others), facts) as study:
            then = study.result(with_history=False)
        metrics = [
            _with_figures(*pair, variant) for pair in zip(metrics, then.metrics, strict=True)
        ]
        for harmed in (x for x in then.metrics if x.guardrail and variant in x.model.proven_worse):
            message = f"Up to its stop, {names[variant]} is proven to harm {harmed.name}."
            checks.append(Check("guardrail_harmed", "warning", message))
    return replace(result, checks=checks, metrics=metrics)


def _with_figures(metric: MetricResult, then: MetricResult, variant: int) -> MetricResult:
    figures = {name: getattr(then.variants[variant], name) for name in _AGAINST_CONTROL}
    variants = [*metric.variants]
    variants[variant] = replace(variants[variant], **figures)
    return replace(metric, variants=variants)
