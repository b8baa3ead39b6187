"""Whether the traffic was split as planned."""

from collections.abc import Iterator

import numpy as np

from likelier.analysis.numbers import percent
from likelier.analysis.result import Check
from likelier.data.experiment import Experiment
from likelier.errors import InputError, count_of, listed
from likelier.given import find_name
from likelier.stats.classical import Stray, split_p_value

_MISMATCH = 0.001  # strict, since the check is run at every look and stops the test
_FAULT = "Chance does that in under 1 test in 1,000, so look for a fault in assignment or logging."

TRAFFIC_ADAPTED = Check(
    "traffic_adapted",
    "warning",
    "A bandit shifted the traffic, so the variants were seen at different times, and a change over "
    "time would pass for a difference between them. No win can be proven, and the other numbers "
    "hold only if nothing changed. Give update() a period, such as the date, to compare within "
    "periods.",
)


def split_checks(experiment: Experiment, split: dict[str, float] | None) -> Iterator[Check]:
    """An error if the traffic strays from its plan by more than chance allows."""
    if split is None:
        return
    if experiment.periods and not split:
        yield from _recorded_checks(experiment)
        return
    units = dict(zip(experiment.variants, experiment.units.tolist(), strict=True))
    weights = _planned(split, experiment.variants) if split else dict.fromkeys(units, 1.0)
    # A planned variant with no rows at all is the plainest mismatch there is.
    seen = {name: units.get(name, 0) for name in weights}
    total = sum(seen.values())
    scale = total / sum(weights.values())
    expected = {name: scale * weight for name, weight in weights.items()}
    if split_p_value([*seen.values()], [*expected.values()]) >= _MISMATCH:
        return
    worst = max(seen, key=lambda name: (seen[name] - expected[name]) ** 2 / expected[name])
    yield Check(
        "split_mismatch",
        "error",
        f"The traffic does not match {'the planned' if split else 'an equal'} split: "
        f"{worst} has {count_of(seen[worst], 'unit')}, where a share of "
        f"{percent(expected[worst] / total)} would give about {expected[worst]:,.0f}. {_FAULT} "
        "If this split was intended, state it with --split NAME=SHARE,... or use --split any.",
    )


def _recorded_checks(experiment: Experiment) -> Iterator[Check]:
    """The same, against the chances that were recorded in each period."""
    periods = {name: x for name, x in experiment.periods.items() if x.probabilities is not None}
    if not periods:
        return
    units, chances = np.array([(x.units, x.probabilities) for x in periods.values()]).swapaxes(0, 1)
    worst = Stray(units, chances)
    if worst.p_value >= _MISMATCH:
        return
    where = (
        "Over all periods" if worst.period is None else f"In period {[*periods][worst.period]!r}"
    )
    yield Check(
        "split_mismatch",
        "error",
        f"The traffic does not match the recorded probabilities. {where}, "
        f"{experiment.variants[worst.variant]} has {count_of(worst.seen, 'unit')}, where they "
        f"would give about {worst.expected:,.0f}. {_FAULT} If the probabilities are rounded, or "
        "changed within a period, mend them or use --split any.",
    )


def _planned(split: dict[str, float], variants: list[str]) -> dict[str, float]:
    if unplanned := [name for name in variants if name not in split]:
        split = {find_name(name, variants, "variant"): share for name, share in split.items()}
        unplanned = [name for name in variants if name not in split]
    if unplanned:
        raise InputError(f"--split gives no share to {listed(unplanned)}. Name every variant.")
    return split
