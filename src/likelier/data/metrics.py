"""What a user asks to have measured. A kind says what its column holds, and how rows combine."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

from likelier.errors import InputError


@dataclass(frozen=True)
class Metric:
    """A column of no stated kind: a rate if it holds only yes and no, and else a mean."""

    column: str

    kind: ClassVar[str] = ""
    holds: ClassVar[str] = "a finite number"
    least: ClassVar[float] = -math.inf
    whole: ClassVar[bool] = False
    combine: ClassVar[str | None] = None  # one unit's rows; None leaves it to the user

    def roles(self) -> dict[str, str]:
        """The columns to read, by what each is for."""
        return {"value": self.column}


@dataclass(frozen=True)
class Rate(Metric):
    """The share of units with a yes in this column or, for totals, of the successes it counts."""

    kind, holds, least, whole, combine = "rate", "a yes or a no", 0, True, "max"


@dataclass(frozen=True)
class Mean(Metric):
    """The mean of a column over units.

    Args:
        covariate: A column from before the experiment, which narrows the posterior.
        sd: Where rows are totals, the column of standard deviations. `column` then holds means.
        precision: One over the variance of a unit's value, where that is known.
    """

    _: KW_ONLY
    covariate: str | None = None
    sd: str | None = None
    precision: float | None = None

    kind = "mean"

    def __post_init__(self) -> None:
        if self.precision is not None and not 0 < self.precision < math.inf:
            raise InputError(
                f"A precision is one over a variance, so above 0, not {self.precision}."
            )

    def roles(self) -> dict[str, str]:
        extra = {"covariate": self.covariate, "sd": self.sd}
        return super().roles() | {role: name for role, name in extra.items() if name is not None}


@dataclass(frozen=True)
class Revenue(Mean):
    """Value for each unit, with a unit's rows added up and zero for those who did not buy."""

    kind, combine = "revenue", "sum"


@dataclass(frozen=True)
class Count(Mean):
    """Events for each unit, with a unit's rows added up."""

    kind, holds, least, whole, combine = "count", "a whole number from 0 up", 0, True, "sum"


@dataclass(frozen=True)
class Duration(Mean):
    """The mean of a length of time."""

    kind, holds, least = "duration", "a number from 0 up", 0


@dataclass(frozen=True)
class Ratio(Mean):
    """One column's total over another's, such as orders per session, with the user as the unit."""

    denominator: str

    kind, combine = "ratio", "sum"

    def roles(self) -> dict[str, str]:
        return {"value": self.column, "denominator": self.denominator} | super().roles()


@dataclass(frozen=True)
class Category(Metric):
    """Each category's share of the units and, where categories have scores, the mean score.

    Args:
        scores: Each category's score. Categories that are numbers need none.
    """

    _: KW_ONLY
    scores: Mapping[str, float] | None = None

    kind = "category"


KINDS: dict[str, type[Metric]] = {
    kind.kind: kind for kind in (Rate, Mean, Revenue, Count, Duration, Ratio, Category)
}

Metrics = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]


def parse_metrics(metrics: Metrics | None) -> dict[str, Metric]:
    """Name each metric, by its key or else by its column. Text is `[KIND:]COLUMN`."""
    if metrics is None:
        return {}
    if isinstance(metrics, Mapping):
        return {str(name): _parse(metric) for name, metric in metrics.items()}
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    named: dict[str, Metric] = {}
    for metric in map(_parse, metrics if several else [metrics]):  # type: ignore[arg-type]
        name = metric.column + (f"/{metric.denominator}" if isinstance(metric, Ratio) else "")
        named[name if named.get(name, metric) == metric else f"{metric.kind}:{name}"] = metric
    return named


def of_events(metric: Metric, name: str) -> tuple[str, str]:
    """The event that a name means, and how a unit's such events add up: any, count or sum."""
    event = name.removesuffix(".value")
    if type(metric) in (Metric, Rate):
        return event, "any"
    return event, "count" if isinstance(metric, Count | Ratio) and event == name else "sum"


def with_setting(metric: Metric, setting: str, value: object) -> Metric:
    """A metric with one more keyword set. One of no stated kind takes the kind that fits."""
    kind = Category if setting == "scores" else Mean
    if type(metric) is Metric:
        metric = kind(metric.column)
    if not isinstance(metric, kind):
        raise InputError(
            f"--{setting} is not for a {metric.kind}. Use {kind.kind}:{metric.column}."
        )
    return replace(metric, **{setting: value})  # type: ignore[arg-type]


def _parse(metric: object) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise InputError(f"{metric!r} is not a metric. Give a column's name, or Rate(column).")
    kind, colon, column = metric.partition(":")
    if not colon or kind not in KINDS:
        return Metric(metric)
    if KINDS[kind] is not Ratio:
        return KINDS[kind](column)
    if column.count("/") != 1:
        raise InputError(f"A ratio takes two columns, as ratio:orders/sessions, not {metric!r}.")
    numerator, denominator = column.split("/")
    return Ratio(numerator, denominator)
