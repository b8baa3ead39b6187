"""What a reader should know about the rows before trusting the numbers."""

from collections.abc import Iterator

from likelier.analysis.display import significant
from likelier.analysis.result import Check
from likelier.data.experiment import Experiment
from likelier.errors import count_of


def row_checks(experiment: Experiment) -> Iterator[Check]:
    """What was left out or combined on the way from rows to units."""
    yield from (Check(note.code, "note", note.message) for note in experiment.notes)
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
    for name, cap in experiment.caps.items():
        message = f"Capped {name} at {significant(cap, 3)}, above zero and below, in all variants."
        yield Check("capped", "note", f"{message} Its figures are of the capped values.")
