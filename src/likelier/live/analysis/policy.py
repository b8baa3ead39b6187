"""The shares that a policy gives, from everything so far."""

from dataclasses import replace

import numpy as np
import polars as pl

from likelier.analysis.design.outcomes import may_harm
from likelier.bandits.policies import allocate
from likelier.bandits.tallies import AmountTally, RateTally, Tally
from likelier.data.groups import View
from likelier.live.analysis.cutting import cut
from likelier.live.analysis.facts import Facts, read_facts
from likelier.live.analysis.options import broken_down, options_of
from likelier.live.analysis.watching import harms
from likelier.live.design import Configuration
from likelier.live.harms import Harm
from likelier.live.snapshot import Snapshot
from likelier.stats.beliefs import Student
from likelier.stats.counts import Counts
from likelier.stats.families.base import FINE
from likelier.stats.families.beta import Beta
from likelier.stats.summaries import Moments


def next_shares(snapshot: Snapshot) -> tuple[list[float], list[Harm]]:
    """The shares, and the harm that is proven. A harmful variant gets its floor at most."""
    design, facts, period = snapshot.design, read_facts(snapshot), snapshot.periods[-1]
    found = harms(snapshot, facts)
    harmful = set(snapshot.harmful)
    harmful |= {harm.variant for harm in found if harm.is_directed}
    served = [x for x in range(len(design.variants)) if x not in period.stopped]
    chosen = [x for x in served if x not in harmful]
    tally, floor = _tally(snapshot, cut(snapshot, facts)), design.tuning.floor
    policy = "even" if _may_favour_harm(design) else design.policy
    allocation = allocate(policy, tally.of_variants(chosen), replace(design.tuning, floor=0))
    shares = np.zeros(len(design.variants))
    shares[chosen] = (1 - floor * len(served)) * allocation.shares(FINE)[0]
    shares[served] += floor
    return shares.tolist(), found


def _may_favour_harm(design: Configuration) -> bool:
    """Whether a metric that matters is named like a harm, and has no direction."""
    stated = {*design.lower_is_better, *design.higher_is_better}
    metrics = {x: design.metrics[x] for x in (design.deciding, *design.guardrails)}
    return any(
        x not in stated and not own.better and may_harm(x, own) for x, own in metrics.items()
    )


def _tally(snapshot: Snapshot, facts: Facts) -> Tally:
    """The rewards. A unit whose window is open counts with what it has done so far."""
    design = snapshot.design
    name, size = design.deciding, len(design.variants)
    metric = replace(design.metrics[name], covariates=())
    facts.events = facts.events.filter(pl.col("event") == design.events[0])
    if metric.kind not in ("rate", "count"):
        facts.events = _steadied(facts.events)
    alone = {"metric": {name: metric}, "guardrail": None, "before": None, "period": "none"}
    alone |= {"probability": None, "lower_is_better": False, "higher_is_better": False}  # type: ignore[dict-item]
    with broken_down(snapshot, facts, options_of(snapshot) | alone) as (breakdown, _):
        whole = breakdown.experiment(View())
    summary = (whole.with_open or whole).metrics[name].summary
    tally: Tally
    if isinstance(summary, Counts):
        tally = RateTally.empty([Beta()] * size, 1, design.is_lower_better(name))
        tally.table[:, 0] = summary.successes, summary.failures
    else:
        assert isinstance(summary, Moments)
        squares = summary.variance * np.maximum(summary.units - 1, 0)
        tally = AmountTally.empty([Student()] * size, 1, design.is_lower_better(name))
        tally.table[:, 0] = summary.units, summary.mean, squares, summary.nonzero
    return tally


def _steadied(events: pl.DataFrame) -> pl.DataFrame:
    """Values held to their 99th percentile, which is never the largest, so no one decides."""
    sizes = events["value"].abs()
    sizes = sizes.filter(sizes > 0)
    most = sizes.quantile(0.99, "lower") if len(sizes) > 1 else 0
    assert isinstance(most, float | int)
    return events.with_columns(pl.col("value").clip(-most, most))
