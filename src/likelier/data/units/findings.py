"""What the query's tallies say of the rows: faults to refuse, and things to note."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import narwhals as nw

from likelier.data.cells.names import name_of
from likelier.data.column_names import plainly
from likelier.data.experiment import Note
from likelier.data.faults import Group, refuse_empty
from likelier.data.fields import Field, empty_notes
from likelier.data.groups import Within, joined_note
from likelier.data.lines.quotes import Quotes
from likelier.data.units.aggregation import Aggregation
from likelier.data.units.events import Events
from likelier.data.units.ids import differ_in_zeros
from likelier.data.units.sums import figures
from likelier.errors import InputError, count_of

_FEW_AMOUNTS = 0.01  # of the values other than zero, which may then be slips


class Findings:
    """Reads the tallies."""

    def __init__(self, aggregation: Aggregation, columns: list[str]) -> None:
        self._aggregation = aggregation
        self.request, self._logs = aggregation.query.request, aggregation.logs
        self._trials, self._notes = plainly("trials", columns), [*aggregation.lines.notes]
        if others := [
            name_of(x)
            for kept, *own in aggregation.joined
            for x in own
            if name_of(x) != name_of(kept)
        ]:
            self._notes.append(joined_note(others, aggregation.lines.columns.labels["variant"]))
        self._quotes = [Quotes(aggregation.lines), *(Quotes(log.lines) for log in self._logs)]

    def of(
        self,
        groups: list[Group],
        within: Within,
        notes: list[Note],
        fields: list[Field],
        not_rates: list[Field],
    ) -> dict[str, Any]:
        """One experiment's findings, as fields of `Experiment`. A fault is raised.

        `not_rates` are the columns of no stated kind that hold amounts.
        """
        repeated = _total(groups, "rows") - _total(groups, "units")
        self._check_units(groups, fields)
        for field in fields:
            self._check_field(field, groups, within, repeated)
        caps = {x.name: _cap(x, groups) for x in self._aggregation.query.capped if x in fields}
        empty = {x: _total(groups, f"empty_{x.key}") for x in fields}
        notes = [
            *self._notes,
            *notes,
            *empty_notes(empty),
            *self._kind_notes(groups, not_rates),
        ]
        # A unit in conflict stands once in each of its variants.
        conflicts = [x for x in groups if x["variants"] > 1]
        return {
            "caps": {name: cap for name, cap in caps.items() if cap},
            "repeated_rows": repeated,
            "identical_rows": self._identical_rows[within.get("by", "")] if repeated else 0,
            "conflicts": round(sum(x["units"] / x["variants"] for x in conflicts)),
            "notes": [
                *notes,
                *(x for log in self._logs for x in self._event_notes(log, groups, fields)),
            ],
        }

    def _check_units(self, groups: list[Group], fields: list[Field]) -> None:
        labels = self._aggregation.lines.columns.labels
        if rows := _total(groups, "anonymous"):
            raise InputError(
                f"The unit column {labels['unit']!r} is empty in {count_of(rows, 'row')}. "
                "Fill it in, or use --unit none to count every row as a unit."
            )
        if _total(groups, "rounded"):
            raise InputError(
                f"Ids in {labels['unit']!r} have been rounded, like 1.23E+15, so different units "
                "look alike. Export them again as text, or use --unit none if each row is a unit."
            )
        if any(_total(groups, f"events_far{log.index}") for log in self._logs):
            raise InputError(
                "One table's times are a thousand times the other's, as milliseconds are to "
                "seconds. Put both in one unit."
            )
        untimed = ["untimed", *(f"events_untimed{log.index}" for log in self._logs)]
        if rows := sum(_total(groups, key) for key in untimed):
            raise InputError(f"The time is empty in {count_of(rows, 'row')}. Fill it in.")
        used = labels | {field.key: field.column for field in fields}
        for key, column in used.items():
            if units := _total(groups, f"unordered_{key}"):
                raise InputError(
                    f"{column!r} differs between the rows of {count_of(units, 'unit')}, and "
                    "nothing shows their order. Name a --time that tells which comes first."
                )

    def _check_field(
        self, field: Field, groups: list[Group], within: Within, repeated: int
    ) -> None:
        if _total(groups, f"impossible_{field.key}"):
            raise self._impossible(field, within)
        if field.rules.empty == "asks":
            refuse_empty(field.column, _total(groups, f"empty_{field.key}"), field.metric.missing)
        if field.logged:
            repeated = _total(groups, f"events_again_{field.key}")
        ways = ["first"] if field.rules.is_label else ["sum", "mean", "first"]
        is_settled = field.rules.combine or field.rules.quantile or field.metric.combine in ways
        if repeated and not is_settled:
            raise InputError(
                f"Some units have several rows, so say what a unit's {field.column!r} is: "
                f"--combine {' or '.join(ways)}."
            )

    def _impossible(self, field: Field, within: Within) -> InputError:
        cell, rules = str(field.cell), field.rules
        is_odd = rules.is_impossible(nw.col(cell).cast(nw.Float64))
        if field.logged:
            log = self._logs[field.logged.table]
            is_odd = log.is_of(field) & rules.is_impossible(log.value(field))
        elif field.only:
            is_odd &= nw.col(field.only) == 1
        quotes = self._quotes[field.logged.table + 1 if field.logged else 0]
        return quotes.error(cell, is_odd, within, rules.holds, rules.advice)

    def _kind_notes(self, groups: list[Group], not_rates: list[Field]) -> Iterator[Note]:
        for rate in not_rates:
            odd, others = (_total(groups, f"{x}_{rate.key}") for x in ("impossible", "nonzero"))
            trials = [name for name in self._trials if name != rate.column]
            if odd <= max(_FEW_AMOUNTS * others, min(others - 5, 2)):
                yield Note(
                    "kind_assumed",
                    f"{rate.column!r} holds yes and no, but {count_of(odd, 'other value')} here, "
                    f"so it is taken as a mean. Write mean:{rate.column} to confirm that, or "
                    f"rate:{rate.column} to find them.",
                )
            elif trials and plainly("rate", [rate.column]) and not self._aggregation.has_units:
                yield Note(
                    "kind_assumed",
                    f"Each row is taken as one unit. If the rows are totals of {rate.column!r} "
                    f"out of {trials[0]!r}, add --trials {shlex.quote(trials[0])}; if not, write "
                    f"{shlex.quote(f'mean:{rate.column}')}.",
                    blocks_a_choice=True,
                )

    def _event_notes(self, log: Events, groups: list[Group], fields: list[Field]) -> list[Note]:
        early, late, joined = (
            _total(groups, f"events_{x}{log.index}") for x in ("early", "late", "joined")
        )
        if (unassigned := log.unassigned(joined)) and self._ids_lost_zeros:
            raise InputError(
                "Some ids have leading zeros in one table and not in the other, so their events "
                "would be lost. Export both tables with their ids as text."
            )
        is_settled = self.request.declared is not None  # there may be no successes yet
        if not (is_settled or self._aggregation.sums[f"events_joined{log.index}"].sum()):
            raise InputError("No event is of an assigned unit. Do both tables have the same ids?")
        own = [x for x in fields if x.logged and x.logged.table == log.index and not x.is_covariate]
        zeros = {x: _total(groups, f"events_zero_{x.key}") for x in own}
        for field, count in zeros.items():
            if count and not is_settled and count == _total(groups, f"events_of_{field.key}"):
                raise InputError(
                    f"Every {field.column!r} event has the value 0, which means no. If they are "
                    "successes, use --event-value none."
                )
        return log.notes(early, late, unassigned, sum(zeros.values()))

    @cached_property
    def _ids_lost_zeros(self) -> bool:
        return any(self._aggregation.tables.map(differ_in_zeros))

    @cached_property
    def _identical_rows(self) -> dict[str, int]:
        return self._aggregation.identical_rows()


def _cap(field: Field, groups: list[Group]) -> float:
    """The cap, or zero where every value is."""
    seen = dict(enumerate(group for group in groups if group[f"units_{field.key}"]))
    return float(figures(seen, f"max_cap_{field.key}").max(initial=0))


def _total(groups: list[Group], key: str) -> int:
    return int(sum(group.get(key) or 0 for group in groups))
