"""The count, mean and spread of some numbers, which add up as their sets would."""

from typing import Any, NamedTuple, Self


class Values(NamedTuple):
    """One set of numbers as floats, or many sets as arrays."""

    units: Any = 0
    mean: Any = 0.0
    squares: Any = 0.0  # of the numbers' distances from their mean

    @classmethod
    def of(cls, units: float, mean: float, sd: float) -> Self:
        """From a sample's standard deviation."""
        return cls(units, mean, max(units - 1, 0) * sd**2)

    def __add__(self, other: "Values") -> "Values":  # type: ignore[override]
        """Both sets as one. Only differences are squared, so an offset costs nothing."""
        units, gap = self.units + other.units, other.mean - self.mean
        share = other.units / (units + (units == 0))
        squares = self.squares + other.squares + gap**2 * self.units * share
        return Values(units, self.mean + gap * share, squares)

    @property
    def variance(self) -> Any:
        """The sample variance, which is zero for a single number."""
        return self.squares / ((self.units - 1) * (self.units > 1) + (self.units <= 1))
