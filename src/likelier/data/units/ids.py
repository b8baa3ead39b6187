"""Whether any unit has two rows. Finding that none has is far quicker than combining rows."""

import narwhals as nw
import numpy as np
import polars as pl

from likelier.data.cells.names import unit_id
from likelier.data.sources import Table
from likelier.data.sources.engines import has_patterns, without_nan


class Ids:
    """Four bytes for each id that is a small whole number, and eight for any other.

    Two ids may share a fingerprint, which costs only the time of combining rows.
    """

    def __init__(self) -> None:
        self._small, self._large, self._has_empty = bytearray(), bytearray(), False

    def add(self, ids: pl.Series) -> None:
        """Remember a batch of ids."""
        if ids.dtype in (pl.Categorical, pl.Enum):
            ids = ids.cast(pl.String)
        small = _small(ids)
        if small.has_nulls():
            rest = ids.filter(small.is_null()).to_frame("unit")
            ids = with_ids(nw.from_native(rest.lazy())).to_native().collect()["unit"]
            self._has_empty |= ids.has_nulls()
            if ids.dtype.is_numeric():  # as the next file may hold them in text
                ids = ids.cast(pl.String)
            late, small = _small(ids), small.drop_nulls()
            self._large += ids.filter(late.is_null()).hash().to_numpy().data
            self._small += late.drop_nulls().to_numpy().data
        self._small += small.to_numpy().data if len(small) else b""

    def may_repeat(self) -> bool:
        """Whether an id may be repeated or empty."""
        for buffer, dtype in ((self._small, "u4"), (self._large, "u8")):
            prints = np.frombuffer(buffer, dtype)
            if not (prints[1:] > prints[:-1]).all():
                prints.sort()
                if (prints[1:] == prints[:-1]).any():
                    return True
        return self._has_empty


def with_ids(lines: Table) -> Table:
    """Lines whose units are equal wherever their ids are."""
    dtype = lines.collect_schema()["unit"]
    if dtype.is_float():
        return lines.with_columns(without_nan(nw.col("unit")))
    return lines.with_columns(unit=unit_id(lines)) if dtype == nw.String else lines


def _small(ids: pl.Series) -> pl.Series:
    is_countable = ids.dtype.is_numeric() or ids.dtype == pl.String
    return (ids if is_countable else pl.Series([None] * len(ids))).cast(pl.UInt32, strict=False)


def is_rounded(table: Table) -> nw.Expr:
    """Whether a unit's id has lost its last digits, which would make one unit of many."""
    dtype = table.collect_schema()["unit"]
    if dtype.is_float():
        return nw.col("unit").abs() > 2.0 ** (53 if dtype == nw.Float64 else 24)
    if dtype == nw.String and has_patterns(table):
        return nw.col("unit").str.contains("^[0-9]([.,][0-9]+)?[eE][+](1[1-9]|[2-9][0-9])$")
    return nw.lit(False)
