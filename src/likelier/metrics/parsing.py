"""Metrics as users write them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from likelier.errors import InputError
from likelier.metrics.base import KINDS, Column, Metric, Sums
from likelier.metrics.category import Category
from likelier.metrics.mean import Mean
from likelier.stats.summaries import Summary

Metrics = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]


@dataclass(frozen=True)
class Unstated(Metric):
    """A column of no stated kind. Its reader makes it a rate or a mean, by what it holds."""

    kind = ""

    def columns(self) -> dict[str, Column]:
        return {"value": Column(self.column, events="any")}

    def summary(self, sums: Sums) -> Summary:
        raise TypeError(f"{self.column!r} has not been given its kind.")


def parse_metrics(metrics: Metrics | None) -> dict[str, Metric]:
    """Name each metric, by its key or else by its column. Text is `[KIND:]COLUMN`."""
    if metrics is None:
        return {}
    if isinstance(metrics, Mapping):
        return {str(name): _parse(metric) for name, metric in metrics.items()}
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    named: dict[str, Metric] = {}
    for metric in map(_parse, metrics if several else [metrics]):  # type: ignore[arg-type]
        is_free = named.get(metric.name, metric) == metric
        named[metric.name if is_free else f"{metric.kind}:{metric.name}"] = metric
    return named


def with_setting(metric: Metric, setting: str, value: object) -> Metric:
    """A metric with one more keyword set. One of no stated kind takes the kind that fits."""
    fitting = Category if setting == "scores" else Mean
    metric = metric if metric.kind else fitting(metric.column)
    if not hasattr(metric, setting):
        raise InputError(
            f"--{setting} is not for a {metric.kind}. Use {fitting.kind}:{metric.column}."
        )
    return replace(metric, **{setting: value})  # type: ignore[arg-type]


def _parse(metric: object) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise InputError(f"{metric!r} is not a metric. Give a column's name, or Rate(column).")
    kind, colon, rest = metric.partition(":")
    return KINDS[kind].parse(rest) if colon and kind in KINDS else Unstated(metric)
