"""The query that reduces lines of units to sums, in any engine."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import narwhals as nw
import polars as pl

from likelier.data.columns import Columns
from likelier.data.fields import Field
from likelier.data.request import Request, cap_quantile
from likelier.data.sources import Table
from likelier.data.sources.engines import collected, staged, stripped, variance, without_nan
from likelier.data.units.ids import is_rounded
from likelier.data.words import UNNAMED

PARTLY_KEPT = 2  # the `kept` of rows that the filter left out, of a unit that stays
_TEXT = (nw.String, nw.Categorical, nw.Enum)
_TALLIES = (
    "rows",
    "anonymous",
    "rounded",
    "untimed",
    "empty_",
    "impossible_",
    "unordered_",
    "events_",
)


def tally(flag: nw.Expr) -> nw.Expr:
    """A condition as a number that every engine can add."""
    return flag.cast(nw.Int32)


class Query:
    """From lines to units, and from units to sums. Each step takes a table and gives one."""

    def __init__(self, metrics: list[list[Field]], columns: Columns, request: Request) -> None:
        labels, self._surveyed = columns.labels, [*columns.surveyed]
        self.metrics, self.request = metrics, request
        self.fields = [*dict.fromkeys(field for fields in metrics for field in fields)]
        self.experiment = ["by"] if "by" in labels else []
        self._of_units = [*columns.segments, *["period"] * ("period" in labels)]
        self._kept = ["kept"] * ("filter" in columns.numbers)
        labelled = [field.key for field in self.fields if field.rules.is_label]
        self.names = [*self.experiment, "variant", *self._of_units, *labelled]
        has_window = bool(request.window_ends)
        self.keys = [*self.names, *self._surveyed, *["open"] * has_window, *self._kept]

    def checked(
        self, lines: Table, values: Mapping[Field, nw.Expr], applies: Mapping[Field, nw.Expr]
    ) -> Table:
        """Lines with each field's value where it applies, and tallies of its odd cells."""
        tallies, filled, masked = {}, {}, {}
        for field, value in values.items():
            own, counts = nw.col(field.key), applies.get(field)
            masked[field.key] = value if counts is None else nw.when(counts).then(value)
            is_empty = own.is_null() if counts is None else own.is_null() & counts
            tallies[f"empty_{field.key}"] = tally(is_empty)
            if not field.rules.is_label:
                tallies[f"impossible_{field.key}"] = tally(field.rules.is_impossible(own))
            if field.metric.missing == "zero" and field.rules.empty == "asks":
                if not field.rules.is_label:
                    filled[field.key] = nw.when(is_empty).then(0.0).otherwise(own)
                elif field.only:  # or it could not be told from one that the filter left out
                    filled[field.key] = (
                        nw.when(is_empty).then(nw.lit("0")).otherwise(own.cast(nw.String))
                    )
        return lines.with_columns(**masked).with_columns(**tallies, **filled)

    def rows(self, lines: Table) -> Table:
        """Lines of units, with the fields that their own table holds."""
        if self._kept:
            lines = lines.with_columns(
                kept=tally(nw.col("filter") == 1).fill_null(0),
                empty_filter=tally(nw.col("filter").is_null()),
            )
        values, applies = {}, {}
        for field in (field for field in self.fields if not field.logged):
            cell, is_label = str(field.cell), field.rules.is_label
            values[field] = (
                _label(cell, lines, UNNAMED) if is_label else nw.col(cell).cast(nw.Float64)
            )
            if field.only:
                applies[field] = nw.col(field.only) == 1
        if not values:
            return lines
        lines = self.checked(lines, values, applies)
        # A row that lacks one part of a ratio counts for neither.
        for fields in self.metrics:
            parts = [x.key for x in fields if x.rules.empty == "asks" and x in values]
            if len(parts) > 1 and fields[0].metric.missing == "drop":
                lacking = nw.any_horizontal(nw.col(parts).is_null(), ignore_nulls=False)
                lines = lines.with_columns(**{x: nw.when(~lacking).then(x) for x in parts})
        return lines

    def units(self, rows: Table, alike: dict[str, list[list[Any]]], are_distinct: bool) -> Table:
        """One line for each unit and variant, with the number of variants that the unit was in.

        `alike` has the spellings that are one variant or experiment.
        """
        schema = rows.collect_schema()
        tallies = {"rows": nw.lit(1), "anonymous": tally(nw.col("unit").is_null())}
        tallies |= {"rounded": tally(is_rounded(rows))}
        kept = {"time": "min"} if "time" in schema else {}
        if kept:
            tallies["untimed"] = tally(nw.col("time").is_null())
        labels = [*self._of_units, *self._surveyed]
        rows = rows.with_columns(**tallies, **{x: _label(x, rows) for x in labels})
        if are_distinct:
            return in_one_spelling(rows, alike).with_columns(variants=nw.lit(1))
        ways = self.ways([field for field in self.fields if not field.logged])
        ways |= dict.fromkeys(self._of_units, "first") | dict.fromkeys(tallies, "total") | kept
        ways |= dict.fromkeys(self._surveyed, "min")
        ways |= {x.only: "max" for x in self.fields if x.only and x.logged}
        ways |= {"empty_filter": "total"} if self._kept else {}
        unit = [*self.experiment, "unit"]
        units = combined(in_one_spelling(rows, alike), [*unit, "variant", *self._kept], ways)
        units = units.with_columns(variants=nw.col("rows").count().over(*unit, *self._kept))
        if not self._kept:
            return units
        is_partly_kept = nw.col("kept").max().over(*unit, "variant") - nw.col("kept")
        return units.with_columns(kept=nw.col("kept") + PARTLY_KEPT * is_partly_kept)

    def ways(self, fields: list[Field]) -> dict[str, str]:
        """How a unit's rows combine, for each of these fields and its tallies."""
        ways: dict[str, str] = {}
        for field in fields:
            is_label = field.rules.is_label
            way = "first" if is_label else field.combine or "max"
            ways |= {field.key: way, f"empty_{field.key}": "total"}
            ways |= {} if is_label else {f"impossible_{field.key}": "total"}
        return ways

    def sums(self, units: Table, known: Sequence[Any] = ()) -> Table:
        """The sums of each group of units. With `known` variants, of those alone."""
        optional = [x.key for x in self.fields if x.rules.empty == "allowed"]
        if optional:  # empty only if it is so in all of a unit's rows
            units = units.with_columns(
                **{f"empty_{x}": tally(nw.col(x).is_null()) for x in optional}
            )
        units, names = self._capped(units), units.collect_schema().names()
        tallies = [name for name in names if name.startswith(_TALLIES)]
        derived: dict[str, nw.Expr] = {}
        sums = {"units": nw.len()} | {name: nw.col(name).sum() for name in tallies}
        sums |= {f"max_cap_{x.key}": nw.col(f"cap_{x.key}").max() for x in self.capped}
        sums |= {"max_end": nw.col("end").max()} if "end" in names else {}
        for fields in self.metrics:
            columns, statistics = _statistics(fields, units)
            derived, sums = derived | columns, sums | statistics
        units = units.with_columns(**derived) if derived else units
        if not known:
            keys = [key for key in (*self.keys, "variants") if key in names]
            return units.group_by(keys).agg(**sums)
        # Polars picks out a few variants and reduces each in a quarter of the time that it groups.
        picked = {name: units.filter(nw.col("variant") == nw.lit(name)) for name in known}
        return nw.concat([own.select(**sums, variant=nw.lit(x)) for x, own in picked.items()])

    @property
    def capped(self) -> list[Field]:
        """The amounts that a cap is for."""
        return [x for x in self.fields if x.rules.can_cap and cap_quantile(x.metric.cap)]

    def _capped(self, units: Table) -> Table:
        """Amounts held within a quantile of those other than zero, on both sides of zero."""
        for field in self.capped:
            key = field.key
            value = counted = nw.col(key)
            if (most_open := self.request.most_open(field.metric)) is not None:
                counted = nw.when(nw.col("open") <= most_open).then(counted)
            if self._kept:
                counted = nw.when(nw.col("kept") == 1).then(counted)
            units = units.with_columns(sign=tally(counted > 0) - tally(counted < 0))
            is_mostly_positive = _over(nw.col("sign").sum(), self.experiment) >= 0
            size = nw.when(is_mostly_positive).then(counted).otherwise(counted * -1)
            units = units.with_columns(size=size).with_columns(
                size=nw.when(nw.col("size") > 0).then("size")
            )
            units = _with_quantile(
                units, f"cap_{key}", cap_quantile(field.metric.cap) or 1, self.experiment
            )
            units = staged(units.with_columns(_held(value, nw.col(f"cap_{key}")).alias(key)))
        return units


