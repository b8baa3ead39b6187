"""Lifts with their intervals, a row each."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from likelier.analysis.display import signed_percent
from likelier.analysis.result import Result, SegmentVariant, VariantResult
from likelier.report.charts import style
from likelier.report.charts.style import BLUE, INK, RED, Target, canvas, finish, nothing, short
from likelier.report.charts.subject import Subject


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
    return _draw(ax, rows, subjects[0], about, subjects[0].of_all(shown))


def segment_lifts(result: Result, *, metric: str | None = None, ax: Target = None) -> Axes:
    """Each variant's lift over the control, in each segment."""
    subject = Subject(result, metric)
    if not (segments := subject.metric.segments):
        return nothing(ax, "Lift by segment", "There are no segments.")
    shown = subject.leading(max(style.MOST_ROWS // len(segments), 2))
    rows: list[Row] = []
    is_mixed = len({segment.column for segment in segments}) > 1
    names = style.shortened([f"{x.column}: " * is_mixed + (x.name or "(empty)") for x in segments])
    for place in (place for place in shown if place != subject.control):
        rows.append(Row(subject.shown[place]))
        rows += [Row(name, x.variants[place]) for name, x in zip(names, segments, strict=True)]
    return _draw(
        ax, rows, subject, f"Lift in {_heading(subject)}", f", by segment{subject.of_all(shown)}"
    )


def _heading(subject: Subject) -> str:
    return subject.label + ("\n(lower is better)" if subject.metric.lower_is_better else "")


def _challengers(subject: Subject, shown: list[int]) -> list[Row]:
    worse = subject.metric.model.proven_worse
    return [
        Row(subject.shown[x], subject.variants[x], x in worse)
        for x in shown
        if x != subject.control
    ]


def _draw(target: Target, rows: list[Row], subject: Subject, about: str, scope: str) -> Axes:
    title = f"Lift over {short(subject.shown[subject.control], 18)}{scope}"
    known = {
        row: x for row, (_, x, _) in enumerate(rows) if x and x.lift is not None and x.lift_interval
    }
    if not known:
        reason = "The control is too near zero for a lift."
        return nothing(target, title, reason if subject.known else subject.why_not)
    ax, figures = canvas(target, len(rows)), ["" if x is None else "none" for _, x, _ in rows]
    ends = np.array([x.lift_interval for x in known.values()])
    states = {x: _state(rows[x].is_worse, variant.proven) for x, variant in known.items()}
    ax.axvline(0, color=INK, linewidth=1)
    for (row, variant), (low, high) in zip(known.items(), ends, strict=True):
        ax.plot([low, high], [row, row], color=BLUE, linewidth=2, solid_capstyle="butt")
        ax.plot(variant.lift or 0, row, **_DOTS[states[row]])
        figures[row] = signed_percent(variant.lift or 0, (low, high))
    if ends.max() > _WIDE and ends.min() > -1:
        _ratio_axis(ax, min(ends.min(), 0), ends.max())
    else:
        style.scaled(ax.xaxis, True, signed=True)
    style.label_rows(ax, [row.name for row in rows], figures)
    for label, (_, figured, _) in zip(ax.get_yticklabels(), rows, strict=True):
        label.set_fontweight("normal" if figured else "bold")
    key = [Line2D([], [], label=x, **dot) for x, dot in _DOTS.items() if x in states.values()]
    key.append(Line2D([], [], color=BLUE, linewidth=2, label="95% interval"))
    return finish(ax, title, about.replace("\n", " "), key)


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
