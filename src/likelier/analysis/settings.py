"""The options of an analysis, read from what users type."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from likelier.analysis.learnt import LearntPrior
from likelier.errors import InputError
from likelier.given import check_choice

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

    def __str__(self) -> str:
        return f"{100 * self.value:g}%" if self.relative else f"{self.value:g}"


@dataclass(frozen=True)
class Settings:
    """What `compare` and `analyze` share."""

    split: dict[str, float] | None
    threshold: Amount
    max_error: float | None
    single_look: bool
    pooling: str | None  # None lets the data decide
    priors: dict[str | None, object]  # by metric
    assume_model: bool
    classical: bool
    guardrail_margin: Amount

    @classmethod
    def parse(
        cls,
        split: Split | None = None,
        threshold: float | str | None = None,
        max_error: float | str | None = None,
        single_look: bool = False,
        pooling: str | None = None,
        prior: object = None,
        assume_model: bool = False,
        classical: bool = False,
        guardrail_margin: float | str | None = None,
    ) -> Self:
        """Check the options, alone and together."""
        if threshold is not None and max_error is not None:
            raise InputError("--threshold and --max-error are two rules for stopping. Give one.")
        check_choice("--pooling", pooling, "none", "partial", "robust")
        return cls(
            split=parse_split(split),
            threshold=_small_amount(threshold, "--threshold", _THRESHOLD),
            max_error=None if max_error is None else _max_error(max_error),
            single_look=single_look,
            pooling=pooling,
            priors={metric: _loaded(given) for metric, given in per_metric(prior).items()},
            assume_model=assume_model,
            classical=classical,
            guardrail_margin=_small_amount(guardrail_margin, "--guardrail-margin", _MARGIN),
        )

    def refuse_threshold_past_a_rate(self) -> None:
        """Where the metric is a rate, such a threshold has lost its percent sign."""
        if self.threshold.value >= 1:
            raise InputError(
                f"For a rate, --threshold must be below 1. Did you mean {self.threshold}%?"
            )


_THRESHOLD, _MARGIN = Amount(0.001, relative=True), Amount(0.05, relative=True)


def per_metric(given: object) -> dict[str | None, Any]:
    """Read {metric: value} or METRIC=VALUE. A value with no metric named comes under None."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
        return {None: given}
    return {name or None: value for name, _, value in (text.rpartition("=") for text in texts)}


def named_numbers(given: Mapping[str, float] | str, option: str, example: str) -> dict[str, float]:
    """Read NAME=NUMBER,NAME=NUMBER, or the same as a mapping."""
    pairs: list[tuple[str, float | str]]
    if isinstance(given, Mapping):
        pairs = [(str(name), number) for name, number in given.items()]
    else:
        pairs = [
            (name, x) for name, _, x in (part.rpartition("=") for part in str(given).split(","))
        ]
    names = {name.strip() for name, _ in pairs} - {""}
    if not names or len(names) < len(pairs):
        raise InputError(f"{option} takes each name once, as {example}, not {given!r}.")
    return {name.strip(): Amount.parse(number, option).value for name, number in pairs}


def _loaded(prior: object) -> object:
    """A prior's file, read. Text is a path unless it is all numbers."""
    if isinstance(prior, os.PathLike) or (
        isinstance(prior, str) and prior.strip("0123456789.,e+- ")
    ):
        return LearntPrior.load(prior)
    return prior


def _small_amount(given: float | str | None, option: str, default: Amount) -> Amount:
    if given is None:
        return default
    amount = Amount.parse(given, option)
    if amount.value <= 0 or (amount.relative and amount.value >= 1):
        raise InputError(
            f"{option} must be above 0 and below 100%, not {given}. Write it like {default} to be "
            "relative, or as a plain number for a difference in the metric itself."
        )
    return amount


def _max_error(given: float | str) -> float:
    chance = Amount.parse(given, "--max-error").value
    if not 0 < chance < 0.5:
        raise InputError(
            f"--max-error is the chance of a wrong choice, above 0 and below 50%, not {given}. "
            "Write it as 5% or 0.05."
        )
    return chance


def parse_split(given: Split | None) -> dict[str, float] | None:
    """The planned weights: empty for equal ones, and None for no plan."""
    if given is None:
        return {}
    if isinstance(given, str) and given == "any":
        return None
    weights = named_numbers(given, "--split", "A=90,B=10")
    if min(weights.values()) <= 0:
        raise InputError(f"--split needs each share to be above 0, not {given!r}.")
    return weights
