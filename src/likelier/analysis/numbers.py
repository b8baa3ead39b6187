"""Numbers as people read them. Nothing small is shown as 0, and nothing uncertain as 100%."""

import math

_LEAST_CHANCE = 1e-6
_LEAST_LOSS = 1e-12  # below this, the integrals' own rounding shows


def significant(value: float, digits: int) -> str:
    """A number in plain digits, with at least this many significant ones."""
    if value and not 1e-12 <= abs(value) < 1e12:
        return f"{value:.1e}"
    return f"{value:,.{_decimals(value, digits)}f}"


def percent(share: float, precision: float | None = None) -> str:
    """A share as a percentage, to the second digit of `precision`, and clear of 0% and 100%."""
    from_an_end = 100 * min(abs(share), abs(1 - share))
    decimals = max(_decimals(from_an_end, 2), _decimals(100 * (precision or 0), 2))
    return f"{100 * share:.{min(decimals, 12)}f}%"


def chance(probability: float) -> str:
    """A probability, which is never certain."""
    if probability < _LEAST_CHANCE:
        return "<0.0001%"
    if probability > 1 - _LEAST_CHANCE:
        return ">99.9999%"
    return f"{100 * probability:.{max(_decimals(100 * min(probability, 1 - probability), 1), 1)}f}%"


def signed_percent(lift: float) -> str:
    """A lift. It stays above -100%, since no rate is known to be zero."""
    if lift < -0.99:
        return f"-{chance(-lift).removeprefix('>')}"
    return f"{'-' if lift < 0 else '+'}{significant(100 * abs(lift), 2)}%"


def points(loss: float) -> str:
    """A difference between rates, in percentage points."""
    return f"<{100 * _LEAST_LOSS:.10f}" if loss < _LEAST_LOSS else significant(100 * loss, 2)


def _decimals(value: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
