"""Rows of units, to experiments."""

from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from likelier.data.experiment import Experiment
from likelier.data.faults import NO_ROWS, one_chance
from likelier.data.fields import Field, choose_columns
from likelier.data.filtering import NOTHING, LeftOut
from likelier.data.glance import Glance
from likelier.data.groups import Groups, View, Within
from likelier.data.lines import lines_of
from likelier.data.request import Request
from likelier.data.sources import Source
from likelier.data.units.aggregation import Aggregation
from likelier.data.units.events import Events, Logs
from likelier.data.units.findings import Findings
from likelier.data.units.quantiles import Quantiles, quantile_parts
from likelier.data.units.query import PARTLY_KEPT, Query
from likelier.data.units.sums import (
    category_parts,
    commonest,
    figures,
    merged,
    parts_of,
    sums_of,
    with_categories,
    with_indicators,
)
from likelier.errors import InputError
from likelier.metrics import Column, Mean, Measured, Rate
from likelier.stats.arrays import Array
from likelier.stats.summaries import Categories, Parts, Summary


class _Probability(Mean):
    """A unit's recorded chance of getting its variant, whose range is read as a metric's is."""

    def outcomes(self) -> dict[str, Column]:
        holds = "a probability, above 0 and at most 1"
        return {"value": Column(self.column, holds, 1e-300, 1, combine="first", empty="impossible")}


