"""What a simulation assumes: the variants' true values, and how their traffic comes in."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from likelier.analysis.options import named_numbers
from likelier.bandits.options import check_strata, numbers, variant_names
from likelier.errors import InputError, listed
from likelier.metrics import LARGEST_VALUE
from likelier.stats.arrays import Array
from likelier.stats.counts import MOST_UNITS
from likelier.validation import Amount, default_name, whole_number

_UPDATES, _RUNS = 200, 200  # by default
_MOST_UPDATES = 10**7  # of one run: from a quarter of an hour up
_MOST_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Traffic:
    """The size of a simulation, and when its policies learn. A step is one unit."""

    steps: int
    runs: int
    batch: int  # the steps from one update to the next
    delay: int  # the steps until a reward is known
    seed: int
    periods: int = 1  # of equal length, within which a policy compares

    @classmethod
    def parse(
        cls,
        steps: int,
        runs: int | None,
        batch: int | None,
        delay: int,
        seed: int | None,
        periods: int,
        truth: "Truth",
    ) -> Self:
        """Check the options, and refuse a simulation that is too large before any of it is done."""
        rows, segments, variants = truth.start.shape
        steps = whole_number(steps, "--steps", least=1)
        batch = -(-steps // _UPDATES) if batch is None else whole_number(batch, "--batch", least=1)
        runs = (
            (_RUNS if rows == 1 else rows)
            if runs is None
            else whole_number(runs, "--runs", least=1)
        )
        traffic = cls(
            steps,
            runs,
            min(batch, steps),
            whole_number(delay, "--delay", least=0),
            secrets.randbits(32) if seed is None else whole_number(seed, "--seed", least=0),
            min(whole_number(periods, "--periods", least=1), -(-steps // batch)),
        )
        check_strata(segments, traffic.periods, variants)
        if rows not in (1, runs):
            raise InputError(f"The table has {rows:,} rows, one for each run. Drop runs={runs}.")
        if steps > MOST_UNITS:
            raise InputError(f"The limit is {MOST_UNITS:,} steps. Lower --steps.")
        if steps // batch > _MOST_UPDATES:
            raise InputError(
                f"Each run would be updated more than {_MOST_UPDATES:,} times, which is the limit. "
                "Raise --batch, or lower --steps."
            )
        # A policy's own arrays, and up to two tables for each batch whose rewards are on their way.
        waiting = min(traffic.delay, steps) // batch
        has_strata = segments * traffic.periods > 1
        fitting = (200 + 20 * traffic.periods + 20 * variants) * has_strata
        cells = runs * segments * variants
        if 8 * (cells * (50 + 8 * waiting + fitting) + 200 * waiting) > _MOST_BYTES:
            raise InputError(
                f"{runs:,} runs of {variants:,} variants would take more than "
                f"{_MOST_BYTES / 1e9:g} GB of memory. Lower --runs"
                f"{' or --periods' if traffic.periods > 1 else ''}"
                f"{' or --delay, or raise --batch' if waiting else ''}."
            )
        return traffic


@dataclass(frozen=True)
class Truth:
    """Each variant's true rate or mean in each segment, with a row for all runs or for each."""

    names: list[str]
    segments: list[str]  # none, if all units are alike
    mix: Array  # each segment's share of the traffic
    start: Array  # (rows, segments, variants)
    drift: Amount
    change: Array  # from the first step to the last, at a steady pace
    sd: Array | None  # of normal rewards; None for rates
    lower_is_better: bool

    @classmethod
    def parse(
        cls,
        rates: Any,
        means: Any,
        sd: Any,
        drift: float | str,
        lower_is_better: bool,
        segments: Any = None,
    ) -> Self:
        """Check that the values are possible, from the first step to the last."""
        if (rates is None) == (means is None) or (means is None) != (sd is None):
            raise InputError("Give either --rates, as 0.2,0.25, or both --means and --sd.")
        given, option = (rates, "--rates") if means is None else (means, "--means")
        mix = _mix(segments, given, option)
        names, start = _by_segment(given, [*mix], option) if mix else _values(given, option)
        amount = Amount.parse(drift, "--drift")
        change = amount.value * (np.abs(start) if amount.relative else np.ones_like(start))
        least, greatest = (0, 1) if means is None else (-LARGEST_VALUE, LARGEST_VALUE)
        for values, mend in (
            (start, "Write 5% as 0.05 or 5%; for amounts, use --means and --sd."),
            (start + change, "That is where --drift would take it: make the drift smaller."),
        ):
            if (wrong := ~((least <= values) & (values <= greatest))).any():
                raise InputError(
                    f"A {'rate' if means is None else 'mean'} is from {least:g} to {greatest:g}, "
                    f"not {values[wrong][0]:g}. {mend}"
                )
        deviations = None if sd is None else np.array(numbers(sd, "--sd"))
        if deviations is not None and (
            len(deviations) not in (1, len(names)) or deviations.min() < 0
        ):
            raise InputError(
                f"--sd takes one number from 0 up for all variants, or one for each, not {sd!r}."
            )
        shares = np.array([*mix.values()] or [1.0])
        return cls(
            names,
            [*mix],
            shares / shares.sum(),
            start,
            amount,
            change,
            deviations,
            bool(lower_is_better),
        )

    @property
    def kind(self) -> str:
        """The kind of reward."""
        return "rate" if self.sd is None else "mean"


