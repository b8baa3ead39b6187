"""What an analysis returns. Numbers are unrounded, and None where undefined."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, Self

import numpy as np

from likelier.analysis.records import UNSAVED, Record
from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.posterior import Posterior
from likelier.validation import Amount, find_name, find_pair, whole_number

Status = Literal["winner", "leader", "safe", "continue", "invalid"]
Reason = Literal[
    "proven",  # winner and leader
    "low_risk",  # safe
    "no_worse",  # safe
    "guardrail_harmed",  # safe
    "undecided",  # this and those below are continue
    "guardrail_pending",
    "too_little_data",
    "windows_open",
    "inconclusive",  # any of those above, at a single look
    "no_order",
    "no_spread",
    "no_shared_period",
    "filter_uneven",
    "segments_differ",
    "question",  # this and those below are invalid
    "check_failed",
    "not_analysed",
]
WAITING = ("undecided", "guardrail_pending", "too_little_data", "windows_open")  # for more data
Clearance = Literal["passed", "undecided", "failed"]  # of a guardrail
Interval = tuple[float, float]  # equal-tailed, at 95%

NO_DATES = "No column is plainly of dates. Name one with --time."
MOST_DRAWS = 10**8  # over all variants


@dataclass(frozen=True)
class Check:
    """Something about the data that the reader should know. An error makes the verdict invalid."""

    code: str
    level: Literal["error", "warning", "note"]
    message: str
    # Where it is a question, the options that would each answer it.
    answers: tuple[tuple[str, ...], ...] = field(
        default=(), repr=False, compare=False, metadata=UNSAVED
    )

    @classmethod
    def asking(cls, code: str, question: str, answers: Mapping[str, Sequence[str]]) -> Self:
        """An error that the user can lift, with the options for each case."""
        cases = (f"If {case}, add {shlex.join(options)}." for case, options in answers.items())
        return cls(code, "error", " ".join([question, *cases]), tuple(map(tuple, answers.values())))


@dataclass(frozen=True)
class Verdict:
    """What to do."""

    status: Status
    choice: str | None
    summary: str
    more_units: int | None = None  # over all variants, to reach what the summary says is next
    threshold: float | None = None  # the expected loss that counts as safe, in the metric's units
    reason: Reason = field(kw_only=True)


@dataclass(frozen=True)
class Share:
    """One category's share of one variant's units."""

    category: str
    observed: float | None
    estimate: float | None
    interval: Interval | None


@dataclass(frozen=True)
class VariantResult:
    """One variant's numbers on one metric."""

    name: str
    units: int
    observed: float | None
    estimate: float | None = None
    interval: Interval | None = None
    prob_best: float | None = None
    expected_loss: float | None = None
    prob_beats_control: float | None = None
    lift: float | None = None
    lift_interval: Interval | None = None
    proven: bool = False
    difference: float | None = None
    difference_interval: Interval | None = None
    impact: float | None = None
    impact_interval: Interval | None = None
    p_value: float | None = None
    confidence_interval: Interval | None = None
    buying_rate: float | None = None
    value_per_buyer: float | None = None
    shares: list[Share] | None = None
    guardrail_status: Clearance | None = None


@dataclass(frozen=True)
class SegmentVariant:
    """One variant's numbers in one segment. Its lift is pooled with the other segments'."""

    name: str
    units: int
    observed: float | None
    prob_beats_control: float | None = None
    lift: float | None = None
    lift_interval: Interval | None = None
    proven: bool = False


@dataclass(frozen=True)
class SegmentResult:
    """Every variant's numbers in one segment."""

    name: str
    column: str
    variants: list[SegmentVariant]


@dataclass(frozen=True)
class FaceValue:
    """The leading challenger's figures with no pooling, as a textbook calculator gives them."""

    variant: str
    lift: float | None
    prob_beats_control: float
    prob_best: float


@dataclass(frozen=True)
class ModelResult:
    """What charts need of a metric, beyond its figures. Variants go by their index."""

    posterior: Posterior | None
    unpooled: Posterior | None
    has_enough: list[bool]
    proven_worse: frozenset[int]
    ruled_out: frozenset[int]


