"""Metrics as users write them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from likelier.errors import InputError
from likelier.metrics.base import KINDS, Column, Metric, Sums
from likelier.metrics.category import Category
from likelier.metrics.mean import Mean
from likelier.metrics.quantile import Quantile
from likelier.stats.summaries import Summary

Metrics = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]


@dataclass(frozen=True)
class Unstated(Metric):
    """A column of no stated kind. Its reader makes it a rate or a mean, by what it holds."""

    kind = ""
    takes_covariates = True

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
        if any(metric == other and metric.events is other.events for other in named.values()):
            continue
        longer = f"{metric.label}:{metric.name}"
        choices = (metric.name, longer, f"{longer} ({len(named) + 1})")
        named[next(name for name in choices if name not in named)] = metric
    return named


def with_setting(metric: Metric, setting: str, value: object) -> Metric:
    """A metric with one more keyword set. One of no stated kind takes the kind that fits."""
    fitting = Category if setting == "scores" else Mean
    metric = metric if metric.kind else metric.as_kind(fitting)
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
    known = kind_named(kind) if colon else None
    return known[0].parse(rest, **known[1]) if known else Unstated(metric)


def kind_named(word: str) -> tuple[type[Metric], dict[str, Any]] | None:
    """The kind that a word names, with what else it says: p95 is a quantile, at 0.95."""
    if match := re.fullmatch(r"median|p([0-9]+(?:\.[0-9]+)?)", word):
        percent = match[1] or "50"
        if re.fullmatch("99[0-9]+", percent):  # p999 is how people write 99.9%
            percent = f"99.{percent[2:]}"
        return Quantile, {"quantile": float(f"{percent}e-2")}
    return (KINDS[word], {}) if word in KINDS else None
