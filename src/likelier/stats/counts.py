"""The summary of a rate: successes and units."""

import numpy as np

from likelier.errors import InputError
from likelier.stats.arrays import Array

# Past this, rounding in the log density would reach the ninth decimal of a probability.
MOST_UNITS = 10**12


class Counts:
    """Each variant's successes and units, as arrays of floats, and what follows from them."""

    def __init__(self, successes: Array, units: Array) -> None:
        self.successes, self.units = successes, units
        self.failures: Array = units - successes
        self.mean: Array = successes / np.maximum(units, 1.0)  # zero where there are no units
        self.variance: Array = self.mean * (1.0 - self.mean)  # of one unit's outcome
        self.total_units = sum(units.tolist())
        won = sum(successes.tolist())
        # The rarer outcome sets the scale, so that retention and churn get the same answers.
        self.rarer_count: float = min(won, self.total_units - won)
        self.rarer_rate: float = self.rarer_count / max(self.total_units, 1)


def check_counts(successes: float, trials: float, owner: str) -> None:
    """Refuse counts that cannot have been observed, naming their owner."""
    if not (successes >= 0 and trials >= 0):
        mend = "Counts must be numbers, and cannot be negative."
    elif trials > MOST_UNITS:
        mend = f"The limit is {MOST_UNITS:,} trials."
    elif successes > trials:
        mend = "There cannot be more successes than trials: are the two swapped?"
    elif successes % 1 or trials % 1:
        mend = "Counts must be whole numbers: give the number of successes, not a rate."
    else:
        return
    raise InputError(f"{owner} has {successes:,.15g} successes of {trials:,.15g} trials. {mend}")
