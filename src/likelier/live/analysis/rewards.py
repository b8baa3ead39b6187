"""The deciding metric in each period and segment, as a bandit takes it."""

from dataclasses import replace

import polars as pl

from likelier.analysis.result import Result
from likelier.bandits.advice import with_personalising
from likelier.bandits.personalising import Stratum, gain_from
from likelier.data.groups import View
from likelier.live.analysis.cutting import cut
from likelier.live.analysis.facts import Facts
from likelier.live.analysis.options import broken_down, options_of
from likelier.live.snapshot import Snapshot
from likelier.stats.counts import Counts
from likelier.stats.summaries import Moments

MOST_SEGMENTS = 30  # that get shares of their own
OTHER = "(other)"


def strata_of(snapshot: Snapshot, facts: Facts, with_open: bool) -> list[Stratum]:
    """With `with_open`, a unit whose window is open counts with what it has done so far."""
    name = snapshot.design.deciding
    facts = cut(snapshot, facts)
    segment, names = _segments(snapshot, facts)
    stratum = facts.assigned["period"] * len(names) + segment
    facts = replace(facts, assigned=facts.assigned.with_columns(_stratum=stratum))
    options = options_of(snapshot)
    options["metric"] = {name: replace(options["metric"][name], covariates=())}
    options |= {"guardrail": None, "before": None, "period": "_stratum", "probability": None}
    options |= {"lower_is_better": False, "higher_is_better": False}
    with broken_down(snapshot, facts, options) as (breakdown, _):
        whole = breakdown.experiment(View())
    starts, strata = {x.number: x.started_at for x in snapshot.periods}, []
    for label, own in (whole.with_open if with_open and whole.with_open else whole).periods.items():
        summary, (number, place) = own.metrics[name].summary, divmod(int(label), len(names))
        assert isinstance(summary, Counts | Moments)
        strata.append(Stratum(names[place], starts[number] / 1e6, summary))
    return strata


def with_gain(result: Result, snapshot: Snapshot, facts: Facts) -> Result:
    """The result with what personalising gains, if the experiment does that."""
    design = snapshot.design
    if not design.settings.personalise_by or result.verdict.status == "invalid":
        return result
    rows = result.metrics[0].variants
    in_play = [place for place, row in enumerate(rows) if row.expected_loss is not None]
    if len(in_play) < 2 or not (strata := strata_of(snapshot, facts, with_open=False)):
        return result
    is_lower_better = design.is_lower_better(design.deciding)
    gain = gain_from(design.variants, strata, is_lower_better, in_play, design.tuning.half_life)
    return with_personalising(result, gain) if gain else result


def _segments(snapshot: Snapshot, facts: Facts) -> tuple[pl.Series | int, list[str]]:
    """Each unit's place among the names. Clients choose the values, so rare ones go together."""
    if not snapshot.design.settings.personalise_by:
        return 0, [OTHER]
    own = facts.assigned["_segment"].cast(pl.String)
    sizes = own.drop_nulls().value_counts().sort("count", "_segment", descending=[True, False])
    names = [*(x for x in sizes["_segment"][:MOST_SEGMENTS] if x != OTHER), OTHER]
    places = {name: place for place, name in enumerate(names)}
    return own.replace_strict(places, default=len(names) - 1, return_dtype=pl.Int32), names
