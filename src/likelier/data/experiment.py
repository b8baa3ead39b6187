"""An experiment's summaries: all that the rest of the product sees of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from likelier.data.figures import Measured, from_given
from likelier.errors import InputError, listed
from likelier.stats.posterior import Array

MOST_VARIANTS = 1_000


class Note(NamedTuple):
    """Something that was taken for granted, or passed over, in reading the rows."""

    code: str
    message: str


@dataclass(frozen=True)
class Experiment:
    """Each variant's units and each metric's summary, with what reading the rows turned up."""

    variants: list[str]
    units: Array
    metrics: dict[str, Measured]
    segments: dict[str, "Experiment"] = field(default_factory=dict)
    periods: dict[str, "Experiment"] = field(default_factory=dict)  # by when units came in
    probabilities: Array | None = None  # in a period: each variant's recorded chance, NaN if unseen
    repeated_rows: int = 0  # beyond each unit's first
    identical_rows: int = 0
    conflicts: int = 0  # units seen in two variants, and left out
    empty_cells: dict[str, int] = field(default_factory=dict)  # by column
    caps: dict[str, float] = field(default_factory=dict)  # by metric
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.variants) < 2:
            found = f"only one, {listed(self.variants)}" if self.variants else "none"
            raise InputError(f"A comparison needs at least two variants, and there is {found}.")
        if len(self.variants) > MOST_VARIANTS:
            raise InputError(f"There are more than {MOST_VARIANTS:,} variants, which is the limit.")
        if not all(name.strip() for name in self.variants):
            raise InputError("A variant has no name. Give it one.")

    @classmethod
    def of_one_metric(
        cls,
        given: Mapping[Any, Any],
        kind: str | None,
        precision: float | None,
        scores: Mapping[str, float] | None,
    ) -> Self:
        """An experiment from each variant's own figures."""
        if not isinstance(given, Mapping):
            raise InputError('Give the counts as a dictionary: {"A": (27, 1055), "B": (45, 1057)}.')
        named = {}
        for name, figures in given.items():
            if str(name) in named:
                raise InputError(f"Two variants are named {str(name)!r}. Give each its own name.")
            named[str(name)] = figures
        measured = from_given(named, kind, precision, scores)
        return cls(list(named), measured.summary.units, {measured.kind: measured})