def _mix(segments: Any, given: Any, option: str) -> dict[str, float]:
    """Each segment's weight in the traffic. Values given by segment name the segments too."""
    if segments is None:
        if isinstance(given, str) and _has_rows(given):
            raise InputError(f"Name the segments of {option}, as --segments mobile=70%,desk=30%.")
        if not _is_by_segment(given):
            return {}
        segments = dict.fromkeys(given, 1)
    mix = named_numbers(segments, "--segments", "mobile=70%,desk=30%")
    if len(mix) < 2 or min(mix.values()) <= 0:
        raise InputError("--segments takes two or more, each with a share of the traffic above 0.")
    return mix


def _has_rows(text: str) -> bool:
    """Whether a / follows a number, and so is no part of a variant's name."""
    return bool(re.search(r"=[-\d.e% ]+/", text)) if "=" in text else "/" in text


def _is_by_segment(given: Any) -> bool:
    rows = given.values() if isinstance(given, Mapping) else []
    return any(isinstance(row, Mapping | list | tuple | np.ndarray) for row in rows)


def _by_segment(given: Any, segments: list[str], option: str) -> tuple[list[str], Array]:
    """The variants' names and values, from each segment's: a list, a mapping, or text with /."""
    if _is_by_segment(given):
        named = {str(name).strip(): row for name, row in given.items()}
        rows = [named[name] for name in segments] if named.keys() == set(segments) else []
    elif (table := _table(given)).ndim == 3:
        rows = [*table.swapaxes(0, 1)]
    else:
        rows = given.split("/") if isinstance(given, str) else given
    if not isinstance(rows, list | tuple | np.ndarray) or len(rows) != len(segments):
        raise InputError(
            f"{option} takes the variants of each of {listed(segments)} in turn, as 2%,3%/4%,3%."
        )
    parsed = [_values(row, option) for row in rows]
    names, first = parsed[0]
    if any(set(own) != set(names) or table.shape != first.shape for own, table in parsed):
        raise InputError(
            f"Every segment needs the same variants, and the first has {listed(names)}."
        )
    in_order = [table[..., [*map(own.index, names)]] for own, table in parsed]
    return names, np.concatenate(in_order, axis=1)


def _values(given: Any, option: str) -> tuple[list[str], Array]:
    """The variants' names, and a table of their values in one segment."""
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        named = named_numbers(given, option, "A=0.2,B=0.25")
        return variant_names(named), np.array([[[*named.values()]]])
    table = _table(given)
    if table.ndim != 2 or not table.size:
        table = np.array([numbers(given, option)])
    return variant_names(map(default_name, range(table.shape[1]))), table[:, None]


def _table(given: Any) -> Array:
    try:
        return np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        return np.zeros(0)
