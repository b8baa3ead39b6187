"""An experiment's summaries: all that the rest of the product sees of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from likelier.errors import InputError, listed
from likelier.stats.counts import Counts, check_counts
from likelier.stats.posterior import Array

MOST_VARIANTS = 1_000


@dataclass(frozen=True)
class Experiment:
    """Each variant's units and each metric's counts, with what reading the rows turned up."""

    variants: list[str]
    units: Array
    metrics: dict[str, Counts]
    repeated_rows: int = 0  # beyond each unit's first
    identical_rows: int = 0
    conflicts: int = 0  # units seen in two variants, and left out
    empty_outcomes: dict[str, int] = field(default_factory=dict)  # by metric

    def __post_init__(self) -> None:
        if len(self.variants) < 2:
            found = f"only one, {listed(self.variants)}" if self.variants else "none"
            raise InputError(f"A comparison needs at least two variants, and there is {found}.")
        if len(self.variants) > MOST_VARIANTS:
            raise InputError(f"There are more than {MOST_VARIANTS:,} variants, which is the limit.")
        seen = set()
        for name in self.variants:
            if not name.strip():
                raise InputError("A variant has no name. Give it one.")
            if name in seen:
                raise InputError(f"Two variants are named {name!r}. Give each its own name.")
            seen.add(name)

    @classmethod
    def from_pairs(cls, pairs: Mapping[str, tuple[float, float]]) -> Self:
        """An experiment of one rate, from each variant's (successes, trials)."""
        if not isinstance(pairs, Mapping):
            raise InputError('Give the counts as a dictionary: {"A": (27, 1055), "B": (45, 1057)}.')
        table = [_checked_pair(str(name), pair) for name, pair in pairs.items()]
        successes, units = np.array(table).reshape(-1, 2).T
        return cls([str(name) for name in pairs], units, {"rate": Counts(successes, units)})


def _checked_pair(name: str, pair: tuple[float, float]) -> tuple[float, float]:
    try:
        successes, trials = map(_number, pair)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"Variant {name!r} has {pair!r}. Give two numbers: (successes, trials)."
        ) from None
    check_counts(successes, trials, f"Variant {name!r}")
    return successes, trials


def _number(count: float) -> float:
    if isinstance(count, str | bytes):  # float would read "2.000" as two
        raise TypeError
    return float(count)
