"""Lifts with their intervals, a row each."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from likelier.analysis.display import signed_percent
from likelier.analysis.result import Result, SegmentVariant, VariantResult
from likelier.report.charts import style
from likelier.report.charts.rows import named_rows
from likelier.report.charts.style import BLUE, INK, RED, Target, finish, nothing
from likelier.report.charts.subject import Subject
from likelier.report.page import printable


class Row(NamedTuple):
    """A variant's lift or, with no variant, a heading."""

    name: str
    variant: VariantResult | SegmentVariant | None = None
    is_worse: bool = False  # and proven so


_WIDE = 5  # a lift of +500%, past which halving and doubling get equal room
_DOT = {"marker": "o", "markersize": 7, "color": BLUE, "linestyle": ""}
_DOTS: dict[str, dict[str, Any]] = {
    "Proven better": _DOT,
    "Proven worse": _DOT | {"marker": "X", "markersize": 9, "color": RED},
    "No win proven": _DOT | {"markerfacecolor": "white"},
}
_FACTORS = 10.0 ** np.arange(-6, 13)


def lifts(result: Result, *, metric: str | None = None, ax: Target = None) -> Axes:
    """Each variant's lift over the control, on one metric or by default on all."""
    names = (
        [each.name for each in result.metrics]
        if metric is None and isinstance(result, Result)
        else []
    )
    subjects = [Subject(result, name) for name in names or [metric]]  # type: ignore[list-item]
    shown = subjects[0].leading(max(style.MOST_ROWS // len(subjects), 2))
    rows: list[Row] = []
    for subject in subjects:
        rows += [Row(_heading(subject))] * (len(subjects) > 1)
        rows += _challengers(subject, shown)
    about = f"Lift in {_heading(subjects[0])}" if len(subjects) == 1 else "Lift"
    return _draw(ax, rows, subjects[0], about, subjects[0].caveats(shown))


def segment_lifts(result: Result, *, metric: str | None = None, ax: Target = None) -> Axes:
    """Each variant's lift over the control, in each segment."""
    subject = Subject(result, metric)
    if not (segments := subject.metric.segments):
        return nothing(ax, "Lift by segment", "There are no segments.")
    shown = subject.leading(max(style.MOST_ROWS // len(segments), 2))
    rows: list[Row] = []
    is_mixed = len({segment.column for segment in segments}) > 1
    names = [printable(f"{x.column}: " * is_mixed + (x.name or "(empty)")) for x in segments]
    for place in (place for place in shown if place != subject.control):
        rows.append(Row(subject.shown[place]))
        rows += [Row(name, x.variants[place]) for name, x in zip(names, segments, strict=True)]
    scope = f", by {'segment' if is_mixed else printable(segments[0].column)}"
    return _draw(ax, rows, subject, f"Lift in {_heading(subject)}", scope + subject.caveats(shown))


def _heading(subject: Subject) -> str:
    return subject.label + (" (lower is better)" if subject.metric.lower_is_better else "")


def _challengers(subject: Subject, shown: list[int]) -> list[Row]:
    worse = subject.metric.model.proven_worse
    return [
        Row(subject.shown[x], subject.variants[x], x in worse)
        for x in shown
        if x != subject.control
    ]


def _draw(target: Target, rows: list[Row], subject: Subject, about: str, scope: str) -> Axes:
    title = f"Lift over {subject.shown[subject.control]}{scope}"
    known = {
        row: x for row, (_, x, _) in enumerate(rows) if x and x.lift is not None and x.lift_interval
    }
    if not known:
        return nothing(target, title, _why_no_lift(rows, subject))
    ends = np.array([x.lift_interval for x in known.values()])
    figures = ["" if x is None else "unknown" for _, x, _ in rows]
    for (row, variant), (low, high) in zip(known.items(), ends, strict=True):
        figures[row] = signed_percent(variant.lift or 0, (low, high))
    headings = [row for row, figure in enumerate(figures) if not figure]
    ax, places = named_rows(target, [row.name for row in rows], figures, headings)
    states = {x: _state(rows[x].is_worse, variant.proven) for x, variant in known.items()}
    ax.axvline(0, color=INK, linewidth=1)
    for (row, variant), interval in zip(known.items(), ends, strict=True):
        ax.plot(interval, places[[row, row]], color=BLUE, linewidth=2, solid_capstyle="butt")
        ax.plot(variant.lift or 0, places[row], **_DOTS[states[row]])
    if ends.max() > _WIDE and ends.min() > -1:
        _ratio_axis(ax, min(ends.min(), 0), ends.max())
    else:
        style.scaled(ax.xaxis, True, signed=True)
    key = [Line2D([], [], label=x, **dot) for x, dot in _DOTS.items() if x in states.values()]
    key.append(Line2D([], [], color=BLUE, linewidth=2, label="95% interval"))
    return finish(ax, title, about, key)


def _why_no_lift(rows: list[Row], subject: Subject) -> str:
    if any(x and x.prob_beats_control is not None for _, x, _ in rows):
        return "The control is too near zero for a lift."
    if subject.is_invalid:
        return "A check failed, so nothing is compared."
    return "There is not enough data yet." if subject.known else subject.why_not


def _state(is_worse: bool, is_better: bool) -> str:
    return "Proven worse" if is_worse else "Proven better" if is_better else "No win proven"


def _ratio_axis(ax: Axes, low: float, high: float) -> None:
    ax.set_xscale("function", functions=(lambda x: np.log1p(np.maximum(x, 1e-12 - 1)), np.expm1))
    ax.set_xlim((1 + low) / 1.5 - 1, (1 + high) * 1.5 - 1)
    decades = np.log10((1 + high) / (1 + low))
    factors = (
        np.array([1 / 3, 1, 3, 10, 30]) if decades < 1.7 else _FACTORS[:: 1 if decades < 4 else 3]
    )
    factors = factors[(factors > (1 + low) / 1.5) & (factors < (1 + high) * 1.5)]
    ax.set_xticks(
        factors - 1,
        ["0" if x == 1 else f"\u00d7{x:,.0f}" if x > 1 else f"\u00f7{1 / x:,.0f}" for x in factors],
    )
