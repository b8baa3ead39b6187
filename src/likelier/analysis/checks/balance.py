"""Whether the variants' units are alike: in number, in their segments, and in having a value."""

from collections.abc import Iterator

import numpy as np

from likelier.analysis.assessment import Assessment
from likelier.analysis.display import percent
from likelier.analysis.result import Check
from likelier.data.experiment import Experiment
from likelier.errors import InputError, count_of, listed
from likelier.stats.arrays import Array
from likelier.stats.design.split import (
    farthest_stray,
    one_look_p_value,
    split_p_value,
    steady_p_value,
)
from likelier.validation import find_name, words_of

# Strict, since the check stops the test. The first holds over any number of looks.
_MISMATCH, _MISMATCH_AT_ONE_LOOK = 0.002, 0.001
_UNEVEN = 0.001
_FAULT = "Chance does that in under 1 test in 500, so look for a fault in assignment or logging."

TRAFFIC_ADAPTED = Check(
    "traffic_adapted",
    "warning",
    "A bandit shifted the traffic, so the variants were seen at different times, and a change over "
    "time would pass for a difference between them. No win can be proven, and the other numbers "
    "hold only if nothing changed. Give update() a period, such as the date, to compare within "
    "periods.",
)


def split_checks(
    experiment: Experiment, split: dict[str, float] | None, single_look: bool
) -> Iterator[Check]:
    """An error if the traffic strays from its plan by more than chance allows."""
    if (experiment.with_open or experiment).periods and not split:
        if split is not None and not experiment.clusters:
            yield from _recorded_checks(
                experiment.with_open or experiment, bool(experiment.filtered_out)
            )
    elif fault := split_fault(experiment, split, single_look):
        mend = (
            "If this split was intended, state it with --split NAME=SHARE,... or use --split any."
        )
        yield Check("split_mismatch", "error", f"{fault} {_FAULT} {mend}")


def split_fault(experiment: Experiment, split: dict[str, float] | None, single_look: bool) -> str:
    """How the totals stray from the plan, if they do."""
    if split is None:
        return ""
    assigned = experiment.units if experiment.assigned is None else experiment.assigned
    units = dict(zip(experiment.variants, assigned.tolist(), strict=True))
    weights = _planned(split, experiment) if split else dict.fromkeys(units, 1.0)
    # A planned variant with no rows at all is the plainest mismatch there is.
    seen = {name: units.get(name, 0) for name in weights}
    total = sum(seen.values())
    scale = total / sum(weights.values())
    expected = {name: scale * weight for name, weight in weights.items()}
    test, level = (
        (one_look_p_value, _MISMATCH_AT_ONE_LOOK) if single_look else (split_p_value, _MISMATCH)
    )
    if test([*seen.values()], [*expected.values()]) >= level:
        return ""
    worst = max(seen, key=lambda name: (seen[name] - expected[name]) ** 2 / expected[name])
    return (
        f"The traffic does not match {'the planned' if split else 'an equal'} split: {worst} has "
        f"{count_of(seen[worst], 'cluster' if experiment.clusters else 'unit')}, where a share of "
        f"{percent(expected[worst] / total)} would give about {expected[worst]:,.0f}."
    )


def _recorded_checks(experiment: Experiment, lacks_variants: bool) -> Iterator[Check]:
    """The same, against the chances that were recorded in each period."""
    periods = {name: x for name, x in experiment.periods.items() if x.probabilities is not None}
    if not periods:
        return
    units, chances = np.array([(x.units, x.probabilities) for x in periods.values()]).swapaxes(0, 1)
    if lacks_variants:
        chances /= np.maximum(np.nansum(chances, axis=1, keepdims=True), 1e-300)
    worst = farthest_stray(units, chances)
    if worst.p_value >= _MISMATCH:
        return
    where = (
        "Over all periods" if worst.period is None else f"In period {[*periods][worst.period]!r}"
    )
    yield Check(
        "split_mismatch",
        "error",
        f"The traffic does not match the recorded probabilities. {where}, "
        f"{experiment.variants[worst.variant]} has {count_of(worst.seen, 'unit')}, where they "
        f"would give about {worst.expected:,.0f}. {_FAULT} If the probabilities are rounded, or "
        "changed within a period, mend them or use --split any.",
    )


def segment_checks(experiment: Experiment) -> Iterator[tuple[str, Check]]:
    """Columns whose segments hold the variants in different shares, where nothing explains that."""
    if experiment.periods or experiment.clusters:
        return
    for column, segments in experiment.segments.items():
        if segments and steady_p_value(np.array([x.units for x in segments.values()])) < _UNEVEN:
            message = (
                f"The variants have different shares in different segments of {column!r}, so "
                "nothing is proven within one. If a unit's segment was settled during the test, "
                "the segments' lifts mislead. If each segment had its own split, the overall lift "
                "does: give the column as --period."
            )
            yield column, Check("segments_uneven", "warning", message)


def is_covered_unevenly(valued: Array, units: Array) -> bool:
    """Whether the share of units that have a value differs between variants."""
    if (valued >= units).all():
        return False
    return steady_p_value(np.array([valued, units - valued])) < _UNEVEN


def coverage_checks(metric: Assessment, units: Array) -> Iterator[Check]:
    """A metric that more units have a value of in one variant than in another."""
    valued = metric.model.summary.units
    if metric.is_selected or not is_covered_unevenly(valued, units):
        return
    shares = np.where(units > 0, valued / np.maximum(units, 1), np.nan)
    fewest, most = (
        f"{percent(shares[x])} in {metric.variants[x]}"
        for x in (np.nanargmin(shares), np.nanargmax(shares))
    )
    yield Check(
        "outcome_uneven",
        "warning",
        f"Fewer units have any {metric.name} in one variant: {fewest}, against {most}. Its figures "
        "are of those units alone, which may differ in other ways.",
    )


def _planned(split: dict[str, float], experiment: Experiment) -> dict[str, float]:
    variants, gone = experiment.variants, set(map(words_of, experiment.filtered_out))
    split = {name: share for name, share in split.items() if words_of(name) not in gone}
    if unplanned := [name for name in variants if name not in split]:
        split = {find_name(name, variants, "variant"): share for name, share in split.items()}
        unplanned = [name for name in variants if name not in split]
    if unplanned:
        raise InputError(f"--split gives no share to {listed(unplanned)}. Name every variant.")
    return split
