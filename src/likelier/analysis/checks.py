"""What a reader should know about the data before trusting the numbers."""

from collections.abc import Iterator

import numpy as np

from likelier.analysis.numbers import percent
from likelier.analysis.rates import ENOUGH_OUTCOMES, Assessment
from likelier.analysis.result import Check
from likelier.analysis.settings import Settings
from likelier.data.experiment import Experiment
from likelier.errors import InputError, count_of, find_name, listed
from likelier.stats.classical import split_p_value

_MISMATCH = 0.001  # strict, since the check is run at every look and stops the test


def split_checks(experiment: Experiment, split: dict[str, float] | None) -> Iterator[Check]:
    """An error if the traffic strays from its plan by more than chance allows."""
    if split is None:
        return
    names, units = experiment.variants, experiment.units
    weights = np.ones(len(names))
    if split:
        planned = _planned(split, names)
        # A planned variant with no rows at all is the plainest mismatch there is.
        names = names + [name for name in planned if name not in names]
        units = np.pad(units, (0, len(names) - len(units)))
        weights = np.array([planned[name] for name in names])
    shares = weights / weights.sum()
    if split_p_value(units, shares) >= _MISMATCH:
        return
    expected = units.sum() * shares
    worst = ((units - expected) ** 2 / expected).argmax()
    yield Check(
        "split_mismatch",
        "error",
        f"The traffic does not match {'the planned' if split else 'an equal'} split: "
        f"{names[worst]} has {count_of(units[worst], 'unit')}, where a share of "
        f"{percent(shares[worst])} would give about {expected[worst]:,.0f}. Chance does that in "
        "under 1 test in 1,000, so look for a fault in assignment or logging. If this split was "
        "intended, state it with --split NAME=SHARE,... or use --split any.",
    )


def _planned(split: dict[str, float], variants: list[str]) -> dict[str, float]:
    if unplanned := [name for name in variants if name not in split]:
        split = {find_name(name, variants, "variant"): share for name, share in split.items()}
        unplanned = [name for name in variants if name not in split]
    if unplanned:
        raise InputError(f"--split gives no share to {listed(unplanned)}. Name every variant.")
    return split


def row_checks(experiment: Experiment, missing: str | None) -> Iterator[Check]:
    """What was left out or combined on the way from rows to units."""
    if experiment.conflicts:
        yield Check(
            "unit_conflict",
            "warning",
            f"Left out {count_of(experiment.conflicts, 'unit')} seen in more than one variant. "
            "Each unit should keep its variant: check how they are assigned.",
        )
    if experiment.repeated_rows:
        yield Check(
            "repeated_units",
            "note",
            f"Combined {count_of(experiment.repeated_rows, 'row')} with an earlier row of the same "
            f"unit ({experiment.identical_rows:,} identical). A unit counts once, as a yes if any "
            "of its rows is.",
        )
    for metric, rows in experiment.empty_outcomes.items():
        if rows:
            action = "Left out" if missing == "drop" else "Counted as zero"
            yield Check(
                "missing_outcomes", "note", f"{action} {count_of(rows, 'row')} with no {metric}."
            )


def metric_checks(assessment: Assessment, settings: Settings) -> Iterator[Check]:
    """Where a metric has too little data for a verdict, or for pooling."""
    metric = assessment.metric
    pairs = zip(metric.variants, assessment.has_enough, strict=True)
    if starved := [variant.name for variant, enough in pairs if not enough]:
        yield Check(
            "too_little_data",
            "warning",
            f"Too little data on {metric.name} in {listed(starved)}. A variant can be chosen or "
            f"proven once it has the units to expect {ENOUGH_OUTCOMES} of each outcome.",
        )
    if settings.pooling == "partial" and metric.pooling == "none":
        yield Check(
            "not_pooled",
            "warning",
            f"The estimates of {metric.name} are not pooled: that needs a variant that has seen "
            "both outcomes.",
        )
