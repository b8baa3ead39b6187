"""Charts for choosing a variant."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, NullLocator

from likelier.analysis.display import chance
from likelier.analysis.result import Result
from likelier.errors import InputError
from likelier.report.charts import style
from likelier.report.charts.curves import draw, frame
from likelier.report.charts.rows import named_rows
from likelier.report.charts.style import BLUE, GREY, INK, PALE, RED, Target, canvas, finish, nothing
from likelier.report.charts.subject import MOST_CURVES, Subject
from likelier.stats import curves
from likelier.validation import find_name

_MOST_FAINT = 60


def posteriors(result: Result, *, metric: str | None = None, ax: Target = None) -> Axes:
    """Each variant's posterior. Among many, the control and the leaders stand out."""
    subject = Subject(result, metric)
    title = f"Likely values of {subject.label}"
    if subject.posterior is None:
        return nothing(ax, title, subject.why_not)
    ax, shown = canvas(ax), subject.leading(_MOST_FAINT)
    named = subject.leading(MOST_CURVES if len(shown) <= MOST_CURVES else 4)
    faint = [place for place in shown if place not in named]
    pen = {"color": PALE, "linewidth": 1, "label": f"{len(faint)} others"}
    others = [draw(ax, curves.marginal(subject.posterior, x), False, **pen) for x in faint]
    key = [
        draw(ax, curves.marginal(subject.posterior, place), not faint, **pen)
        for place, pen in subject.pens(named).items()
    ]
    frame(ax, subject.is_rate)
    return finish(ax, title + subject.caveats(shown), _better(subject), key + others[:1])


def difference(
    result: Result,
    variant: str | None = None,
    other: str | None = None,
    *,
    metric: str | None = None,
    ax: Target = None,
) -> Axes:
    """The posterior of one variant minus another, with the chance on each side of zero."""
    subject = Subject(result, metric)
    if subject.posterior is None or (pair := subject.pair(variant, other)) is None:
        return nothing(ax, f"The difference in {subject.label}", subject.why_not)
    ax, curve = canvas(ax), curves.difference(subject.posterior, *pair)
    names, labels = ([each[place] for place in pair] for each in (subject.names, subject.shown))
    draw(ax, curve, False, color=INK, linewidth=1.2)
    ax.axvline(0, color=INK, linewidth=1)
    better = result.prob_better(names[0], names[1], metric=subject.metric.name)
    wins, key = (curve.values > 0) != subject.metric.lower_is_better, []
    sides = zip(labels, (wins, ~wins), (better, 1 - better), (BLUE, style.ORANGE), strict=True)
    for name, side, odds, colour in sides:
        label = f"{name} is better: {chance(odds)}"
        key.append(ax.fill_between(*curve, where=side, color=colour, alpha=0.45, lw=0, label=label))
    frame(ax, subject.is_rate, [0], signed=True)
    unit = ", in percentage points" if subject.is_rate else ""
    title = " minus ".join(labels) + subject.caveats()
    return finish(ax, title, f"Difference in {subject.label}{unit}", key)


def prob_best(result: Result, *, metric: str | None = None, ax: Target = None) -> Axes:
    """Each variant's chance of being the best."""
    subject, title = Subject(result, metric), "The chance of being the best"
    if not (shown := subject.leading(style.MOST_ROWS)):
        return nothing(ax, title, subject.why_not)
    chances = [subject.variants[x].prob_best or 0 for x in shown]
    out = subject.metric.model.ruled_out
    figures = ["ruled out" if x in out else chance(y) for x, y in zip(shown, chances, strict=True)]
    ax, rows = named_rows(ax, [*map(subject.named, shown)], figures)
    ax.barh(rows, chances, 0.6, color=[GREY if x == subject.control else BLUE for x in shown])
    ax.set_xlim(0, 1)
    ax.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    among = ", of those that no guardrail rules out" if out else ""
    return finish(ax, title + subject.caveats(shown), f"On {subject.label}{among}")