@dataclass(frozen=True)
class MetricResult:
    """Every variant's numbers on one metric."""

    name: str
    kind: str
    pooling: str
    lower_is_better: bool
    guardrail: bool
    p_value: float | None
    variants: list[VariantResult]
    segments: list[SegmentResult]
    periods: int  # that the variants are compared within, or 0
    quantile: float | None  # for that kind
    variance_saved: float | None  # the share of it that covariates took away, if there are any
    covariates: list[str]
    margin: str | None  # a guardrail's
    face_value: FaceValue | None  # where the figures are pooled
    model: ModelResult = field(repr=False, compare=False, metadata=UNSAVED)


@dataclass(frozen=True)
class SegmentChoice:
    """The variant that looks best in one segment."""

    segment: str
    share: float  # of the traffic
    variant: str


@dataclass(frozen=True)
class Personalising:
    """What showing each segment its own variant gains over showing one variant to all."""

    single: str  # the variant that looks best for all
    gain: float  # for a unit, in the metric's units; above 0 is better, also where lower is
    interval: Interval
    choices: list[SegmentChoice]


@dataclass(frozen=True, repr=False)
class Result(Record):
    """The verdict, the checks, and each metric's numbers. The first metric decides the verdict."""

    control: str | None
    verdict: Verdict
    checks: list[Check]
    metrics: list[MetricResult]
    name: str | None = None  # among many experiments
    personalising: Personalising | None = None  # of a bandit with segments
    # As it stood on some earlier days, if that was asked for; or why that cannot be told.
    history: Mapping[date, "Result"] = field(default_factory=dict, compare=False, metadata=UNSAVED)
    no_history: str = field(default="", compare=False, metadata=UNSAVED)
    stray_dates: Sequence[str] = field(default=(), compare=False, metadata=UNSAVED)  # not in it

    def prob_better(
        self, variant: str, other: str, by: float | str = 0, metric: str | None = None
    ) -> float:
        """The chance that `variant` is better than `other` by at least a margin.

        A plain number is a difference in the metric, and "5%" is a share of the other's value. A
        negative margin asks whether the variant is at most that much worse.
        """
        chosen, posterior = self._posterior(metric)
        names = [each.name for each in chosen.variants]
        pair = find_pair(variant, other, names)
        if unknown := [names[x] for x in pair if chosen.variants[x].estimate is None]:
            raise InputError(f"There is no posterior for {unknown[0]}. See the result's checks.")
        margin = Amount.parse(by, "by")
        if chosen.kind == "rate" and abs(margin.value) > 1 and not margin.relative:
            raise InputError(f'Rates cannot differ by {by}. For a relative margin, write "{by}%".')
        shift = -margin.value if chosen.lower_is_better else margin.value
        if margin.relative and shift <= -1:
            raise InputError(
                f"A margin of {by} reaches zero or past it. Give it as a plain number."
            )
        above = posterior.prob_exceeds(*pair, shift, margin.relative)
        return 1 - above if chosen.lower_is_better else above

    def draws(
        self, count: int = 10_000, seed: int | None = None, metric: str | None = None
    ) -> dict[str, Array]:
        """Independent draws from the joint posterior, as an array for each variant in it."""
        chosen, posterior = self._posterior(metric)
        most = MOST_DRAWS // len(chosen.variants)
        count = whole_number(count, "count", 1, most)
        seed = None if seed is None else whole_number(seed, "seed", 0)
        values = posterior.draws(count, np.random.default_rng(seed)).T
        pairs = zip(chosen.variants, values, strict=True)
        return {variant.name: own for variant, own in pairs if variant.estimate is not None}

    def metric_named(self, name: str | None) -> MetricResult:
        """The metric that is meant: by default, the one that decides."""
        metrics = {each.name: each for each in self.metrics}
        return metrics[find_name(name or next(iter(metrics), ""), metrics, "metric")]

    def _posterior(self, metric: str | None) -> tuple[MetricResult, Posterior]:
        chosen = self.metric_named(metric)
        if (posterior := chosen.model.posterior) is None:
            raise InputError(f"There is no posterior for {chosen.name}. See the result's checks.")
        return chosen, posterior


class Results(Record, list[Result]):
    """Many experiments' results, each with its name."""
