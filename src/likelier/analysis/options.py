"""The options of an analysis, read from what users type."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

from likelier.analysis.priors.learnt import LearntPrior
from likelier.data.options import DesignOptions, TableOptions
from likelier.errors import InputError
from likelier.metrics.parsing import Metrics
from likelier.options import Option
from likelier.stats.counts import MOST_UNITS
from likelier.validation import Amount, check_choice, whole_number

Split = Mapping[str, float] | str


Number = float | str
PerMetric = Mapping[str, Any] | Sequence[str] | None
Names = bool | str | Collection[str]
_REPEATED = list[str] | None

SplitOption = Annotated[
    Split | None,
    Option("Data", "SHARES", "The planned traffic, as A=90,B=10, or any. By default equal."),
]
POOLINGS = ("none", "partial", "robust")
PoolingOption = Annotated[
    str | None, Option("Model", "HOW", "none, partial, or robust, which is the default.")
]
ThresholdOption = Annotated[
    Number | None,
    Option(
        "Verdict",
        "AMOUNT",
        "The expected loss too small to care about: relative like the default, 0.1%, or a "
        "difference in the metric like 0.0005.",
    ),
]
NoWorseOption = Annotated[
    Number | None,
    Option("Verdict", "AMOUNT", "Ship a variant once it is proven at most this much worse, as 1%."),
]
MaxErrorOption = Annotated[
    Number | None,
    Option("Verdict", "CHANCE", "Stop instead when the chance of a mistake is under this, as 1%."),
]


@dataclass(frozen=True, kw_only=True)
class VerdictOptions:
    """What turns summaries into a result, as the user gave it. The properties have read it."""

    control: Annotated[
        str | None, Option("Data", "NAME", "The variant that the others are measured against.")
    ] = None
    split: SplitOption = None
    threshold: ThresholdOption = None
    max_error: MaxErrorOption = None
    single_look: Annotated[
        bool, Option("Verdict", None, "The size was fixed beforehand, and this is the only look.")
    ] = False
    no_worse_than: NoWorseOption = None
    impact: Annotated[
        int | None, Option("Verdict", "UNITS", "Say what it is worth over so many future units.")
    ] = None
    guardrail_margin: Annotated[
        Number | None,
        Option("Verdict", "AMOUNT", "The harm to a guardrail that can be borne. By default 5%."),
    ] = None
    pooling: PoolingOption = None
    prior: Annotated[
        object,
        Option(
            "Model",
            "PRIOR",
            "A file from learn-prior; or [METRIC=]NUMBERS, as 3,97 for a rate near 3%, which "
            "turns pooling off.",
            _REPEATED,
        ),
    ] = None
    scores: Annotated[
        Mapping[str, float] | str | None,
        Option("Model", "SCORES", "The categories' scores, as poor=1,fair=2,good=3."),
    ] = None
    assume_model: Annotated[
        bool,
        Option("Model", None, "Trust that bare totals are Poisson counts or exponential times."),
    ] = False
    classical: Annotated[
        bool, Option("Output", None, "Add classical p-values and normal confidence intervals.")
    ] = False

    def __post_init__(self) -> None:
        if self.threshold is not None and self.max_error is not None:
            raise InputError("--threshold and --max-error are two rules for stopping. Give one.")
        check_choice("--pooling", self.pooling, *POOLINGS)
        if self.impact is not None:
            whole_number(self.impact, "--impact", 1, MOST_UNITS)
        # A mistake in one is told before any data is read.
        _ = self.planned_split, self.loss_limit, self.error_limit, self.priors, self.margin
        _ = self.bearable_harm

    @cached_property
    def planned_split(self) -> dict[str, float] | None:
        return parse_split(self.split)

    @cached_property
    def loss_limit(self) -> Amount:
        return _small_amount(self.threshold, "--threshold", _THRESHOLD)

    @cached_property
    def error_limit(self) -> float | None:
        return None if self.max_error is None else _max_error(self.max_error)

    @cached_property
    def margin(self) -> Amount:
        return _small_amount(self.guardrail_margin, "--guardrail-margin", _MARGIN)

    def margin_of(self, own: Number | None) -> Amount:
        """A guardrail's margin, where it may have one of its own."""
        return _small_amount(own, "A guardrail's margin", self.margin)

    @cached_property
    def bearable_harm(self) -> Amount | None:
        given = self.no_worse_than
        return None if given is None else _small_amount(given, "--no-worse-than", _HARM)

    @cached_property
    def priors(self) -> dict[str | None, object]:
        """By metric."""
        return {metric: _loaded(given) for metric, given in per_metric(self.prior).items()}

    @property
    def category_scores(self) -> dict[str, float] | None:
        example = "poor=1,fair=2,good=3"
        return None if self.scores is None else named_numbers(self.scores, "--scores", example)

    def refuse_amounts_past_a_rate(self) -> None:
        """Where the metric is a rate, such a threshold or margin has lost its percent sign."""
        if (
            (margin := self.bearable_harm)
            and not margin.relative
            and margin.value > _WIDEST_FOR_A_RATE
        ):
            raise InputError(
                f"For a rate, --no-worse-than {margin} is {100 * margin.value:g} percentage "
                f"points. Did you mean {margin}%?"
            )
        if self.loss_limit.value >= 1:
            raise InputError(
                f"For a rate, --threshold must be below 1. Did you mean {self.loss_limit}%?"
            )


