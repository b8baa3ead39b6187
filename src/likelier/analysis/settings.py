"""The options of an analysis, read from what users type."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from likelier.errors import InputError
from likelier.stats.beta import Beta

Prior = Beta | tuple[float, float] | str
Split = Mapping[str, float] | str


@dataclass(frozen=True)
class Amount:
    """A threshold or a margin: absolute, or relative to something."""

    value: float
    relative: bool

    @classmethod
    def parse(cls, given: float | str, option: str) -> Self:
        """Read a plain number as absolute, and a percentage as relative."""
        text = str(given).strip()
        relative = text.endswith("%")
        try:
            value = float(text.removesuffix("%"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{option} takes a number like 0.01 or 1%, not {given!r}.")
        return cls(value / 100 if relative else value, relative)


@dataclass(frozen=True)
class Settings:
    """What `compare` and `analyze` share."""

    split: dict[str, float] | None  # planned weights: empty for equal ones, None for no plan
    threshold: Amount
    max_error: float | None
    single_look: bool
    pooling: str | None  # None lets the data decide
    prior: Beta
    classical: bool

    @classmethod
    def parse(
        cls,
        split: Split | None,
        threshold: float | str | None,
        max_error: float | str | None,
        single_look: bool,
        pooling: str | None,
        prior: Prior | None,
        classical: bool,
    ) -> Self:
        """Check the options, alone and together."""
        if threshold is not None and max_error is not None:
            raise InputError("--threshold and --max-error are two rules for stopping. Give one.")
        if pooling not in (None, "none", "partial"):
            raise InputError(f"--pooling is none or partial, not {pooling!r}.")
        if prior is not None and pooling == "partial":
            raise InputError("Pooling learns its prior from the variants. Drop it, or --prior.")
        return cls(
            split=_split(split),
            threshold=_DEFAULT_THRESHOLD if threshold is None else _threshold(threshold),
            max_error=None if max_error is None else _max_error(max_error),
            single_look=single_look,
            pooling=pooling if prior is None else "none",
            prior=FLAT_PRIOR if prior is None else _prior(prior),
            classical=classical,
        )


_DEFAULT_THRESHOLD = Amount(0.001, relative=True)
FLAT_PRIOR = Beta(1, 1)


def _threshold(given: float | str) -> Amount:
    threshold = Amount.parse(given, "--threshold")
    if not 0 < threshold.value < 1:
        raise InputError(
            f"--threshold must be above 0 and below 1, not {given}. Write 0.1% for a share of the "
            "rate, or 0.0005 for a difference in the rate itself."
        )
    return threshold


def _max_error(given: float | str) -> float:
    chance = Amount.parse(given, "--max-error").value
    if not 0 < chance < 0.5:
        raise InputError(
            f"--max-error is the chance of a wrong choice, above 0 and below 50%, not {given}. "
            "Write it as 5% or 0.05."
        )
    return chance


def _prior(given: Prior) -> Beta:
    if isinstance(given, Beta):
        return given
    try:
        a, b = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        raise InputError(f"--prior takes two numbers, like 3,97, not {given!r}.") from None
    return Beta(a, b)


def _split(given: Split | None) -> dict[str, float] | None:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = [(str(name), weight) for name, weight in given.items()]
    elif str(given) == "any":
        return None
    else:
        pairs = [part.rpartition("=")[::2] for part in str(given).split(",")]  # type: ignore[misc]
    if not all(name.strip() for name, _ in pairs):
        raise InputError(f"--split takes any, or shares like A=90,B=10, not {given!r}.")
    weights = {name.strip(): Amount.parse(weight, "--split").value for name, weight in pairs}
    if len(weights) < len(pairs) or min(weights.values(), default=0) <= 0:
        raise InputError(f"--split needs each variant once, with a share above 0, not {given!r}.")
    return weights
