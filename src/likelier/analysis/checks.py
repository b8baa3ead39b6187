"""What a reader should know about the rows and the traffic before trusting the numbers."""

from collections.abc import Iterator

from likelier.analysis.numbers import percent, significant
from likelier.analysis.result import Check
from likelier.data.experiment import Experiment
from likelier.errors import InputError, count_of, find_name, listed
from likelier.stats.classical import split_p_value

_MISMATCH = 0.001  # strict, since the check is run at every look and stops the test


def split_checks(experiment: Experiment, split: dict[str, float] | None) -> Iterator[Check]:
    """An error if the traffic strays from its plan by more than chance allows."""
    if split is None:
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
        f"{percent(expected[worst] / total)} would give about {expected[worst]:,.0f}. Chance does "
        "that in under 1 test in 1,000, so look for a fault in assignment or logging. If this "
        "split was intended, state it with --split NAME=SHARE,... or use --split any.",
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
            f"unit ({experiment.identical_rows:,} identical), so that each unit counts once.",
        )
    for metric, rows in experiment.empty_cells.items():
        if rows:
            action = "Left out" if missing == "drop" else "Counted as zero"
            yield Check(
                "missing_outcomes", "note", f"{action} {count_of(rows, 'row')} with no {metric}."
            )
    for name, cap in experiment.caps.items():
        message = f"Capped {name} at {significant(cap, 3)} in all variants."
        yield Check("capped", "note", f"{message} Its figures are of the capped values.")
