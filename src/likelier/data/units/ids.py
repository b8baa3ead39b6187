"""Whether any unit has two rows. Finding that none has is far quicker than combining rows."""

from collections.abc import Iterable

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from likelier.data.cells.names import unit_id
from likelier.data.sources import Table
from likelier.data.sources.engines import collected, has_patterns, without_nan

_OPAQUE = (pl.Binary, pl.Duration)  # ids that may have no text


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


def count_repeats(hashes: NDArray[np.uint64]) -> int:
    """How many hashes are the same as an earlier one."""
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def are_spread_alike(dtypes: Iterable[pl.DataType]) -> bool:
    """Whether `spread` gives one id the same hash in all these types."""
    return len({dtype if dtype in _OPAQUE else None for dtype in dtypes}) <= 1


def spread(ids: pl.Series) -> pl.Series:
    """A hash that is the same for one id as a number or as text, whatever its leading zeros."""
    if ids.dtype.is_integer():
        return ids.cast(pl.Float64).hash()
    if ids.dtype.is_numeric():
        return ids.cast(pl.Float64).fill_nan(None).floor().hash()
    if ids.dtype in _OPAQUE:
        return ids.hash()
    table = nw.from_native(ids.to_frame("unit").lazy())
    text = collected(table.select(unit=unit_id(table)))["unit"]
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.count() == text.count():
        return spread(numbers)
    is_number = numbers.is_not_null() | text.is_null()
    return spread(numbers).zip_with(is_number, text.str.strip_chars_start("0").hash())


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


def differ_in_zeros(tables: list[Table]) -> bool:
    """Whether some event's id is an assigned one but for its leading zeros."""
    assigned, *logs = (table.select("unit") for table in tables)
    if assigned.collect_schema()["unit"] != nw.String or not has_patterns(assigned):
        return False
    bare = nw.col("unit").str.replace_all("^0+", "")
    ids = nw.concat(
        [assigned.with_columns(known=nw.lit(1)), *(x.with_columns(known=nw.lit(0)) for x in logs)]
    )
    known = ids.group_by("unit").agg(nw.col("known").max()).with_columns(bare)
    mixed = known.group_by("unit").agg(most=nw.col("known").max(), least=nw.col("known").min())
    return not collected(
        mixed.filter(nw.col("most") > nw.col("least")).select("most").head(1)
    ).is_empty()
