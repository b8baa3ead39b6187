"""One experiment's sums, which can be read in more than one way."""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from likelier.data.cells.times import parse_span
from likelier.data.experiment import Dating, Days, Experiment
from likelier.data.fields import Field
from likelier.data.groups import Groups, Scope, View, Within
from likelier.data.totals.rows import TotalRows
from likelier.data.units.rows import Rows
from likelier.data.words import EMPTY
from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.design.clusters import Clusters
from likelier.stats.design.split import Kept
from likelier.stats.summaries import Moments, Parts, Summary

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
        seen, declared = {x["variant"] for x in reader.groups.of(within)}, self.request.declared
        self.variants = declared.variants if declared else sorted(seen)
        self.columns = reader.columns.surveyed
        scopes = {
            name: Scope(self.request.most_open(x)) for name, x in self.request.metrics.items()
        }
        self._closed = {name: reader.groups.narrowed(scope) for name, scope in scopes.items()}
        self._deciding = next(iter(self._closed))
        self.plain = self._by_window(View())
        self.days = self._by_day()

    def experiment(self, view: View) -> Experiment:
        """The summaries under one reading."""
        whole = self.plain if view == View() else self._by_window(view)
        if view.until is not None:
            return whole
        left_out = self.reader.left_out
        details: dict[str, Any] = self._details | {"days": self.days}
        details["filtered_out"] = left_out.variants(self._within, self.variants)
        details["covariates"] = {
            name: [x.label for x in fields if x.is_covariate]
            for name, fields in self.reader.fields_of(self._within, view).items()
        }
        if self.request.window_ends:
            with_open = self._divided(self.reader.groups, self._within, view)
            details |= {"with_open": with_open, "assigned": with_open.units}
            details["end_is_stated"] = self.request.as_of is not None
            _, window = parse_span(self.request.metrics[self._deciding].window)
            details["window_days"] = (
                window / timedelta(1) if isinstance(window, timedelta) else window
            )
        if view.splits_unfiltered:
            rows = self.filtered(None)
            details["assigned"] = self._by_variant(
                rows["place"].to_numpy(), rows["units"].to_numpy()
            )
        if view.cluster:
            members = self.members(view.cluster, view.by_turn)
            details["assigned"] = self._by_variant(members.variant, members.value > 0)
        return replace(whole, **details)

    def filtered(self, metric: str | None) -> pl.DataFrame:
        """Groups with their `units`, and those `kept` by a metric's filter or the shared one."""
        if metric is not None:
            return self._rows.with_columns(kept=self.reader.valued(self.fields(metric)[0]))
        left = self.reader.left_out.of_remaining(self._within, self.variants)
        keys = [key for key in ("period", *self.columns) if key in self._rows]
        both = [
            rows.select(*keys, "place", "units", kept=pl.col("units") * share)
            for rows, share in ((self._rows, 1.0), (left, 0.0))
        ]
        return pl.concat(both, how="vertical_relaxed").with_columns(pl.col("units").fill_null(0))

    def kept_shares(self, metric: str | None, view: View) -> Kept:
        """The same in each period, or else on each day."""
        rows, count = self.filtered(metric), len(self.variants)
        is_dated = self.days and self.days.dating.meaning != "later" and not self.request.adds_dates
        key = "period" if "period" in rows else "day" if is_dated and "day" in rows else None
        period = _numbered(rows[key]).to_numpy() if key else np.zeros(len(rows), int)
        variant, units, kept = (rows[x].fill_null(0).to_numpy() for x in ("place", "units", "kept"))
        tables = [
            np.bincount(period * count + variant, x, (period.max(initial=0) + 1) * count).reshape(
                -1, count
            )
            for x in (units, kept)
        ]
        if not view.cluster:
            return Kept(tables[0], tables[1])
        cluster, overall = (
            _cluster(rows, view.cluster, view.by_turn).to_numpy(),
            Counts(*(x.sum(axis=0) for x in tables[::-1])),
        )
        clusters = Clusters.of(Parts(units, kept, units), variant, cluster, None, overall.variance)
        return Kept(tables[0], tables[1], clusters.widening.max())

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

    def is_derived(self, field: Field) -> bool:
        """Whether a field's values come from an expression."""
        logs = self.reader.logs if isinstance(self.reader, Rows) else []
        columns = logs[field.logged.table].columns if field.logged else self.reader.columns
        return columns.by_key.get(str(field.cell)) in columns.formulas

    def has_rows(self, field: Field) -> bool:
        """Whether any row or event counts for a field."""
        counted = (
            self.total(f"events_of_{field.key}")
            if field.logged
            else self.filtered(field.name)["kept"]
        )
        return bool(counted.sum())

    def event_column(self, field: Field) -> str:
        """The column of the events that a field reads."""
        assert isinstance(self.reader, Rows) and field.logged
        return self.reader.logs[field.logged.table].columns.numbers[str(field.cell)]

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
        return self._placed(self.reader.groups.finest(self._within))

    def _placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The finest groups that count, with their units and their variant's place."""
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
        numbers = _day_numbers(rows)
        if not len(days := np.unique(numbers[~np.isnan(numbers)])):
            return None

        def by_day(rows: pl.DataFrame, figures: Array) -> Array:
            is_dated = ~np.isnan(own := _day_numbers(rows))
            cell = days.searchsorted(own) * count + rows["place"].to_numpy()
            return np.bincount(cell[is_dated], figures[is_dated], len(days) * count).reshape(
                -1, count
            )

        closed, units = self._closed[self._deciding], rows["units"].to_numpy()
        most_open = closed.scope.most_open
        is_open = 0 if most_open is None else (rows["open"] > most_open).to_numpy()
        summary = self.plain.metrics[self._deciding].summary
        counted, parts = self._parts(self._deciding, summary, closed, self._within, View())
        return Days(
            self._dating,
            days,
            are_dates=rows["day"].dtype == pl.Date,
            units=by_day(rows, units),
            waiting=by_day(rows, units * is_open),
            counted=by_day(counted, parts.units),
            totals=by_day(counted, parts.total),
            undated=units[np.isnan(numbers)].sum(),
        )

    def _parts(
        self, name: str, summary: Summary, groups: Groups, within: Within, view: View
    ) -> tuple[pl.DataFrame, Parts]:
        """A metric's finest groups, and what each adds to it."""
        rows = self._placed(self.reader.finest(name, groups, within, self.variants))
        return rows, self.reader.parts(
            self.fields(name, view), summary, rows, rows["place"].to_numpy()
        )

    def _by_window(self, view: View) -> Experiment:
        """The units whose window has closed: for the first metric, and for any with another."""
        scopes = {groups.scope: groups for groups in self._closed.values()}
        experiments = {
            scope: self._divided(
                groups.narrowed(scope._replace(until=view.until), self._within), self._within, view
            )
            for scope, groups in scopes.items()
        }
        first = self._closed[self._deciding].scope
        others = {
            x: experiments[own.scope] for x, own in self._closed.items() if own.scope != first
        }
        return replace(experiments[first], by_window=others) if others else experiments[first]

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
        segments = self.reader.columns.segments
        if view.with_segments and segments and not within.keys() & segments:
            parts["segments"] = {labels[x]: self._each(groups, within, view, x) for x in segments}
        if period:
            parts["periods"] = self._each(groups, within, view, period)
        if view.cluster:
            parts["clusters"] = clusters = {}
            for name, (_, summary) in whole.metrics.items():
                rows, own = self._parts(name, summary, groups, within, view)
                cluster = _cluster(rows, view.cluster, view.by_turn).to_numpy()
                periods = _numbered(rows[period]).to_numpy() if period else None
                clusters[name] = Clusters.of(
                    own, rows["place"].to_numpy(), cluster, periods, summary.variance
                )
        return replace(whole, **parts) if parts else whole

    def _each(self, groups: Groups, within: Within, view: View, key: str) -> dict[str, Experiment]:
        values = {x[key] for x in groups.of(within, key) if x.get("variants", 1) == 1}
        return {
            str(x): self._divided(groups, within | {key: x}, view) for x in sorted(values, key=str)
        }


def _day_numbers(rows: pl.DataFrame) -> Array:
    return rows["day"].to_physical().cast(pl.Float64).to_numpy()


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
