"""One total over another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from likelier.errors import InputError
from likelier.metrics.base import Column, Sums, TotalsRow
from likelier.metrics.mean import Mean
from likelier.stats.arrays import Array
from likelier.stats.summaries import Moments, Summary

_PLAINLY_IDLE = 30  # units with no denominator, which a small variant may lack by chance


@dataclass(frozen=True)
class Ratio(Mean):
    """One column's total over another's, such as orders per session, with the user as the unit."""

    denominator: str = ""

    kind = "ratio"
    adds_up = False

    def __post_init__(self, covariate: str | None) -> None:
        super().__post_init__(covariate)
        if not self.denominator:
            raise InputError(f"The ratio of {self.column!r} needs a denominator.")

    @classmethod
    def parse(cls, text: str, **settings: Any) -> Self:
        if "denominator" in settings:
            return cls(text, **settings)
        if text.count("/") != 1:
            raise InputError(
                f"A ratio takes two columns, as ratio:orders/sessions, not {f'ratio:{text}'!r}."
            )
        numerator, denominator = text.split("/")
        return cls(numerator.strip(), denominator.strip(), **settings)

    @property
    def name(self) -> str:
        return f"{self.column}/{self.denominator}"

    def outcomes(self) -> dict[str, Column]:
        denominator = Column(
            self.denominator, "a number from 0 up", 0, combine="sum", events="count"
        )
        return {
            "value": Column(self.column, combine="sum", events="count"),
            "denominator": denominator,
        }

    def summary(self, sums: Sums) -> Moments:
        return super().summary(replace(sums, units=np.where(_is_idle(sums), 0, sums.units)))

    def check(self, sums: Sums) -> None:
        idle = _is_idle(sums)
        if idle.any() and (sums.units[idle].max() >= _PLAINLY_IDLE or (~idle).sum() < 2):
            raise InputError(
                f"The denominator {self.denominator!r} is zero in every row of variant "
                f"{sums.variants[int(idle.argmax())]!r}, so it has no ratio. Check the column."
            )

    def summary_of_totals(self, rows: Mapping[str, list[TotalsRow]]) -> Summary:
        raise InputError(
            "A ratio needs a row for each unit, as totals do not show how its parts vary together."
        )


def _is_idle(sums: Sums) -> Array:
    """The variants that have units, and no denominator."""
    idle: Array = (sums.means[:, 1] == 0) & (sums.units > 0)
    return idle