def _over(figure: nw.Expr, keys: list[str]) -> nw.Expr:
    return figure.over(keys) if keys else figure


def _with_quantile(table: Table, name: str, quantile: float, keys: list[str]) -> Table:
    """The table with the quantile of its `size`."""
    size = nw.col("size")
    if not table.implementation.is_ibis():
        return table.with_columns(_over(size.quantile(quantile, "linear"), keys).alias(name))
    # By ranks, since many warehouses have no quantile, or a rough one.
    place = (_over(size.count(), keys) - 1) * quantile + 1
    table = table.with_columns(distance=(_over(size.rank("ordinal"), keys) - place).abs())
    part = nw.when(nw.col("distance") < 1).then((1 - nw.col("distance")) * size)
    table = table.with_columns(part=part).with_columns(
        _over(nw.col("part").sum(), keys).alias(name)
    )
    return table.drop("distance", "part")


def _held(value: nw.Expr, cap: nw.Expr) -> nw.Expr:
    above_floor = nw.when(value < cap * -1).then(cap * -1).otherwise(value)
    held = nw.when(value > cap).then(cap).otherwise(above_floor)
    return nw.when(cap > 0).then(held).otherwise(value)


def in_one_spelling(lines: Table, alike: Mapping[str, list[list[Any]]]) -> Table:
    """Lines in which each key's other spellings have given way to the first."""
    for key, spellings in alike.items():
        name = nw.col(key).cast(nw.String)
        for first, *others in spellings:
            name = nw.when(nw.col(key).is_in(others)).then(nw.lit(first)).otherwise(name)
        lines = lines.with_columns(name.alias(key))
    return lines


