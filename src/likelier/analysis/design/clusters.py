"""What was assigned. Were it each unit, a value that several share would be in several variants."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.analysis.checks.balance import split_fault
from likelier.analysis.design.found import Doubt, Found
from likelier.analysis.design.shares import Turns
from likelier.analysis.display import significant
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown, Members
from likelier.data.column_names import suggests
from likelier.data.groups import View
from likelier.errors import InputError, count_of
from likelier.stats.classical import p_value
from likelier.stats.design.clusters import ENOUGH_CLUSTERS
from likelier.stats.summaries import Moments

_PURE = 0.9  # of a value's units in one variant, and of a variant's units in such values
_PARTLY = 0.5  # of a variant's units
_CERTAIN = 10  # values in a variant. Fewer may only describe it, as its prices do.
_LOG_CHANCE = -10  # of so many values staying within one variant
_UNLIKE = 0.005
_UNEVEN = 1e-4  # low, as it is tested at every look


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
    found: Found, breakdown: Breakdown, split: dict[str, float] | None, turns: Turns | None
) -> None:
    """Take the coarsest column that was surely assigned, and doubt those that may have been.

    Where the variants took `turns`, those are clusters too.
    """
    if (stated := breakdown.request.cluster) == "none":
        return
    keys, variants = (
        [x for x in breakdown.columns if x.startswith("cluster")],
        len(breakdown.variants),
    )
    members = {key: breakdown.members(key) for key in keys}
    timed = [turns.key] if turns else []
    members |= {turns.key: breakdown.members(turns.key, turns.are_runs)} if turns else {}
    counts = {key: int((own.value > 0).sum()) for key, own in members.items()}
    tried = [] if stated else [candidate(key, members[key], variants) for key in keys]
    possible = sorted((each for each in tried if each), key=lambda each: each.values)
    certain = [x.key for x in possible if x.fewest >= _CERTAIN and x.coverage >= _PURE]
    certain = [key for key in certain if not suggests("later", breakdown.columns[key])]
    if stated:
        certain = keys
        if empty := members[keys[0]].units[members[keys[0]].value == 0].sum():
            raise InputError(
                f"The column {breakdown.columns[keys[0]]!r} is empty for "
                f"{count_of(empty, 'unit')}. Give each its cluster."
            )
    chosen = min([*certain, *timed], key=counts.__getitem__, default=None)
    by_turn = bool(turns and turns.are_runs and chosen in timed)
    found.view = replace(found.view, cluster=chosen, by_turn=by_turn)
    coarser = (x for x in possible if not chosen or x.values < counts[chosen])
    doubted = [x for x in coarser if x.coverage >= _PARTLY and _matters(breakdown, x, found, split)]
    # Of two readings the more careful is shown, if it has the clusters to say anything.
    fit = (x.key for x in doubted if x.fewest >= ENOUGH_CLUSTERS and x.coverage >= _PURE)
    shown = next(fit, chosen)
    for each in doubted:
        other = chosen if each.key == shown else each.key
        changes = {"cluster": other, "by_turn": by_turn and other == chosen}
        found.doubts.append(Doubt(_question(breakdown, each, chosen), changes))
    found.view = replace(found.view, cluster=shown, by_turn=by_turn and shown == chosen)
    if shown and not (stated and shown in keys):
        things = "turns" if found.view.by_turn else "days" if shown in timed else "values"
        found.checks.append(_note(breakdown.columns[shown], counts[shown], things))


def uneven_sizes(breakdown: Breakdown, view: View) -> Iterator[Check]:
    """The split of the clusters says nothing of rows that were lost within them."""
    value, variant, units, _ = breakdown.members(str(view.cluster), view.by_turn)
    is_own = (value > 0) & (2 * units > np.bincount(value, units)[value])
    sizes = [np.log(units[is_own & (variant == x)]) for x in range(len(breakdown.variants))]
    if min(map(len, sizes)) < ENOUGH_CLUSTERS:
        return
    count, mean, variance = np.array([(len(x), x.mean(), x.var(ddof=1) + 1e-4) for x in sizes]).T
    if (p_value(Moments(count, mean, variance, mean, count), range(len(sizes))) or 0) < _UNEVEN:
        small, large = (
            f"{significant(np.exp(mean[x]), 3)} in {breakdown.variants[x]}"
            for x in (mean.argmin(), mean.argmax())
        )
        yield Check.asking(
            "split_mismatch",
            f"The clusters differ in size between variants by more than chance: typically {small}, "
            f"against {large}. Look for rows that were lost.",
            {"a variant can change how many units a cluster has": ["--split", "any"]},
        )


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


def _note(column: str, count: int, things: str) -> Check:
    seen = f"The variants took turns over {column!r}, so its {count:,} {things}"
    if things == "values":
        seen = f"Each value of {column!r} is in one variant, so its {count:,} values"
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
