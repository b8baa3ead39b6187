"""A quantile's values, ranked afresh for each way of dividing them, since quantiles do not add up.

Only the values around the quantile leave the engine, and sums of how many are under it.
"""

from collections import defaultdict
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from likelier.data.cells.days import as_days
from likelier.data.cells.names import folded, name_of
from likelier.data.groups import Scope, Within
from likelier.data.request import Request
from likelier.data.sources import Table
from likelier.data.sources.engines import collected, held, staged
from likelier.data.units.query import in_one_spelling, tally
from likelier.stats.arrays import Array
from likelier.stats.quantiles import Ranked
from likelier.stats.summaries import Parts, Summary

Level = tuple[Scope, tuple[str, ...]]  # which values, and the keys within which they are ranked
Frames = dict[tuple[Any, ...], pl.DataFrame]

_RUNGS = 16  # values that are kept for each step in the fourth root of the distance in ranks
_SUMS = ("units", "count", "under", "count_count", "under_count", "under_under")


class Quantiles:
    """One metric's values. `written` has the labels that they come with."""

    def __init__(
        self, values: Table, quantile: float, written: pl.DataFrame, request: Request
    ) -> None:
        names = values.collect_schema().names()
        self._quantile, self._has_many = quantile, "unit" in names
        self._keys = [key for key in names if key not in ("unit", "value")]
        # For each label that the values can be divided by, what stays of it in any spelling.
        self._forms: dict[str, dict[Any, Any]] = {}
        for key in (x for x in self._keys if not x.startswith(("open", "cluster", "moment"))):
            labels = written[key].unique()
            forms = as_days(labels, request) if key == "day" else (_form(key, x) for x in labels)
            self._forms[key] = dict(zip(labels, forms, strict=True))
        alike = {key: found for key, forms in self._forms.items() if (found := _alike(forms))}
        self._values = held(in_one_spelling(values, alike))
        self._rungs: dict[Level, Frames] = {}
        self._sums: dict[Level, Frames] = {}

    def ranked(self, scope: Scope, within: Within, variants: list[str]) -> list[Ranked | None]:
        """Each variant's values around its quantile."""
        if (level := (scope, (*within, "variant"))) not in self._rungs:
            self._rungs[level] = self._apart(self._around(*level), level[1])
        found: list[Ranked | None] = []
        for variant in variants:
            if (rungs := self._rungs[level].get(_place(within, variant))) is None:
                found.append(None)
                continue
            values, below, upto, count = (
                rungs.select("value", "below", "upto", "count")
                .cast(pl.Float64)
                .sort("value")
                .to_numpy()
                .T
            )
            effect = _design_effect(self.lines(scope, within, [variant])) if self._has_many else 1
            found.append(Ranked(values, below, upto - below, count[0], effect))
        return found

    def lines(self, scope: Scope, within: Within, variants: list[str]) -> pl.DataFrame:
        """The finest groups, with sums of their units' values under the quantile."""
        if (level := (scope, (*within, "variant"))) not in self._sums:
            self._sums[level] = self._apart(self._under(*level), level[1])
        found = ((x, self._sums[level].get(_place(within, x))) for x in variants)
        frames = [own.with_columns(variant=pl.lit(x)) for x, own in found if own is not None]
        empty = dict.fromkeys([*self._keys, *_SUMS], pl.Float64) | {"variant": pl.String}
        lines = pl.concat(frames) if frames else pl.DataFrame(schema=empty)
        if "day" in lines and frames:
            days = map(self._forms["day"].get, lines["day"])
            lines = lines.with_columns(day=pl.Series([*days]))
        return lines.with_columns(pl.col(_SUMS).cast(pl.Float64))

    def _within(self, scope: Scope) -> Table:
        values = self._values
        if scope.most_open is not None:
            values = values.filter(nw.col("open") <= scope.most_open)
        if scope.until is None:
            return values
        written, days = zip(*self._forms.get("day", {None: None}).items(), strict=True)
        is_early = pl.Series(days).to_physical().cast(pl.Float64) <= scope.until
        if not (early := pl.Series(written).filter(is_early).to_list()):
            return values.head(0)
        day = nw.col("day")
        return values.filter(
            day.is_in(early) if isinstance(early[0], str) else day <= nw.lit(max(early))
        )

    def _around(self, scope: Scope, keys: tuple[str, ...]) -> Table:
        ties, upto, below = nw.col("ties"), nw.col("upto"), nw.col("below")
        distinct = self._within(scope).group_by(*keys, "value").agg(ties=nw.len())
        distinct = staged(distinct.with_columns(ties.cast(nw.Float64)))
        distinct = distinct.with_columns(
            upto=ties.cum_sum().over(*keys, order_by="value"), count=ties.sum().over(*keys)
        )
        rank = ((nw.col("count") - 1) * self._quantile).floor()
        distinct = staged(distinct).with_columns(below=upto - ties, rank=rank.cast(nw.Float64))
        above, under = below - nw.col("rank"), nw.col("rank") + 1 - upto
        rung = (
            nw.when(above > 0)
            .then(_rung(above))
            .otherwise(nw.when(under > 0).then(_rung(under) * -1).otherwise(0))
        )
        # All four rise together, so their least are those of one value.
        least = nw.col("value", "below", "upto", "count").min()
        return staged(distinct.with_columns(rung=rung)).group_by(*keys, "rung").agg(least)

    def _under(self, scope: Scope, keys: tuple[str, ...]) -> Table:
        value, under, count = nw.col("value"), nw.col("under"), nw.col("count")
        ranks = self._within(scope).with_columns(
            rank=value.rank("min").over(*keys), everything=value.count().over(*keys)
        )
        is_under = nw.col("rank") - 1 <= (nw.col("everything") - 1) * self._quantile
        units = staged(ranks).with_columns(under=tally(is_under), count=nw.lit(1))
        if self._has_many:
            units = units.group_by(*self._keys, "unit").agg(under.sum(), count.sum())
        units = staged(units.with_columns(nw.col("under", "count").cast(nw.Float64))).with_columns(
            units=nw.lit(1),
            count_count=count * count,
            under_count=under * count,
            under_under=under * under,
        )
        return units.group_by(self._keys).agg(nw.col(_SUMS).sum())

    def _apart(self, table: Table, keys: tuple[str, ...]) -> Frames:
        return {
            tuple(self._forms[x][label] for x, label in zip(keys, labels, strict=True)): frame
            for labels, frame in collected(table).partition_by(keys, as_dict=True).items()
        }


