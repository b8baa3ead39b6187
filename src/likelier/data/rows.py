"""Rows of units, to experiments: the query's sums, and the faults that it counts."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import narwhals as nw
import numpy as np

from likelier.data.columns import Field, choose_columns
from likelier.data.events import Events
from likelier.data.experiment import Experiment, Note
from likelier.data.faults import Group, one_chance, refuse_empty
from likelier.data.groups import Groups, Within
from likelier.data.lines import collected, lines_of
from likelier.data.metrics import Category, Mean, Metric, Rate
from likelier.data.passes import Passes
from likelier.data.plain import plainly
from likelier.data.query import Query, is_impossible
from likelier.data.quotes import Quotes
from likelier.data.request import Request
from likelier.data.sources import Source, column_names
from likelier.data.sums import figures, measure, merged
from likelier.errors import InputError, count_of

_FEW_AMOUNTS = 0.01  # of the values other than zero, which may then be slips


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
            if type(first.metric) is Metric:
                self.fields[name] = [replace(first, metric=Mean(first.column))]
                self._as_rates[name] = replace(
                    first, key=f"{first.key}r", metric=Rate(first.column)
                )
        metrics = [*self.fields.values(), *([rate] for rate in self._as_rates.values())]
        self._chance = []
        if column := self.columns.numbers.get("probability"):
            self._chance = [Field("chance", "", "probability", Mean(column), column, "probability")]
        self.query = Query(
            [*metrics, *filter(None, [self._chance])], [*self.columns.labels], request
        )
        self.lines = lines_of(source, self.columns, request)
        self._passes = Passes(self.lines, self.query, self.events)
        sums = self._passes.sums
        for name, rate in self._as_rates.items():
            if not sums[f"impossible_{rate.key}"].sum():
                self.fields[name] = [rate]
        categories = {x.key: x.column for x, *_ in metrics if isinstance(x.metric, Category)}
        labels = {x: name for x, name in self.columns.labels.items() if x in self.query.keys}
        self.groups = Groups(
            sums, labels | categories, lambda own, keys: merged(own, keys, self.query)
        )
        self._notes = [*self.lines.notes, *self.groups.notes, *self._maybe_totals(names)]
        self._quotes = Quotes(self.lines), Quotes(self.events.lines if self.events else self.lines)

    def details(self, within: Within) -> dict[str, object]:
        """What reading an experiment's rows turned up, unless it was a fault."""
        groups = self.groups.of(within)
        fields = [field for fields in self.fields.values() for field in fields]
        rows = _total(groups, "rows")
        repeated = rows - _total(groups, "units")
        self._check_units(groups)
        for field in [*fields, *self._chance]:
            self._check_field(field, groups, within, repeated)
        capped = [field for field in self.query.capped if field in fields]
        return {
            "caps": {field.name: _cap(field, groups) for field in capped},
            "repeated_rows": repeated,
            "identical_rows": self._identical_rows[within.get("by", "")] if repeated else 0,
            # A unit in conflict stands once in each of its variants.
            "conflicts": round(
                sum(x["units"] / x["variants"] for x in groups if x["variants"] > 1)
            ),
            "empty_cells": {x.column: _total(groups, f"empty_{x.key}") for x in fields},
            "notes": [*self._notes, *self._kind_notes(groups), *self._event_notes(groups)],
        }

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
        if self._chance and "period" in within:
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

    def _check_units(self, groups: list[Group]) -> None:
        labels = self.columns.labels
        if rows := _total(groups, "anonymous"):
            raise InputError(
                f"The unit column {labels['unit']!r} is empty in {count_of(rows, 'row')}. "
                "Fill it in, or use --unit none to count every row as a unit."
            )
        if rows := _total(groups, "untimed") + _total(groups, "events_untimed"):
            raise InputError(f"The time is empty in {count_of(rows, 'row')}. Fill it in.")
        used = labels | {
            x.key: x.column for own in [*self.fields.values(), self._chance] for x in own
        }
        for key, column in used.items():
            if units := _total(groups, f"unordered_{key}"):
                raise InputError(
                    f"{column!r} differs between the rows of {count_of(units, 'unit')}, and rows "
                    "in this engine have no order. Say which comes first with --time."
                )

    def _check_field(
        self, field: Field, groups: list[Group], within: Within, repeated: int
    ) -> None:
        if _total(groups, f"impossible_{field.key}"):
            raise self._impossible(field, within)
        refuse_empty(field.column, _total(groups, f"empty_{field.key}"), self.request.missing)
        if field.event is not None:
            repeated = _total(groups, f"events_again_{field.key}")
        ways = ["first"] if isinstance(field.metric, Category) else ["sum", "mean", "first"]
        is_settled = field.metric.combine or field.role != "value" or self.request.combine in ways
        if repeated and not is_settled:
            raise InputError(
                f"Some units have several rows, so say what a unit's {field.column!r} is: "
                f"--combine {' or '.join(ways)}."
            )

    def _impossible(self, field: Field, within: Within) -> InputError:
        cell, of_events = str(field.cell), self.events if field.event is not None else None
        value = of_events.value(field) if of_events else nw.col(cell).cast(nw.Float64)
        holds = {
            "value": field.metric.holds,
            "denominator": "a number from 0 up",
            "probability": "a probability above 0",
        }.get(field.role, Metric.holds)
        mend = ["For an amount use mean:COLUMN, and for totals name their units with --trials."]
        mend *= isinstance(field.metric, Rate)
        quotes = self._quotes[bool(of_events)]
        return quotes.error(cell, is_impossible(field, value), within, holds, *mend)

    def _maybe_totals(self, names: list[str]) -> Iterator[Note]:
        field = next(iter(self.fields.values()))[0]
        trials = [name for name in plainly("trials", names) if name != field.column]
        is_counted = field.name in self._as_rates and isinstance(field.metric, Mean)
        if trials and is_counted and "unit" not in self.columns.labels:
            yield Note(
                "kind_assumed",
                f"Each row is taken as one unit. If the rows are totals of {field.column!r} out of "
                f"{trials[0]!r}, add --trials {shlex.quote(trials[0])}.",
            )

    def _kind_notes(self, groups: list[Group]) -> list[Note]:
        notes = []
        for name, rate in self._as_rates.items():
            odd, others = (_total(groups, f"{x}_{rate.key}") for x in ("impossible", "nonzero"))
            if self.fields[name] != [rate] and odd <= max(
                _FEW_AMOUNTS * others, min(others - 5, 2)
            ):
                message = (
                    f"{rate.column!r} holds yes and no, but {count_of(odd, 'other value')} here, so "
                    f"it is taken as a mean. Write mean:{rate.column} to confirm that, or "
                    f"rate:{rate.column} to find them."
                )
                notes.append(Note("kind_assumed", message))
        return notes

    def _event_notes(self, groups: list[Group]) -> list[Note]:
        if not self.events:
            return []
        early, late, joined = (_total(groups, f"events_{x}") for x in ("early", "late", "joined"))
        if (unassigned := self.events.unassigned(joined)) and self._ids_lost_zeros:
            raise InputError(
                "Some ids have leading zeros in one table and not in the other, so their events "
                "would be lost. Export both tables with their ids as text."
            )
        if not self._passes.sums["events_joined"].sum():
            raise InputError("No event is of an assigned unit. Do both tables have the same ids?")
        return self.events.notes(early, late, unassigned)

    @cached_property
    def _ids_lost_zeros(self) -> bool:
        assigned, events = (table.select("unit") for table in self._passes.tables)
        if assigned.collect_schema()["unit"] != nw.String:
            return False
        bare = nw.col("unit").str.replace_all("^0+", "")
        ids = nw.concat(
            [assigned.with_columns(known=nw.lit(1)), events.with_columns(known=nw.lit(0))]
        )
        known = ids.group_by("unit").agg(nw.col("known").max()).with_columns(bare)
        mixed = known.group_by("unit").agg(most=nw.col("known").max(), least=nw.col("known").min())
        return not collected(
            mixed.filter(nw.col("most") > nw.col("least")).select("most").head(1)
        ).is_empty()

    @cached_property
    def _identical_rows(self) -> dict[str, int]:
        return self._passes.identical_rows()


def _cap(field: Field, groups: list[Group]) -> float:
    seen = dict(enumerate(group for group in groups if group[f"units_{field.key}"]))
    cap = float(figures(seen, f"max_{field.key}").max()) if seen else 0.0
    if len(seen) > 1 and cap == figures(seen, f"min_{field.key}").min():
        raise InputError(
            f"--cap would lower every value of {field.column!r} to {cap:g}. The quantile counts "
            "zeros too, so give a higher one."
        )
    return cap


def _total(groups: list[Group], key: str) -> int:
    return int(sum(group.get(key) or 0 for group in groups))
