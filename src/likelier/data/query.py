"""The query that reduces rows of units to sums, inside the table's own engine.

A field is one column as one metric reads it, named for its role and the metric's place.
"""

from dataclasses import dataclass
from itertools import combinations

import narwhals as nw

from likelier.data.columns import Columns
from likelier.data.figures import LARGEST_VALUE
from likelier.data.metrics import Category, Mean, Metric, Rate, Ratio
from likelier.data.request import Request
from likelier.data.sources import Table


@dataclass(frozen=True)
class Field:
    """One column, in one role for one metric."""

    key: str
    column: str
    role: str
    metric: Metric

    def read(self, columns: Columns) -> nw.Expr:
        if isinstance(self.metric, Category):
            return columns.label(self.column, may_be_none=True).cast(nw.String)
        counted = self.role == "value" and self.metric.whole
        return columns.number(self.column, whole=counted, words=True)

    def is_impossible(self, value: nw.Expr) -> nw.Expr:
        if isinstance(self.metric, Category):
            return value.fill_null("0") == ""
        value = value.fill_null(0)
        least = {"value": self.metric.least, "denominator": 0}.get(self.role, -LARGEST_VALUE)
        possible = value.is_between(
            max(least, -LARGEST_VALUE), min(self.metric.most, LARGEST_VALUE)
        )
        if self.role == "value" and self.metric.whole:
            possible &= value.floor() == value
        return ~possible


