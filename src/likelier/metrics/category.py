"""Which of several outcomes each unit had, such as a rating or a plan."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from likelier.errors import InputError, listed
from likelier.metrics.base import LARGEST_VALUE, Column, Metric, Sums, is_count
from likelier.stats.summaries import Categories

MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Category(Metric):
    """Each category's share of the units and, where categories have scores, the mean score.

    Args:
        scores: Each category's score. Categories that are numbers need none.
    """

    _: KW_ONLY
    scores: Mapping[str, float] | None = None

    kind = "category"
    adds_up = False

    def columns(self) -> dict[str, Column]:
        return {"value": Column(self.column, is_label=True, events=None)}

    def summary(self, sums: Sums) -> Categories:
        counts = [*map(_respelled, sums.variants, sums.categories)]
        scores = {spelling(label): score for label, score in (self.scores or {}).items()}
        labels = sorted({label for own in counts for label in own} | scores.keys())
        if len(labels) > MOST_CATEGORIES:
            raise InputError(
                f"{self.column!r} has more than {MOST_CATEGORIES} categories, which is the limit. "
                "For an amount, use mean:COLUMN."
            )
        if scores and (unscored := [label for label in labels if label not in scores]):
            raise InputError(f"--scores gives no score to {listed(unscored)}. Name every category.")
        values = np.array(
            [scores[label] if scores else _as_number(label) for label in labels], float
        )
        table = np.array([[own[label] for label in labels] for own in counts], float)
        if not (np.abs(values) <= LARGEST_VALUE).all():
            return Categories(labels, table, None)
        order = np.argsort(values, kind="stable")
        return Categories([labels[index] for index in order], table[:, order], values[order])


def spelling(label: object) -> str:
    """One spelling for 4, 4.0 and "4"."""
    number = _as_number(str(label))
    return f"{number:.15g}" if math.isfinite(number) else str(label)


def _respelled(variant: str, counts: Mapping[object, float]) -> Counter[str]:
    if not (isinstance(counts, Mapping) and all(map(is_count, counts.values()))):
        raise InputError(
            f"Variant {variant!r} has {counts!r}. Give a count of units for each category, as "
            "{1: 12, 2: 40}."
        )
    added = Counter[str]()
    for label, count in counts.items():
        added[spelling(label)] += int(count)
    return added


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
