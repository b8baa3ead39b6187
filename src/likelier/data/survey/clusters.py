"""The columns whose repeated values stay within one variant, far beyond chance.

A sample only nominates them. The sums are then kept apart by each, and those decide.
"""

import math
from functools import reduce
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from likelier.data.cells.days import as_moments, as_moments_in_engine
from likelier.data.column_names import plainly, suggests
from likelier.data.experiment import Dating
from likelier.data.lines import collected
from likelier.data.options import FileOptions
from likelier.data.request import Request
from likelier.data.sources import Table, column_names
from likelier.data.sources.engines import sampled, staged, whole_part
from likelier.data.sources.samples import MOST_SAMPLED
from likelier.data.survey.sample import GLANCE, Sample
from likelier.data.words import EMPTY
from likelier.stats.arrays import Array

_TEXT = (nw.String, nw.Categorical, nw.Enum)
_FRACTION = r"^[^A-Za-z0-9]*[0-9][0-9, ]*[.,][0-9]*[1-9][0-9]*[^A-Za-z0-9.]*$"
_MOST_NOMINATED = 6
_AGREEMENT = 0.6  # of rows that share a value, beyond what chance gives


class Agreement(NamedTuple):
    """How often rows that share a value share a variant, with an element for each experiment."""

    excess: Array  # such rows, over what chance would give
    room: Array  # the most that the excess could be
    spare: Array  # values, beyond a label for each variant

    @classmethod
    def of(
        cls, experiment: Array, rows: Array, repeated: Array, agree: Array, values: Array
    ) -> "Agreement":
        """From figures of each variant in each experiment."""
        chance = rows / np.bincount(experiment, rows)[experiment]
        figures = (agree - repeated * chance, repeated * (1 - chance), values - 1)
        return cls(*(np.bincount(experiment, x) for x in figures))

    def is_high(self, least_room: float) -> bool:
        """In some experiment, or in all together, since a sample may hold too little of each."""
        excess, room, spare = (np.append(x, x.sum()) for x in self)
        return bool(((excess > _AGREEMENT * room) & (room >= least_room) & (spare > 0)).any())

    def is_low(self) -> bool:
        """Plainly, and in every experiment."""
        return bool(((self.excess < _AGREEMENT / 2 * self.room) & (self.room >= 30)).all())


def nominated(
    sample: Sample, request: Request, dating: Dating | None, units_repeat: bool
) -> tuple[tuple[str, ...], str | None]:
    """The columns that look like clusters, coarsest first; and the times, if their moments do."""
    timed = dating.column if dating and dating.has_clock and dating.meaning != "later" else None
    skipped = (sample.period, dating.column if dating and not timed else None)
    names = [x for x in sample.spare if x not in skipped and not _is_money(x)]
    timed = timed if timed in names else None
    keys = {key: x for key, x in sample.keys.items() if key != "unit" or units_repeat}
    # So many rows hold some fifty pairs, even where each cluster is of two.
    count = max(10 * math.sqrt(sample.rows), GLANCE)
    if not names:
        return (), None
    if isinstance(sample.source, list):
        count = MOST_SAMPLED if request.by else count
        agreements = _in_files(sample, names, keys, count, timed, request)
    else:
        count = max(count, MOST_SAMPLED / 2)
        agreements = _in_engine(sampled(sample.source, count / sample.rows), names, keys, timed)
    # With no dates, a row of totals may be a whole store's.
    may_be_rows = request.trials and not dating
    found = [
        name
        for name, own in agreements.items()
        if own.is_high(10 if count < sample.rows else 2)
        or (may_be_rows and own.spare.any() and not own.room.any() and _is_label(name, sample))
    ]
    found.sort(key=lambda name: agreements[name].spare.sum())
    return tuple(x for x in found if x != timed)[
        :_MOST_NOMINATED
    ], timed if timed in found else None


def _is_money(name: str) -> bool:
    return suggests("money", name) and not plainly("key", [name])


def _is_label(name: str, sample: Sample) -> bool:
    """Whether a column names things, and does not count them."""
    if plainly("row number", [name]):
        return False
    if plainly("key", [name]) or name == column_names(sample.source)[0]:
        return True
    if isinstance(sample.source, list):
        return bool(sample.glance[name].cast(pl.String).str.contains("[A-Za-z]").any())
    return sample.source.collect_schema()[name] in _TEXT


def _in_files(
    sample: Sample,
    names: list[str],
    keys: dict[str, str],
    count: float,
    timed: str | None,
    options: FileOptions,
) -> dict[str, Agreement]:
    """A glance clears most columns, which spares reading more of them."""

    def measured(rows: pl.DataFrame, names: list[str]) -> dict[str, Agreement]:
        rows = (
            rows.with_columns(as_moments(rows[timed], options))
            if timed in names and timed
            else rows
        )
        return _in_rows(rows, names, keys)

    rows = sample.glance
    names = [name for name in names if name == timed or _may_name(rows[name])]
    if "by" not in keys:
        glanced = measured(rows, names)
        names = [name for name, own in glanced.items() if not own.is_low()]
        # A time that was a cluster's would soon come again.
        names = [
            x for x in names if rows[x].dtype != pl.Datetime or glanced[x].spare < 0.9 * len(rows)
        ]
        if len(rows) >= sample.rows or (count <= GLANCE and sample.glance_is_random):
            return {name: glanced[name] for name in names}
    return measured(sample.drawn([*keys.values(), *names], count), names) if names else {}


