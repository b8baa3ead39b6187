"""One experiment's sums, which can be read in more than one way."""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from likelier.data.cells.numbers import EMPTY
from likelier.data.cells.times import parse_span
from likelier.data.columns import Field
from likelier.data.experiment import Dating, Days, Experiment
from likelier.data.groups import Groups, View, Within
from likelier.data.totals.rows import TotalRows
from likelier.data.units.rows import Rows
from likelier.stats.arrays import Array
from likelier.stats.design.clusters import Clusters
from likelier.stats.summaries import Moments

Reader = Rows | TotalRows


class Members(NamedTuple):
    """The units of each value of a column in each variant, with an element for each such pair."""

    value: Array  # numbered from one; zero for an empty cell
    variant: Array
    units: Array
    first_day: Array  # NaN where there are no dates


class Breakdown:
    """An experiment whose rows hold no fault."""

    def __init__(self, reader: Reader, within: Within, dating: Dating | None) -> None:
        self.reader, self.request, self._within = reader, reader.request, within
        self._details, self._dating = reader.details(within), dating
        self.variants = sorted({group["variant"] for group in reader.groups.of(within)})
        self.columns = reader.columns.surveyed
        self.plain = self._divided(reader.closed, within, View())
        self.days = self._by_day()

    def experiment(self, view: View) -> Experiment:
        """The summaries under one reading."""
        closed, everyone = self.reader.closed, self.reader.groups
        if view.until is not None:
            is_early = pl.col("day").to_physical() <= view.until if self.days else pl.lit(False)
            return self._divided(closed.where(is_early, self._within), self._within, view)
        whole = self.plain if view == View() else self._divided(closed, self._within, view)
        details: dict[str, Any] = self._details | {"days": self.days}
        if closed is not everyone:
            with_open = self._divided(everyone, self._within, view)
            details |= {"with_open": with_open, "assigned": with_open.units}
            _, window = parse_span(self.request.window)
            details["window_days"] = (
                window / timedelta(1) if isinstance(window, timedelta) else window
            )
        if view.cluster:
            members = self.members(view.cluster, view.by_turn)
            details["assigned"] = self._by_variant(members.variant, members.value > 0)
        return replace(whole, **details)

    def members(self, key: str, by_turn: bool = False) -> Members:
        """Which variants each value of the day, or of a possible cluster, is in."""
        groups = self._rows
        day = pl.col("day").to_physical().min() if "day" in groups else pl.lit(None)
        lines = groups.select(
            "units", "place", *{"day"} & {*groups.columns}, value=_cluster(groups, key, by_turn)
        )
        lines = lines.group_by("value", "place").agg(pl.sum("units"), first=day.cast(pl.Float64))
        return Members(*(column.to_numpy() for column in lines))

    @property
    def lost(self) -> Array:
        """Each variant's units that were left out for being in another too."""
        groups = self.reader.groups.of(self._within)
        lost = {x["variant"]: x["units"] for x in groups if x.get("variants", 1) > 1}
        return np.array([lost.get(name, 0) for name in self.variants], float)

    def total(self, key: str) -> Array:
        """One of the query's tallies in each variant, or zeros if it took none such."""
        kept = {
            x["variant"]: x
            for x in self.reader.groups.of(self._within)
            if x.get("variants", 1) == 1
        }
        return np.array([kept.get(name, {}).get(key) or 0 for name in self.variants], float)

    def fields(self, metric: str, view: View | None = None) -> list[Field]:
        """What a metric is made of."""
        return self.reader.fields_of(self._within, view or View())[metric]

    def event_column(self, field: Field) -> str:
        """The column of the events that a field reads."""
        assert isinstance(self.reader, Rows) and self.reader.events
        return self.reader.events.columns.numbers[str(field.cell)]

    def delays(self, metric: str) -> Moments:
        """The days from assignment to a unit's first event, of the units that have one."""
        key = self.fields(metric)[0].key
        units, total, squares = (self.total(f"events_delay{power}_{key}") for power in range(3))
        mean = total / np.maximum(units, 1)
        variance = np.maximum(squares - total * mean, 0) / np.maximum(units - 1, 1)
        # Times are good to a minute or so.
        return Moments(units, mean, variance + 1e-6, mean, units)

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self._placed(self.reader.groups, self._within)

    def _placed(self, groups: Groups, within: Within) -> pl.DataFrame:
        """The finest groups that count, with their units and their variant's place."""
        rows = groups.finest(within)
        rows = rows.filter(pl.col("variants") == 1) if "variants" in rows else rows
        units = pl.col("trials" if self.request.trials else "units").fill_null(0).cast(pl.Float64)
        place = pl.col("variant").cast(pl.Enum(self.variants)).to_physical().cast(pl.Int64)
        return rows.with_columns(units=units, place=place).filter(pl.col("units") > 0)

    def _by_variant(self, variant: Array, figures: Array) -> Array:
        return np.bincount(variant, figures, len(self.variants))

    def _by_day(self) -> Days | None:
        if not (self._dating and "day" in self.reader.groups.finest({})):
            return None
        rows, count = self._rows, len(self.variants)
        numbers = rows["day"].to_physical().cast(pl.Float64).to_numpy()
        if not (is_dated := ~np.isnan(numbers)).any():
            return None
        name, (_, summary) = next(iter(self.plain.metrics.items()))
        fields = self.fields(name)
        variant, units = rows["place"].to_numpy(), rows["units"].to_numpy()
        is_open = rows["open"].to_numpy() if "open" in rows else np.zeros(len(rows))
        counted = rows.filter(is_open == 0)
        parts = np.zeros((2, len(rows)))
        parts[:, is_open == 0] = self.reader.parts(fields, summary, counted, variant[is_open == 0])[
            :2
        ]
        days, day = np.unique(numbers[is_dated], return_inverse=True)
        everyone, waiting, counts, totals = (
            np.bincount(day * count + variant[is_dated], x[is_dated], len(days) * count).reshape(
                -1, count
            )
            for x in (units, units * is_open, *parts)
        )
        are_dates, undated = rows["day"].dtype == pl.Date, units[~is_dated].sum()
        return Days(self._dating, days, are_dates, everyone, waiting, counts, totals, undated)

    def _divided(self, groups: Groups, within: Within, view: View) -> Experiment:
        """Summaries with those of their segments and periods. A segment has periods too."""
        whole, labels = (
            self.reader.part(groups, self.variants, within, view),
            self.reader.columns.labels,
        )
        period = "period" if "period" in labels else "day" if view.by_day else None
        if period in within:
            return whole
        parts: dict[str, Any] = {}
        if "segment" in labels and "segment" not in within and view.with_segments:
            parts["segments"] = self._each(groups, within, view, "segment")
        if period:
            parts["periods"] = self._each(groups, within, view, period)
        if view.cluster:
            parts["clusters"] = self._clusters(whole, self._placed(groups, within), view, period)
        return replace(whole, **parts) if parts else whole

    def _clusters(
        self, whole: Experiment, rows: pl.DataFrame, view: View, period: str | None
    ) -> dict[str, Clusters]:
        variant, cluster = (
            rows["place"].to_numpy(),
            _cluster(rows, str(view.cluster), view.by_turn).to_numpy(),
        )
        periods, clusters = _numbered(rows[period]).to_numpy() if period else None, {}
        for name, (_, summary) in whole.metrics.items():
            parts = self.reader.parts(self.fields(name, view), summary, rows, variant)
            clusters[name] = Clusters.of(parts, variant, cluster, periods, summary.variance)
        return clusters

    def _each(self, groups: Groups, within: Within, view: View, key: str) -> dict[str, Experiment]:
        values = {x[key] for x in groups.of(within, key) if x.get("variants", 1) == 1}
        return {
            str(x): self._divided(groups, within | {key: x}, view) for x in sorted(values, key=str)
        }


def _cluster(rows: pl.DataFrame, key: str, by_turn: bool) -> pl.Series:
    """Each row's cluster. A turn is a run of times that are mostly in one variant."""
    values = _numbered(rows[key])
    if not by_turn:
        return values
    times = rows.with_columns(value=values).group_by("value", "place").agg(pl.sum("units"))
    times = times.sort("value", "units", "place").unique("value", keep="last", maintain_order=True)
    return values.replace_strict(times["value"], times["place"].rle_id() + 1, return_dtype=pl.Int64)


def _numbered(values: pl.Series) -> pl.Series:
    """Each value's number from one up, and zero for an empty cell."""
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        values = values.cast(pl.String).str.strip_chars()
        values = values.set(values.str.to_lowercase().is_in(EMPTY).fill_null(False), None)
    values = values.fill_nan(None) if values.dtype.is_float() else values
    return values.rank("dense").fill_null(0).cast(pl.Int64)
