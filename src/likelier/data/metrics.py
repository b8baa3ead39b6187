"""What a user asks to have measured."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from likelier.errors import InputError


@dataclass(frozen=True)
class Rate:
    """The share of units with a yes in this column or, for totals, of the successes it counts."""

    column: str


Metrics = str | Rate | Iterable[str | Rate] | Mapping[str, str | Rate]


def parse_metrics(metrics: Metrics | None) -> dict[str, Rate]:
    """Name each metric, by its key or else by its column."""
    if metrics is None:
        return {}
    if isinstance(metrics, Mapping):
        return {str(name): _parse(metric) for name, metric in metrics.items()}
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    rates = map(_parse, metrics if several else [metrics])  # type: ignore[arg-type]
    return {rate.column: rate for rate in rates}


def _parse(metric: object) -> Rate:
    if isinstance(metric, Rate):
        return metric
    if isinstance(metric, str):
        return Rate(metric.removeprefix("rate:"))
    raise InputError(f"{metric!r} is not a metric. Give a column's name, or Rate(column).")
