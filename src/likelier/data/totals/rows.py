"""Rows of totals, to experiments."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from likelier.data.cells.days import as_days
from likelier.data.column_names import plainly
from likelier.data.experiment import Experiment
from likelier.data.faults import MOST_GROUPS, NO_ROWS, Group, one_chance, refuse_empty
from likelier.data.fields import Field, choose_columns, empty_notes
from likelier.data.filtering import NOTHING, LeftOut
from likelier.data.glance import Glance
from likelier.data.groups import Groups, View, Within, named
from likelier.data.lines import EngineLines, collected, lines_of
from likelier.data.lines.quotes import Quotes
from likelier.data.request import Request
from likelier.data.sources import Source, Table
from likelier.data.sources.part import Part
from likelier.data.totals.grand import mark, marks_of, without_totals
from likelier.data.totals.running import separate_rows
from likelier.data.units.sums import category_parts
from likelier.data.words import UNNAMED
from likelier.errors import InputError
from likelier.metrics import LARGEST_VALUE, Column, Measured, Metric, Rate, Revenue, Sums
from likelier.metrics.base import TotalsRow
from likelier.stats.arrays import Array
from likelier.stats.summaries import Categories, Moments, Parts, Summary
from likelier.validation import words_of

_SHORT = 50_000  # rows, which are quick enough to take one by one


class TotalRows:
    """A table whose rows each stand for many units."""

    def __init__(self, source: Source, request: Request) -> None:
        metrics = {
            name: metric if metric.kind else _of_totals(metric)
            for name, metric in request.metrics.items()
        }
        if any(metric.covariates for metric in metrics.values()):
            raise InputError("--covariate needs a row for each unit, not totals.")
        self.request = replace(request, metrics=metrics)
        self.columns, self.fields = choose_columns(Glance(source), self.request)
        # The columns that add up; a mean and its deviation do not.
        self._sums = {
            str(own[0].cell): own[0].rules
            for own in self.fields.values()
            if len(own) == 1 and own[0].cell in self.columns.numbers
        }
        self.lines = lines_of(source, self.columns, request)
        labels = {key: name for key, name in self.columns.labels.items() if key != "time"}
        rows = named(self._read(), [*labels])
        for key in (key for key in labels if key.startswith("category")):
            rows = rows.with_columns(
                pl.when(pl.col(key).str.to_lowercase().is_in(UNNAMED))
                .then(pl.lit(""))
                .otherwise(key)
                .alias(key)
            )
        rows, self._notes = without_totals(rows, [*self._sums], asks=request.totals != "separate")
        left = NOTHING
        if "filter" in rows:
            is_kept, undecided = pl.col("filter").eq_missing(1), pl.col("filter").is_null()
            left = rows.filter(~is_kept).with_columns(
                units="trials", undecided=undecided * pl.col("rows")
            )
            left = left.with_columns(as_days(left["day"], request)) if "day" in left else left
            rows = rows.filter(is_kept)
        self.left_out = LeftOut(left, self.columns.filter, len(rows))
        rows = separate_rows(rows, [*self._sums], self.columns, request)
        if "day" in rows:
            rows = rows.with_columns(as_days(rows["day"], request))
        rows = rows.select(*labels, *self.columns.surveyed, *self.columns.numbers, "rows")
        self.groups = Groups(self._shortened(rows), labels, request.missing)
        if self.groups.finest({}).is_empty():
            raise InputError(NO_ROWS)
        self._notes += [*self.lines.notes, *self.groups.notes]
        self._quotes = Quotes(self.lines)

    def details(self, within: Within) -> dict[str, Any]:
        """What reading an experiment's rows turned up, unless it was a fault."""
        rows = self.groups.of(within)
        for key in self.columns.numbers:
            if any(abs(row[key] or 0) > LARGEST_VALUE for row in rows):
                is_odd = nw.col(key).cast(nw.Float64).abs() > LARGEST_VALUE
                raise self._quotes.error(key, is_odd, within, Column.holds)
        for key in (key for key, column in self._sums.items() if column.most == 1):
            if any((row[key] or 0) > (row["trials"] or math.inf) for row in rows):
                holds = f"within that row's {self.columns.numbers['trials']!r}"
                mend = "There cannot be more successes than trials: are the two swapped?"
                raise self._quotes.error(key, nw.col(key) > nw.col("trials"), within, holds, mend)
        fields = [field for own in self.fields.values() for field in own]
        empty = {x: sum(row[str(x.cell)] in (None, "") for row in _kept(rows, x)) for x in fields}
        for field, count in empty.items():
            refuse_empty(field.column, count, field.metric.missing)
        return {"notes": [*self._notes, *self.left_out.notes(within), *empty_notes(empty)]}

    def fields_of(self, within: Within, view: View) -> dict[str, list[Field]]:
        """Each metric's fields, which totals have only one way to read."""
        return self.fields

    def part(self, groups: Groups, names: list[str], within: Within, view: View) -> Experiment:
        """The summaries of a whole experiment, or of one segment or period."""
        by_variant: dict[str, list[Group]] = {name: [] for name in names}
        for row in groups.of(within):
            by_variant[row["variant"]].append(row)
        metrics = {name: self._measure(own, by_variant) for name, own in self.fields.items()}
        units = [sum(row["trials"] or 0 for row in own) for own in by_variant.values()]
        chances = None
        if self.request.probability and "period" in within:
            recorded = ([*map(self._chance, own)] for own in by_variant.values())
            chances = np.array([one_chance(own, within["period"]) for own in recorded])
        return Experiment(names, np.array(units, float), metrics, probabilities=chances)

    def finest(
        self, name: str, groups: Groups, within: Within, variants: list[str]
    ) -> pl.DataFrame:
        """The groups whose `parts` make up a metric."""
        return groups.finest(within)

    def valued(self, field: Field) -> pl.Expr:
        """How many of a row's units a metric's filter keeps."""
        return pl.col("units") * (pl.col(field.only).eq_missing(1) if field.only else 1)

    def parts(
        self, fields: list[Field], summary: Summary, groups: pl.DataFrame, variant: Array
    ) -> Parts:
        """What each row adds to a metric."""
        cells, units = (
            groups[str(fields[0].cell)],
            groups.select(self.valued(fields[0]))["units"].to_numpy(),
        )
        drops = fields[0].metric.missing == "drop"
        if isinstance(summary, Categories):
            return category_parts(summary, cells.replace("", "" if drops else "0").to_list(), units)
        units = units * cells.is_not_null().to_numpy() if drops else units
        values = cells.fill_null(0).to_numpy() * (units > 0)
        return Parts(units, values * units if isinstance(summary, Moments) else values, units)

    def _read(self) -> pl.DataFrame:
        """Every row of a short table. In a long one, rows that are alike are added up."""
        is_running, columns = self.request.totals == "running", self.columns
        numbers = [
            x
            for key, name in columns.numbers.items()
            if key not in columns.conditions
            for x in columns.inputs(name)
        ]
        if isinstance(self.lines, EngineLines):
            if is_running and "time" not in self.columns.labels:
                raise InputError("Rows in this engine have no order, so name their --time.")
            self.lines.check_filters()
            schema = self.lines.table.collect_schema()
            texts = [name for name in schema if schema[name] == nw.String and name not in numbers]
            lines = self.lines.lines(
                rows=nw.lit(1), mark=mark(texts, self.lines.table), file=nw.lit(0)
            )
            if len(rows := collected(lines.head(_SHORT + 1))) > _SHORT:
                if not is_running and lines.collect_schema().get("time") == nw.Datetime:
                    lines = lines.with_columns(nw.col("time").cast(nw.Date))
                rows = collected(
                    (lines if is_running else self._added(lines)).head(MOST_GROUPS + 1)
                )
            if len(rows) > MOST_GROUPS:
                raise InputError(f"Over {MOST_GROUPS:,} rows of totals differ, which is the limit.")
            return self._floats(rows)

        def marked(batch: pl.DataFrame, part: Part, _: int) -> dict[str, Any]:
            read = set(map(words_of, numbers))
            texts = [x.name for x in batch if x.dtype == pl.String and words_of(x.name) not in read]
            marks = marks_of(batch, texts)
            copies = (
                {"copy": batch.drop(pl.selectors.object()).hash_rows()}
                if len(batch) <= _SHORT
                else {}
            )
            return {"mark": marks, "file": pl.lit(id(part)), "rows": pl.lit(1), **copies}

        batches = map(self._floats, self.lines.batches(marked))
        return pl.concat(
            batches if is_running else map(self._shortened, batches), how="diagonal_relaxed"
        )

    def _floats(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(pl.col(*self.columns.numbers, "rows").cast(pl.Float64))

    def _shortened(self, rows: pl.DataFrame) -> pl.DataFrame:
        return collected(self._added(nw.from_native(rows.lazy()))) if len(rows) > _SHORT else rows

    def _added(self, rows: Table) -> Table:
        """Sound rows that are alike, added up. The others stay as they are, to be named."""
        if self.columns.numbers.keys() - {
            "trials",
            "probability",
            *self._sums,
            *self.columns.conditions,
        }:
            return rows
        trials = nw.col("trials")
        sound = [trials.is_between(1, 1e12), trials.floor() == trials]
        for key, column in self._sums.items():
            most = trials if column.most == 1 else nw.lit(1e12)
            sound += [nw.col(key) >= 0, nw.col(key) <= most]
            sound += [nw.col(key).floor() == nw.col(key)] if column.is_whole else []
        sums, names = ["trials", *self._sums, "rows"], rows.collect_schema().names()
        rows = rows.with_columns(nw.col(sums).cast(nw.Float64))
        is_sound = nw.all_horizontal(*sound, ignore_nulls=False).fill_null(False)
        keys = [name for name in names if name not in sums]
        added = rows.filter(is_sound).group_by(keys).agg(nw.col(sums).sum())
        return nw.concat([added.select(names), rows.filter(~is_sound)])

    def _measure(self, fields: list[Field], by_variant: dict[str, list[Group]]) -> Measured:
        metric, cells = fields[0].metric, [str(field.cell) for field in fields]
        by_variant = {variant: _kept(rows, fields[0]) for variant, rows in by_variant.items()}
        if metric.missing == "drop":
            by_variant = {
                variant: [row for row in rows if all(row[x] not in (None, "") for x in cells)]
                for variant, rows in by_variant.items()
            }
        if fields[0].rules.is_label:
            counts = {variant: defaultdict[str, float](float) for variant in by_variant}
            for variant, rows in by_variant.items():
                for row in rows:
                    counts[variant][row[cells[0]] or "0"] += self._filled(row, "trials")
            sums = Sums([*counts], np.zeros(0), categories=[*counts.values()])
            return Measured(metric.kind, metric.summary(sums))
        figures = {
            v: [self._figures(row, *cells) for row in rows] for v, rows in by_variant.items()
        }
        return Measured(metric.kind, metric.summary_of_totals(figures))

    def _figures(self, row: Group, cell: str, *others: str) -> TotalsRow:
        value = row[cell] or 0.0
        units = self._filled(row, "trials") if value else row["trials"] or 0.0
        if not others:
            return value, units
        # An empty deviation is no zero, unless there is nothing to deviate.
        needed = value and units > 1
        return units, value, self._filled(row, others[0]) if needed else row[others[0]] or 0.0

    def _chance(self, row: Group) -> float:
        if not 0 < (chance := self._filled(row, "probability")) <= 1:
            raise InputError(f"Variant {row['variant']!r} has a probability of {chance:g}.")
        return chance

    def _filled(self, row: Group, key: str) -> float:
        if row[key] is None:
            column = self.columns.numbers[key]
            raise InputError(f"Variant {row['variant']!r} has nothing in {column!r}. Fill it in.")
        return float(row[key])


def _kept(rows: list[Group], field: Field) -> list[Group]:
    return [row for row in rows if row[field.only] == 1] if field.only else rows


def _of_totals(metric: Metric) -> Metric:
    """A column of no stated kind counts successes, unless it is plainly money."""
    return metric.as_kind(Revenue if plainly("revenue", [metric.column]) else Rate)
