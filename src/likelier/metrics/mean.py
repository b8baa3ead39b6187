"""The mean of a number over units, which every other amount builds on."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from likelier.errors import InputError
from likelier.metrics.base import LARGEST_VALUE, Column, Metric, Sums, TotalsRow, added_up, is_count
from likelier.stats.summaries import Moments, Summary, Totals, linearised
from likelier.stats.values import Values

if TYPE_CHECKING:
    from narwhals import Expr


@dataclass(frozen=True)
class Mean(Metric):
    """The mean of a column over units.

    Args:
        sd: Where rows are totals, the column of standard deviations. `column` then holds means.
        precision: One over the variance of a unit's value, where that is known.
    """

    _: KW_ONLY
    sd: str | None = None
    precision: float | None = None

    kind = "mean"
    takes_covariates = True

    def __post_init__(self, covariate: str | None) -> None:
        super().__post_init__(covariate)
        precision = self.precision
        if precision is not None and not (isinstance(precision, Real) and 0 < precision < math.inf):
            raise InputError(
                f"A precision is one over a variance, so above 0, not {self.precision}."
            )

    def outcomes(self) -> dict[str, Column]:
        """The columns of what happened in the experiment."""
        return {"value": Column(self.column, can_cap=True)}

    def columns(self) -> dict[str, Column]:
        columns = self.outcomes()
        if self.sd is not None:  # the values are then means, and so not whole
            columns |= {
                "value": replace(columns["value"], is_whole=False),
                "sd": Column(self.sd, events=None),
            }
        return columns

    def quantities(self, unit: Mapping[str, "Expr"]) -> list["Expr"]:
        return [unit[role] for role in self.outcomes()]

    def summary(self, sums: Sums) -> Moments:
        outcomes, means = len(self.outcomes()), sums.means
        moments = linearised(
            sums.units, means, sums.covariances, sums.nonzero, is_ratio=outcomes > 1
        )

        # The unit that makes up the most of any outcome's variance.
        extremes = np.where(sums.highs - means >= means - sums.lows, sums.highs, sums.lows)
        squares = (sums.units[:, None] - 1) * sums.covariances.diagonal(axis1=1, axis2=2)
        shares = (extremes - means) ** 2 / np.where(squares > 0, squares, np.inf)
        dominant = np.arange(len(means)), shares[:, :outcomes].argmax(axis=1)
        return replace(
            moments,
            precision=self.precision,
            extremes=extremes[dominant],
            extreme_shares=shares[dominant],
        )

    def summary_of_totals(self, rows: Mapping[str, list[TotalsRow]]) -> Summary:
        if not self.sd:
            raise InputError(
                f"A {self.kind} from totals needs each variant's units, mean and standard "
                "deviation. For a table, name the column of deviations with --sd."
            )
        least, merged = self.outcomes()["value"].least, []
        for name, own in rows.items():
            for row in own:
                if len(row) != 3 or not _is_possible(least, *row):
                    raise InputError(
                        f"Variant {name!r} has {tuple(row)!r} for {self.column!r}. Give a count of "
                        f"units, a possible {self.kind}, and a standard deviation from 0 up."
                    )
            merged.append(sum((Values.of(*row) for row in own), Values()))
        units, mean, variance = (
            np.array([(x.units, x.mean, x.variance) for x in merged], float).reshape(-1, 3).T
        )
        # Values that are mostly zero show it in their spread (Cauchy-Schwarz).
        nonzero = units * mean**2 / np.maximum(mean**2 + variance, 1e-300)
        has_zeros = self.outcomes()["value"].combine == "sum" or least == 0
        return Moments(units, mean, variance, mean, nonzero if has_zeros else units, self.precision)

    def bare_totals(self, rows: Mapping[str, list[TotalsRow]], are_durations: bool) -> Totals:
        """The summary of totals that come with no spread, for kinds whose model supplies one."""
        value, totals = self.outcomes()["value"], []
        for name, own in rows.items():
            for total, units in added_up(self, name, own):
                is_possible = is_count(units) and 0 <= total <= (LARGEST_VALUE if units else 0)
                if not is_possible or (value.is_whole and not is_count(total)):
                    raise InputError(
                        f"Variant {name!r} has a total of {total:,.15g} in {self.column!r} over "
                        f"{units:,.15g} units. The total must be {value.holds}, and the units "
                        "a count."
                    )
            totals.append((total, units))
        by_variant, sizes = np.array(totals, float).reshape(-1, 2).T
        return Totals(by_variant, sizes, are_durations)


def _is_possible(least: float, units: float, mean: float, sd: float) -> bool:
    return is_count(units) and mean >= least and sd >= 0 and abs(mean) + sd <= LARGEST_VALUE
