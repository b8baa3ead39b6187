"""A table, to the experiments in it."""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from likelier.data.experiment import Experiment
from likelier.data.groups import Within
from likelier.data.request import Request
from likelier.data.sources import Source
from likelier.data.totals.rows import TotalRows
from likelier.data.units.rows import Rows
from likelier.errors import InputError

_MOST_LOOKS = 20


def summarise(
    source: Source, request: Request, events: Source | None = None
) -> dict[str, Experiment | InputError]:
    """Each experiment by name, or what is wrong with it. Without `by`, its name is empty."""
    reader = _reader(source, request, events)
    experiments: dict[str, Experiment | InputError] = {}
    for within in reader.groups.experiments:
        try:
            details = reader.details(within)
            whole = _divided(reader, _variants(reader, within), within)
            experiments[within.get("by", "")] = replace(whole, **details)
        except InputError as error:
            experiments[within.get("by", "")] = error
    return experiments


def history(source: Source, request: Request, events: Source | None) -> dict[date, Experiment]:
    """One experiment as it stood on some of its days."""
    reader = _reader(source, replace(request, by=None, segment=None, by_day=True), events)
    groups, names, looks = reader.groups, _variants(reader, {}), {}
    for day in groups.days[:: -math.ceil(len(groups.days) / _MOST_LOOKS)][::-1]:
        reader.groups = groups.until(day)
        with suppress(InputError):  # as for a ratio with no denominator yet
            looks[date.fromisoformat(day)] = _divided(reader, names, {})
    if len(looks) < 2:
        raise InputError("The rows that count are all of one date.")
    return looks


def _reader(source: Source, request: Request, events: Source | None) -> Rows | TotalRows:
    return TotalRows(source, request) if request.trials else Rows(source, request, events)


def _variants(reader: Rows | TotalRows, within: Within) -> list[str]:
    return sorted({group["variant"] for group in reader.groups.of(within)})


def _divided(reader: Rows | TotalRows, names: list[str], within: Within) -> Experiment:
    """Summaries with those of their segments and periods. A segment has periods too."""
    whole = reader.part(names, within)
    for key in ("segment", "period"):
        if key in reader.columns.labels and not {key, "period"} & within.keys():
            values = {x[key] for x in reader.groups.of(within, key) if x.get("variants", 1) == 1}
            parts: Any = {x: _divided(reader, names, within | {key: x}) for x in sorted(values)}
            whole = replace(whole, **{f"{key}s": parts})
    return whole
