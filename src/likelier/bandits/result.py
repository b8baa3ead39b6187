"""A bandit's rewards, analysed as an experiment."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from likelier.analysis.control import choose_control
from likelier.analysis.evaluation import Aims, evaluate
from likelier.analysis.options import VerdictOptions
from likelier.analysis.result import Check, Result
from likelier.bandits.state import State
from likelier.data.experiment import Experiment
from likelier.errors import count_of, listed
from likelier.stats.arrays import Array


def analyse(
    state: State,
    control: str | None,
    threshold: float | str | None,
    max_error: float | str | None,
    pooling: str | None,
) -> Result:
    """The result of all the variants, the retired too, compared within periods if there are any."""

    def experiment(table: Array, periods: dict[str, Experiment]) -> Experiment:
        measured = replace(state.tally, table=table).measured()
        return Experiment(
            state.names, measured.summary.units, {state.kind: measured}, periods=periods
        )

    whole = experiment(state.tally.table, {})
    if len(state.periods) > 1:  # within a single period, the comparison is of the plain sums
        summed = reduce(lambda x, y: np.array(state.tally.merged(x, y)), state.periods.values())
        whole = experiment(summed, {name: experiment(x, {}) for name, x in state.periods.items()})
    is_shared = set(state.priors) == {state.shared_prior}
    prior = state.shared_prior if is_shared and not whole.periods else None
    settings = VerdictOptions(
        split="any", threshold=threshold, max_error=max_error, pooling=pooling, prior=prior
    )
    base, notes = choose_control(state.names, control, user_ordered=True)
    notes += _checks(state, whole, uses_prior=prior is not None)
    lower = whole.metrics if state.tally.lower_is_better else ()
    adapted = bool(whole.units.any()) and (state.policy != "even" or state.variants_changed)
    return evaluate(whole, settings, Aims(base, lower, adapted=adapted), notes)


def _checks(state: State, whole: Experiment, uses_prior: bool) -> Iterator[Check]:
    if left_out := state.tally.units.sum() - whole.units.sum():
        message = f"The result leaves out {count_of(left_out, 'reward')} given with no period."
        yield Check("no_period", "warning", message)
    if whole.periods and state.moved_within_period and state.policy != "even":
        yield Check(
            "moved_within_period",
            "note",
            "The shares also moved within periods, so the comparison holds only if the base level "
            "is steady within each. Keep periods as short as a day, or an hour on heavy traffic.",
        )
    if not uses_prior and set(state.priors) != {state.belief(None)}:
        yield Check(
            "priors_unused",
            "note",
            "The priors steer the traffic, and are no part of this result, which can take only one "
            "prior for all variants, and none with periods.",
        )
    if retired := [name for place, name in enumerate(state.names) if place not in state.active]:
        message = f"Retired variants are compared with the rest: {listed(retired)}."
        yield Check("retired", "note", message)
