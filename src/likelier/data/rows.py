"""Rows to summaries, in one query that runs inside the table's own engine."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from likelier.data import faults
from likelier.data.columns import Columns
from likelier.data.experiment import Experiment
from likelier.data.metrics import Rate
from likelier.data.sources import Table, opened
from likelier.errors import InputError
from likelier.stats.counts import Counts, check_counts
from likelier.stats.posterior import Array


def summarise(
    data: object,
    variant: str | None,
    metrics: Mapping[str, Rate],
    trials: str | None,
    unit: str | None,
    missing: str | None,
) -> Experiment:
    """Count each variant's units and successes. Variants come in sorted order."""
    if missing not in (None, "zero", "drop"):
        raise InputError(f"--missing is zero or drop, not {missing!r}.")
    with opened(data) as table:
        columns = Columns.find(table, variant, metrics, trials, unit)
        groups = _sums(_read(table, columns), columns).collect()
        faults.check_rows(groups, table, columns, missing)
        repeated = int(groups["rows"].sum() - groups["units"].sum()) if columns.unit else 0
        identical = 0
        if repeated:
            distinct = _read(table.unique(), columns).select(nw.len()).collect().item()
            identical = int(groups["rows"].sum() - distinct)

    names = sorted(set(map(str, groups["variant"].to_list())))
    conflicts = groups.filter(nw.col("variants") > 1)
    kept: dict[str, dict[str, Any]] = {
        str(group["variant"]): group for group in groups.rows(named=True) if group["variants"] == 1
    }

    def totals(key: str) -> Array:
        return np.array([kept[name][key] if name in kept else 0 for name in names], float)

    units, counts, empty = totals("units"), {}, {}
    faults.check_names(names, units)
    for index, metric in enumerate(columns.outcomes):
        successes = totals(f"successes{index}")
        counted = totals(f"answered{index}") if missing == "drop" else units
        for name, won, tried in zip(names, successes, counted, strict=True):
            check_counts(won, tried, f"Variant {name!r}")
        counts[metric], empty[metric] = (
            Counts(successes, counted),
            int(groups[f"empty{index}"].sum()),
        )
    # A unit in conflict stands once in each of its variants.
    conflicting = round(sum(n / k for n, k in conflicts.select("units", "variants").rows()))
    return Experiment(names, units, counts, repeated, identical, conflicting, empty)


def _read(table: Table, columns: Columns) -> Table:
    """Lines of names and numbers, less blank ones. Each stands for a number of equal rows."""
    read = {f"successes{i}": columns.number(c) for i, c in enumerate(columns.outcomes.values())}
    read["variant"] = columns.label(columns.variant)
    if columns.trials:
        read["units"] = columns.number(columns.trials)
    if columns.unit:
        read["unit"], rows = columns.label(columns.unit), nw.lit(1)
    else:
        # Rows are mostly alike, so counting them first leaves few cells to read.
        used = {columns.variant, *columns.outcomes.values(), columns.trials or columns.variant}
        count = nw.generate_temporary_column_name(8, list(used))
        table, rows = table.group_by(*used).agg(nw.len().alias(count)), nw.col(count)
    blank = nw.all_horizontal(nw.col(*read).is_null(), ignore_nulls=False)
    lines = table.select(**read, rows=rows).filter(~blank)
    # A row for one unit is a total of one trial.
    return lines if columns.trials else lines.with_columns(units=nw.lit(1.0))


def _sums(lines: Table, columns: Columns) -> Table:
    """The sums for each variant, apart by the number of variants that their units were seen in."""
    successes = [f"successes{i}" for i in range(len(columns.outcomes))]
    flags, answered = {}, {}
    for i, outcome in enumerate(map(nw.col, successes)):
        flags[f"empty{i}"] = outcome.is_null()
        flags[f"impossible{i}"] = faults.is_impossible(outcome, nw.col("units"))
        answered[f"answered{i}"] = nw.when(outcome.is_null()).then(0.0).otherwise("units")
    if columns.unit:
        flags["anonymous"] = nw.col("unit").is_null()
    tallies = {name: flag.cast(nw.Int64) * nw.col("rows") for name, flag in flags.items()}
    counts = nw.col("units", *successes)
    if columns.unit:
        units = lines.with_columns(**tallies).group_by("variant", "unit")
        lines = units.agg(counts.max(), nw.col("rows", *flags).sum())
        variants = nw.col("rows").count().over("unit")
    else:
        lines, variants = lines.with_columns(counts * nw.col("rows"), **tallies), nw.lit(1)
    by_variant = lines.with_columns(variants=variants, **answered).group_by("variant", "variants")
    return by_variant.agg(counts.sum(), nw.col("rows", *flags, *answered).sum())
