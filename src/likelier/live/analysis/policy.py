"""The shares that a policy gives, from everything so far."""

from dataclasses import replace

import numpy as np
import polars as pl

from likelier.analysis.design.outcomes import may_harm
from likelier.bandits.personalising import Stratum, shares_of
from likelier.data.groups import View
from likelier.live.analysis.cutting import cut
from likelier.live.analysis.facts import Facts, read_facts
from likelier.live.analysis.options import broken_down, options_of
from likelier.live.analysis.watching import harms
from likelier.live.design import Configuration
from likelier.live.harms import Harm
from likelier.live.snapshot import Snapshot
from likelier.stats.counts import Counts
from likelier.stats.summaries import Moments


def next_shares(snapshot: Snapshot) -> tuple[list[float], list[Harm]]:
    """The shares, and the harm that is proven. A harmful variant gets its floor at most."""
    design, facts, period = snapshot.design, read_facts(snapshot), snapshot.periods[-1]
    found, floor = harms(snapshot, facts), design.tuning.floor
    harmful = {*snapshot.harmful, *(harm.variant for harm in found if harm.is_directed)}
    served = [x for x in range(len(design.variants)) if x not in period.stopped]
    chosen = shares_of(
        "even" if _may_favour_harm(design) else design.policy,
        replace(design.tuning, floor=0),
        _strata(snapshot, cut(snapshot, facts)),
        design.is_lower_better(design.deciding),
        [x for x in served if x not in harmful],
    )
    shares = (1 - floor * len(served)) * np.array(chosen.by_segment[""])
    shares[served] += floor
    return shares.tolist(), found


def _may_favour_harm(design: Configuration) -> bool:
    """Whether a metric that matters is named like a harm, and has no direction."""
    stated = {*design.lower_is_better, *design.higher_is_better}
    metrics = {x: design.metrics[x] for x in (design.deciding, *design.guardrails)}
    return any(
        x not in stated and not own.better and may_harm(x, own) for x, own in metrics.items()
    )


def _strata(snapshot: Snapshot, facts: Facts) -> list[Stratum]:
    """Each period's rewards. A unit whose window is open counts with what it has done so far."""
    design, name = snapshot.design, snapshot.design.deciding
    metric = replace(design.metrics[name], covariates=())
    events = facts.events.filter(pl.col("event") == design.events[0])
    facts = replace(facts, events=events if metric.kind in ("rate", "count") else _steadied(events))
    alone = {"metric": {name: metric}, "guardrail": None, "before": None, "period": "period"}
    alone |= {"probability": None, "lower_is_better": False, "higher_is_better": False}  # type: ignore[dict-item]
    with broken_down(snapshot, facts, options_of(snapshot) | alone) as (breakdown, _):
        whole = breakdown.experiment(View())
    starts, strata = {str(x.number): x.started_at for x in snapshot.periods}, []
    for number, period in (whole.with_open or whole).periods.items():
        summary = period.metrics[name].summary
        assert isinstance(summary, Counts | Moments)
        strata.append(Stratum("", starts[number] / 1e6, summary))
    return strata


def _steadied(events: pl.DataFrame) -> pl.DataFrame:
    """Values held to their 99th percentile, which is never the largest, so no one decides."""
    sizes = events["value"].abs()
    sizes = sizes.filter(sizes > 0)
    most = sizes.quantile(0.99, "lower") if len(sizes) > 1 else 0
    assert isinstance(most, float | int)
    return events.with_columns(pl.col("value").clip(-most, most))