def expected_loss(result: Result, *, metric: str | None = None, ax: Target = None) -> Axes:
    """The risk of choosing each variant, against the threshold of caring."""
    subject, title = Subject(result, metric), "The risk of each choice"
    leading = subject.leading(style.MOST_ROWS)
    if not (shown := [x for x in leading if subject.variants[x].expected_loss is not None]):
        return nothing(ax, title, subject.why_not)
    losses = [subject.variants[place].expected_loss or 0 for place in shown]
    ax, rows = named_rows(ax, [*map(subject.named, shown)], [*map(subject.display.loss, losses)])
    least = subject.display.least_loss
    colours = [GREY if place == subject.control else BLUE for place in shown]
    ax.scatter(np.maximum(losses, least), rows, color=colours, zorder=3)
    ax.set_xscale("log")
    if any(label.get_text() for label in ax.get_yticklabels()):  # to lead the eye from a name
        ax.grid(axis="y", color=PALE, linewidth=0.6)
    limit = result.verdict.threshold if subject.metric is result.metrics[0] else None
    key = [ax.axvline(limit, **_threshold(subject, limit))] if limit else []
    ends = [max(loss, least) for loss in losses] + ([limit] if limit else [])
    low, high = np.log10([min(ends), max(ends)])
    ax.set_xlim(10 ** (np.floor(low) - 0.3), 10 ** (np.ceil(high) + 0.3))
    _decades(ax.xaxis, subject, 3)
    return finish(ax, title + subject.caveats(leading), _loss_label(subject), key)


_FIGURES = {
    "prob_best": "The chance of being the best",
    "expected_loss": "The risk of each choice",
    "lift": "Lift over the control",
    "estimate": "Likely values",
}


def over_time(result: Result, figure: str = "prob_best", *, ax: Target = None) -> Axes:
    """How prob_best, expected_loss, lift or estimate moved. It needs `analyze(history=True)`."""
    subject, figure = Subject(result, None), find_name(figure, _FIGURES, "figure")
    if not result.history:
        reason = result.no_history or "Ask for one with analyze(..., history=True)."
        raise InputError(f"This result has no history. {reason}")
    ax, shown, days = canvas(ax), subject.leading(5), np.array([*result.history], "datetime64[D]")
    key = []
    for place, pen in subject.pens(shown).items():
        looks = [look.metrics[0].variants[place] for look in result.history.values()]
        values = np.array([getattr(look, figure) for look in looks], float)
        if np.isnan(values).all():
            continue
        least = subject.display.least_loss if figure == "expected_loss" else -np.inf
        key += ax.plot(days, np.maximum(values, least), marker=".", **pen)
        if interval := {"lift": "lift_interval", "estimate": "interval"}.get(figure):
            ends = np.array([getattr(look, interval) or (None, None) for look in looks], float)
            ax.fill_between(days, *ends.T, color=pen["color"], alpha=0.1, linewidth=0)
    ticks = np.arange(days[0], days[-1] + 1, math.ceil(np.ptp(days).astype(int) / 3.2))
    year = "\n%Y" if np.ptp(days).astype(int) > 180 else ""
    ax.set_xticks(ticks, [f"{day.day} {day:%b{year}}" for day in ticks.tolist()])
    ax.grid(axis="y", color=PALE, linewidth=0.6)
    if figure == "expected_loss":
        ax.set_yscale("log")
        limit = result.verdict.threshold
        key += [ax.axhline(limit, **_threshold(subject, limit))] if limit else []
        _decades(ax.yaxis, subject, 5)
        ax.set_ylabel("Percentage points" if subject.is_rate else "", color=GREY)
    else:
        if figure == "lift":
            ax.axhline(0, color=INK, linewidth=1)
        ax.set_ylim(*((-0.02, 1.02) if figure == "prob_best" else ax.get_ylim()))
        style.scaled(ax.yaxis, subject.is_rate or figure != "estimate", figure == "lift")
    title = f"{_FIGURES[figure]}, over time{subject.caveats(shown)}"
    if figure == "prob_best" and subject.metric.model.ruled_out:
        title += "\n(none once ruled out by a guardrail)"
    return finish(ax, title, "From the units that had come in by each date", key)


def _better(subject: Subject) -> str:
    return f"{'Lower' if subject.metric.lower_is_better else 'Higher'} is better"


def _loss_label(subject: Subject) -> str:
    return f"Expected loss, in {'percentage points' if subject.is_rate else subject.label}"


def _threshold(subject: Subject, limit: float) -> dict[str, Any]:
    label = f"Safe under {subject.display.difference(limit)}"
    return {"color": RED, "linestyle": "--", "linewidth": 1.2, "label": label}


def _decades(axis: Axis, subject: Subject, most: int) -> None:
    low, high = np.log10(axis.get_view_interval())
    powers = np.arange(np.ceil(low), high)
    axis.set_major_locator(FixedLocator([*10 ** powers[:: math.ceil(len(powers) / most) or 1]]))
    axis.set_minor_locator(NullLocator())
    style.label_ticks(axis, lambda value: subject.display.difference(value * (1 + 1e-9), 1))
