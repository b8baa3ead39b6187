"""Which columns hold what, and how their cells read as names and numbers."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import narwhals as nw
from narwhals.dtypes import DType

from likelier.data.metrics import Rate
from likelier.data.sources import Table
from likelier.errors import InputError, find_name, listed

_YES = ["1", "1.0", "1.00", "true", "t", "yes", "y"]
_NO = ["0", "0.0", "0.00", "false", "f", "no", "n"]
_EMPTY = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"]
# Three decimals are refused: to half the world, 2.000 is two thousand.
_COUNT = r"^[0-9]+(?:\.0{0,2}|(?:\.[0-9]+)?e\+?[0-9]+)?$"
_UNIT_ID = re.compile(r"(user|visitor|customer)[ _.-]?id|uid", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """The columns that an analysis reads, by their names in the table."""

    schema: Mapping[str, DType]
    variant: str
    outcomes: dict[str, str]  # by metric
    trials: str | None
    unit: str | None

    @classmethod
    def find(
        cls,
        table: Table,
        variant: str | None,
        metrics: Mapping[str, Rate],
        trials: str | None,
        unit: str | None,
    ) -> Self:
        """Match the names that a user gave to a table's own."""
        schema = table.collect_schema()
        names = schema.names()

        def column(wanted: str) -> str:
            name = find_name(wanted, names, "column")
            if f"{name}_duplicated_0" in schema:  # as Polars renames a repeated heading
                raise InputError(f"Two columns are named {name!r}. Rename one.")
            return name

        if variant is None or not metrics:
            raise InputError(
                "Say which column holds the variant and which the outcome, with --variant and "
                f"--metric. The columns are {listed(names)}."
            )
        variant = column(variant)
        outcomes = {name: column(metric.column) for name, metric in metrics.items()}
        trials = None if trials is None else column(trials)
        taken = [variant, *set(outcomes.values()), *([trials] if trials else [])]
        if unit is None:
            unit = None if trials else _plain_unit([name for name in names if name not in taken])
        elif unit == "none":
            unit = None
        elif trials:
            raise InputError("--trials is for rows of totals, which have no --unit. Give only one.")
        else:
            unit = column(unit)
            taken.append(unit)
        for name in taken:
            if taken.count(name) > 1:
                raise InputError(f"The column {name!r} is given for two jobs. Give each its own.")
        for name in filter(None, [*taken, unit]):
            dtype, is_label = schema[name], name in (variant, unit)
            opaque = dtype.is_nested() or (dtype == nw.Object and table.implementation.is_polars())
            if opaque or not (is_label or _is_text(dtype) or _is_number(dtype)):
                raise InputError(f"The column {name!r} holds {dtype}. Cast it to text or numbers.")
        return cls(schema, variant, outcomes, trials, unit)

    def label(self, name: str) -> nw.Expr:
        """A column of variants or units: null where empty."""
        dtype = self.schema[name]
        if dtype.is_float():
            return nw.col(name).fill_nan(None)
        if not _is_text(dtype):
            return nw.col(name)
        text = _text(name)
        # "None" and "NA" are fair names for a variant, but not for a unit.
        empty = text == "" if name == self.variant else text.str.to_lowercase().is_in(_EMPTY)
        return nw.when(~empty).then(text)

    def number(self, name: str) -> nw.Expr:
        """A column of outcomes or counts: null where empty, and infinite where unreadable."""
        if _is_number(self.schema[name]):
            return nw.col(name).cast(nw.Float64).fill_nan(None)
        text = _text(name).str.to_lowercase()
        unreadable = nw.when(~text.is_in(_EMPTY)).then(math.inf)
        if self.trials:
            is_count = text.str.contains(_COUNT)
            count = nw.when(is_count).then(text).otherwise(nw.lit("0")).cast(nw.Float64)
            return nw.when(is_count).then(count).otherwise(unreadable)
        no_or_unreadable = nw.when(text.is_in(_NO)).then(0.0).otherwise(unreadable)
        return nw.when(text.is_in(_YES)).then(1.0).otherwise(no_or_unreadable)


def _is_number(dtype: DType) -> bool:
    return dtype.is_numeric() or dtype == nw.Boolean


def _is_text(dtype: DType) -> bool:
    return dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object, nw.Unknown)


def _text(name: str) -> nw.Expr:
    return nw.col(name).cast(nw.String).fill_null("").str.strip_chars()


def _plain_unit(names: list[str]) -> str | None:
    plain = [name for name in names if _UNIT_ID.fullmatch(name.strip())]
    if len(plain) > 1:
        raise InputError(
            f"The columns {listed(plain)} all look like ids. Name the one that variants were "
            "assigned by with --unit, or use --unit none to count every row."
        )
    return plain[0] if plain else None
