"""A bandit's rewards, analysed as an experiment."""

from dataclasses import replace
from functools import reduce

import numpy as np

from likelier.analysis.control import choose_control
from likelier.analysis.evaluation import Evaluation
from likelier.analysis.result import Check, Result
from likelier.analysis.settings import Settings
from likelier.bandits.state import State
from likelier.data.experiment import Experiment
from likelier.errors import count_of, listed
from likelier.stats.posterior import Array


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

    base, notes = choose_control(state.names, control, user_ordered=True)
    whole = experiment(state.tally.table, {})
    if len(state.periods) > 1:  # within a single period, the comparison is of the plain sums
        rewards = whole.units.sum()
        whole = experiment(
            np.array(reduce(state.tally.merged, state.periods.values())),  # type: ignore[arg-type]
            {name: experiment(table, {}) for name, table in state.periods.items()},
        )
        if left_out := rewards - whole.units.sum():
            message = f"The result leaves out {count_of(left_out, 'reward')} given with no period."
            notes.append(Check("no_period", "warning", message))

    prior = state.shared_prior
    if len(set(state.priors)) > 1:
        prior = None
        message = "The variants' own priors steer the traffic, and are no part of this result."
        notes.append(Check("priors_unused", "note", message))
    if retired := [name for i, name in enumerate(state.names) if i not in state.active]:
        message = f"Retired variants are compared with the rest: {listed(retired)}."
        notes.append(Check("retired", "note", message))

    settings = Settings.parse("any", threshold, max_error, False, pooling, prior, False, False)
    lower = whole.metrics if state.tally.lower_is_better else ()
    adapted = state.policy != "even" or state.variants_changed
    return Evaluation(whole, base, settings, notes, lower, adapted=adapted).result()
