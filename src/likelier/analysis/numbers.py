"""Numbers as people read them. Nothing small is shown as 0, and nothing uncertain as 100%."""

import math
from collections.abc import Iterable

_LEAST_CHANCE = 1e-5


def significant(value: float, digits: int) -> str:
    """A number in plain digits, with at least this many significant ones."""
    if value and not 1e-12 <= abs(value) < 1e12:
        return f"{value:.1e}"
    return f"{value:,.{_decimals(value, digits)}f}"


def percent(share: float, precision: float = 0) -> str:
    """A share as a percentage, to the second digit of `precision`, and clear of 0% and 100%."""
    from_an_end = 100 * min(abs(share), abs(1 - share))
    decimals = _decimals(100 * precision, 2)
    if precision and 0 < from_an_end < 10.0 ** -(decimals + 3):
        least = 10.0**-decimals
        return f"<{least:.{decimals}f}%" if share < 0.5 else f">{100 - least:.{decimals}f}%"
    return f"{100 * share:.{max(decimals, _decimals(from_an_end, 2))}f}%"


def chance(probability: float) -> str:
    """A probability, which is never certain."""
    if probability < _LEAST_CHANCE:
        return "<0.001%"
    if probability > 1 - _LEAST_CHANCE:
        return ">99.999%"
    return f"{100 * probability:.{max(_decimals(100 * min(probability, 1 - probability), 1), 1)}f}%"


def signed_percent(lift: float, interval: tuple[float, float]) -> str:
    """A lift, or an end of its interval. It stays above -100%, as no rate is known to be zero."""
    if lift < -0.99:
        return f"-{chance(-lift).removeprefix('>')}"
    if lift > 999.99:  # as over a control with no successes
        return ">+99,999%"
    if abs(lift) < 1e-4 * min(interval[1] - interval[0], 1):  # no more than the solver's error
        return "+0%"
    return f"{'-' if lift < 0 else '+'}{significant(100 * abs(lift), 2)}%"


def points(loss: float, least: float = 0) -> str:
    """A difference between rates, in percentage points, or a bound if it is under `least`."""
    return f"<{significant(100 * least, 1)}" if loss < least else significant(100 * loss, 2)


def least_loss(intervals: Iterable[tuple[float, float]]) -> float:
    """The power of ten under which a loss is negligible beside the rates' own uncertainty."""
    narrowest = max(min(high - low for low, high in intervals), 1e-10)
    return 10.0 ** (math.floor(math.log10(narrowest)) - 4)


def _decimals(value: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
