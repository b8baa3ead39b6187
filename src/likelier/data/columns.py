"""Which columns hold what, and how their cells read as names and numbers."""

import math
import re

import narwhals as nw
from narwhals.dtypes import DType

from likelier.data.request import Request
from likelier.data.sources import Table
from likelier.errors import InputError, find_name, listed

_YES, _NO = ["true", "t", "yes", "y"], ["false", "f", "no", "n"]
_EMPTY = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"]
_NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?$"
# Three decimals are refused in a count: to half the world, 2.000 is two thousand.
_COUNT = r"^-?[0-9]+(?:\.[0-9]{0,2}|(?:\.[0-9]+)?e\+?[0-9]+)?$"
_GROUPED = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
_UNIT_ID = re.compile(r"(user|visitor|customer)[ _.-]?id|uid", re.IGNORECASE)


class Columns:
    """The columns that an analysis reads, by their names in the table."""

    def __init__(self, table: Table, request: Request, points_may_group: bool) -> None:
        self.points_may_group = points_may_group
        self._schema = table.collect_schema()
        self._holds_objects = not table.implementation.is_polars()
        if request.variant is None or not request.metrics:
            raise InputError(
                "Say which column holds the variant and which the outcome, with --variant and "
                f"--metric. The columns are {listed(self._schema)}."
            )
        self.variant = self._find(request.variant, is_label=True)
        self.by = None if request.by is None else self._find(request.by, is_label=True)
        self.segment = (
            None if request.segment is None else self._find(request.segment, is_label=True)
        )
        self.trials = None if request.trials is None else self._find(request.trials)
        self.roles = {
            name: {role: self._find(column) for role, column in metric.roles().items()}
            for name, metric in request.metrics.items()
        }
        self.values = {column for roles in self.roles.values() for column in roles.values()}
        taken = [self.variant, *self.values, *filter(None, [self.by, self.segment, self.trials])]
        unit = request.unit
        if unit is None and not self.trials:
            unit = _plain_unit([name for name in self._schema if name not in taken])
        self.unit = None if unit in (None, "none") else self._find(str(unit), is_label=True)
        self.used = [*taken, *filter(None, [self.unit])]
        for jobs in [self.used, *([*roles.values()] for roles in self.roles.values())]:
            if twice := [name for name in jobs if jobs.count(name) > 1]:
                raise InputError(f"The column {twice[0]!r} has two jobs. Give each its own.")

    def labels(self) -> dict[str, nw.Expr]:
        """The variant and, where there are any, the experiment, the segment and the unit."""
        named = {"by": self.by, "segment": self.segment, "variant": self.variant, "unit": self.unit}
        # "None" and "NA" are fair names for anything but a unit.
        return {key: self.label(x, may_be_none=key != "unit") for key, x in named.items() if x}

    def number(self, name: str, *, whole: bool = False, words: bool = False) -> nw.Expr:
        """Numbers, or also yes and no: null where empty, and infinite where unreadable."""
        if _is_number(self._schema[name]):
            return nw.col(name).cast(nw.Float64).fill_nan(None)
        text = _text(name).str.to_lowercase()
        other: nw.Expr = nw.when(~text.is_in(_EMPTY)).then(math.inf)
        if words:
            other = nw.when(text.is_in(_NO)).then(0.0).otherwise(other)
            other = nw.when(text.is_in(_YES)).then(1.0).otherwise(other)
        readable = text.str.contains(_COUNT if whole else _NUMBER)
        if self.points_may_group:
            readable &= ~text.str.contains(_GROUPED)
        digits = nw.when(readable).then(text).otherwise(nw.lit("0"))
        return nw.when(readable).then(digits.cast(nw.Float64)).otherwise(other)

    def label(self, name: str, may_be_none: bool) -> nw.Expr:
        """A column of names: null where empty."""
        dtype = self._schema[name]
        if not _is_text(dtype):
            return nw.col(name).fill_nan(None) if dtype.is_float() else nw.col(name)
        text = _text(name)
        empty = text == "" if may_be_none else text.str.to_lowercase().is_in(_EMPTY)
        return nw.when(~empty).then(text)

    def _find(self, wanted: str, is_label: bool = False) -> str:
        name = find_name(wanted, self._schema, "column")
        dtype = self._schema[name]
        if f"{name}_duplicated_0" in self._schema:  # as Polars renames a repeated heading
            raise InputError(f"Two columns are named {name!r}. Rename one.")
        opaque = dtype.is_nested() or (dtype == nw.Object and not self._holds_objects)
        if opaque or not (is_label or _is_text(dtype) or _is_number(dtype)):
            raise InputError(f"The column {name!r} holds {dtype}. Cast it to text or numbers.")
        return name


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
