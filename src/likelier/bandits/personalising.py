"""A policy's shares, and what personalising gains, from the summaries of strata."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.analysis.result import Personalising, SegmentChoice
from likelier.bandits.options import Tuning
from likelier.bandits.policies import allocate
from likelier.bandits.strata import ALL_SEGMENTS, by_segment, remembered, within_periods
from likelier.bandits.tallies import TALLIES, Tally
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Student
from likelier.stats.counts import Counts
from likelier.stats.families.base import FINE
from likelier.stats.families.beta import Beta
from likelier.stats.strata.gain import gain_of
from likelier.stats.strata.segments import Pooled
from likelier.stats.summaries import Moments


class Stratum(NamedTuple):
    """Every variant's rewards in one segment in one period."""

    segment: str
    time: float  # the period's, which names it; in the unit of the half-life
    summary: Counts | Moments


class Shares(NamedTuple):
    """Each variant's share of the traffic."""

    by_segment: dict[str, list[float]]
    new_segment: list[float]


def shares_of(
    policy: str,
    tuning: Tuning,
    strata: Sequence[Stratum],
    lower_is_better: bool = False,
    among: list[int] | None = None,
) -> Shares:
    """How a policy divides each segment's traffic, given at least one stratum.

    Only the variants at the places `among` get a share, and by default all do.
    """
    segments, tally, memory = _tallied(strata, lower_is_better, tuning.half_life)
    seen = by_segment(policy, tally, memory)
    seen = replace(seen, table=seen.table[:, 0, :ALL_SEGMENTS])
    shares = np.zeros_like(seen.units)
    among = among or [*range(shares.shape[1])]
    shares[:, among] = allocate(policy, seen.of_variants(among), tuning).shares(FINE)
    *known, new = shares.tolist()
    return Shares(dict(zip(segments, known, strict=True)), new)


def gain_from(
    variants: list[str],
    strata: Sequence[Stratum],
    lower_is_better: bool = False,
    among: list[int] | None = None,
    half_life: float | None = None,
) -> Personalising | None:
    """What personalising gains, or None with fewer than two segments or nothing to compare."""
    return personalising_of(variants, *_tallied(strata, lower_is_better, half_life), among)


def personalising_of(
    variants: list[str], segments: list[str], tally: Tally, memory: Array, among: list[int] | None
) -> Personalising | None:
    """The same, from a tally of strata."""
    if len(segments) < 2:
        return None
    fit = Pooled.fit(tally.values(within_periods(tally, memory)[:, 0]), tally.is_rate)
    if not fit.slope.any():
        return None
    units = tally.units[0].sum(axis=-1) @ memory
    traffic = units / units.sum()
    sign = -1 if tally.lower_is_better else 1
    gain = gain_of(fit, traffic, sign, among or [*range(len(variants))])
    choices = [
        SegmentChoice(segment, traffic.item(place), variants[gain.by_segment[place]])
        for place, segment in enumerate(segments)
    ]
    return Personalising(variants[gain.single], gain.mean, gain.interval, choices)


def _tallied(
    strata: Sequence[Stratum], lower_is_better: bool, half_life: float | None
) -> tuple[list[str], Tally, Array]:
    """The segments' names, the tally of the strata, and how much each period counts."""
    segments = [*dict.fromkeys(stratum.segment for stratum in strata)]
    times, periods = np.unique([stratum.time for stratum in strata], return_inverse=True)
    first = strata[0].summary
    kind, prior = ("rate", Beta()) if isinstance(first, Counts) else ("mean", Student())
    shape = (1, len(segments), len(times))
    tally = TALLIES[kind].empty([prior] * len(first.units), shape, lower_is_better)
    for stratum, period in zip(strata, periods, strict=True):
        cell = tally.table[:, 0, segments.index(stratum.segment), period]
        cell[:] = tally.merged(cell, tally.of_summary(stratum.summary))
    return segments, tally, remembered(times[-1] - times, half_life)
