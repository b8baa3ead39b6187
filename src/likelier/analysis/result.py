"""What an analysis returns. Numbers are unrounded, and None where undefined."""

from dataclasses import dataclass, field
from typing import Any, Literal

from likelier.analysis.settings import Amount
from likelier.errors import InputError, find_name
from likelier.stats.margins import prob_exceeds
from likelier.stats.posterior import Posterior

Status = Literal["winner", "leader", "safe", "continue", "invalid"]


@dataclass(frozen=True)
class Check:
    """Something about the data that the reader should know. An error makes the verdict invalid."""

    code: str
    level: Literal["error", "warning", "note"]
    message: str


@dataclass(frozen=True)
class Verdict:
    """What to do."""

    status: Status
    choice: str | None
    summary: str
    more_units: int | None = None  # over all variants, to reach what the summary says is next
    threshold: float | None = None  # the expected loss that counts as safe, as a rate


@dataclass(frozen=True)
class VariantResult:
    """One variant's numbers on one metric. Intervals are equal-tailed, at 95%."""

    name: str
    units: int
    observed: float | None
    estimate: float
    interval: tuple[float, float]
    prob_best: float
    expected_loss: float
    prob_beats_control: float | None
    lift: float | None
    lift_interval: tuple[float, float] | None
    proven: bool
    p_value: float | None = None
    confidence_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class MetricResult:
    """Every variant's numbers on one metric."""

    name: str
    kind: str
    pooling: str
    lower_is_better: bool
    p_value: float | None
    variants: list[VariantResult]
    posterior: Posterior = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The metric as plain data."""
        plain = vars(self) | {"variants": [_plain(variant) for variant in self.variants]}
        del plain["posterior"]
        return plain


@dataclass(frozen=True, repr=False)
class Result:
    """The verdict, the checks, and each metric's numbers. The first metric decides the verdict."""

    control: str
    verdict: Verdict
    checks: list[Check]
    metrics: list[MetricResult]

    def prob_better(
        self, variant: str, other: str, by: float | str = 0, metric: str | None = None
    ) -> float:
        """The chance that `variant` is better than `other` by at least a margin.

        A plain number is a difference in the rate, and "5%" is a share of the other's rate. A
        negative margin asks whether the variant is at most that much worse.
        """
        metrics = {each.name: each for each in self.metrics}
        chosen = (
            self.metrics[0] if metric is None else metrics[find_name(metric, metrics, "metric")]
        )
        names = [each.name for each in chosen.variants]
        pair = [names.index(find_name(name, names, "variant")) for name in (variant, other)]
        if pair[0] == pair[1]:
            raise InputError(f"Both variants are {variant!r}. Name two different ones.")
        margin = Amount.parse(by, "by")
        if abs(margin.value) > 1 and not margin.relative:
            raise InputError(f'Rates cannot differ by {by}. For a relative margin, write "{by}%".')
        shift = -margin.value if chosen.lower_is_better else margin.value
        if margin.relative and shift <= -1:
            raise InputError(
                f"A margin of {by} reaches zero or past it. Give it as a plain number."
            )
        above = prob_exceeds(chosen.posterior, pair[0], pair[1], shift, margin.relative)
        return 1 - above if chosen.lower_is_better else above

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        return {
            "control": self.control,
            "verdict": _plain(self.verdict),
            "checks": [_plain(check) for check in self.checks],
            "metrics": [metric.to_dict() for metric in self.metrics],
        }

    def render(self, format: str = "table") -> str:
        """The result as text: a table, json, csv or markdown."""
        from likelier.report import render  # noqa: PLC0415 - the report is the layer above

        return render(self, format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from likelier.report import to_html  # noqa: PLC0415 - the report is the layer above

        return to_html(self)


def _plain(record: object) -> dict[str, Any]:
    return {key: list(x) if type(x) is tuple else x for key, x in vars(record).items()}
