"""Numbers as people read them. Nothing small is shown as 0, and nothing uncertain as 100%."""

import math
from collections.abc import Iterable, Sequence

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
    """A lift, or an end of its interval. One just above -100% is not rounded to it."""
    if lift == -1:
        return "-100%"
    if -1 < lift < -0.99:
        return f"-{chance(-lift).removeprefix('>')}"
    if abs(lift) > 999.99:  # as over a control with no successes
        return ">+99,999%" if lift > 0 else "<-99,999%"
    if abs(lift) < 1e-4 * min(interval[1] - interval[0], 1):  # no more than the solver's error
        return "+0%"
    return f"{'-' if lift < 0 else '+'}{significant(100 * abs(lift), 2)}%"


def signed_amounts(value: float, interval: tuple[float, float]) -> list[str]:
    """A change and the ends of its interval, all to the third digit of that interval's width."""
    width = interval[1] - interval[0]
    if not 1e-12 <= width < 1e12:
        return [f"{x:+.1e}" for x in (value, *interval)]
    places = 2 - math.floor(math.log10(width))
    return [f"{round(x, places):+,.{max(places, 0)}f}" for x in (value, *interval)]


def margin_in_words(margin: object, kind: str) -> str:
    """A guardrail's margin. For a rate, a plain number is a difference."""
    is_points = kind == "rate" and not str(margin).endswith("%")
    return f"{100 * float(str(margin)):g} percentage points" if is_points else str(margin)


class Display:
    """One metric's figures, shown finely enough to tell its narrowest interval's ends apart."""

    def __init__(self, kind: str, intervals: Iterable[Sequence[float]]) -> None:
        self.is_rate = kind == "rate"
        self._narrowest = min((high - low for low, high in intervals), default=0)
        self._narrowest = (
            max(self._narrowest, 1e-10) if self.is_rate and self._narrowest else self._narrowest
        )
        # Under this, a loss is negligible beside the estimates' own uncertainty.
        self.least_loss = 10.0 ** (math.floor(math.log10(self._narrowest or 1e-100)) - 4)

    def value(self, value: float) -> str:
        """A value of the metric."""
        if self.is_rate:
            return percent(value, self._narrowest or min(value, 1 - value) / 10)
        decimals = _decimals(self._narrowest, 2) if self._narrowest else _decimals(value, 4)
        return f"{value:z,.{decimals}f}"

    def difference(self, value: float, digits: int = 2) -> str:
        """A difference in it: for a rate, in percentage points."""
        return significant(100 * value if self.is_rate else value, digits)

    def loss(self, loss: float, digits: int = 2) -> str:
        """An expected loss, or a bound on a negligible one."""
        small = loss < self.least_loss
        return f"<{self.difference(self.least_loss, 1)}" if small else self.difference(loss, digits)


def _decimals(value: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