def quantile_parts(summary: Summary, lines: pl.DataFrame, variant: Array) -> Parts:
    """What each group adds to its variant's quantile, which rises with its values above that."""
    units, count, under = (lines[x].to_numpy() for x in ("units", "count", "under"))
    totals = units * summary.mean[variant]
    for place in np.unique(variant):
        own = variant == place
        share, squares = _spread(lines.filter(own))
        # Scaled so that the units' own spread is the summary's.
        scale = np.sqrt(summary.variance[place] * units[own].sum() / squares) if squares else 0
        totals[own] += scale * (share * count[own] - under[own])
    return Parts(units, totals, count)


def _spread(lines: pl.DataFrame) -> tuple[float, float]:
    """The share of values under the quantile, and the units' sum of squares about that share."""
    sums = {key: float(lines[key].sum()) for key in _SUMS}
    share = sums["under"] / sums["count"]
    squares = sums["under_under"] - 2 * share * sums["under_count"] + share**2 * sums["count_count"]
    return share, max(squares, 0)


def _design_effect(lines: pl.DataFrame) -> float:
    (share, squares), count = _spread(lines), float(lines["count"].sum())
    if share == 1:  # nothing shows how alike a unit's values are, so they count as one
        return float(lines["count_count"].sum()) / count
    return max(squares / (count * share * (1 - share)), 1)


def _rung(distance: nw.Expr) -> nw.Expr:
    return ((distance.clip(1) + 0.5) ** 0.25 * _RUNGS).floor()


def _form(key: str, label: Any) -> Any:
    if key == "day":
        return label
    return name_of(label) if key == "by" else folded(name_of(label))


def _place(within: Within, variant: str) -> tuple[Any, ...]:
    return tuple(_form(key, label) for key, label in (within | {"variant": variant}).items())


def _alike(forms: dict[Any, Any]) -> list[list[str]]:
    spellings = defaultdict(list)
    for label in (label for label in forms if isinstance(label, str)):
        spellings[forms[label]].append(label)
    return [labels for labels in spellings.values() if len(labels) > 1]
