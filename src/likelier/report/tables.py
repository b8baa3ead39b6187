"""Results as a page of plain strings, which the terminal, Markdown and HTML each lay out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from likelier.analysis.display import (
    Display,
    chance,
    margin_in_words,
    percent,
    signed_amounts,
    signed_percent,
    significant,
)
from likelier.analysis.result import (
    Interval,
    MetricResult,
    Result,
    SegmentVariant,
    VariantResult,
)
from likelier.errors import count_of
from likelier.metrics.quantile import quantile_name
from likelier.report.page import Cell, Page, Table, printable

LIFT_HEADER = [Cell("Lift", "95% interval"), Cell("Beats", "control")]
_POOLED = (
    "The figures here are drawn toward no difference, since most changes do little and part of any "
    "lead is luck."
)
_WITHIN = (
    "Variants are compared within periods, and estimated for one mix of them. Observed figures and "
    "those on buyers are summed over periods, so they can differ through timing alone."
)
_LOSS = (
    "Expected loss is the risk of choosing a variant: what it gives up to the true best, on average"
)
_MARGIN = (
    "A variant has passed a guardrail when harm past the margin is unlikely, and has failed when "
    "any harm is proven. A margin in percent is a share of the overall mean; for a rate, of the "
    "rate or of what it lacks of 100%, whichever is less."
)
_SEEN = ("Observed", "Buying rate", "Value per buyer")  # the columns that rest on no model
_WITHHELD = (
    "While the test is invalid, only what was observed is shown. JSON and CSV have the rest."
)


def analysis_page(result: Result) -> Page:
    """One experiment in full."""
    tables = [table for metric in result.metrics for table in metric_tables(metric, result)]
    return Page(result.verdict.status, printable(result.verdict.summary), result.checks, tables)


def display_of(metric: MetricResult) -> Display:
    """How finely to show a metric's figures."""
    return Display(metric.kind, [each.interval for each in metric.variants if each.interval])


def margin_of(metric: MetricResult) -> str:
    """A guardrail's margin, in words."""
    return margin_in_words(metric.margin, metric.kind)


def metric_tables(metric: MetricResult, result: Result) -> Iterator[Table]:
    """One metric's tables, with those of its segments last."""
    if result.verdict.status == "invalid":
        return _as_observed(_tables(replace(metric, pooling="none"), result.control))
    return _tables(metric, result.control)


def _as_observed(tables: Iterator[Table]) -> Iterator[Table]:
    """With no estimates or chances, which would look sound on a page apart from the verdict."""
    for table in tables:
        kept = [x for x, cell in enumerate(table.header) if x < table.labels or cell.text in _SEEN]
        if len(kept) > table.labels:
            header, *rows = ([row[x] for x in kept] for row in (table.header, *table.rows))
            yield Table(f"Invalid test. {table.title}", header, rows, [_WITHHELD], table.labels)


def _tables(metric: MetricResult, control: str | None) -> Iterator[Table]:
    display = display_of(metric)
    name = printable(metric.name)
    if (
        any(variant.observed is not None for variant in metric.variants)
        or not metric.variants[0].shares
    ):
        yield _main(metric, control, display)
    if any(variant.difference is not None for variant in metric.variants):
        yield _differences(metric, display)
    if any(variant.buying_rate is not None for variant in metric.variants):
        rows = [
            [
                Cell(printable(x.name)),
                Cell(_shown(x.buying_rate, percent)),
                Cell(_shown(x.value_per_buyer, display.value)),
            ]
            for x in metric.variants
        ]
        yield Table(
            f"{name}: buyers",
            [Cell("Variant"), Cell("Buying rate"), Cell("Value per buyer")],
            rows,
            [],
        )
    if metric.variants[0].shares:
        yield _shares(metric)
    for column, segments in groupby(metric.segments, lambda segment: segment.column):
        rows = [
            [
                Cell(printable(segment.name) or "(empty)"),
                Cell(printable(x.name)),
                _observed(x, display),
                *lift_cells(x),
            ]
            for segment in segments
            for x in segment.variants
        ]
        header = [Cell("Segment"), Cell("Variant"), Cell("Observed", "of units"), *LIFT_HEADER]
        note = (
            "Segments' lifts are drawn toward each other, so that slicing does not breed winners."
        )
        yield Table(f"{name}: segments of {printable(column)}", header, rows, [note], labels=2)