def _may_name(cells: pl.Series) -> bool:
    first = cells.head(200)
    if first.dtype == pl.String:
        return bool(plainly("key", [cells.name])) or not first.str.contains(_FRACTION).any()
    if first.dtype.is_float() or first.dtype.is_decimal():
        return not np.nansum(first.cast(pl.Float64).clip(-1e18, 1e18).to_numpy() % 1)
    return first.dtype.is_integer() or first.dtype in (pl.Date, pl.Datetime)


def _in_rows(rows: pl.DataFrame, names: list[str], keys: dict[str, str]) -> dict[str, Agreement]:
    if "unit" in keys:
        rows = rows.unique(
            [name for key, name in keys.items() if key != "variant"], maintain_order=True
        )
    by = rows[keys["by"]].hash().to_numpy() if "by" in keys else np.zeros(len(rows), np.uint64)
    _, first, group = np.unique(
        by ^ rows[keys["variant"]].hash(1).to_numpy(), return_index=True, return_inverse=True
    )
    experiment, bits = np.unique(by[first], return_inverse=True)[1], len(first).bit_length()
    agreements = {}
    for name in names:
        cells = rows[name]
        is_empty = cells.is_null() | (cells.is_in(EMPTY) if cells.dtype == pl.String else False)
        # One sort brings together the rows of a value, and within those the rows of a variant.
        codes = (cells.hash().to_numpy() ^ by) << bits | group.astype(np.uint64)
        codes, own = np.unique(codes[~is_empty.to_numpy()], return_counts=True)
        value = np.cumsum(np.diff(codes >> bits, prepend=codes[:1] >> bits) > 0)
        others, place = np.bincount(value, own)[value] - 1, (codes % 2**bits).astype(int)
        figures = (own, own * (others > 0), own * (own - 1) / np.maximum(others, 1), None)
        sums = np.array([np.bincount(place, x, len(first)) for x in figures], float)
        if len(codes):
            agreements[name] = Agreement.of(experiment[sums[0] > 0], *sums[:, sums[0] > 0])
    return agreements


def _in_engine(
    table: Table, names: list[str], keys: dict[str, str], timed: str | None
) -> dict[str, Agreement]:
    """The same figures by one query, so that no row leaves the engine."""
    schema, by = table.collect_schema(), ["by"] * ("by" in keys)
    values = {str(place): _as_text(name, schema[name]) for place, name in enumerate(names)}
    if timed:
        is_typed = schema[timed] == nw.Datetime
        moments = as_moments_in_engine(timed, table).cast(nw.String) if is_typed else None
        values[str(names.index(timed))] = moments
    if not (kept := {place: value for place, value in values.items() if value is not None}):
        return {}
    table = staged(table.select(**{key: nw.col(name) for key, name in keys.items()}, **kept))
    if table.implementation.is_ibis():  # whose unpivot not every database can run
        cells = reduce(
            lambda x, y: staged(nw.concat([x, y])),
            (table.select(*keys, column=nw.lit(x), value=x) for x in kept),
        )
    else:
        cells = table.unpivot([*kept], index=[*keys], variable_name="column")
    if "unit" in keys:
        cells = cells.group_by(*by, "unit", "column").agg(nw.col("variant", "value").min())
    own, others = nw.col("own"), nw.col("others")
    counts = cells.drop_nulls("value").group_by("column", *by, "value", "variant").agg(own=nw.len())
    counts = counts.with_columns(own.cast(nw.Float64))
    counts = counts.with_columns(others=own.sum().over("column", *by, "value") - 1).with_columns(
        repeated=nw.when(others > 0).then(own).otherwise(0), agree=own * (own - 1) / others.clip(1)
    )
    figures = ["own", "repeated", "agree"]
    sums = counts.group_by("column", *by, "variant").agg(nw.col(figures).sum(), values=nw.len())
    agreements = {}
    for (place,), lines in sorted(collected(sums).partition_by("column", as_dict=True).items()):
        experiment = lines["by"].hash().to_numpy() if by else np.zeros(len(lines))
        columns = (lines[x].cast(pl.Float64).to_numpy() for x in (*figures, "values"))
        agreements[names[int(place)]] = Agreement.of(
            np.unique(experiment, return_inverse=True)[1], *columns
        )
    return agreements


def _as_text(name: str, dtype: nw.dtypes.DType) -> nw.Expr | None:
    column = nw.col(name)
    text = column.cast(nw.String)
    if dtype in _TEXT:
        return nw.when(~text.str.to_lowercase().is_in(EMPTY)).then(text)
    if dtype.is_float() or dtype.is_decimal():
        return nw.when(whole_part(column) == column.cast(nw.Float64)).then(text)
    return text if dtype.is_integer() or dtype in (nw.Date, nw.Datetime, nw.Unknown) else None
