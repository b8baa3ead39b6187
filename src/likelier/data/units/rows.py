"""Rows of units, to experiments."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from likelier.data.columns import Field, choose_columns
from likelier.data.experiment import Experiment
from likelier.data.faults import one_chance
from likelier.data.groups import Groups, View, Within
from likelier.data.lines import lines_of
from likelier.data.request import Request
from likelier.data.sources import Source, column_names
from likelier.data.units.aggregation import Aggregation
from likelier.data.units.events import Events
from likelier.data.units.findings import Findings
from likelier.data.units.query import Query
from likelier.data.units.sums import category_parts, figures, merged, parts_of, sums_of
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

    def __init__(self, source: Source, request: Request, events: Source | None) -> None:
        self.request, names = request, column_names(source)
        self.events = None if events is None else Events(events, request, names)
        in_events = self.events.field if self.events else lambda _: None
        self.columns, self.fields = choose_columns(names, request, in_events)
        self._check_options()
        # A column of no stated kind is summed both ways, and its values then tell which it is.
        self._as_rates = {}
        for name, (first, *_) in self.fields.items():
            if not first.metric.kind:
                self.fields[name] = [replace(first, metric=Mean(first.column))]
                rate = replace(first, key=f"{first.key}r", metric=Rate(first.column))
                self._as_rates[name] = rate
        self._chance = []
        if column := self.columns.numbers.get("probability"):
            self._chance = [
                Field("chance", "", "value", _Probability(column), column, "probability")
            ]
        self.by_value = self.events.by_value if self.events else {}
        alone = [*self._as_rates.values(), *self.by_value.values(), *self._chance]
        query = Query([*self.fields.values(), *([x] for x in alone)], self.columns, request)
        aggregation = Aggregation(lines_of(source, self.columns, request), query, self.events)
        if aggregation.sums.is_empty() and request.as_of is not None:
            raise InputError(f"No unit was assigned by {request.as_of}. Give a later --as-of.")
        labels = {key: name for key, name in self.columns.labels.items() if key in query.keys}
        labels |= {field.key: field.column for field in query.fields if field.key in query.keys}
        self.groups = Groups(
            aggregation.sums, labels, request.missing, partial(merged, query=query)
        )
        self.closed = (
            self.groups.where(pl.col("open") == 0) if "open" in query.keys else self.groups
        )
        self._findings = Findings(aggregation, names)

    def details(self, within: Within) -> dict[str, Any]:
        """What reading an experiment's rows turned up, unless it was a fault."""
        fields = [field for own in self.fields_of(within, View()).values() for field in own]
        not_rates = [rate for rate in self._as_rates.values() if rate not in fields]
        groups = self.groups.of(within)
        return self._findings.of(
            groups, within, self.groups.notes, fields + self._chance, not_rates
        )

    def fields_of(self, within: Within, view: View) -> dict[str, list[Field]]:
        """Each metric's fields in an experiment, whose own values tell a rate from a mean."""
        groups = self.groups.of({"by": within["by"]} if "by" in within else {})
        fields = self.fields | {
            name: [rate]
            for name, rate in self._as_rates.items()
            if not any(group[f"impossible_{rate.key}"] for group in groups)
        }
        if view.by_value:
            fields |= {name: [field] for name, field in self.by_value.items()}
        if not view.adjusted:
            fields = {x: [y for y in own if y.role != "covariate"] for x, own in fields.items()}
        return fields

    def part(self, groups: Groups, names: list[str], within: Within, view: View) -> Experiment:
        """The summaries of a whole experiment, or of one segment or period."""
        kept = {group["variant"]: group for group in groups.of(within) if group["variants"] == 1}
        by_variant = {name: kept.get(name, {}) for name in names}
        metrics, is_whole = {}, within.keys() <= {"by"} and groups is self.groups
        for name, fields in self.fields_of(within, view).items():
            categories = []
            if fields[0].rules.is_label:
                key = fields[0].key
                own = (x for x in groups.of(within, key) if x["variants"] == 1)
                categories = [x | {key: x[key] or self._empty_category} for x in own]
            metric, sums = fields[0].metric, sums_of(fields, by_variant, categories)
            if is_whole:
                metric.check(sums)
            metrics[name] = Measured(metric.kind, metric.summary(sums))
        chances = None
        if self.request.probability and "period" in within:
            ranges = (
                [x["min_chanceq0"], x["max_chanceq0"]] if x else [] for x in by_variant.values()
            )
            chances = np.array([one_chance(own, within["period"]) for own in ranges])
        return Experiment(names, figures(by_variant, "units"), metrics, probabilities=chances)

    def parts(
        self, fields: list[Field], summary: Summary, groups: pl.DataFrame, variant: Array
    ) -> Parts:
        """What each of the finest groups adds to a metric."""
        if not isinstance(summary, Categories):
            return parts_of(fields, summary, groups, variant)
        labels = groups[fields[0].key].replace("", self._empty_category).to_list()
        return category_parts(summary, labels, groups["units"].to_numpy())

    @property
    def _empty_category(self) -> str:
        return "0" if self.request.missing == "zero" else ""

    def _check_options(self) -> None:
        if any(field.role == "sd" for fields in self.fields.values() for field in fields):
            raise InputError("--sd is for rows of totals. Name their units with --trials.")
        if not self.events:
            return
        if not self.events.fields:
            raise InputError(
                "No metric is of the events. Name one with --metric, or drop --events."
            )
        for key in ("unit", "time"):
            if key in self.events.columns.labels and key not in self.columns.labels:
                raise InputError(f"Say which column holds each assignment's {key}, with --{key}.")
