"""The shares that a policy gives, from everything so far."""

from dataclasses import replace

import numpy as np
import polars as pl

from likelier.bandits.policies import allocate
from likelier.bandits.tallies import AmountTally, RateTally, Tally
from likelier.data.groups import View
from likelier.live.analysis.facts import read_facts
from likelier.live.analysis.options import broken_down, options_of
from likelier.live.snapshot import Snapshot
from likelier.stats.beliefs import Student
from likelier.stats.counts import Counts
from likelier.stats.families.base import FINE
from likelier.stats.families.beta import Beta
from likelier.stats.summaries import Moments


def next_shares(snapshot: Snapshot) -> list[float]:
    """A unit whose window is open counts with what it has done so far."""
    design, facts = snapshot.design, read_facts(snapshot)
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
        tally = RateTally.empty([Beta()] * size, 1, design.is_lower_better)
        tally.table[:, 0] = summary.successes, summary.failures
    else:
        assert isinstance(summary, Moments)
        squares = summary.variance * np.maximum(summary.units - 1, 0)
        tally = AmountTally.empty([Student()] * size, 1, design.is_lower_better)
        tally.table[:, 0] = summary.units, summary.mean, squares, summary.nonzero
    shares: list[float] = allocate(design.policy, tally, design.tuning).shares(FINE)[0].tolist()
    return shares


def _steadied(events: pl.DataFrame) -> pl.DataFrame:
    """Values held to their 99th percentile, which is never the largest, so no one decides."""
    sizes = events["value"].abs()
    sizes = sizes.filter(sizes > 0)
    most = sizes.quantile(0.99, "lower") if len(sizes) > 1 else 0
    assert isinstance(most, float | int)
    return events.with_columns(pl.col("value").clip(-most, most))