class Query:
    """From rows to lines, from lines to units, and from units to sums."""

    def __init__(self, columns: Columns, request: Request) -> None:
        self.columns, self.request = columns, request
        self.fields = {
            name: [Field(f"{role}{i}", c, role, metric) for role, c in columns.roles[name].items()]
            for i, (name, metric) in enumerate(request.metrics.items())
        }
        self.all_fields = [field for fields in self.fields.values() for field in fields]
        self._experiment = ["by"] if columns.by else []
        self._flags = {"anonymous": nw.col("unit").is_null()} if columns.unit else {}
        for field in self.all_fields:
            self._flags[f"empty_{field.key}"] = nw.col(field.key).is_null()
            self._flags[f"impossible_{field.key}"] = field.is_impossible(nw.col(field.key))

    def lines(self, table: Table) -> Table:
        """Names and numbers, less blank rows. A line stands for a number of equal rows."""
        columns, rows = self.columns, nw.lit(1)
        if not columns.unit and not any(isinstance(f.metric, Mean) for f in self.all_fields):
            # Rows of yes and no are mostly alike, so counting them first leaves few cells to read.
            count = nw.generate_temporary_column_name(8, columns.used)
            table, rows = table.group_by(columns.used).agg(nw.len().alias(count)), nw.col(count)
        read = columns.labels() | {field.key: field.read(columns) for field in self.all_fields}
        blank = nw.all_horizontal(nw.col(*read).is_null(), ignore_nulls=False)
        return table.select(**read, rows=rows).filter(~blank)

    def units(self, table: Table) -> Table:
        """Each unit's values, null where it is left out, with tallies of the faults in its rows."""
        tallies = {name: flag.cast(nw.Int64) * nw.col("rows") for name, flag in self._flags.items()}
        lines = self.lines(table).with_columns(**tallies)
        possible = {
            f.key: nw.when(nw.col(f"impossible_{f.key}") == 0).then(f.key) for f in self.all_fields
        }
        lines = lines.with_columns(**possible)
        # An outcome is empty in a row, but a covariate only if it is so in all of a unit's rows.
        outcomes = [[f for f in fields if f.role != "covariate"] for fields in self.fields.values()]
        lines = self._completed(lines, outcomes)
        if self.columns.unit:
            units = self._combined(lines)
        else:
            units = lines.with_columns(units=nw.col("rows"), variants=nw.lit(1))
        for fields in self.fields.values():
            if (last := fields[-1]).role == "covariate":
                empty = nw.col(last.key).is_null().cast(nw.Int64).alias(f"empty_{last.key}")
                units = self._completed(units.with_columns(empty), [fields])
        return self._capped(units)

    def _completed(self, table: Table, metrics: list[list[Field]]) -> Table:
        """Fill empty cells with zero, or else blank the other cells of their metric."""
        values = {}
        for fields in metrics:
            lacking = nw.any_horizontal(
                *(nw.col(f.key).is_null() for f in fields), ignore_nulls=False
            )
            for field in fields:
                zero = "0" if isinstance(field.metric, Category) else 0
                filled, blanked = (
                    nw.col(field.key).fill_null(zero),
                    nw.when(~lacking).then(field.key),
                )
                values[field.key] = filled if self.request.missing == "zero" else blanked
        return table.with_columns(**values)

    def sums(self, units: Table, *keys: str) -> Table:
        """The sums for each variant, apart by the number of variants that their units were in."""
        derived = {"units": nw.col("units").cast(nw.Int64)}
        sums: dict[str, nw.Expr] = {}
        for fields in self.fields.values():
            columns, statistics = _statistics(fields)
            derived, sums = derived | columns, sums | statistics
        groups = units.with_columns(**derived).group_by(
            *self._experiment, "variant", "variants", *keys
        )
        return groups.agg(nw.col("units", "rows", *self._flags).sum(), **sums)

    def _combined(self, lines: Table) -> Table:
        """One line for each unit and variant."""
        ways = {"segment": "first"} if self.columns.segment else {}
        for field in self.all_fields:
            way = field.metric.combine or self.request.combine or "max"
            is_label = isinstance(field.metric, Category)
            ways[field.key] = "first" if field.role == "covariate" or is_label else way
        unit = [*self._experiment, "variant", "unit"]
        firsts = [key for key, way in ways.items() if way == "first"]
        if firsts:  # only a table in memory knows the order of its rows
            lines = lines.collect().with_row_index("order").lazy()
            place = nw.col("order").cast(nw.Int64)
            last_if_empty = {
                f"order_{x}": place + nw.col(x).is_null().cast(nw.Int64) * 2**40 for x in firsts
            }
            lines = lines.with_columns(**last_if_empty)
        combined = {
            key: nw.col(key).first(order_by=f"order_{key}")
            if key in firsts
            else getattr(nw.col(key), way)()
            for key, way in ways.items()
        }
        # The sum of no values is no value.
        added = [key for key, way in ways.items() if way == "sum"]
        filled = {f"filled_{key}": nw.col(key).count() for key in added}
        units = lines.group_by(unit).agg(nw.col("rows", *self._flags).sum(), **combined, **filled)
        return units.with_columns(
            **{key: nw.when(nw.col(f"filled_{key}") > 0).then(key) for key in added},
            units=nw.lit(1),
            variants=nw.col("rows").count().over(*self._experiment, "unit"),
        )

    @property
    def capped(self) -> dict[str, Field]:
        """The amounts that a cap is for. A guardrail's large values are what it must catch."""
        return {
            name: field
            for name, (field, *_) in self.fields.items()
            if self.request.cap and name not in self.request.guardrails
            if isinstance(field.metric, Mean) and not isinstance(field.metric, Ratio)
        }

    def _capped(self, units: Table) -> Table:
        if self.capped and self.columns.by and units.implementation.is_pyarrow():
            units = units.collect("polars").lazy()  # PyArrow has no quantile by group
        for field in self.capped.values():
            value = nw.col(field.key)
            cap = value.quantile(self.request.cap or 1, interpolation="linear")
            units = units.with_columns(cap=cap.over("by") if self.columns.by else cap)
            capped = nw.when(value > nw.col("cap")).then("cap").otherwise(value)
            units = units.with_columns(capped.alias(field.key))
        return units


def _statistics(fields: list[Field]) -> tuple[dict[str, nw.Expr], dict[str, nw.Expr]]:
    """The columns to derive for one metric, and the sums to take of them."""
    key, metric = fields[0].key, fields[0].metric
    if isinstance(metric, Category):
        return {}, {}
    derived = {
        f"units_{key}": (~nw.col(key).is_null()).cast(nw.Int64) * nw.col("units"),
        f"nonzero_{key}": (nw.col(key).fill_null(0) != 0).cast(nw.Int64) * nw.col("units"),
    }
    sums = {name: nw.col(name).sum() for name in derived}
    if isinstance(metric, Rate):
        return derived, sums
    # A covariance comes from the variance of a sum, which every engine takes without raw squares.
    pairs = {f"{a.key}_{b.key}": nw.col(a.key) + nw.col(b.key) for a, b in combinations(fields, 2)}
    for field in fields:
        for statistic in ("mean", "min", "max"):
            sums[f"{statistic}_{field.key}"] = getattr(nw.col(field.key), statistic)()
    sums |= {f"var_{name}": nw.col(name).var() for name in [*(f.key for f in fields), *pairs]}
    return derived | pairs, sums
