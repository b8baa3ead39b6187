"""The figures that users type for each variant, as a metric's summary."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from likelier.errors import InputError
from likelier.metrics.base import KINDS, Measured, Sums, TotalsRow
from likelier.metrics.category import Category
from likelier.metrics.parsing import with_setting
from likelier.validation import find_name


def from_typed(
    given: dict[str, Any],
    kind: str | None,
    precision: float | None,
    scores: Mapping[str, float] | None,
) -> Measured:
    """The metric that `compare` was given. With no kind, the shape of the figures tells it."""
    kind = None if kind is None else find_name(kind, KINDS, "kind")
    if kind == "category" or (
        kind is None and isinstance(next(iter(given.values()), None), Mapping)
    ):
        sums = Sums([*given], np.zeros(0), categories=[*given.values()])
        return Measured("category", Category("category", scores=scores).summary(sums))
    rows = {name: [_numbers(name, numbers)] for name, numbers in given.items()}
    has_spread = all(len(row) == 3 for (row,) in rows.values()) and bool(given)
    kind = kind or ("mean" if has_spread else "rate")
    if scores is not None or (precision is not None and not has_spread):
        raise InputError("--scores is for categories, and --precision for means with a deviation.")
    metric = KINDS[kind](*(kind for x in fields(KINDS[kind]) if x.type is str))  # no column is read
    if has_spread and hasattr(metric, "sd"):
        metric = with_setting(with_setting(metric, "sd", "sd"), "precision", precision)
    return Measured(kind, metric.summary_of_totals(rows))


def _numbers(name: str, given: Iterable[float]) -> TotalsRow:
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
