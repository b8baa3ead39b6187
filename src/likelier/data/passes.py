"""Running the query: in the table's engine, or here in batches, or here on all the rows."""

import narwhals as nw
import polars as pl

from likelier.data.cells.names import folded, name_of, unit_id
from likelier.data.cells.times import read_times
from likelier.data.events import Events
from likelier.data.faults import MOST_GROUPS
from likelier.data.groups import named
from likelier.data.ids import Ids, refuse_rounded
from likelier.data.lines import EngineLines, Lines, LocalLines, collected, with_ids
from likelier.data.query import Query
from likelier.data.sources import Table
from likelier.errors import InputError

_GLANCE = 10_000  # rows, which show most repeated ids and most variants
_MOST_PICKED = 6  # variants, past which grouping is quicker than picking each out


class Passes:
    """The sums of a table of units, with as few passes over it as its rows allow."""

    def __init__(self, lines: Lines, query: Query, events: Events | None) -> None:
        self.lines, self.query, self.events = lines, query, events
        self.has_units = "unit" in lines.columns.labels
        self.tables: list[Table] = []  # all the lines, and all the events, where they were needed
        sums = None
        if isinstance(lines, LocalLines) and not (events or query.capped):
            sums = self._in_batches(lines)
        self.sums = self._whole() if sums is None else sums

    def distinct_rows(self) -> dict[str, int]:
        """Each experiment's rows, counting identical ones once."""
        by = self.query.experiment
        if isinstance(self.lines, EngineLines):
            table = self.lines.table
            # Engines cannot compare documents and maps.
            plain = [
                x
                for x, dtype in table.collect_schema().items()
                if not dtype.is_nested() and dtype != nw.Unknown
            ]
            lines = self.lines.lines(
                table.select(*{*plain, *self.lines.columns.by_key.values()}).unique()
            )
        else:
            lines = self.tables[0].select(*by, "copy").unique()
        sizes = named(
            collected(lines.group_by(by).agg(nw.len()) if by else lines.select(nw.len())), by
        )
        return dict(sizes.group_by(by or pl.lit("")).agg(pl.sum("len")).rows())

    def _in_batches(self, lines: LocalLines) -> pl.DataFrame | None:
        """Each batch's sums, unless some unit turns out to have several rows."""
        ids, sums = Ids(), list[pl.DataFrame]()
        for batch in lines.batches():
            if self.has_units:
                glanced = 0 if sums else _GLANCE
                ids.add(batch["unit"][:glanced])
                if glanced and ids.may_repeat():
                    return None
                ids.add(batch["unit"][glanced:])
            sums.append(self._of_batch(batch))
        return None if ids.may_repeat() else pl.concat(sums, how="diagonal_relaxed")

    def _of_batch(self, batch: pl.DataFrame) -> pl.DataFrame:
        rows = self.query.rows(nw.from_native(batch.lazy()))
        if self.query.keys == ["variant"] and len(batch) > _GLANCE:
            known = batch["variant"][:_GLANCE].unique().drop_nulls().to_list()
            if 0 < len(known) <= _MOST_PICKED:
                sums = collected(self.query.sums(rows, known))
                if sums["units"].sum() == len(batch):
                    return named(sums, self.query.keys)
        sums = self.query.sums(rows).to_native()
        # Streaming takes a millisecond to start.
        return named(
            sums.collect(engine="in-memory" if len(batch) <= _GLANCE else "auto"), self.query.keys
        )

    def _whole(self) -> pl.DataFrame:
        self.tables = self._aligned(self._tables())
        sums = self._summed(fold=False)
        labels = [sums[key].unique() for key in (*self.query.experiment, "variant")]
        # A unit with "A" in one row and "a" in the next is in one variant.
        if self.has_units and any(
            len({folded(name_of(x)) for x in own}) < len(own) for own in labels
        ):
            sums = self._summed(fold=True)
        return named(sums, self.query.keys)

    def _summed(self, fold: bool) -> pl.DataFrame:
        units = self.query.rows(self.tables[0])
        if self.has_units:
            units = self.query.units(units, fold)
        if self.events:
            units = self.events.joined(units, self.tables[1], self.query)
        return collected(self.query.sums(units).head(MOST_GROUPS + 1))

    def _tables(self) -> list[Table]:
        readers = [self.lines, *([self.events.lines] if self.events else [])]
        engines = [each.lines() for each in readers if isinstance(each, EngineLines)]
        if engines:
            if len(engines) < len(readers) or len({x.implementation for x in engines}) > 1:
                raise InputError("The assignments and the events must be in the same engine.")
            return engines
        local = [each for each in readers if isinstance(each, LocalLines)]
        frames = [each.whole(self.has_units and each is self.lines) for each in local]
        for frame, each in zip(frames, local, strict=True):
            if self.has_units:
                refuse_rounded(frame["unit"], each.columns.labels["unit"])
        if "time" in frames[0]:
            as_numbers = isinstance(self.events and self.events.window, float)
            times = read_times([x["time"] for x in frames], self.query.request.spelling, as_numbers)
            frames = [x.with_columns(time=own) for x, own in zip(frames, times, strict=True)]
        return [nw.from_native(frame.lazy()) for frame in frames]

    def _aligned(self, tables: list[Table]) -> list[Table]:
        """Tables whose units, and times, can be compared."""
        if not self.has_units:
            return tables
        schemas = [table.collect_schema() for table in tables]
        if self.events and "time" in schemas[0]:
            _check_times([schema["time"] for schema in schemas])
        dtypes = [schema["unit"] for schema in schemas]
        if dtypes[0] == dtypes[-1]:
            return list(map(with_ids, tables))
        are_whole = all(dtype.is_integer() for dtype in dtypes)
        unit = nw.col("unit").cast(nw.Int64) if are_whole else unit_id("unit")
        return [table.with_columns(unit=unit) for table in tables]


def _check_times(dtypes: list[nw.dtypes.DType]) -> None:
    zoned = {bool(dtype.time_zone) for dtype in dtypes if isinstance(dtype, nw.Datetime)}
    are_dates = all(dtype in (nw.Date, nw.Datetime) for dtype in dtypes) and len(zoned) < 2
    if not (are_dates or all(dtype.is_numeric() for dtype in dtypes)):
        raise InputError(
            f"The assignments' times are {dtypes[0]} and the events' {dtypes[1]}. Cast both to one "
            "type of timestamp."
        )
