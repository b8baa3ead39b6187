"""Rows of units, to experiments."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from likelier.data.columns import Field, choose_columns
from likelier.data.experiment import Experiment
from likelier.data.faults import one_chance
from likelier.data.groups import Groups, Within
from likelier.data.lines import lines_of
from likelier.data.metrics import Category, Mean, Metric, Rate
from likelier.data.request import Request
from likelier.data.sources import Source, column_names
from likelier.data.units.events import Events
from likelier.data.units.findings import Findings
from likelier.data.units.passes import Passes
from likelier.data.units.query import Query
from likelier.data.units.sums import figures, measure, merged
from likelier.errors import InputError


class Rows:
    """A table with rows of units and, perhaps, another of their events."""

    def __init__(self, source: Source, request: Request, events: Source | None) -> None:
        self.request, names = request, column_names(source)
        self.events = None if events is None else Events(events, request, names)
        in_events = self.events.field if self.events else lambda _: None
        self.columns, self.fields = choose_columns(names, request, in_events)
        self._check_options()
        # A column of no stated kind is summed both ways, and its values then tell which it is.
        as_rates = {}
        for name, (first, *_) in self.fields.items():
            if type(first.metric) is Metric:
                self.fields[name] = [replace(first, metric=Mean(first.column))]
                as_rates[name] = replace(first, key=f"{first.key}r", metric=Rate(first.column))
        column = self.columns.numbers.get("probability")
        chance = (
            [Field("chance", "", "probability", Mean(column), column, "probability")]
            if column
            else []
        )
        metrics = [*self.fields.values(), *([field] for field in [*as_rates.values(), *chance])]
        query = Query(metrics, [*self.columns.labels], request)
        passes = Passes(lines_of(source, self.columns, request), query, self.events)
        for name, rate in [*as_rates.items()]:
            if not passes.sums[f"impossible_{rate.key}"].sum():
                self.fields[name] = [as_rates.pop(name)]
        labels = {key: name for key, name in self.columns.labels.items() if key in query.keys}
        labels |= {field.key: field.column for field in query.fields if field.key in query.keys}
        self.groups = Groups(passes.sums, labels, request.missing, partial(merged, query=query))
        fields = [*(field for own in self.fields.values() for field in own), *chance]
        self._findings = Findings(passes, fields, [*as_rates.values()], names)

    def details(self, within: Within) -> dict[str, Any]:
        """What reading an experiment's rows turned up, unless it was a fault."""
        return self._findings.of(self.groups.of(within), within, self.groups.notes)

    def part(self, names: list[str], within: Within) -> Experiment:
        """The summaries of a whole experiment, or of one segment or period."""
        kept = {
            group["variant"]: group for group in self.groups.of(within) if group["variants"] == 1
        }
        by_variant = {name: kept.get(name, {}) for name in names}
        metrics, is_whole = {}, within.keys() <= {"by"}
        for name, fields in self.fields.items():
            categories = []
            if isinstance(fields[0].metric, Category):
                key, zero = fields[0].key, "0" if self.request.missing == "zero" else ""
                own = (x for x in self.groups.of(within, key) if x["variants"] == 1)
                categories = [x | {key: x[key] or zero} for x in own]
            metrics[name] = measure(fields, by_variant, categories, is_whole)
        chances = None
        if self.request.probability and "period" in within:
            ranges = ([x["min_chance"], x["max_chance"]] if x else [] for x in by_variant.values())
            chances = np.array([one_chance(own, within["period"]) for own in ranges])
        return Experiment(names, figures(by_variant, "units"), metrics, probabilities=chances)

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
