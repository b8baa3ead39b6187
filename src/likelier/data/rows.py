"""Rows of units, to experiments: running the query, and the faults that it counts."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import narwhals as nw

from likelier.data.columns import Columns
from likelier.data.experiment import Experiment
from likelier.data.faults import Group, check_names, check_segments, refuse_empty
from likelier.data.metrics import Category, Mean, Metric, Rate
from likelier.data.query import Field, Query
from likelier.data.request import Request
from likelier.data.sources import Table
from likelier.data.sums import figures, measure
from likelier.errors import InputError, count_of

_GLANCE = 1000  # rows, in which most amounts show that they are more than yes and no


class Rows:
    """A table with rows of units."""

    def __init__(self, table: Table, columns: Columns, request: Request) -> None:
        self.table, self.columns, self.request = table, columns, request
        self._breakdowns: dict[tuple[str, ...], dict[object, list[Group]]] = {}
        unstated = {name for name, metric in request.metrics.items() if type(metric) is Metric}
        means = self._seen_amounts(unstated)
        self._run(means)
        fields = self.query.fields
        if late := {
            x for x in unstated - means if self.groups[f"impossible_{fields[x][0].key}"].sum()
        }:
            self._run(means | late)

    def experiment(self, groups: list[Group]) -> Experiment:
        """The experiment that these groups make up."""
        self._check(groups)
        by, names = groups[0].get("by"), sorted({str(group["variant"]) for group in groups})
        whole = self._part(names, groups, by)
        check_names(names, whole.units)
        segments = defaultdict(list)
        for group in self._breakdown(by, "segment") if self.columns.segment else []:
            segments[group["segment"]].append(group)
        check_segments(segments, self.columns.segment)
        rows = _total(groups, "rows")
        repeated = rows - _total(groups, "units")
        return replace(
            whole,
            segments={x: self._part(names, segments[x], by, x) for x in sorted(segments)},
            caps={name: _cap(field, groups) for name, field in self.query.capped.items()},
            repeated_rows=repeated,
            identical_rows=rows - self._distinct_rows[by] if repeated else 0,
            # A unit in conflict stands once in each of its variants.
            conflicts=round(sum(g["units"] / g["variants"] for g in groups if g["variants"] > 1)),
            empty_cells={f.column: _total(groups, f"empty_{f.key}") for f in self.query.all_fields},
        )

    def _part(
        self, names: list[str], groups: list[Group], by: object, segment: object = None
    ) -> Experiment:
        """The summaries of the whole experiment, or of one segment."""
        kept = {str(group["variant"]): group for group in groups if group["variants"] == 1}
        by_variant = {name: kept.get(name, {}) for name in names}
        metrics = {}
        for name, fields in self.query.fields.items():
            categories = []
            if isinstance(fields[0].metric, Category):
                keys = [fields[0].key] if segment is None else [fields[0].key, "segment"]
                categories = [g for g in self._breakdown(by, *keys) if g.get("segment") == segment]
            metrics[name] = measure(fields, by_variant, categories, is_whole=segment is None)
        return Experiment(names, figures(by_variant, "units"), metrics)

    def _seen_amounts(self, metrics: set[str]) -> set[str]:
        glance = self.table.head(_GLANCE)

        def has_amounts(metric: str) -> bool:
            value = self.columns.number(self.columns.roles[metric]["value"], words=True)
            return bool(
                set(glance.select(x=value.fill_null(0)).collect()["x"].unique().to_list()) - {0, 1}
            )

        return set(filter(has_amounts, metrics))

    def _run(self, means: set[str]) -> None:
        """Run the query, with these metrics of no stated kind as means and the rest as rates."""
        metrics = {
            name: (Mean if name in means else Rate)(x.column) if type(x) is Metric else x
            for name, x in self.request.metrics.items()
        }
        self.query = Query(self.columns, replace(self.request, metrics=metrics))
        self._units = self.query.units(self.table)
        self.groups = self.query.sums(self._units).collect()

    def _breakdown(self, by: object, *keys: str) -> list[Group]:
        """One experiment's sums by further keys. One more query serves all experiments."""
        if keys not in self._breakdowns:
            self._breakdowns[keys] = defaultdict(list)
            sums = self.query.sums(self._units.filter(nw.col("variants") == 1), *keys)
            sums = sums.with_columns(nw.col(*keys).cast(nw.String).fill_null(""))
            for group in sums.collect().rows(named=True):
                self._breakdowns[keys][group.get("by")].append(group)
        return self._breakdowns[keys][by]

    def _check(self, groups: list[Group]) -> None:
        if self.columns.unit and (rows := _total(groups, "anonymous")):
            raise InputError(
                f"The unit column {self.columns.unit!r} is empty in {count_of(rows, 'row')}. "
                "Fill it in, or use --unit none to count every row as a unit."
            )
        repeated = _total(groups, "rows") > _total(groups, "units")
        for field in self.query.all_fields:
            if field.role == "sd":
                raise InputError("--sd is for rows of totals. Name their units with --trials.")
            if bad := next((g for g in groups if g[f"impossible_{field.key}"]), None):
                raise InputError(self._describe_impossible(field, bad))
            refuse_empty(field.column, _total(groups, f"empty_{field.key}"), self.request.missing)
            ways = ["first"] if isinstance(field.metric, Category) else ["sum", "mean", "first"]
            if repeated and not field.metric.combine and self.request.combine not in ways:
                raise InputError(
                    f"Some units have several rows, so say what a unit's {field.column!r} is: "
                    f"--combine {' or '.join(ways)}."
                )

    def _describe_impossible(self, field: Field, group: Group) -> str:
        """Fetch an impossible cell again, to quote it as it was written."""
        labels = self.columns.labels()
        cells = self.table.select(
            **labels, text=nw.col(field.column), value=field.read(self.columns)
        )
        same = (nw.col(key) == nw.lit(group[key]) for key in labels.keys() & group.keys())
        found = cells.filter(field.is_impossible(nw.col("value")), *same).head(1).collect()
        holds = {"value": field.metric.holds, "denominator": "a number from 0 up"}
        mend = "Write numbers in plain digits, with a point for decimals."
        if self.columns.points_may_group:
            mend += " With semicolons, 1.234 could be thousands: write 1234 or 1.2340."
        if isinstance(field.metric, Rate):
            mend = "For an amount use mean:COLUMN, and for totals name their units with --trials."
        return (
            f"Variant {str(group['variant'])!r} has {str(found['text'].item())!r} in "
            f"{field.column!r}, which is not {holds.get(field.role, Metric.holds)}. {mend}"
        )

    @cached_property
    def _distinct_rows(self) -> dict[object, int]:
        lines = self.query.lines(self.table.unique())
        if not self.columns.by:
            return {None: lines.select(nw.len()).collect().item()}
        return dict(lines.group_by("by").agg(nw.len()).collect().rows())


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
    return int(sum(group[key] for group in groups))
