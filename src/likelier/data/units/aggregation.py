"""Running the query: in the table's engine, or here in batches, or here in shards."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from likelier.data.cells.days import as_days
from likelier.data.cells.names import folded, name_of
from likelier.data.faults import MOST_FINEST, MOST_GROUPS, check_combinations, check_limits
from likelier.data.fields import Field
from likelier.data.groups import named
from likelier.data.lines import EngineLines, Lines, LocalLines, collected
from likelier.data.sources import Table
from likelier.data.sources.engines import held, joinable, staged
from likelier.data.units.attribution import Attribution, counted
from likelier.data.units.events import Events
from likelier.data.units.ids import Ids, count_repeats
from likelier.data.units.query import Query, in_one_spelling
from likelier.data.units.shards import sharded
from likelier.data.units.windows import data_end, until_export, with_open_windows

_SHORT = 25_000  # rows: so few need no quick way, and show most repeated ids and variants
_COPIES = "copies of this row"
_MOST_PICKED = 6  # variants, past which grouping is quicker than picking each out


class _Steps(NamedTuple):
    rows: Table
    events: list[Table]  # each beside its unit
    units: Table


class Aggregation:
    """The sums of a table of units, with as few passes over it as its rows allow."""

    def __init__(self, lines: Lines, query: Query, logs: list[Events]) -> None:
        self.lines, self.query, self.logs = lines, query, logs
        self.has_units = "unit" in lines.columns.labels
        self.joined: list[list[Any]] = []  # spellings of variants, the one that was kept first
        self._ranks = any(field.rules.quantile for field in query.fields)
        # A cap and a quantile need all units at once.
        self._can_shard = isinstance(lines, LocalLines) and not (query.capped or self._ranks)
        self._can_batch = self._can_shard and not logs
        self._most = MOST_FINEST if lines.columns.surveyed else MOST_GROUPS
        self._many_repeat = False
        self._alike: dict[str, list[list[Any]]] = {}
        sums = (
            self._in_batches(lines) if self._can_batch and isinstance(lines, LocalLines) else None
        )
        self.sums = self._whole() if sums is None else sums
        if "day" in self.sums:
            self.sums = self.sums.with_columns(as_days(self.sums["day"], query.request))

    def by_unit(self, values: dict[str, nw.Expr]) -> pl.DataFrame:
        """Every unit that counts, with these values. The whole table must have been read."""

        def of_shard(tables: list[Table]) -> pl.DataFrame:
            return collected(counted(self._steps(tables).units).select("unit", **values))

        return pl.concat(self.tables.map(of_shard), how="vertical_relaxed")

    def values(self, field: Field) -> Table:
        """Every `value` that a quantile is of, with its keys, and its unit if that has many."""
        units, unit = counted(self._last.units), [*self.query.experiment, "unit"]
        labelled = [x.key for x in self.query.fields]
        keys = [key for key in self.query.keys if key not in (*labelled, "kept")]
        repeats = field.logged or self.sums["rows"].sum() > self.sums["units"].sum()
        if field.combine or not repeats:
            return units.select(*keys, value=field.key).drop_nulls("value")
        rows = self._last.events[field.logged.table] if field.logged else counted(self._last.rows)
        rows = rows.select(*unit, value=field.key).drop_nulls("value")
        return staged(joinable(rows).join(joinable(units.select(*{*keys, *unit})), on=unit))

    def identical_rows(self) -> Counter[str]:
        """Each experiment's rows that are like an earlier one in every cell."""
        return sum(self.tables.map(lambda tables: self._copies(tables[0])), Counter[str]())

    def _copies(self, lines: Table) -> Counter[str]:
        by, found = self.query.experiment, Counter[str]()
        if isinstance(self.lines, EngineLines):
            schema, columns = self.lines.table.collect_schema(), self.lines.columns
            read = [x for name in columns.by_key.values() for x in columns.inputs(name)]
            # Engines cannot compare documents and maps.
            plain = [x for x in schema if not (schema[x].is_nested() or schema[x] == nw.Unknown)]
            alike = self.lines.table.group_by([*{*plain, *read}]).agg(nw.len().alias(_COPIES))
            lines, extra = self.lines.lines(alike, extra=nw.col(_COPIES) - 1), nw.col("extra").sum()
        else:
            extra = nw.len() - nw.col("copy").n_unique()
        if "filter" in self.lines.columns.numbers:
            lines = lines.filter(nw.col("filter") == 1)
        if isinstance(self.lines, LocalLines) and not by:  # in a quarter of the time
            return Counter({"": count_repeats(collected(lines.select("copy"))["copy"].to_numpy())})
        for line in collected(lines.group_by(by).agg(extra) if by else lines.select(extra)).rows():
            found[name_of(line[0]) if by else ""] += int(line[-1] or 0)
        return found

    def _in_batches(self, lines: LocalLines) -> pl.DataFrame | None:
        """Each batch's sums, unless some unit turns out to have several rows."""
        ids, sums = Ids(), list[Future[pl.DataFrame]]()
        with ThreadPoolExecutor(1) as summer:  # beside the work on ids
            for batch in lines.batches(surveys=not self.query.request.survey.may_skip_day):
                glanced = 0 if sums else _SHORT
                if self.has_units and glanced:
                    ids.add(batch["unit"][:glanced])
                    if ids.may_repeat():
                        self._many_repeat = True
                        return None
                wait(sums[-1:])  # so that batches do not pile up
                sums.append(summer.submit(self._of_batch, batch))
                if self.has_units and len(batch) > glanced:
                    ids.add(batch["unit"][glanced:])
            if ids.may_repeat():
                return None
        return pl.concat([each.result() for each in sums], how="diagonal_relaxed")

    def _of_batch(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The sums of rows that are each a unit."""
        rows, sums = self.query.rows(nw.from_native(batch.lazy())), None
        is_surveyed = any(key in batch for key in self.lines.columns.surveyed)
        if (
            self.query.names == ["variant"]
            and not (is_surveyed or "filter" in batch)
            and len(batch) > _SHORT
        ):
            known = batch["variant"][:_SHORT].unique().drop_nulls().to_list()
            if 0 < len(known) <= _MOST_PICKED:
                # Each variant is best picked out before anything is derived for all of them.
                apart = pl.QueryOptFlags(comm_subplan_elim=False)
                sums = self.query.sums(rows, known).to_native().collect(optimizations=apart)
        if sums is None or sums["units"].sum() < len(batch):
            plan = self.query.sums(rows).to_native()
            sums = plan.collect(engine="in-memory" if len(batch) <= _SHORT else "auto")
        ones = pl.Series("variants", [1] * len(sums))
        return named(sums, self.query.names).hstack([sums["units"].alias("rows"), ones])

    def _whole(self) -> pl.DataFrame:
        request = self.query.request
        self.tables = sharded(self.lines, self.logs, request, self._can_shard)
        if self.logs and "time" in self.lines.columns.labels:
            is_stated = request.as_of is not None
            self._end = None if is_stated else held(data_end(self.tables.spans(), request))
        sums, alone = self._summed({})
        # A unit with "A" in one row and "a" in the next is in one variant.
        forms = {"variant": lambda label: folded(name_of(label)), "by": name_of}
        alike = {key: _alike(sums, key, form) for key, form in forms.items() if key in sums}
        if self.has_units and (alike := {key: own for key, own in alike.items() if own}):
            (sums, alone), self.joined = self._summed(alike), alike.get("variant", [])
        sums = sums.with_columns(pl.selectors.decimal().exclude(self.query.keys).cast(pl.Int64))
        if not self.has_units:
            sums = sums.with_columns(rows="units", variants=1)
        self.written = sums  # with its labels as the table has them
        return pl.concat([named(sums, self.query.names), *alone], how="diagonal_relaxed")

    def _summed(self, alike: dict[str, list[list[Any]]]) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        """The sums of the units that were combined, and of any that needed no combining."""
        self._alike = alike
        parts, alone = zip(*self.tables.map(self._of_shard), strict=True)
        if len(longest := max(parts, key=len)) > self._most:  # and so cut short
            check_limits(
                longest, {x: y for x, y in self.lines.columns.labels.items() if x in longest}
            )
            check_combinations(len(longest))
        # A shard in which no unit repeats has fewer tallies, of other types.
        together = pl.concat(parts, how="diagonal_relaxed")
        return together, [sums for sums in alone if sums is not None]

    def _of_shard(self, tables: list[Table]) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        alone = None
        if self._can_batch and not self._many_repeat and len(rows := collected(tables[0])) > _SHORT:
            # Often few units have several rows, and only those need combining.
            is_alone = rows["unit"].is_unique() & rows["unit"].is_not_null()
            tables = [nw.from_native(rows.filter(~is_alone).lazy())]
            alone = self._of_batch(rows.filter(is_alone))
        steps = self._steps(tables)
        if self._ranks:
            self._last = steps
        plan = self.query.sums(steps.units).head(self._most + 1)
        if self._can_shard:  # each of Polars's engines is the quicker by a third at one job
            return plan.to_native().collect(engine="streaming" if self.logs else "in-memory"), alone
        return collected(plan), alone

    def _steps(self, tables: list[Table]) -> _Steps:
        query, request, attributed = self.query, self.query.request, []
        units = rows = query.rows(until_export(tables[0], request))
        if self.has_units:
            units = staged(
                query.units(staged(rows), self._alike, _are_distinct(tables[0], self._many_repeat))
            )
        for log, events in zip(self.logs, tables[1:], strict=True):
            attribution = Attribution(log, until_export(events, request), held(units), query)
            units = staged(attribution.units())
            attributed.append(attribution.events)
        if self.logs and "time" in self.lines.columns.labels:
            units = staged(with_open_windows(units, self._end, request))
        return _Steps(
            in_one_spelling(rows, self._alike), attributed, held(units) if self._ranks else units
        )


def _are_distinct(lines: Table, many_repeat: bool) -> bool:
    """Whether each line is plainly a unit of its own, so that none needs combining."""
    if many_repeat or not lines.implementation.is_polars():
        return False
    ids = collected(lines.select("unit"))["unit"]
    return not count_repeats(ids.hash().to_numpy())


def _alike(sums: pl.DataFrame, key: str, form: Callable[[Any], str]) -> list[list[Any]]:
    """Each set of labels that have one form, the commonest first."""
    sizes: Counter[Any] = Counter()
    for label, units in sums.select(key, "units").rows():
        sizes[label] += units
    spellings = defaultdict(list)
    for label in sorted((x for x in sizes if isinstance(x, str)), key=lambda x: (-sizes[x], x)):
        spellings[form(label)].append(label)
    return [labels for labels in spellings.values() if len(labels) > 1]
