"""The shares that a policy gives, from everything so far."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from likelier.analysis.design.outcomes import may_harm
from likelier.bandits.personalising import shares_of
from likelier.live.analysis.facts import read_facts
from likelier.live.analysis.rewards import OTHER, strata_of
from likelier.live.analysis.watching import harms
from likelier.live.catalog import Split
from likelier.live.design import Configuration
from likelier.live.harms import Harm
from likelier.live.snapshot import Snapshot


def next_split(snapshot: Snapshot) -> tuple[Split, list[Harm]]:
    """The shares, and the harm that is proven. A harmful variant gets its floor at most."""
    design, facts, period = snapshot.design, read_facts(snapshot), snapshot.periods[-1]
    found, floor = harms(snapshot, facts), design.tuning.floor
    harmful = {*snapshot.harmful, *(harm.variant for harm in found if harm.is_directed)}
    served = [x for x in range(len(design.variants)) if x not in period.stopped]
    events = facts.events.filter(pl.col("event") == design.events[0])
    is_amount = design.metrics[design.deciding].kind not in ("rate", "count")
    facts = replace(facts, events=_steadied(events) if is_amount else events)
    strata, units = strata_of(snapshot, facts, with_open=True), Counter[str]()
    chosen = shares_of(
        "even" if _may_favour_harm(design) else design.policy,
        replace(design.tuning, floor=0),
        strata,
        design.is_lower_better(design.deciding),
        [x for x in served if x not in harmful],
    ).by_segment
    shares = (1 - floor * len(served)) * np.array([*chosen.values()])
    shares[:, served] += floor
    for stratum in strata:
        units[stratum.segment] += int(stratum.summary.units.sum())
    overall = np.average(shares, axis=0, weights=[units[name] + 1 for name in chosen])
    by_segment = {x: own for x, own in zip(chosen, shares.tolist(), strict=True) if x != OTHER}
    return Split(overall.tolist(), by_segment), found


def _may_favour_harm(design: Configuration) -> bool:
    """Whether a metric that matters is named like a harm, and has no direction."""
    stated = {*design.lower_is_better, *design.higher_is_better}
    metrics = {x: design.metrics[x] for x in (design.deciding, *design.guardrails)}
    return any(
        x not in stated and not own.better and may_harm(x, own) for x, own in metrics.items()
    )


def _steadied(events: pl.DataFrame) -> pl.DataFrame:
    """Values held to their 99th percentile, which is never the largest, so no one decides."""
    sizes = events["value"].abs()
    sizes = sizes.filter(sizes > 0)
    most = sizes.quantile(0.99, "lower") if len(sizes) > 1 else 0
    assert isinstance(most, float | int)
    return events.with_columns(pl.col("value").clip(-most, most))
