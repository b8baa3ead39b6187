"""An experiment's units, its events and its options, as files that `analyze` takes."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from likelier.data.units.rows import Rows
from likelier.live.analysis.cutting import STRATA, cut, interruptions
from likelier.live.analysis.facts import Facts, read_facts
from likelier.live.analysis.options import broken_down, options_of, team_file
from likelier.live.design import OWN_COLUMNS
from likelier.live.snapshot import Snapshot
from likelier.report.exports import inert

Part = Literal["units", "events", "config"]

_PLAIN = r"^[A-Za-z0-9][A-Za-z0-9 _.:@-]*$"  # which no spreadsheet runs


def write_export(snapshot: Snapshot, part: Part, path: Path) -> None:
    """Write one part."""
    if part == "config":
        path.write_text(team_file(snapshot), encoding="utf-8")
        return
    facts = cut(snapshot, read_facts(snapshot, with_ids=True))
    if part == "units":
        table = _units(snapshot, facts)
    else:
        table = facts.events.with_columns(unit=facts.ids.gather(facts.events["unit"]))
    texts = table.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum())
    table = table.with_columns(_inert(column.cast(pl.String)) for column in texts)
    whole = (x for x in table if x.dtype.is_float() and ((x % 1 == 0) & (x.abs() < 1e15)).all())
    table = table.with_columns(column.cast(pl.Int64) for column in whole)
    table.write_csv(path, datetime_format="%FT%T%.6fZ")


def _units(snapshot: Snapshot, facts: Facts) -> pl.DataFrame:
    """Each unit with its attributes and its values, which are not capped."""
    design, options = snapshot.design, options_of(snapshot)
    metrics = options["metric"] | options["guardrail"]
    options |= {
        "period": "none",
        "probability": None,
        "before": None,
        "guardrail": None,
        "cap": None,
    }
    options["metric"] = {x: replace(metrics[x], cap=None, covariates=()) for x in design.metrics}
    with broken_down(snapshot, facts, options) as (breakdown, _):
        reader = breakdown.reader
        assert isinstance(reader, Rows)
        values = reader.by_unit().sort("unit")
    fields = (x for own in reader.fields.values() for x in own if x.combine)
    columns = {design.columns[x.name, x.role]: values[x.key] for x in fields}
    assigned = facts.assigned.with_columns(unit=facts.ids)
    added = [x for x in (*STRATA.values(), *interruptions(snapshot).values()) if x in assigned]
    return assigned.select(
        *OWN_COLUMNS, *design.settings.segments, *dict.fromkeys(added), **columns
    )


def _inert(texts: pl.Series) -> pl.Series:
    odd = texts.filter(~texts.str.contains(_PLAIN)).unique()
    return texts.replace(odd, pl.Series(map(inert, odd), dtype=pl.String)) if len(odd) else texts
