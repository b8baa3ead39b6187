"""What was assigned. Were it each unit, a value that several share would be in several variants."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.analysis.checks import split_fault
from likelier.analysis.design.found import Doubt, Found
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown, Members
from likelier.data.groups import View
from likelier.errors import InputError, count_of
from likelier.stats.clusters import ENOUGH_CLUSTERS

_PURE = 0.9  # of a value's units in one variant, and of a variant's units in such values
_PARTLY = 0.5  # of a variant's units
_CERTAIN = 10  # values in a variant. Fewer may only describe it, as its prices do.
_LOG_CHANCE = -10  # of so many values staying within one variant
_UNLIKE = 0.005


class Candidate(NamedTuple):
    """A column whose values stay within variants."""

    key: str
    values: int
    fewest: int  # of the two variants with the most
    coverage: float  # the least share of a variant's units that they hold


def candidate(key: str, members: Members, variants: int) -> Candidate | None:
    """The column as clusters, unless chance or a label would explain it."""
    value, variant, units, _ = members
    sizes = np.bincount(value, units)[value]
    is_pure, is_shared = (value > 0) & (units >= _PURE * sizes), (value > 0) & (sizes > 1)
    totals, pure, shared, both, counts = (
        np.bincount(variant, x, variants)
        for x in (units, units * is_pure, units * is_shared, units * (is_pure & is_shared), is_pure)
    )
    log_chance = ((units - 1) * np.log(totals / totals.sum() + 1e-300)[variant])[is_pure].sum()
    if (both < _PURE * shared).any() or log_chance > _LOG_CHANCE or counts.max() < 2:
        return None
    coverage = (pure / np.maximum(totals, 1))[totals > 0].min()
    return Candidate(key, int(counts.sum()), int(np.sort(counts)[-2]), coverage)


def read_clusters(
    found: Found, breakdown: Breakdown, split: dict[str, float] | None, switches: bool
) -> None:
    """Take the coarsest column that was surely assigned, and doubt those that may have been.

    `switches` says that the variants took turns by the day.
    """
    if (stated := breakdown.request.cluster) == "none":
        return
    keys, variants = [key for key in breakdown.columns if key != "day"], len(breakdown.variants)
    members = {key: breakdown.members(key) for key in [*keys, *["day"] * switches]}
    counts = {key: int((own.value > 0).sum()) for key, own in members.items()}
    tried = [] if stated else [candidate(key, members[key], variants) for key in keys]
    possible = sorted((each for each in tried if each), key=lambda each: each.values)
    certain = [x.key for x in possible if x.fewest >= _CERTAIN and x.coverage >= _PURE]
    if stated:
        certain = keys
        if empty := members[keys[0]].units[members[keys[0]].value == 0].sum():
            raise InputError(
                f"The column {breakdown.columns[keys[0]]!r} is empty for "
                f"{count_of(empty, 'unit')}. Give each its cluster."
            )
    chosen = min([*certain, *["day"] * switches], key=counts.__getitem__, default=None)
    found.view = replace(found.view, cluster=chosen)
    coarser = (x for x in possible if not chosen or x.values < counts[chosen])
    doubted = [x for x in coarser if x.coverage >= _PARTLY and _matters(breakdown, x, found, split)]
    # Of two readings the more careful is shown, if it has the clusters to say anything.
    fit = (x.key for x in doubted if x.fewest >= ENOUGH_CLUSTERS and x.coverage >= _PURE)
    shown = next(fit, chosen)
    for each in doubted:
        other = chosen if each.key == shown else each.key
        found.doubts.append(Doubt(_question(breakdown, each, chosen), {"cluster": other}))
    found.view = replace(found.view, cluster=shown)
    if shown and not (stated and shown in keys):
        found.checks.append(_note(breakdown.columns[shown], counts[shown], shown == "day"))


def _matters(
    breakdown: Breakdown, each: Candidate, found: Found, split: dict[str, float] | None
) -> bool:
    """Whether the values differ by more than chance, or would explain an uneven split."""
    taken, other = (breakdown.experiment(x) for x in (found.view, View(cluster=each.key)))
    for name, clusters in other.clusters.items():
        known = taken.clusters[name].design_effect.mean() if taken.clusters else 1
        if clusters.alike_p_value(known) < _UNLIKE:
            return True
    return bool(split_fault(taken, split, False)) and not split_fault(other, split, False)


def _note(column: str, count: int, are_days: bool) -> Check:
    seen = (
        f"The variants took turns by the day in {column!r}, so its {count:,} days"
        if are_days
        else f"Each value of {column!r} is in one variant, so its {count:,} values"
    )
    return Check(
        "clusters_found",
        "note",
        f"{seen} are taken as what was assigned, and all figures allow for that. If units were "
        "assigned one by one, use --cluster none.",
    )


def _question(breakdown: Breakdown, each: Candidate, chosen: str | None) -> Check:
    column, otherwise = breakdown.columns[each.key], breakdown.columns.get(chosen or "", "none")
    return Check.asking(
        "cluster_unclear",
        f"Were variants assigned by {column!r}? Each of its {each.values:,} values is in one "
        "variant, and the verdict depends on it.",
        {"they were": ["--cluster", column], "not": ["--cluster", otherwise]},
    )
