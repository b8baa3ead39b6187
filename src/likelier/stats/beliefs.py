"""Conjugate beliefs about an amount or a category: priors and, once updated, posteriors."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtri, stdtrit

from likelier.errors import InputError, listed
from likelier.stats.arrays import Array
from likelier.stats.values import Values


@dataclass(frozen=True)
class Student:
    """A belief about a mean of unknown spread, worth this many units of this mean and deviation.

    It is the normal-inverse-gamma. With no units it is the reference prior.

    >>> Student().update(1).update([2, 6])
    Student(units=3, mean=3.0, sd=2.6457513110645907)
    """

    units: float = 0
    mean: float = 0.0
    sd: float = 0.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.units + self.mean + self.sd) and min(self.units, self.sd) >= 0):
            raise InputError(
                f"{self.units:g} units with mean {self.mean:g} and standard deviation {self.sd:g} "
                "are impossible. All must be finite, and only the mean can be negative."
            )

    def update(self, values: ArrayLike) -> Self:
        """The belief after one value, or a sequence of them."""
        seen = _values(values)
        if not len(seen):
            return self
        sd = float(seen.std(ddof=1)) if len(seen) > 1 else 0.0
        return self + Student(len(seen), float(seen.mean()), sd)

    def __add__(self, other: "Student") -> Self:
        """Both sets of units as one."""
        if not (self.units and other.units):
            return self if self.units else replace(self, **vars(other))
        both = Values.of(self.units, self.mean, self.sd) + Values.of(
            other.units, other.mean, other.sd
        )
        return type(self)(
            both.units, both.mean, math.sqrt(both.variance) if both.units > 1 else 0.0
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The equal-tailed 95% interval of the mean: unbounded until there is some spread."""
        if self.units <= 1 or not self.sd:
            return -math.inf, math.inf
        reach = float(stdtrit(self.units - 1, 0.975)) * self.sd / math.sqrt(self.units)
        return self.mean - reach, self.mean + reach


@dataclass(frozen=True)
class Normal:
    """A belief about a mean, with this mean and deviation, for values of known precision.

    >>> Normal(0, 1).update([3, 3], precision=4)
    Normal(mean=2.6666666666666665, sd=0.3333333333333333)
    """

    mean: float = 0.0
    sd: float = math.inf

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and self.sd > 0):
            raise InputError(f"{self} needs a finite mean and a standard deviation above 0.")

    def update(self, values: ArrayLike, precision: float = 1.0) -> Self:
        """The belief after one value or a sequence of them, each of variance 1 / precision."""
        if not 0 < precision < math.inf:
            raise InputError(f"A precision is one over a variance, so above 0, not {precision}.")
        seen = _values(values)
        if not len(seen):
            return self
        gained = precision * len(seen)
        total = self.sd**-2 + gained
        return type(self)(
            self.mean + (float(seen.mean()) - self.mean) * gained / total, total**-0.5
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The equal-tailed 95% interval."""
        reach = float(ndtri(0.975)) * self.sd
        return self.mean - reach, self.mean + reach


@dataclass(frozen=True)
class Gamma:
    """A belief about how often events come, worth this many events in this much exposure.

    >>> Gamma(2, 1).update([3, 0, 4])  # three units' counts
    Gamma(events=9.0, exposure=4.0)
    >>> Gamma(2, 1).update(1, exposure=7.5)  # one duration
    Gamma(events=3.0, exposure=8.5)
    """

    events: float = 0.0
    exposure: float = 0.0

    def __post_init__(self) -> None:
        if not (0 <= self.events < math.inf and 0 <= self.exposure < math.inf):
            raise InputError(f"{self} needs two finite numbers that are not negative.")

    def update(self, events: ArrayLike, exposure: ArrayLike = 1) -> Self:
        """The belief after these events, each count of them in its own exposure."""
        counts, spans = np.broadcast_arrays(_values(events), _values(exposure))
        if (counts < 0).any() or (spans < 0).any():
            raise InputError("Counts and durations cannot be negative.")
        return type(self)(self.events + float(counts.sum()), self.exposure + float(spans.sum()))

    @property
    def mean(self) -> float:
        """The expected events in one unit of exposure: unbounded until there is some."""
        return self.events / self.exposure if self.exposure else math.inf

    @property
    def interval(self) -> tuple[float, float]:
        """The equal-tailed 95% interval of that."""
        if not (self.events and self.exposure):
            return 0.0, math.inf
        low, high = gammaincinv(self.events, [0.025, 0.975]) / self.exposure
        return float(low), float(high)


@dataclass(frozen=True)
class Dirichlet:
    """A belief about the shares of categories, worth these units in each.

    >>> die = Dirichlet(dict.fromkeys(range(1, 7), 1)).update(6).update([6, 2, 6])
    >>> die.mean[6]
    0.4
    """

    units: Mapping[Any, float]

    def __post_init__(self) -> None:
        if len(self.units) < 2 or not all(0 < units < math.inf for units in self.units.values()):
            raise InputError("A Dirichlet needs two categories or more, each with units above 0.")

    def update(self, categories: Any) -> Self:
        """The belief after one unit's category, or a sequence of them."""
        several = isinstance(categories, Iterable) and not isinstance(categories, str)
        seen = Counter(categories if several else [categories])
        if unknown := [str(category) for category in seen if category not in self.units]:
            raise InputError(
                f"The categories are {listed(map(str, self.units))}, not {listed(unknown)}."
            )
        return type(self)(
            {category: units + seen[category] for category, units in self.units.items()}
        )

    @property
    def mean(self) -> dict[Any, float]:
        """Each category's expected share."""
        total = sum(self.units.values())
        return {category: units / total for category, units in self.units.items()}


def _values(values: ArrayLike) -> Array:
    try:
        seen = np.asarray(values, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"An update takes numbers: {error}.") from None
    if not np.isfinite(seen).all():
        raise InputError("An update takes finite numbers, not NaN or infinity.")
    return seen
