"""Priors as users give them: an object, or its numbers."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from likelier.errors import InputError, listed
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Dirichlet, Gamma, Normal, Student
from likelier.stats.families.beta import Beta

Belief = TypeVar("Belief", Beta, Student, Normal, Gamma)

_LEAST_SHARE_PRIOR = 0.5  # the mean score's density is an approximation that needs this much


def as_belief(given: object, default: Belief) -> Belief:
    """The prior for a metric, which must be of the default's family."""
    family = type(default)
    if given is None or isinstance(given, family):
        return given or default
    names = [field.name for field in fields(family)]
    numbers = _numbers(given)
    if len(numbers) != len(names):
        raise InputError(
            f"This metric's --prior is a {family.__name__}, given as the numbers "
            f"{','.join(names).upper()}, not {given!r}."
        )
    return family(*numbers)


def as_dirichlet(given: object, labels: list[str]) -> Array:
    """The units that a prior adds to each category."""
    if isinstance(given, Dirichlet):
        units = {str(label): count for label, count in given.units.items()}
        numbers = [units.get(label, 0) for label in labels] if len(units) == len(labels) else []
    else:
        numbers = [1.0] if given is None else _numbers(given)
    if len(numbers) not in (1, len(labels)) or not all(
        _LEAST_SHARE_PRIOR <= x <= 1e12 for x in numbers
    ):
        raise InputError(
            f"This metric's --prior is one number from {_LEAST_SHARE_PRIOR} up for all categories, "
            f"or one for each of {listed(labels)}, not {given!r}."
        )
    return np.array(numbers)


def _numbers(given: Any) -> list[float]:
    parts = given.split(",") if isinstance(given, str) else np.atleast_1d(given)
    try:
        return [float(part) for part in parts]
    except (TypeError, ValueError):
        return []
