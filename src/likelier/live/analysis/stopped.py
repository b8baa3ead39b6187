"""Stopped variants in a result. Each is compared up to its stop, while the others go on."""

from dataclasses import replace

from likelier.analysis.own_periods import with_figures
from likelier.analysis.result import Check, Result, Verdict
from likelier.live import gaps
from likelier.live.analysis.facts import Facts
from likelier.live.analysis.options import studied
from likelier.live.catalog import as_datetime
from likelier.live.snapshot import Snapshot


def with_stopped(result: Result, snapshot: Snapshot, facts: Facts) -> Result:
    """The result, with a note on each stopped variant, and the figures of those set aside."""
    checks = [x for x in result.checks if not (snapshot.set_aside and x.code == "not_comparable")]
    names, stopped = snapshot.design.variants, snapshot.periods[-1].stopped
    harmful = {x: name for x, name in snapshot.harmful.items() if x in stopped}
    for variant in snapshot.set_aside:
        others = [x for x in snapshot.set_aside if x != variant]
        with studied(replace(snapshot, set_aside=others), facts) as study:
            then = study.result(with_history=False)
        result = with_figures(result, then, [variant])
        for guardrail in (
            x for x in then.metrics if x.guardrail and variant in x.model.proven_worse
        ):
            harmful[variant] = guardrail.name
    for variant in stopped:
        day = as_datetime(gaps.of_stops(snapshot.periods, variant)[-1].start).date()
        message = f"{names[variant]} was stopped on {day}, and is compared only up to then."
        checks.append(Check("variant_stopped", "note", message))
    for variant, name in harmful.items():
        if variant not in result.metric_named(name).model.proven_worse:
            message = f"By its stop, {names[variant]} was proven to harm {name}."
            checks.append(Check("guardrail_harmed", "warning", message))
            result = _ruled_out(result, variant, name, message)
    summary = result.verdict.summary
    if snapshot.set_aside:
        summary = summary.replace(
            "cannot be compared and may be better", "cannot win while stopped"
        )
    return replace(result, verdict=replace(result.verdict, summary=summary), checks=checks)


def _ruled_out(result: Result, variant: int, guardrail: str, reason: str) -> Result:
    """Harm since a restart may not show in the whole of a variant's time. It is proven even so."""
    metrics = []
    for metric in result.metrics:
        rows = [*metric.variants]
        if metric.name == guardrail:
            rows[variant] = replace(rows[variant], guardrail_status="failed")
        elif metric is result.metrics[0]:
            rows[variant] = replace(rows[variant], prob_best=0.0, expected_loss=None)
        metrics.append(replace(metric, variants=rows))
    verdict, rows = result.verdict, metrics[0].variants
    if verdict.choice == rows[variant].name or (len(rows) == 2 and verdict.status != "invalid"):
        summary = f"Keep {result.control}: {reason[0].lower()}{reason[1:]}"
        verdict = Verdict("safe", result.control, summary, reason="guardrail_harmed")
    return replace(result, verdict=verdict, metrics=metrics)