@dataclass(frozen=True, kw_only=True)
class CompareOptions(VerdictOptions):
    """The options of `compare`."""

    kind: Annotated[
        str | None, Option("Data", "KIND", "revenue, count or duration, if not a rate or a mean.")
    ] = None
    precision: Annotated[
        float | None, Option("Model", "N", "One over a unit's variance, if that is known.")
    ] = None
    lower_is_better: Annotated[
        bool, Option("Verdict", None, "The metric is of something bad, such as churn.")
    ] = False
    higher_is_better: Annotated[
        bool, Option("Verdict", None, "It is of something good, which is the default.")
    ] = False
    guardrail_margin: None = field(default=None, init=False)


@dataclass(frozen=True, kw_only=True)
class MetricOptions(TableOptions):
    """What `analyze` and `learn_prior` share."""

    metric: Annotated[
        Metrics | None,
        Option(
            "Data",
            "[KIND:]COL",
            "An outcome: a column, an event or an SQL expression. The kind is rate, mean, revenue, "
            "count, duration, category, median or a percentile like p95; a ratio is ratio:NUM/DEN. "
            "Repeat it for more; the first decides the verdict.",
            _REPEATED,
        ),
    ] = None
    sd: Annotated[
        PerMetric,
        Option(
            "Data", "[METRIC=]COL", "The standard deviations of totals that are means.", _REPEATED
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class LearnOptions(MetricOptions):
    """The options of `learn_prior`."""

    split: SplitOption = None


@dataclass(frozen=True, kw_only=True)
class AnalyzeOptions(VerdictOptions, DesignOptions, MetricOptions):
    """The options of `analyze`."""

    config: Annotated[
        str | os.PathLike[str] | None,
        Option("Data", "FILE", "A team's TOML file of options and metrics. These override it."),
    ] = None
    metrics: Annotated[
        Metrics | None,
        Option(None, None, 'Metrics with names of your own, as {"bought": Rate("has_order")}.'),
    ] = None
    events: Annotated[
        object,
        Option(
            "Events",
            "FILE",
            "What units did. The first table then holds assignments, and a metric names an event.",
            _REPEATED,
        ),
    ] = None
    guardrail: Annotated[
        Metrics | None,
        Option("Verdict", "[KIND:]COL", "A metric that must not get worse.", _REPEATED),
    ] = None
    lower_is_better: Annotated[
        Names,
        Option("Verdict", "COL", "This metric is of something bad, such as churn.", _REPEATED),
    ] = False
    higher_is_better: Annotated[
        Names,
        Option("Verdict", "COL", "This one is of something good, if that is in doubt.", _REPEATED),
    ] = False
    covariate: Annotated[
        PerMetric,
        Option(
            "Model",
            "[METRIC=]COL",
            "A number or label from before the test, to decide in fewer units. Repeat it for more.",
            _REPEATED,
        ),
    ] = None
    precision: Annotated[
        PerMetric | float,
        Option("Model", "[METRIC=]N", "One over a unit's variance, if that is known.", _REPEATED),
    ] = None
    history: Annotated[
        bool, Option(None, None, "Also decide the test on up to 20 earlier dates, for charts.")
    ] = False
    progress: Annotated[
        Callable[[Sequence[str]], Iterable[str]],
        Option(
            None, None, "Wraps the experiments' names as they are worked through, as tqdm does."
        ),
    ] = iter


_THRESHOLD, _MARGIN = Amount(0.001, relative=True), Amount(0.05, relative=True)
_WIDEST_FOR_A_RATE = 0.2
_HARM = Amount(0.01, relative=True)  # only an example


def per_metric(given: object) -> dict[str | None, Any]:
    """Read {metric: value} or METRIC=VALUE. A value with no metric named comes under None."""
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
        return {} if given is None else {None: given}
    return {name or None: value for name, _, value in (text.rpartition("=") for text in texts)}


def per_metric_pairs(given: PerMetric) -> list[tuple[str | None, str]]:
    """The same, where a metric can have several values."""
    each = [given] if isinstance(given, Mapping | str) else given or []
    return [
        (name, value)
        for one in each
        for name, values in per_metric(one).items()
        for value in ([values] if isinstance(values, str) else values)
    ]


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
