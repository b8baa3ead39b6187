"""A metric as a table of plain strings, which the terminal, Markdown and HTML each lay out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from likelier.analysis.numbers import (
    chance,
    least_loss,
    percent,
    points,
    signed_percent,
    significant,
)
from likelier.analysis.result import MetricResult, Result, VariantResult

# Control characters, and those that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Cell(NamedTuple):
    """A figure, and a lesser one that goes under or beside it."""

    text: str = ""
    detail: str = ""


@dataclass(frozen=True)
class MetricTable:
    """One metric, ready to lay out."""

    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    footnote: str


def printable(text: str) -> str:
    """Text in which nothing can act on a terminal or break a line."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def metric_tables(result: Result) -> list[MetricTable]:
    """A table for each metric."""
    return [_table(metric, result.control) for metric in result.metrics]


def _table(metric: MetricResult, control: str) -> MetricTable:
    # Enough decimals to tell the ends of the narrowest interval apart.
    narrowest = min(high - low for low, high in (each.interval for each in metric.variants))
    least = least_loss(each.interval for each in metric.variants)

    def rate(value: float) -> str:
        return percent(value, max(narrowest, 1e-10))

    def row(variant: VariantResult) -> list[Cell]:
        def lift(value: float) -> str:
            return signed_percent(value, variant.lift_interval or (0, 0))

        cells = [
            Cell(printable(variant.name), "control" if variant.name == control else ""),
            Cell(_shown(variant.observed, rate), f"of {variant.units:,}"),
            Cell(rate(variant.estimate), _range(variant.interval, rate)),
            Cell(_shown(variant.lift, lift), _range(variant.lift_interval, lift)),
            Cell(_shown(variant.prob_beats_control, chance), "proven" if variant.proven else ""),
            Cell(chance(variant.prob_best)),
            Cell(points(variant.expected_loss, least)),
        ]
        if classical:
            cells.append(
                Cell(_shown(variant.p_value, _p_value), _range(variant.confidence_interval, rate))
            )
        return cells

    classical = any(variant.confidence_interval for variant in metric.variants)
    header = [
        Cell("Variant"),
        Cell("Observed", "of units"),
        Cell("Estimate", "95% interval"),
        Cell("Lift", "95% interval"),
        Cell("Beats", "control"),
        Cell("Best", "chance"),
        Cell("Expected", "loss"),
    ]
    notes = [
        "Expected loss is the risk of choosing a variant: the percentage points that it gives up "
        "to the true best, on average."
    ]
    if metric.pooling != "none":
        notes.append("Estimates are pooled: drawn toward each other, to discount luck.")
    if classical:
        header.append(Cell("p-value", "and rate's CI"))
        notes.append("Each p-value is against the control, for one look at one comparison.")
        notes.append("CI is the 95% confidence interval.")
        if metric.p_value is not None and len(metric.variants) > 2:
            notes.append(f"The p-value of all variants together is {_p_value(metric.p_value)}.")
    title = printable(metric.name) + (" (lower is better)" if metric.lower_is_better else "")
    return MetricTable(title, header, [row(each) for each in metric.variants], " ".join(notes))


def _shown(value: float | None, show: Callable[[float], str]) -> str:
    return "" if value is None else show(value)


def _range(ends: tuple[float, float] | None, show: Callable[[float], str]) -> str:
    return "" if ends is None else f"{show(ends[0]).removesuffix('%')} to {show(ends[1])}"


def _p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else significant(value, 3)