class Rows:
    """A table with rows of units and, perhaps, another of their events."""

    def __init__(self, source: Source, request: Request, logs: Logs) -> None:
        self.request, assigned = request, Glance(source)
        tables = {id(log): log for log in logs.values()}
        events = {x: Events(log, i, request, assigned) for i, (x, log) in enumerate(tables.items())}
        self.logs = [*events.values()]

        def in_events(wanted: Field, condition: str | None) -> list[Field]:
            own = events[id(logs[wanted.name])] if wanted.name in logs else None
            return own.fields_for(wanted, condition) if own else []

        self.columns, self.fields = choose_columns(assigned, request, in_events if logs else None)
        self._check_options()
        # A column of no stated kind is summed both ways, and its values then tell which it is.
        self._as_rates = {}
        for name, (first, *covariates) in self.fields.items():
            if not first.metric.kind:
                self.fields[name] = [first.as_kind(Mean), *covariates]
                self._as_rates[name] = first.as_kind(Rate, "r")
        self._chance = []
        if column := self.columns.numbers.get("probability"):
            metric = _Probability(column)
            self._chance = [
                Field(
                    "chance", "", "value", metric, metric.columns()["value"], column, "probability"
                )
            ]
        self._by_value = {name: x for log in self.logs for name, x in log.by_value.items()}
        twins = [
            [x, *self.fields[x.name][1:]]
            for x in (*self._as_rates.values(), *self._by_value.values())
        ]
        query = Query(
            [*self.fields.values(), *twins, *([x] for x in self._chance)], self.columns, request
        )
        self.lines = lines_of(source, self.columns, request)
        aggregation = Aggregation(self.lines, query, self.logs)
        self.groups = self._grouped(aggregation.sums, query)
        self._aggregation = aggregation
        self._findings = Findings(aggregation, assigned.columns)
        self._quantiles = {
            x.name: Quantiles(aggregation.values(x), x.rules.quantile, aggregation.written, request)
            for x in query.fields
            if x.rules.quantile
        }
        for fields in self.fields.values():
            for place, field in enumerate(fields):
                if field.is_covariate and field.rules.is_label:
                    fields[place] = replace(
                        field, levels=commonest(self.groups.finest({}), field.key)
                    )

    def details(self, within: Within) -> dict[str, Any]:
        """What reading an experiment's rows turned up, unless it was a fault."""
        fields = [field for own in self.fields_of(within, View()).values() for field in own]
        not_rates = [rate for rate in self._as_rates.values() if rate not in fields]
        notes = [*self.groups.notes, *self.left_out.notes(within)]
        return self._findings.of(
            self.groups.of(within), within, notes, fields + self._chance, not_rates
        )

    def fields_of(self, within: Within, view: View) -> dict[str, list[Field]]:
        """Each metric's fields in an experiment, whose own values tell a rate from a mean."""
        groups = self.groups.of({"by": within["by"]} if "by" in within else {})
        firsts = {
            name: rate
            for name, rate in self._as_rates.items()
            if not any(group[f"impossible_{rate.key}"] for group in groups)
        }
        firsts |= self._by_value if view.by_value else {}
        return {
            name: [
                firsts.get(name, first),
                *(x for x in rest if view.adjusted or not x.is_covariate),
            ]
            for name, (first, *rest) in self.fields.items()
        }

    def part(self, groups: Groups, names: list[str], within: Within, view: View) -> Experiment:
        """The summaries of a whole experiment, or of one segment or period."""
        kept = {group["variant"]: group for group in groups.of(within) if group["variants"] == 1}
        by_variant = {name: kept.get(name, {}) for name in names}
        metrics, is_whole = {}, within.keys() <= {"by"} and groups is self.groups
        for name, fields in self.fields_of(within, view).items():
            first, sums = fields[0], sums_of(fields, by_variant)
            if labels := [x.key for x in fields if x.levels or (x is first and x.rules.is_label)]:
                cells = [x for x in groups.of(within, *labels) if x["variants"] == 1]
                if first.rules.is_label:
                    sums = with_categories(sums, first.key, cells, _empty_category(first))
                else:
                    sums = with_indicators(sums, fields, cells)
            if name in self._quantiles:
                sums = replace(
                    sums, ranked=self._quantiles[name].ranked(groups.scope, within, names)
                )
            if is_whole and not self.request.declared:
                first.metric.check(sums)
            metrics[name] = Measured(first.metric.kind, first.metric.summary(sums))
        chances = None
        if self.request.probability and "period" in within:
            ranges = (
                [x["min_chanceq0"], x["max_chanceq0"]] if x else [] for x in by_variant.values()
            )
            chances = np.array([one_chance(own, within["period"]) for own in ranges])
        return Experiment(names, figures(by_variant, "units"), metrics, probabilities=chances)

    def finest(
        self, name: str, groups: Groups, within: Within, variants: list[str]
    ) -> pl.DataFrame:
        """The groups whose `parts` make up a metric."""
        if name in self._quantiles:
            return self._quantiles[name].lines(groups.scope, within, variants)
        return groups.finest(within)

    def parts(
        self, fields: list[Field], summary: Summary, groups: pl.DataFrame, variant: Array
    ) -> Parts:
        """What each of those adds to it."""
        if fields[0].rules.quantile:
            return quantile_parts(summary, groups, variant)
        if not isinstance(summary, Categories):
            return parts_of(fields, summary, groups, variant)
        labels = groups[fields[0].key].replace("", _empty_category(fields[0])).to_list()
        return category_parts(summary, labels, groups["units"].to_numpy())

    def by_unit(self) -> pl.DataFrame:
        """Each `unit`, with its value under each field's key: none while its window is open."""
        values = {}
        for field in (field for fields in self.fields.values() for field in fields):
            value, most_open = nw.col(field.key), self.request.most_open(field.metric)
            values[field.key] = (
                value if most_open is None else nw.when(nw.col("open") <= most_open).then(value)
            )
        return self._aggregation.by_unit(values)

    def valued(self, field: Field) -> pl.Expr:
        """How many of a group's units have a value."""
        if field.rules.is_label:
            return pl.col("units") * (pl.col(field.key) != "")
        return pl.col(f"units_{field.key}")

    def _grouped(self, sums: pl.DataFrame, query: Query) -> Groups:
        request, left = self.request, NOTHING
        if sums.is_empty() and request.as_of is not None and not request.declared:
            raise InputError(f"No unit was assigned by {request.as_of}. Give a later --as-of.")
        if "kept" in sums:
            gone = pl.col("units") * (pl.col("kept") != PARTLY_KEPT)
            left = sums.filter(pl.col("kept") != 1).with_columns(
                units=gone, undecided="empty_filter"
            )
            sums = sums.filter(pl.col("kept") == 1)
        self.left_out = LeftOut(left, self.columns.filter, len(sums))
        labels = {key: name for key, name in self.columns.labels.items() if key in query.keys}
        labels |= {field.key: field.column for field in query.fields if field.key in query.keys}
        groups = Groups(sums, labels, request.missing, partial(merged, query=query))
        if groups.finest({}).is_empty() and not request.declared:
            raise InputError(NO_ROWS)
        return groups

    def _check_options(self) -> None:
        if any(field.role == "sd" for fields in self.fields.values() for field in fields):
            raise InputError("--sd is for rows of totals. Name their units with --trials.")
        for log in self.logs:
            if not log.fields:
                raise InputError(
                    "No metric is of the events. Name one with --metric, or drop --events."
                )
            for key in ("unit", "time"):
                if key in log.columns.labels and key not in self.columns.labels:
                    raise InputError(
                        f"Say which column holds each assignment's {key}, with --{key}."
                    )


def _empty_category(field: Field) -> str:
    return "0" if field.metric.missing == "zero" and not field.only else ""
