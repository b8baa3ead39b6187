"""The lines of a table that stays inside its engine."""

import narwhals as nw
import polars as pl

from likelier.data.cells import numbers
from likelier.data.cells.days import as_moments_in_engine, without_clock_in_engine
from likelier.data.columns import Columns
from likelier.data.experiment import Note
from likelier.data.faults import MOST_QUOTED, unreadable_filter
from likelier.data.sources.engines import Table, collected, staged, without_nan, wrong_type


class EngineLines:
    """Expressions for the engine to run, whatever it is."""

    notes: tuple[Note, ...] = ()

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns, self._schema = table, columns, table.collect_schema()

    @property
    def kept(self) -> Table:
        """The rows that the filter keeps, as they are."""
        name = self.columns.numbers.get("filter")
        return self.table.filter(self._number(name) == 1) if name else self.table

    def lines(self, table: Table | None = None, **extra: nw.Expr) -> Table:
        """The lines of the table, or of one made from it, less those that are blank."""
        read = {key: self._label(name) for key, name in self.columns.labels.items()}
        period = self._schema.get(self.columns.labels.get("period", ""))
        if period and "unit" in read and (period.is_numeric() or period.is_temporal()):
            read["start"] = read["period"]
        read |= {key: self._number(name) for key, name in self.columns.numbers.items()}
        plain = [x for x in read if self.columns.by_key.get(x) not in self.columns.formulas]
        blank = nw.all_horizontal(nw.col(plain).is_null(), ignore_nulls=False)
        for key in read.keys() - {*plain, *self.columns.conditions}:
            blank &= nw.col(key).is_null()
        read |= {key: self._surveyed(key, name) for key, name in self.columns.surveyed.items()}
        lines = (self.table if table is None else table).select(**read, **extra)
        return (staged(lines) if self.columns.formulas else lines).filter(~blank)

    def check_filters(self) -> None:
        """Refuse a filter that takes text for a number."""
        for key in self.columns.conditions:
            formula = self.columns.formulas[self.columns.numbers[key]]
            is_odd = nw.col(key) > 1
            if key != "filter" and "filter" in self.columns.numbers:
                is_odd &= nw.col("filter") == 1
            if formula.written_numbers and len(odd := self.find(key, is_odd)):
                raise unreadable_filter(formula.text, odd["text"][0], "")

    def find(self, cell: str, is_odd: nw.Expr) -> pl.DataFrame:
        """One line with an odd cell from each experiment and variant, with its text."""
        kept: list[str] = [key for key in ("by", "variant") if key in self.columns.labels] or [
            "unit"
        ]
        inputs = self.columns.inputs(self.columns.by_key[cell])
        cells = [nw.col(name).cast(nw.String).fill_null("") for name in inputs]
        text = nw.concat_str(cells, separator=", ") if len(cells) > 1 else cells[0]
        lines = self.lines(text=text).filter(is_odd)
        found = lines.group_by(kept).agg(nw.col("text").min()).head(MOST_QUOTED)
        return collected(found).with_columns(place=pl.lit(""))

    def _surveyed(self, key: str, name: str) -> nw.Expr:
        if key == "moment":
            return as_moments_in_engine(name, self.table)
        return without_clock_in_engine(name, self.table) if key == "day" else self._label(name)

    def _label(self, name: str) -> nw.Expr:
        if formula := self.columns.formulas.get(name):
            return formula.in_engine(self.table)
        dtype = self._schema[name]
        if dtype.is_nested():
            raise wrong_type(name, dtype)
        if dtype == nw.Unknown:  # such as a UUID
            return nw.col(name).cast(nw.String)
        return without_nan(nw.col(name)) if dtype.is_float() else nw.col(name)

    def _number(self, name: str) -> nw.Expr:
        formula = self.columns.formulas.get(name)
        return formula.in_engine(self.table) if formula else numbers.of_column(name, self.table)
