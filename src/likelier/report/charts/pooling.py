"""What pooling does, and why."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from likelier.analysis.options import named_numbers
from likelier.analysis.result import Result
from likelier.report.charts import style
from likelier.report.charts.curves import draw, frame
from likelier.report.charts.rows import named_rows
from likelier.report.charts.style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    RED,
    Target,
    canvas,
    finish,
    nothing,
)
from likelier.report.charts.subject import Subject
from likelier.stats.curves import marginal
from likelier.stats.evidence import FALSE_CLAIM_RATE
from likelier.validation import find_name, whole_number

Truth = Mapping[str, float] | None


def shrinkage(
    result: Result, *, metric: str | None = None, truth: Truth = None, ax: Target = None
) -> Axes:
    """Observed values against estimates, with the `truth` of any variant where it is known."""
    subject, title = Subject(result, metric), "Observed and estimated"
    if not (shown := subject.leading(style.MOST_ROWS)):
        return nothing(ax, title, subject.why_not)
    true = _by_place(truth, subject)
    ax, rows = named_rows(ax, [*map(subject.named, shown)])
    variants = [subject.variants[place] for place in shown]
    observed, estimates = np.array([(x.observed, x.estimate) for x in variants], float).T
    ax.hlines(rows, observed, estimates, color=PALE, linewidth=3)
    label = "Estimate" if subject.metric.pooling == "none" else "Pooled estimate"
    key = ax.plot(observed, rows, "o", color=GREY, markerfacecolor="white", label="Observed")
    key += ax.plot(estimates, rows, "o", color=BLUE, label=label)
    if true:
        values = [true.get(place, np.nan) for place in shown]
        key += ax.plot(values, rows, "|", color=RED, markersize=14, markeredgewidth=2, label="True")
    style.scaled(ax.xaxis, subject.is_rate)
    return finish(ax, title + subject.caveats(shown), subject.label, key)


def pooled_posterior(
    result: Result,
    variant: str | None = None,
    *,
    metric: str | None = None,
    truth: Truth = None,
    ax: Target = None,
) -> Axes:
    """One variant's posterior, pooled and alone; by default the control's."""
    subject = Subject(result, metric)
    if subject.metric.pooling == "none" or subject.posterior is None:
        return nothing(ax, "Pooled and alone", "This result is not pooled.")
    name = find_name(variant or result.control, subject.names, "variant")
    ax, place = canvas(ax), subject.names.index(name)
    key = [draw(ax, marginal(subject.posterior, place), color=BLUE, label="Pooled")]
    if alone := subject.metric.model.unpooled:
        key.append(draw(ax, marginal(alone, place), color=ORANGE, linestyle="--", label="Alone"))
    true = [value for own, value in _by_place(truth, subject).items() if own == place]
    key += [ax.axvline(value, color=RED, linewidth=1.5, label="True") for value in true]
    frame(ax, subject.is_rate, true)
    title = f"{subject.shown[place]}, pooled and alone{subject.caveats()}"
    return finish(ax, title, subject.label, key)


def false_winners(comparisons: int = 26, *, ax: Target = None) -> Axes:
    """The chance of a false winner, against the number of independent comparisons."""
    comparisons = whole_number(comparisons, "comparisons", 2, 1000)
    ax, counts = canvas(ax), np.arange(1, comparisons + 1)
    key = ax.plot(counts, 1 - 0.95**counts, color=ORANGE, linestyle="--", label="Each tested at 5%")
    ceiling = np.full(comparisons, FALSE_CLAIM_RATE)
    key += ax.plot(counts, ceiling, color=BLUE, label="likelier's proofs, at most")
    ax.set(xlim=(1, comparisons), ylim=(0, 1))
    ax.locator_params(axis="x", integer=True, nbins=6)
    ax.grid(axis="y", color=PALE, linewidth=0.6)
    style.scaled(ax.yaxis, True)
    return finish(ax, "The chance of a false winner", "Comparisons between identical variants", key)


def _by_place(truth: Truth, subject: Subject) -> dict[int, float]:
    names = subject.names
    values = named_numbers(truth, "truth", "A=3%,B=4%") if truth else {}
    return {names.index(find_name(name, names, "variant")): x for name, x in values.items()}
