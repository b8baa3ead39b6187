"""Filters that select on an outcome, and so leave the variants with different sorts of unit."""

from dataclasses import replace

import numpy as np

from likelier.analysis.checks.balance import split_fault
from likelier.analysis.design.found import Found
from likelier.analysis.display import percent
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown
from likelier.stats.design.split import Kept

_UNEVEN = 0.001


def read_filters(found: Found, breakdown: Breakdown, split: dict[str, float] | None) -> None:
    """Name the metrics whose filter keeps clearly different shares of the variants."""
    request, variants = breakdown.request, breakdown.variants
    if where := breakdown.reader.columns.filter:
        kept, before = (
            breakdown.kept_shares(None, found.view),
            replace(found.view, splits_unfiltered=True),
        )
        faults = (split_fault(breakdown.experiment(x), split, True) for x in (before, found.view))
        # A filter that restores the planned split has removed what broke it, such as a holdout.
        if kept.p_value() < _UNEVEN and not (next(faults) and not next(faults)):
            found.view, found.selected = before, {*request.metrics}
            found.checks.append(_uneven(where, kept, variants, "any metric"))
    for name, metric in request.metrics.items():
        first = breakdown.fields(name)[0]
        where = (
            metric.where or request.where
            if first.only or (first.logged and first.logged.only)
            else None
        )
        if metric.missing == "drop" and breakdown.is_derived(first):
            where = where or first.column  # which leaves out the rows for which it is empty
        if not where or name in found.selected:
            continue
        kept = breakdown.kept_shares(name, found.view)
        if kept.p_value() < _UNEVEN:
            found.selected.add(name)
            found.checks.append(_uneven(where, kept, variants, name))
        elif kept.units.any() and not breakdown.has_rows(first):
            message = f'Nothing meets the filter "{where}" of {name}. Check its letter case too.'
            found.checks.append(Check("filtered", "warning", message))


def _uneven(where: str, kept: Kept, variants: list[str], metric: str) -> Check:
    totals = kept.kept.sum(axis=0)
    shares = np.where(totals > 0, totals / np.maximum(kept.units.sum(axis=0), 1), np.nan)
    fewest, most = (
        f"{percent(shares[x], np.nanmax(shares) - np.nanmin(shares))} of {variants[x]}"
        for x in (np.nanargmin(shares), np.nanargmax(shares))
    )
    return Check(
        "filter_uneven",
        "warning",
        f'The filter "{where}" keeps {fewest} and {most}, so it is probably of an outcome, and the '
        f"units that it leaves are not alike. No win is proven on {metric}, though harm still "
        "counts. Filter on what was settled before assignment.",
    )