def quantities_of(fields: list[Field]) -> dict[str, nw.Expr]:
    """The numbers whose moments a metric needs, by their keys. Labels have none."""
    first, unit = fields[0], {x.role: nw.col(x.key) for x in fields if not x.is_covariate}
    quantities = first.metric.quantities(unit)
    for field in (field for field in fields if field.is_covariate):
        quantities = quantities or [unit["value"]]
        if field.rules.is_label:
            continue
        # An empty covariate is zero, and a second one says so. Any filling gives the same fit.
        before, is_never_empty = nw.col(field.key), field.logged and field.combine != "mean"
        quantities += [
            before.fill_null(0),
            *([] if is_never_empty else [(before * 0).fill_null(1)]),
        ]
    return {f"{first.key}q{index}": x for index, x in enumerate(quantities)}


def combined(rows: Table, keys: list[str], ways: dict[str, str]) -> Table:
    """One line for each value of the keys. "first" is the earliest value that is not empty."""
    names = rows.collect_schema().names()
    firsts = [key for key, way in ways.items() if way == "first"]
    added = [key for key, way in ways.items() if way == "sum"]
    methods = {"first": "min", "total": "sum"}
    taken = {key: (key, methods.get(way, way)) for key, way in ways.items()}
    taken |= {f"filled_{key}": (key, "count") for key in added}
    # The sum of no values is no value.
    after: dict[str, nw.Expr] = {x: nw.when(nw.col(f"filled_{x}") > 0).then(x) for x in added}
    time = next((name for name in ("time", "start") if name in names), None)
    by_row = []
    if "order" in names:  # the lines are in Polars, which keeps their order
        if firsts:
            rows = rows.sort([time, "order"] if time else "order")
        # Most tallies are of faults that no row has, and adding up their zeros takes long.
        frame = collected(rows.select(*{*keys, *ways}))
        zeros = [x for x, way in ways.items() if way == "total" and not frame[x].max()]
        taken = {name: own for name, own in taken.items() if name not in zeros}
        after |= dict.fromkeys(zeros, nw.lit(0, nw.Int32))
        rows = nw.from_native(frame.lazy())
        # Exports may run from new to old, and a unit's latest period would bias the comparison.
        by_row = [key for key in firsts if time or key != "period"]
        firsts = [key for key in firsts if key not in by_row]
    elif time and firsts:  # rows in an engine have no order but their time's
        filled = {f"at_{key}": nw.when(~nw.col(key).is_null()).then(time) for key in firsts}
        rows = rows.with_columns(**filled).with_columns(nw.col(*filled).min().over(keys))
        earliest = {x: nw.when(nw.col(time) == nw.col(f"at_{x}")).then(x) for x in firsts}
        rows = rows.with_columns(**earliest)
    taken |= {f"last_{key}": (key, "max") for key in firsts}
    after |= {f"unordered_{x}": tally(nw.col(x) != nw.col(f"last_{x}")) for x in firsts}
    # Narwhals has no first value that is not null, so Polars is then asked directly.
    table, column = (rows.to_native(), pl.col) if by_row else (rows, nw.col)
    statistics = {name: getattr(column(key), method)() for name, (key, method) in taken.items()}
    statistics |= {key: pl.col(key).first(ignore_nulls=True) for key in by_row}
    lines: Table = nw.from_native(table.group_by(keys).agg(**statistics))
    return lines.with_columns(**after) if after else lines


def _label(key: str, table: Table, empty: Sequence[str] = ("",)) -> nw.Expr:
    if (dtype := table.collect_schema()[key]) in _TEXT:
        return nw.when(~stripped(key, table).str.to_lowercase().is_in(empty)).then(key)
    return without_nan(nw.col(key)) if dtype.is_float() else nw.col(key)


def _statistics(fields: list[Field], table: Table) -> tuple[dict[str, nw.Expr], dict[str, nw.Expr]]:
    """The columns to derive for one metric, and the sums to take of them."""
    if fields[0].rules.is_label:
        return {}, {}
    key, quantities = fields[0].key, quantities_of(fields)
    derived = {f"nonzero_{key}": tally(nw.col(key) != 0)}
    sums = {f"units_{key}": nw.col(key).count(), f"nonzero_{key}": nw.col(f"nonzero_{key}").sum()}
    for index, (name, quantity) in enumerate(quantities.items()):
        # A unit with no value counts for none of them.
        number = quantity.cast(nw.Float64)
        derived[name] = nw.when(~nw.col(key).is_null()).then(number) if index else number
        sums |= {f"{x}_{name}": getattr(nw.col(name), x)() for x in ("mean", "min", "max")}
        sums[f"var_{name}"] = variance(name, table)
    # A covariance comes from the variance of a sum, which every engine takes without raw squares.
    for first, second in combinations(quantities, 2):
        derived[f"{first}_{second}"] = derived[first] + derived[second]
        sums[f"var_{first}_{second}"] = variance(f"{first}_{second}", table)
    return derived, sums
