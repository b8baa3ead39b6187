"""The facts, less what units did while they were taken out of the experiment."""

import re
from dataclasses import replace
from datetime import timedelta

import polars as pl

from likelier.analysis.result import Check
from likelier.errors import count_of
from likelier.live import gaps
from likelier.live.analysis.facts import Facts
from likelier.live.gaps import Gap
from likelier.live.snapshot import Snapshot

STRATA = {"period": "compared_in", "probability": "compared_probability"}

_BEARABLE = 0.02  # of a window, that a unit can miss and still count
_SINCE = pl.col("assigned_at").to_physical()


def cut(snapshot: Snapshot, facts: Facts) -> Facts:
    """Without the events of any gap, and with the columns that `analyze` then needs."""
    if snapshot.has_own_strata:
        facts = replace(facts, assigned=_with_strata(snapshot, facts.assigned))
    own = [(gap, _is_for(gap)) for gap in snapshot.gaps]
    for variant in snapshot.set_aside:
        has_it = pl.col("variant").to_physical() == variant
        own += [(x, _is_for(x) & has_it) for x in gaps.of_stops(snapshot.periods, variant)]
    if not own:
        return facts
    assigned, time = facts.assigned, pl.col("time").to_physical()
    units = assigned.select("variant", "assigned_at", "_position")[facts.events["unit"]]
    within = (applies & time.is_between(x.start, x.end, "left") for x, applies in own)
    is_cut = pl.any_horizontal(within) & (time >= _SINCE)
    is_cut_event = units.with_columns(facts.events["time"]).select(is_cut).to_series()
    for name, column in interruptions(snapshot).items():
        assigned = assigned.with_columns(_is_interrupted(snapshot, name, own).alias(column))
    checks = [*facts.checks]
    if count := int(is_cut_event.sum()):
        message = (
            f"Left out {count_of(count, 'event')} from times when the traffic was lowered or a "
            "variant was stopped. Every variant loses the same times."
        )
        checks.append(Check("units_taken_out", "note", message))
    return replace(
        facts, assigned=assigned, events=facts.events.filter(~is_cut_event), checks=checks
    )


def interruptions(snapshot: Snapshot) -> dict[str, str]:
    """For each metric with a window, the column that marks the units whose window was cut short.

    Those count only for harm, or a variant that merely makes people act sooner would win.
    """
    design = snapshot.design
    if not (snapshot.gaps or snapshot.set_aside):
        return {}
    names = (x for x in design.metrics if x not in design.guardrails and design.window_of(x))
    windows = {x: str(design.metrics[x].window or design.settings.window) for x in names}
    return {name: "interrupted_" + re.sub(r"\W+", "_", text) for name, text in windows.items()}


def _is_for(gap: Gap) -> pl.Expr:
    return (pl.col("_position") >= gap.least_position) & _SINCE.lt(gap.assigned_before)


def _is_interrupted(snapshot: Snapshot, metric: str, own: list[tuple[Gap, pl.Expr]]) -> pl.Expr:
    window = snapshot.design.window_of(metric)
    assert isinstance(window, timedelta)
    length = window // timedelta(microseconds=1)
    until = (_SINCE + length).clip(upper_bound=snapshot.end)
    missed = (
        (until.clip(x.start, x.end) - _SINCE.clip(x.start, x.end)) * applies for x, applies in own
    )
    return (pl.sum_horizontal(missed) > _BEARABLE * length).cast(pl.Int8)


def _with_strata(snapshot: Snapshot, assigned: pl.DataFrame) -> pl.DataFrame:
    """Units are compared with those that were drawn by the same shares.

    A variant that is set aside gets a stratum of its own, and so is compared with none. It stays
    among the variants, so that those which outlast it are proven no more easily.
    """
    variant, aside = pl.col("variant").to_physical().cast(pl.Int64), snapshot.set_aside
    left = pl.Series([1.0 - sum(shares[x] for x in aside) for shares in snapshot.draws.values()])
    among_rest = (assigned["probability"] / left.gather(assigned["_draw"])).clip(0, 1)
    is_aside = pl.when(variant.is_in(aside))
    return assigned.with_columns(
        is_aside.then(-variant).otherwise("_draw").alias(STRATA["period"]),
        is_aside.then(1.0).otherwise(among_rest).alias(STRATA["probability"]),
    )
