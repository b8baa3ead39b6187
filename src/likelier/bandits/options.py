"""The options that a bandit and a simulation share, read from what users type."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from likelier.data.experiment import MOST_VARIANTS
from likelier.errors import InputError
from likelier.metrics import LARGEST_VALUE
from likelier.validation import Amount

_EPSILON = 0.1
MOST_SEGMENTS = 100
MOST_PERIODS = 10_000  # over a year of hours; more is likely a time given for a period
_MOST_VARIANTS_BY_SEGMENT, _MOST_CELLS = 100, 1_000_000  # a fit then takes some tenths of a second


@dataclass(frozen=True)
class Tuning:
    """The options of the policies."""

    epsilon: float = _EPSILON
    decay: float | None = None  # the rewards after which epsilon has halved
    floor: float = 0.0  # the least share of each variant
    least: float = 0.0  # of a reward
    greatest: float = 1.0
    half_life: float | None = None  # the age at which a period counts half

    @classmethod
    def parse(
        cls,
        policies: Collection[str],
        kind: str,
        epsilon: float | str | None,
        decay: float | None,
        floor: float | str,
        reward_range: Iterable[float] | str | None,
        half_life: float | None = None,
    ) -> Self:
        """Check the options against the policies and the kind of reward."""
        if (epsilon is not None or decay is not None) and "epsilon-greedy" not in policies:
            raise InputError("--epsilon and --decay are for epsilon-greedy. Name it, or drop them.")
        if reward_range is None and kind != "rate" and "ucb1" in policies:
            raise InputError(
                "ucb1 needs the least and greatest reward, as --reward-range 0,100. Give them, or "
                "use another policy."
            )
        if reward_range is not None and kind == "rate":
            raise InputError(
                "--reward-range is for means, as a rate's rewards are 0 or 1. Drop it."
            )
        ends = [0.0, 1.0] if kind == "rate" else [-LARGEST_VALUE, LARGEST_VALUE]
        if reward_range is not None:
            ends = numbers(reward_range, "--reward-range")
            if len(ends) != 2 or ends[0] >= ends[1]:
                raise InputError(
                    f"--reward-range is the least and the greatest reward, as 0,100, not "
                    f"{reward_range!r}."
                )
        return cls(
            _EPSILON if epsilon is None else _share(epsilon, "--epsilon"),
            None if decay is None else positive(decay, "--decay"),
            _share(floor, "--floor"),
            ends[0],
            ends[1],
            None if half_life is None else positive(half_life, "--half-life"),
        )

    def check_floor(self, variants: int) -> None:
        """Refuse floors that add up to more than all the traffic."""
        if variants * self.floor > 1:
            raise InputError(
                f"{variants:,} variants cannot each get {100 * self.floor:g}% of the traffic. "
                "Lower --floor, or have fewer."
            )


def check_strata(segments: int, periods: int, variants: int) -> None:
    """Refuse more segments or periods than can be fitted while a visitor waits."""
    if segments > MOST_SEGMENTS:
        raise InputError(
            f"A bandit keeps at most {MOST_SEGMENTS} segments. A segment is a kind of visitor, "
            "such as a device, and not an id: put the rare ones together."
        )
    if periods > MOST_PERIODS:
        raise InputError(
            f"A bandit keeps at most {MOST_PERIODS:,} periods. Use longer ones, such as days."
        )
    cells = segments * periods * variants
    if segments > 1 and (variants > _MOST_VARIANTS_BY_SEGMENT or cells > _MOST_CELLS):
        raise InputError(
            f"With segments, the limits are {_MOST_VARIANTS_BY_SEGMENT} variants and "
            f"{_MOST_CELLS:,} combinations of segment, period and variant, and there would be "
            f"{variants:,} and {cells:,}. Use fewer variants or segments, or longer periods."
        )


def generator(seed: int | None) -> np.random.Generator:
    """Random numbers that are unrelated to `default_rng(seed)`.

    A user may draw rewards with that, and they would then depend on the choices' own draws.
    """
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(b"likelier")))


def variant_names(given: Iterable[object]) -> list[str]:
    """The variants' names as text: two or more, and no two alike."""
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise InputError(f'Give the variants as a list, like ["A", "B"], not {given!r}.')
    names = [str(name) for name in given]
    if not 2 <= len(names) <= MOST_VARIANTS:
        raise InputError(f"Give from 2 to {MOST_VARIANTS:,} variants, not {len(names):,}.")
    if not all(name.strip() for name in names):
        raise InputError("A variant has no name. Give it one.")
    if len(set(names)) < len(names):
        raise InputError(
            f"Two variants are named {max(names, key=names.count)!r}. Give each its own name."
        )
    return names


def numbers(given: Any, option: str) -> list[float]:
    """Read one number or several, also as text like 0.02,3%."""
    parts = given.split(",") if isinstance(given, str) else given
    parts = parts if isinstance(parts, Iterable) and not isinstance(parts, Mapping) else [parts]
    found = [Amount.parse(part, option).value for part in parts]
    if any(abs(number) > LARGEST_VALUE for number in found):
        raise InputError(f"{option} takes numbers up to {LARGEST_VALUE:g}. Use a larger unit.")
    return found


def positive(given: float, option: str) -> float:
    """A number above zero, of a size that can be computed with."""
    number = Amount.parse(given, option).value
    if not (number > 0 and abs(math.log(number)) <= 2 * math.log(LARGEST_VALUE)):
        raise InputError(f"{option} takes a number above 0, of ordinary size, not {given!r}.")
    return number


def _share(given: float | str, option: str) -> float:
    share = Amount.parse(given, option).value
    if not 0 <= share <= 1:
        raise InputError(f"{option} is a share from 0 to 1, like 0.05 or 5%, not {given!r}.")
    return share
