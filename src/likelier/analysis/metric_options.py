"""The options that describe metrics, gathered onto the metrics themselves."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from likelier.analysis.options import AnalyzeOptions, per_metric, per_metric_pairs
from likelier.data.request import Request, cap_quantile
from likelier.errors import InputError
from likelier.metrics import Metric
from likelier.metrics.parsing import Metrics, parse_metrics, with_setting
from likelier.validation import Amount, find_name


def describe_metrics(request: Request, metrics: Metrics, options: AnalyzeOptions) -> Request:
    """The request with all its metrics, which of them are guardrails, and their directions."""
    described, guards = parse_metrics(metrics), parse_metrics(options.guardrail)
    if not described:
        raise InputError("Name at least one metric.")
    first, guardrails = next(iter(described)), set()
    for name, guard in guards.items():
        # A mean can decide, with a quantile of the same column as its guardrail.
        is_other = (
            name in described and guard.kind and described[name].label not in ("", guard.label)
        )
        own = (
            f"{guard.label}:{name}"
            if is_other or (name == first and guard.kind == "quantile" and guard != described[name])
            else name
        )
        if own == first:
            raise InputError(f"{first!r} decides the verdict, so it cannot be a guardrail too.")
        described[own] = guard if guard.kind or own not in described else described[own]
        guardrails.add(own)

    meant = partial(metrics_meant, described)
    for wanted, column in per_metric_pairs(options.covariate):
        name = meant(wanted)[0]
        described[name] = replace(described[name], covariate=column)
    for setting in ("sd", "precision"):
        for wanted, value in per_metric(getattr(options, setting)).items():
            given = Amount.parse(value, "--precision").value if setting == "precision" else value
            name = meant(wanted)[0]
            described[name] = with_setting(described[name], setting, given)
    if (scores := options.category_scores) is not None:
        for name in [x for x, each in described.items() if hasattr(each, "scores")] or [first]:
            described[name] = with_setting(described[name], "scores", scores)

    def named(given: bool | str | Collection[str]) -> set[str]:
        if isinstance(given, bool):
            return {*described} if given else set()
        return {
            x for wanted in ([given] if isinstance(given, str) else given) for x in meant(wanted)
        }

    lower, higher = named(options.lower_is_better), named(options.higher_is_better)
    if both := sorted(lower & higher):
        raise InputError(f"{both[0]!r} is given as better when lower and when higher. Choose one.")
    unsaid = {name: x.better for name, x in described.items() if name not in lower | higher}
    return replace(
        request,
        metrics={x: _with_defaults(own, request, x in guardrails) for x, own in described.items()},
        guardrails=guardrails,
        lower_is_better=lower | {name for name, way in unsaid.items() if way == "lower"},
        higher_is_better=higher | {name for name, way in unsaid.items() if way == "higher"},
    )


def metrics_meant(metrics: Mapping[str, Metric], wanted: str | None) -> list[str]:
    """One that is meant by its own name, or all those of a column by the column's, or the first."""
    if wanted is None:
        return [next(iter(metrics))]
    labelled = {f"{x.label}:{x.name}": name for name, x in metrics.items()}
    columns = {x.column: x.column for x in metrics.values()}
    known = columns | labelled | {name: name for name in metrics}
    names = [
        name for name in known if ":" in str(wanted) or name not in labelled or name in metrics
    ]
    found = known[find_name(wanted, names, "metric")]
    if found in metrics and (metrics[found].name != found or wanted in labelled):
        return [found]
    return sorted((x for x, own in metrics.items() if found in (x, own.column)), key=found.__ne__)


def _with_defaults(metric: Metric, request: Request, is_guardrail: bool) -> Metric:
    """What a metric does not say for itself, the options say for all."""
    can_cap = not metric.kind or any(column.can_cap for column in metric.columns().values())
    if cap_quantile(metric.cap) and not can_cap:
        raise InputError(f"{metric.name!r} is a {metric.kind}, which has no cap.")
    if (metric.event or not metric.value) and not request.has_events:
        raise InputError(f"The event {metric.event!r} needs a table of --events.")
    return replace(
        metric,
        window=request.window
        if metric.window is None
        else None
        if metric.window == "none"
        else metric.window,
        missing=metric.missing or request.missing,
        combine=metric.combine or request.combine,
        # A guardrail's large values are what it must catch.
        cap=metric.cap or (None if is_guardrail else request.cap),
    )
