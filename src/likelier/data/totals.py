"""Rows of totals, to experiments. Such tables are short, so they are added up here."""

import math
from collections import Counter, defaultdict
from typing import Any

import narwhals as nw
import numpy as np

from likelier.data.columns import Columns
from likelier.data.experiment import Experiment
from likelier.data.faults import Group, check_names, check_segments, refuse_empty
from likelier.data.figures import Figures, Measured, from_categories, from_figures
from likelier.data.metrics import Category, Mean, Metric, Rate
from likelier.data.request import Request
from likelier.data.sources import Table
from likelier.errors import InputError


class TotalRows:
    """A table whose rows each stand for many units."""

    def __init__(self, table: Table, columns: Columns, request: Request) -> None:
        self.columns, self.missing, self.trials = columns, request.missing, str(columns.trials)
        self.metrics = {
            name: Rate(metric.column) if type(metric) is Metric else metric
            for name, metric in request.metrics.items()
        }
        cells = {self.trials: columns.number(self.trials, whole=True)}
        for name, metric in self.metrics.items():
            roles = columns.roles[name]
            if isinstance(metric, Mean) and metric.covariate:
                raise InputError("--covariate needs a row for each unit, not totals.")
            for column in roles.values():
                cells[column] = (
                    columns.label(column, may_be_none=True).cast(nw.String)
                    if isinstance(metric, Category)
                    else columns.number(column, whole=metric.whole and "sd" not in roles)
                )
        read = columns.labels() | {f"read {name}": cell for name, cell in cells.items()}
        written = {f"text {name}": nw.col(name) for name in cells}
        blank = nw.all_horizontal(nw.col(*read).is_null(), ignore_nulls=False)
        rows = table.select(**read, **written, rows=nw.lit(1)).filter(~blank)
        if columns.segment:
            rows = rows.with_columns(nw.col("segment").cast(nw.String).fill_null(""))
        self.groups = rows.collect()

    def experiment(self, rows: list[Group]) -> Experiment:
        """The experiment that these rows make up."""
        empty = {x: sum(_cell(row, x) is None for row in rows) for x in sorted(self.columns.values)}
        for column, count in empty.items():
            refuse_empty(column, count, self.missing)
        names = sorted({str(row["variant"]) for row in rows})
        whole = self._part(names, rows)
        check_names(names, whole.units)
        segments = defaultdict(list)
        for row in rows if self.columns.segment else []:
            segments[row["segment"]].append(row)
        check_segments(segments, self.columns.segment)
        parts = {segment: self._part(names, segments[segment]) for segment in sorted(segments)}
        return Experiment(names, whole.units, whole.metrics, parts, empty_cells=empty)

    def _part(self, names: list[str], rows: list[Group]) -> Experiment:
        by_variant: dict[str, list[Group]] = {name: [] for name in names}
        for row in rows:
            by_variant[str(row["variant"])].append(row)
        metrics = {name: self._measure(name, by_variant) for name in self.metrics}
        units = [sum(_cell(row, self.trials) or 0 for row in own) for own in by_variant.values()]
        return Experiment(names, np.array(units, float), metrics)

    def _measure(self, name: str, by_variant: dict[str, list[Group]]) -> Measured:
        metric, columns = self.metrics[name], [*self.columns.roles[name].values()]
        if self.missing == "drop":
            by_variant = {
                variant: [row for row in rows if all(_cell(row, x) is not None for x in columns)]
                for variant, rows in by_variant.items()
            }
        if isinstance(metric, Category):
            counts: dict[str, Counter[str]] = {variant: Counter() for variant in by_variant}
            for variant, rows in by_variant.items():
                for row in rows:
                    counts[variant][_cell(row, columns[0]) or "0"] += _filled(row, self.trials)
            return from_categories(metric, counts)
        figures = {
            v: [self._figures(row, *columns) for row in rows] for v, rows in by_variant.items()
        }
        return from_figures(metric, figures)

    def _figures(self, row: Group, column: str, *others: str) -> Figures:
        value = _cell(row, column) or 0.0
        units = _filled(row, self.trials) if value else _cell(row, self.trials) or 0.0
        if not others:
            return value, units
        # An empty deviation is no zero, unless there is nothing to deviate.
        needed = value and units > 1
        return units, value, _filled(row, others[0]) if needed else _cell(row, others[0]) or 0.0


def _cell(row: Group, column: str) -> Any:
    cell = row[f"read {column}"]
    if type(cell) is not float or math.isfinite(cell):
        return cell
    if math.isnan(cell):  # pandas has NaN for null
        return None
    raise InputError(
        f"Variant {str(row['variant'])!r} has {str(row[f'text {column}'])!r} in {column!r}. "
        "Write each number in plain digits, like 12000."
    )


def _filled(row: Group, column: str) -> Any:
    if (cell := _cell(row, column)) is None:
        raise InputError(f"Variant {str(row['variant'])!r} has nothing in {column!r}. Fill it in.")
    return cell
