"""The lines of a table that stays inside its engine."""

import narwhals as nw
import polars as pl

from likelier.data.cells import numbers
from likelier.data.cells.days import as_moments_in_engine, without_clock_in_engine
from likelier.data.columns import Columns
from likelier.data.experiment import Note
from likelier.data.faults import MOST_QUOTED, wrong_type
from likelier.data.sources.engines import Table, collected, without_nan


class EngineLines:
    """Expressions for the engine to run, whatever it is."""

    notes: tuple[Note, ...] = ()

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns, self._schema = table, columns, table.collect_schema()

    def lines(self, table: Table | None = None, **extra: nw.Expr) -> Table:
        """The lines of the table, or of one made from it, less those that are blank."""
        read = {key: self._label(name) for key, name in self.columns.labels.items()}
        period = self._schema.get(self.columns.labels.get("period", ""))
        if period and "unit" in read and (period.is_numeric() or period.is_temporal()):
            read["start"] = read["period"]
        read |= {key: self._number(name) for key, name in self.columns.numbers.items()}
        blank = nw.all_horizontal(nw.col(*read).is_null(), ignore_nulls=False)
        read |= {key: self._surveyed(key, name) for key, name in self.columns.surveyed.items()}
        return (self.table if table is None else table).select(**read, **extra).filter(~blank)

    def find(self, cell: str, is_odd: nw.Expr) -> pl.DataFrame:
        """One line with an odd cell from each experiment and variant, with its text."""
        kept: list[str] = [key for key in ("by", "variant") if key in self.columns.labels] or [
            "unit"
        ]
        lines = self.lines(text=nw.col(self.columns.by_key[cell]).cast(nw.String)).filter(is_odd)
        found = lines.group_by(kept).agg(nw.col("text").min()).head(MOST_QUOTED)
        return collected(found).with_columns(place=pl.lit(""))

    def _surveyed(self, key: str, name: str) -> nw.Expr:
        if key == "moment":
            return as_moments_in_engine(name, self.table)
        return without_clock_in_engine(name, self.table) if key == "day" else self._label(name)

    def _label(self, name: str) -> nw.Expr:
        dtype = self._schema[name]
        if dtype.is_nested():
            raise wrong_type(name, dtype)
        if dtype == nw.Unknown:  # such as a UUID
            return nw.col(name).cast(nw.String)
        return without_nan(nw.col(name)) if dtype.is_float() else nw.col(name)

    def _number(self, name: str) -> nw.Expr:
        dtype = self._schema[name]
        if dtype == nw.Boolean:
            return nw.col(name).cast(nw.Int32)
        if dtype.is_numeric():
            number = nw.col(name).cast(nw.Float64)
            return without_nan(number) if dtype.is_float() else number
        if dtype not in (nw.String, nw.Categorical, nw.Enum, nw.Unknown):
            raise wrong_type(name, dtype)
        return numbers.in_engine(name, self.table)
