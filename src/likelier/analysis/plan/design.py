"""The test that a plan is for, read from what users type."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likelier.analysis.options import VerdictOptions
from likelier.analysis.verdict.no_harm import refuse_sure_margin, room_within
from likelier.errors import InputError
from likelier.metrics import LARGEST_VALUE
from likelier.stats.arrays import Array
from likelier.validation import Amount, whole_number

MOST_VARIANTS, MOST_DAYS, MOST_DAILY_UNITS = 30, 1_000, 10**9


@dataclass(frozen=True)
class PlannedTest:
    """The truth, the traffic and the rule for stopping."""

    kind: str
    baseline: float
    lift: float  # negative for a fall
    improved: float  # the rate or mean of the variant that has the lift
    sd: float | None
    daily_units: int
    variants: int
    threshold: Amount | None
    max_error: float | None
    no_worse_than: Amount | None
    lower_is_better: bool
    days: int
    seed: int

    @classmethod
    def parse(
        cls,
        baseline: float | str,
        lift: float | str | None,
        daily_units: int | None,
        variants: int,
        sd: float | None,
        lower_is_better: bool,
        threshold: float | str | None,
        max_error: float | str | None,
        no_worse_than: float | str | None,
        days: int,
        seed: int,
    ) -> Self:
        """Check the options, alone and together."""
        settings = VerdictOptions(
            threshold=threshold, max_error=max_error, no_worse_than=no_worse_than
        )
        if daily_units is None or (lift is None and no_worse_than is None):
            raise InputError("A plan needs --daily-units, and --lift or --no-worse-than.")
        lift, level = lift or 0, Amount.parse(baseline, "--baseline").value
        share = _lift(lift, lower_is_better, is_a_gain=no_worse_than is None)
        improved = level + share * abs(level)
        if sd is None:
            _check_rates(level, improved, baseline, lift)
            settings.refuse_amounts_past_a_rate()
            if settings.bearable_harm:
                refuse_sure_margin(settings.bearable_harm, level, -1 if lower_is_better else 1)
        else:
            sd = Amount.parse(sd, "--sd").value
            _check_means(level, improved, sd)
        return cls(
            kind="rate" if sd is None else "mean",
            baseline=level,
            lift=share,
            improved=improved,
            sd=sd,
            daily_units=whole_number(daily_units, "--daily-units", 1, MOST_DAILY_UNITS),
            variants=whole_number(variants, "--variants", 2, MOST_VARIANTS),
            threshold=settings.loss_limit if max_error is None else None,
            max_error=settings.error_limit,
            no_worse_than=settings.bearable_harm,
            lower_is_better=bool(lower_is_better),
            days=whole_number(days, "--days", 1, MOST_DAYS),
            seed=whole_number(seed, "--seed", 0, 2**32),
        )

    @property
    def sign(self) -> int:
        """-1 where lower is better."""
        return -1 if self.lower_is_better else 1

    @property
    def truth(self) -> Array:
        """Each variant's rate or mean. The control is the first, and the last has the lift."""
        return np.array([self.baseline] * (self.variants - 1) + [self.improved])

    @property
    def are_right(self) -> Array:
        """Which choices meet the aim: the best variant, or else any that is within the margin."""
        truth, margin = self.truth, self.no_worse_than
        if margin is None:
            return np.array([False] * (self.variants - 1) + [True])
        room = room_within(margin, truth, truth[:1], self.sign)
        are_within: Array = room > 1e-9 * abs(self.baseline)
        are_within[0] = not are_within[1:].any()
        return are_within


def _lift(given: float | str, lower_is_better: bool, is_a_gain: bool) -> float:
    lift = Amount.parse(given, "--lift")
    if abs(lift.value) >= 1 and not lift.relative:
        raise InputError(f"--lift is a share of the baseline. Did you mean {lift}%?")
    if not is_a_gain:
        return lift.value
    if not lift.value:
        raise InputError("--lift is the smallest change that matters, such as 10%, so not 0.")
    if lift.value < 0 and not lower_is_better:
        raise InputError(
            f"A --lift of {given} is a fall. If that is the aim, add --lower-is-better."
        )
    return -abs(lift.value) if lower_is_better else lift.value


def _check_rates(level: float, improved: float, baseline: float | str, lift: float | str) -> None:
    if not 0 < level < 1:
        raise InputError(
            f"A rate is above 0% and below 100%, so --baseline cannot be {baseline}. Write it "
            "like 3% or 0.03. For a mean, give its standard deviation with --sd."
        )
    if not 0 < improved < 1:
        raise InputError(
            f"A lift of {lift} would take the rate from {100 * level:g}% to {100 * improved:g}%. "
            "Give a smaller --lift."
        )


def _check_means(level: float, improved: float, sd: float) -> None:
    if not level:
        raise InputError("A lift is a share of the baseline, so --baseline cannot be 0.")
    sizes = (abs(level), abs(improved - level) or sd, sd)
    if not (1 / LARGEST_VALUE < min(sizes) <= max(sizes) < LARGEST_VALUE and sd > 1e-9 * sizes[0]):
        raise InputError(
            f"A mean of {level:g} with a standard deviation of {sd:g} cannot be planned for. --sd "
            "is how much single units differ: above 0, and in the units of --baseline."
        )
