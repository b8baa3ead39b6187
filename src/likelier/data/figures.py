"""Totals that users typed or exported, checked and turned into summaries."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from likelier.data.metrics import KINDS, Category, Count, Duration, Mean, Metric, Rate, Ratio
from likelier.errors import InputError, listed
from likelier.given import find_name
from likelier.stats.beliefs import Student
from likelier.stats.counts import MOST_UNITS, Counts, check_counts
from likelier.stats.posterior import Array
from likelier.stats.summaries import Categories, Moments, Parts, Summary, Totals

LARGEST_VALUE = 1e50  # so that no power that is taken of a value overflows
MOST_CATEGORIES = 100

Figures = Sequence[float]  # (total, units), or (units, mean, standard deviation)


class Measured(NamedTuple):
    """One metric's kind and summary."""

    kind: str
    summary: Summary


def category_parts(summary: Categories, labels: Iterable[str], units: Array) -> Parts:
    """The parts of groups that each hold one category, or none."""
    scores = dict(zip(summary.labels, summary.values.tolist(), strict=True))
    found = {label: scores.get(_category(label), math.nan) for label in set(labels)}
    values = np.array([found[label] for label in labels])
    units = np.where(np.isnan(values), 0, units)
    return Parts(units, units * np.nan_to_num(values), units)


def from_given(
    given: dict[str, Any],
    kind: str | None,
    precision: float | None,
    scores: Mapping[str, float] | None,
) -> Measured:
    """The metric that `compare` was given. With no kind, the shape of the figures tells it."""
    first = next(iter(given.values()), None)
    kind = None if kind is None else find_name(kind, KINDS, "kind")
    if kind == "category" or (kind is None and isinstance(first, Mapping)):
        return from_categories(Category("category", scores=scores), given)
    figures = {name: [_numbers(name, numbers)] for name, numbers in given.items()}
    has_spread = all(len(rows[0]) == 3 for rows in figures.values()) and bool(given)
    kind = kind or ("mean" if has_spread else "rate")
    chosen = KINDS[kind]
    if scores is not None or (precision is not None and not has_spread):
        raise InputError("--scores is for categories, and --precision for means with a deviation.")
    if chosen is Ratio:
        raise InputError(_NO_RATIO)
    if has_spread and issubclass(chosen, Mean):
        return from_figures(chosen(kind, sd="sd", precision=precision), figures)
    return from_figures(chosen(kind), figures)


_NO_RATIO = "A ratio needs a row for each unit, as totals do not show how its parts vary together."


def from_categories(metric: Category, counts: Mapping[str, Mapping[Any, float]]) -> Measured:
    """A summary from each variant's units in each category. Numbers are their own scores."""
    named = {}
    for name, own in counts.items():
        if not (isinstance(own, Mapping) and all(map(_is_count, own.values()))):
            raise InputError(
                f"Variant {name!r} has {own!r}. Give a count of units for each category, as "
                "{1: 12, 2: 40}."
            )
        named[name] = dict.fromkeys(map(_category, own), 0.0)
        for label, count in own.items():
            named[name][_category(label)] += count
    scores = {_category(label): score for label, score in (metric.scores or {}).items()}
    labels = sorted({label for own in named.values() for label in own} | scores.keys())
    if len(labels) > MOST_CATEGORIES:
        raise InputError(
            f"{metric.column!r} has more than {MOST_CATEGORIES} categories, which is the limit. "
            "For an amount, use mean:COLUMN."
        )
    if scores and (unscored := [label for label in labels if label not in scores]):
        raise InputError(f"--scores gives no score to {listed(unscored)}. Name every category.")
    values = [scores[label] if scores else _as_number(label) for label in labels]
    table = np.array([[own.get(label, 0) for label in labels] for own in named.values()], float)
    if not all(abs(value) <= LARGEST_VALUE for value in values):
        return Measured("category", Categories(labels, table, None))
    order = np.argsort(values, kind="stable")
    ranked = Categories([labels[i] for i in order], table[:, order], np.array(values, float)[order])
    return Measured("category", ranked)


