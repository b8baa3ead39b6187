"""A bandit's rewards, analysed as an experiment."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from likelier.analysis.checks.balance import TRAFFIC_ADAPTED
from likelier.analysis.control import choose_control
from likelier.analysis.evaluation import Aims, evaluate
from likelier.analysis.options import VerdictOptions
from likelier.analysis.result import Check, Result
from likelier.bandits.advice import with_personalising
from likelier.bandits.personalising import personalising_of
from likelier.bandits.state import State
from likelier.bandits.tallies import Figures
from likelier.data.experiment import Experiment
from likelier.errors import count_of, listed
from likelier.stats.arrays import Array

_NO_SEGMENT = "(none)"


def analyse(
    state: State,
    control: str | None,
    threshold: float | str | None,
    max_error: float | str | None,
    pooling: str | None,
) -> Result:
    """The result of all the variants, the retired too, compared within strata if there are any."""
    adapted = bool(state.segments) and (state.policy != "even" or state.variants_changed)
    table = state.strata.table[:, 0].transpose(1, 2, 0, 3)  # segments, periods, figures, variants
    dated = [place for name, place in state.periods.items() if name is not None]
    periods = len(dated) if len(dated) > 1 else 0  # within a single one, the plain sums compare
    table = table[:, dated] if periods else np.array([[_summed(state, own)] for own in table])
    # Shares differ between segments as they do between periods, and would mislead as much.
    is_stratified = bool(periods) or (adapted and len(table) > 1)
    whole = _experiment(state, table, is_stratified)
    segments = [_NO_SEGMENT if name is None else name for name in state.segments]
    if len(segments) > 1:
        parts = (_experiment(state, own[None], is_stratified) for own in table)
        with_units = {name: x for name, x in zip(segments, parts, strict=True) if x.units.any()}
        whole = replace(whole, segments={"traffic": with_units})

    is_shared = set(state.priors) == {state.shared_prior}
    prior = state.shared_prior if is_shared and not is_stratified else None
    settings = VerdictOptions(
        split="any", threshold=threshold, max_error=max_error, pooling=pooling, prior=prior
    )
    base, notes = choose_control(state.names, control, user_ordered=True)
    notes += _checks(state, whole, periods, uses_prior=prior is not None)
    aims = Aims(base, whole.metrics if state.strata.lower_is_better else (), adapted=adapted)
    if is_stratified and not periods:  # segments stand as periods, but are no guard against drift
        aims, notes = replace(aims, undirected=whole.metrics), [TRAFFIC_ADAPTED, *notes]
    result = evaluate(whole, settings, aims, notes)
    result = replace(result, metrics=[replace(result.metrics[0], periods=periods)])
    gain = personalising_of(state.names, segments, state.strata, state.memory, state.active)
    return with_personalising(result, gain) if gain else result


def _experiment(state: State, table: Array, is_stratified: bool) -> Experiment:
    """Of some segments' periods. Each stratum stands as a period of the analysis."""

    def of(figures: Figures) -> Experiment:
        measured = state.strata.measured(figures)
        return Experiment(state.names, measured.summary.units, {state.kind: measured})

    strata = table.reshape(-1, *table.shape[2:])
    periods = {str(place): of(own) for place, own in enumerate(strata) if own.any()}
    return replace(of(_summed(state, strata)), periods=periods if is_stratified else {})


def _summed(state: State, strata: Array) -> Figures:
    figures: Figures = reduce(state.strata.merged, strata)
    return figures


def _checks(state: State, whole: Experiment, periods: int, uses_prior: bool) -> Iterator[Check]:
    if left_out := state.strata.units.sum() - whole.units.sum():
        message = f"The result leaves out {count_of(left_out, 'reward')} given with no period."
        yield Check("no_period", "warning", message)
    if state.chose_by_segment and [*state.segments] == [None]:
        yield Check(
            "no_segment",
            "warning",
            "Variants were chosen by segment, but no reward came with one, so nothing is "
            "personalised. Give update() the segment too.",
        )
    if periods and state.moved_within_period and state.policy != "even":
        yield Check(
            "moved_within_period",
            "note",
            "The shares also moved within periods, so the comparison holds only if the base level "
            "is steady within each. Keep periods as short as a day, or an hour on heavy traffic.",
        )
    if periods and state.tuning.half_life:
        yield Check(
            "half_life_unused",
            "note",
            "The half-life steers the traffic, but the variants' figures count all periods alike. "
            "If the best variant has changed, they can favour one that no longer is.",
        )
    if not uses_prior and set(state.priors) != {state.belief(None)}:
        yield Check(
            "priors_unused",
            "note",
            "The priors steer the traffic, and are no part of this result, which can take only one "
            "prior for all variants, and none with periods or segments.",
        )
    if retired := [name for place, name in enumerate(state.names) if place not in state.active]:
        message = f"Retired variants are compared with the rest: {listed(retired)}."
        yield Check("retired", "note", message)