def _main(metric: MetricResult, control: str | None, display: Display) -> Table:
    header = [
        Cell("Variant"),
        Cell("Observed", "of units"),
        Cell("Estimate", "95% interval"),
        *LIFT_HEADER,
        *(
            [Cell("Guardrail")]
            if metric.guardrail
            else [Cell("Best", "chance"), Cell("Expected", "loss")]
        ),
    ]
    rows = [
        [
            Cell(printable(variant.name), "control" * (variant.name == control != "control")),
            _observed(variant, display),
            Cell(_shown(variant.estimate, display.value), _range(variant.interval, display.value)),
            *lift_cells(variant),
            *(
                [Cell(variant.guardrail_status or "")]
                if metric.guardrail
                else _risk(variant, display)
            ),
        ]
        for variant in metric.variants
    ]
    notes = [f"{_LOSS}.", *(["For a rate it is in percentage points."] if display.is_rate else [])]
    if metric.guardrail:
        notes = [_MARGIN]
    if face := metric.face_value:
        lift = "" if face.lift is None else f"a lift of {signed_percent(face.lift, (0, 1))} and "
        best = f"a {chance(face.prob_best)} chance of being the best"
        on = "" if metric.name == metric.kind else f" on {metric.name}"
        notes += [printable(f"At face value, {face.variant} has {lift}{best}{on}."), _POOLED]
    if metric.periods:
        notes.append(_WITHIN)
    if metric.covariates:
        notes.append(
            printable(f"The figures for {metric.name} are adjusted for {adjustment(metric)}")
        )
    if any(variant.confidence_interval for variant in metric.variants):
        header.append(Cell("p-value", "and CI"))
        for row, x in zip(rows, metric.variants, strict=True):
            row.append(
                Cell(_shown(x.p_value, _p_value), _range(x.confidence_interval, display.value))
            )
        notes.append("Each p-value is against the control, for one look at one comparison.")
        value = "value for that mix" if metric.periods else "observed value"
        notes.append(f"CI is the 95% confidence interval of the {value}.")
        if metric.p_value is not None and len(metric.variants) > 2:
            overall = _p_value(metric.p_value)
            notes.append(f"The p-value of all variants on {printable(metric.name)} is {overall}.")
    kind = quantile_name(metric.quantile) if metric.quantile else metric.kind
    tags = {
        kind: kind not in ("rate", metric.name, metric.name.partition(":")[0]),
        f"guardrail with a margin of {metric.margin and margin_of(metric)}": metric.guardrail,
        "adjusted": metric.covariates,
        "lower is better": metric.lower_is_better,
        "pooled": metric.pooling != "none",
        f"within {count_of(metric.periods, 'period')}": metric.periods,
    }
    about = ", ".join(tag for tag, holds in tags.items() if holds)
    return Table(printable(metric.name) + (f" ({about})" if about else ""), header, rows, notes)


def adjustment(metric: MetricResult) -> str:
    """A metric's covariates, and what they saved."""
    names = ", ".join(metric.covariates)
    said = f"the covariate{'s' * (len(metric.covariates) > 1)} {names}."
    if metric.variance_saved is None:
        return said
    if metric.variance_saved < 0.005:
        return f"{said} That saved next to nothing."
    share = f"{min(metric.variance_saved, 0.99):.0%}"
    return (
        f"{said} That cut the variance by {share}, so the same certainty takes {share} fewer units."
    )


def _differences(metric: MetricResult, display: Display) -> Table:
    def cells(value: float | None, ends: Interval | None, scale: float = 1) -> list[Cell]:
        if value is None or ends is None:
            return []
        middle, low, high = signed_amounts(scale * value, (scale * ends[0], scale * ends[1]))
        return [Cell(middle), Cell(f"{low} to {high}")]

    rows = [
        [
            Cell(printable(x.name)),
            *cells(x.difference, x.difference_interval, 100 if display.is_rate else 1),
            *cells(x.impact, x.impact_interval),
        ]
        for x in metric.variants
        if x.difference is not None
    ]
    header = [
        Cell("Variant"),
        Cell("Difference", "in points" if display.is_rate else ""),
        Cell("95% interval"),
        Cell("Impact", "in all"),
        Cell("95% interval"),
    ]
    return Table(f"{printable(metric.name)}: against the control", header[: len(rows[0])], rows, [])


def _shares(metric: MetricResult) -> Table:
    shares = [
        (variant.name, share) for variant in metric.variants for share in variant.shares or []
    ]
    value = Display("rate", [share.interval for _, share in shares if share.interval]).value
    rows = [
        [
            Cell(printable(name)),
            Cell(printable(share.category)),
            Cell(_shown(share.observed, value)),
            Cell(_shown(share.estimate, value)),
            Cell(_range(share.interval, value)),
        ]
        for name, share in shares
    ]
    header = [Cell(x) for x in ("Variant", "Category", "Observed", "Estimate", "95% interval")]
    notes = [_WITHIN] if metric.periods else []
    return Table(f"{printable(metric.name)}: shares", header, rows, notes, labels=2)


def _observed(variant: VariantResult | SegmentVariant, display: Display) -> Cell:
    return Cell(_shown(variant.observed, display.value), f"of {variant.units:,}")


def lift_cells(variant: VariantResult | SegmentVariant) -> list[Cell]:
    """The lift with its interval, and the chance of beating the control."""

    def lift(value: float) -> str:
        return signed_percent(value, variant.lift_interval or (0, 0))

    ends, middle = variant.lift_interval, variant.lift
    bar = None if ends is None or middle is None else (ends[0], middle, ends[1])
    return [
        Cell(_shown(variant.lift, lift), _range(variant.lift_interval, lift), bar),
        Cell(_shown(variant.prob_beats_control, chance), "proven" if variant.proven else ""),
    ]


def _risk(variant: VariantResult, display: Display) -> list[Cell]:
    if variant.prob_best is not None and variant.expected_loss is None:
        return [Cell("ruled", "out"), Cell()]
    return [
        Cell(_shown(variant.prob_best, chance)),
        Cell(_shown(variant.expected_loss, display.loss)),
    ]


def _shown(value: float | None, show: Callable[[Any], str]) -> str:
    return "" if value is None else show(value)


def _range(ends: Interval | None, show: Callable[[float], str]) -> str:
    return "" if ends is None else f"{show(ends[0]).removesuffix('%')} to {show(ends[1])}"


def _p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else significant(value, 3)
