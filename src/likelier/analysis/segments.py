"""Each variant's lift in each segment, pooled across segments so that slicing breeds no winners."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from likelier.analysis.assessment import Assessment
from likelier.analysis.models import enough_data
from likelier.analysis.result import SegmentResult, SegmentVariant
from likelier.data.experiment import Experiment
from likelier.stats.counts import Counts
from likelier.stats.evidence import Evidence
from likelier.stats.pooling.segments import pool_effects
from likelier.stats.summaries import observed_mean

_CLEAR_OF_ZERO = 3  # standard errors


def segment_results(
    whole: Assessment, columns: Mapping[str, Mapping[str, Experiment]], unfair: Collection[str]
) -> list[SegmentResult]:
    """One metric's results by segment. Those of all columns share one allowance of false claims."""
    count, can_prove = (
        sum(map(len, columns.values())),
        whole.evidence.can_prove and not whole.is_selected,
    )
    return [
        result
        for column, segments in columns.items()
        for result in _of_column(whole, column, segments, count, can_prove and column not in unfair)
    ]


def _of_column(
    whole: Assessment, column: str, segments: Mapping[str, Experiment], count: int, can_prove: bool
) -> list[SegmentResult]:
    summaries = {name: part.metrics[whole.name].summary for name, part in segments.items()}
    evidence = {name: _evidence(whole, x, count, can_prove) for name, x in segments.items()}
    compared = [_compare(whole, evidence, variant) for variant in range(len(whole.variants))]
    return [
        SegmentResult(
            segment,
            column,
            [
                SegmentVariant(
                    name=name,
                    units=int(own.units[variant]),
                    observed=observed_mean(summaries[segment], variant),
                    **compared[variant].get(segment, {}),
                )
                for variant, name in enumerate(whole.variants)
            ],
        )
        for segment, own in evidence.items()
    ]


def _evidence(whole: Assessment, segment: Experiment, count: int, can_prove: bool) -> Evidence:
    summary, overall = segment.metrics[whole.name].summary, whole.evidence
    periods = whole.periods and whole.periods.in_segment(segment)
    clusters = segment.clusters.get(whole.name)
    enough = periods.enough_data() if periods else enough_data(summary, clusters)
    eligible = [all(both) for both in zip(enough, overall.eligible, strict=True)]
    if periods:
        return periods.evidence(eligible, overall.single_look, count, can_prove)
    return Evidence(summary, eligible, overall.single_look, count, can_prove, clusters)


def _compare(
    whole: Assessment, evidence: dict[str, Evidence], variant: int
) -> dict[str, dict[str, Any]]:
    """The variant against the control, in each segment where both have enough data."""
    control = whole.control
    usable = {
        name: x for name, x in evidence.items() if x.eligible[variant] and x.eligible[control]
    }
    if variant == control or not usable:
        return {}
    gaps, middles, errors = np.array(
        [
            (
                x.mean[variant] - x.mean[control],
                (x.mean[variant] + x.mean[control]) / 2,
                x.standard_error(variant, control),
            )
            for x in usable.values()
        ]
    ).T
    # Gaps are pooled as shares of each segment's own level, where there is one to speak of.
    if isinstance(whole.model.summary, Counts):
        has_lift = middles >= 0  # a fit to periods can stray below
        bases = np.maximum(np.minimum(middles, 1 - middles), errors)
    else:
        has_lift = whole.model.has_lift & (np.abs(middles) > _CLEAR_OF_ZERO * errors / 2)
        least = _CLEAR_OF_ZERO * errors / 2
        bases = np.maximum(np.abs(middles), least) if has_lift.any() else np.ones(len(gaps))
    higher, quantiles = pool_effects(gaps / bases, errors / bases)
    differences = quantiles * bases[:, None]
    controls = np.sign(middles)[:, None] * (middles[:, None] - differences / 2)

    results: dict[str, dict[str, Any]] = {}
    for index, (name, own) in enumerate(usable.items()):
        chance = float(higher[index] if whole.sign > 0 else 1 - higher[index])
        results[name] = {
            "prob_beats_control": chance,
            "proven": chance > 0.5 and own.proves(variant, control, whole.sign),
        }
        if has_lift[index] and controls[index].min() > 0:
            lifts = differences[index] / controls[index]
            low, lift, high = (lifts.clip(-1) if own.mean[variant] >= 0 else lifts).tolist()
            results[name] |= {"lift": lift, "lift_interval": (low, high)}
    return results
