"""The options that describe metrics, gathered onto the metrics themselves."""

from collections.abc import Collection
from dataclasses import replace

from likelier.analysis.options import AnalyzeOptions, per_metric
from likelier.data.request import Request
from likelier.errors import InputError
from likelier.metrics.parsing import Metrics, parse_metrics, with_setting
from likelier.validation import Amount, find_name


def describe_metrics(request: Request, metrics: Metrics, options: AnalyzeOptions) -> Request:
    """The request with all its metrics, which of them are guardrails, and their directions."""
    described, guards = parse_metrics(metrics), parse_metrics(options.guardrail)
    if not described:
        raise InputError("Name at least one metric.")
    first = next(iter(described))
    if first in guards:
        raise InputError(f"{first!r} decides the verdict, so it cannot be a guardrail too.")
    described |= {
        name: guard for name, guard in guards.items() if name not in described or guard.kind
    }
    # A metric is meant by its own name or by its column's.
    names = {each.column: name for name, each in reversed(described.items())} | {
        x: x for x in described
    }

    def find(wanted: str | None) -> str:
        return first if wanted is None else names[find_name(wanted, names, "metric")]

    for setting in ("covariate", "sd", "precision"):
        for wanted, value in per_metric(getattr(options, setting)).items():
            if setting == "precision":
                value = Amount.parse(value, "--precision").value  # noqa: PLW2901
            described[find(wanted)] = with_setting(described[find(wanted)], setting, value)
    if (scores := options.category_scores) is not None:
        for name in [x for x, each in described.items() if hasattr(each, "scores")] or [first]:
            described[name] = with_setting(described[name], "scores", scores)

    def meant(given: bool | str | Collection[str]) -> set[str]:
        if isinstance(given, bool):
            return {*described} if given else set()
        return set(map(find, [given] if isinstance(given, str) else given))

    lower, higher = meant(options.lower_is_better), meant(options.higher_is_better)
    if both := sorted(lower & higher):
        raise InputError(f"{both[0]!r} is given as better when lower and when higher. Choose one.")
    return replace(
        request,
        metrics=described,
        guardrails={*guards},
        lower_is_better=lower,
        higher_is_better=higher,
    )
