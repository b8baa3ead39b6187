"""How a table is to be read."""

from collections.abc import Collection
from dataclasses import dataclass

from likelier.data.metrics import Metric
from likelier.errors import InputError


@dataclass(frozen=True)
class Request:
    """The options of `analyze` that concern the rows, with columns as the user named them."""

    variant: str | None
    metrics: dict[str, Metric]
    trials: str | None = None
    unit: str | None = None
    by: str | None = None
    segment: str | None = None
    missing: str | None = None
    combine: str | None = None
    cap: float | None = None  # a quantile
    guardrails: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.missing not in (None, "zero", "drop"):
            raise InputError(f"--missing is zero or drop, not {self.missing!r}.")
        if self.combine not in (None, "sum", "mean", "first"):
            raise InputError(f"--combine is sum, mean or first, not {self.combine!r}.")
        if self.cap is not None and not 0.5 < self.cap < 1:
            raise InputError("--cap is a quantile between 50% and 100%, such as 99.9%.")
        if self.trials and (self.unit not in (None, "none") or self.combine or self.cap):
            raise InputError(
                "--trials is for rows of totals, and --unit, --combine and --cap are for rows of "
                "units. Give only one sort."
            )