def _category(label: object) -> str:
    """One spelling for 4, 4.0 and "4"."""
    number = _as_number(str(label))
    return f"{number:.15g}" if math.isfinite(number) else str(label)


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def from_figures(metric: Metric, figures: Mapping[str, list[Figures]]) -> Measured:
    """One metric's summary, from any number of rows of totals for each variant."""
    if isinstance(metric, Ratio):
        raise InputError(_NO_RATIO)
    if isinstance(metric, Mean) and metric.sd:
        return Measured(metric.kind, _moments(metric, figures))
    if not isinstance(metric, Rate | Count | Duration):
        raise InputError(
            f"A {metric.kind} from totals needs each variant's units, mean and standard deviation. "
            "For a table, name the column of deviations with --sd."
        )
    totals, units = [], []
    for name, rows in figures.items():
        total = count = 0.0
        for row in rows:
            _check_total(metric, name, row)
            total, count = total + row[0], count + row[1]
        if len(rows) > 1:
            _check_total(metric, name, (total, count))
        totals.append(total)
        units.append(count)
    if isinstance(metric, Rate):
        return Measured("rate", Counts(np.array(totals), np.array(units)))
    return Measured(
        metric.kind, Totals(np.array(totals), np.array(units), isinstance(metric, Duration))
    )


def _check_total(metric: Metric, name: str, row: Figures) -> None:
    if len(row) != 2:
        raise InputError(
            f"Variant {name!r} has {row!r}. A {metric.kind} takes two numbers, or all take three."
        )
    total, units = row
    if isinstance(metric, Rate):
        check_counts(total, units, f"Variant {name!r}")
    elif not (_is_count(units) and 0 <= total <= (LARGEST_VALUE if units else 0)) or (
        metric.whole and not _is_count(total)
    ):
        raise InputError(
            f"Variant {name!r} has a total of {total:,.15g} in {metric.column!r} over "
            f"{units:,.15g} units. The total must be {metric.holds}, and the units a count."
        )


def _moments(metric: Mean, figures: Mapping[str, list[Figures]]) -> Moments:
    merged = []
    for name, rows in figures.items():
        for row in rows:
            if len(row) != 3 or not _is_possible(metric, *row):
                raise InputError(
                    f"Variant {name!r} has {tuple(row)!r} for {metric.column!r}. Give a count of "
                    f"units, a possible {metric.kind}, and a standard deviation from 0 up."
                )
        merged.append(sum((Student(*row) for row in rows), Student()))
    units, mean, sd = np.array([(x.units, x.mean, x.sd) for x in merged], float).reshape(-1, 3).T
    nonzero = units
    if type(metric) is not Mean:
        # Values that are mostly zero show it in their spread (Cauchy-Schwarz).
        nonzero = units * mean**2 / np.maximum(mean**2 + sd**2, 1e-300)
    return Moments(units, mean, sd**2, mean, nonzero, metric.precision)


def _is_possible(metric: Metric, units: float, mean: float, sd: float) -> bool:
    return _is_count(units) and mean >= metric.least and sd >= 0 and abs(mean) + sd <= LARGEST_VALUE


def _is_count(number: float) -> bool:
    return isinstance(number, Real) and 0 <= float(number) <= MOST_UNITS and number % 1 == 0


def _numbers(name: str, given: Iterable[float]) -> Figures:
    try:
        # Text is refused, as float would read "2.000" as two.
        numbers = tuple(float("" if isinstance(x, str) else x) for x in given)
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) not in (2, 3):
        raise InputError(
            f"Variant {name!r} has {given!r}. Give two numbers, (successes, trials), or for a mean "
            "three: (units, mean, standard deviation)."
        )
    return numbers
