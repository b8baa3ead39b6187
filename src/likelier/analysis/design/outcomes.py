"""Doubts about what a metric measures: its direction, its events, and who has a value."""

import re
from collections.abc import Iterator

import numpy as np

from likelier.analysis.checks.balance import is_covered_unevenly
from likelier.analysis.design.found import Doubt, Found
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown
from likelier.data.column_names import plainly, suggests
from likelier.data.groups import View
from likelier.data.request import Request
from likelier.errors import count_of
from likelier.metrics import Metric
from likelier.stats.classical import p_value

_SOONER = 0.01
_SETTLED = 4  # standard deviations of the time to act, which a short test understates
_NEARLY_ALL = 0.95
_TAKEN_AWAY = re.compile(r"\s-\s*(\w*\(.*?\)|\S+)")


def undirected(request: Request) -> list[str]:
    """The metrics whose names suggest harm, and that were given no direction."""
    stated = {*request.lower_is_better, *request.higher_is_better}
    return [x for x, metric in request.metrics.items() if x not in stated and may_harm(x, metric)]


def may_harm(name: str, metric: Metric) -> bool:
    """Whether its names suggest harm. A cost that is taken from a gain does not make that one."""
    texts = (_TAKEN_AWAY.sub("", text) for text in (name, metric.column, metric.event or ""))
    return any(suggests("harm", text) for text in texts)


def doubted_guardrails(request: Request) -> list[str]:
    """Those that were given no direction, and whose names suggest neither."""
    stated = {*request.lower_is_better, *request.higher_is_better, *undirected(request)}
    guardrails = [x for x in request.metrics if x in request.guardrails and x not in stated]
    return [name for name in guardrails if not plainly("good", [name])]


def read_directions(found: Found, request: Request) -> None:
    """A name cannot settle a direction, as error_free_sessions shows. It can only raise a doubt."""
    deciding, unsure = next(iter(request.metrics)), undirected(request)
    for name in unsure:
        question = _which_way([name])
        if name == deciding or name in request.guardrails:
            found.checks.append(question)
        else:
            message = f"{question.message} Until then, nothing is proven on it."
            found.checks.append(Check(question.code, "warning", message))
    doubted = [[name] for name in doubted_guardrails(request)]
    if len(doubted) > 1:
        doubted.append([name for (name,) in doubted])
    found.doubts += [Doubt(_which_way(names), {}, frozenset(names)) for names in doubted]


def read_events(found: Found, breakdown: Breakdown) -> None:
    """Values of 0, means of the few, and variants that only make people act sooner."""
    for name in breakdown.request.metrics:
        found.checks += _mean_of_some(breakdown, name)
        _zeros(found, breakdown, name)
        _sooner(found, breakdown, name)


def uneven_conflicts(breakdown: Breakdown) -> Iterator[Check]:
    """Units in two variants are the more active ones, so the variants must lose them alike."""
    lost, kept = breakdown.lost, breakdown.total("units")
    if not lost.any():
        return
    units = np.maximum(lost + kept, 1)
    shares = lost / units
    most, least = int(shares.argmax()), int(shares.argmin())
    if shares[most] - shares[least] > np.sqrt((1 / units[[most, least]]).sum()):
        names = breakdown.variants
        yield Check(
            "unit_conflict",
            "error",
            f"{shares[most]:.1%} of the units of {names[most]} were in another variant too, and "
            f"{shares[least]:.1%} of those of {names[least]}. Leaving them out would favour one. "
            "Keep each unit in the variant that it was given first.",
        )


def _which_way(names: list[str]) -> Check:
    return Check.asking(
        "direction_unclear",
        f"Is more {' and '.join(names)} better or worse?",
        {
            f"more is {case}": [word for name in names for word in (f"--{way}-is-better", name)]
            for case, way in (("worse", "lower"), ("better", "higher"))
        },
    )


def _mean_of_some(breakdown: Breakdown, name: str) -> Iterator[Check]:
    field = breakdown.fields(name)[0]
    if not field.logged or field.combine or field.rules.needs_an_event:
        return
    own = breakdown.plain.for_metric(name)
    valued, units = own.metrics[name].summary.units, own.units
    if is_covered_unevenly(valued, units):
        yield Check.asking(
            "combine_unclear",
            f"Does a unit with no event count as 0 for {name}? The variants differ in how many "
            "have one.",
            {"it does": ["--combine", "sum"], "it has no value": ["--combine", "mean"]},
        )


def _zeros(found: Found, breakdown: Breakdown, name: str) -> None:
    field = breakdown.fields(name, View(by_value=True))[0]
    if field == breakdown.fields(name)[0]:
        return
    zeros, events = (breakdown.total(f"events_{x}_{field.key}").sum() for x in ("zero", "of"))
    if not 0 < zeros < events:
        return
    column = breakdown.event_column(field)
    question = Check.asking(
        "zero_events",
        f"Is a {name} event whose {column!r} is 0 or less a success? The data has {zeros:,.0f} "
        "such.",
        {"it is": ["--event-value", "none"], "0 means no": ["--event-value", column]},
    )
    if breakdown.plain.metrics[name].summary.mean.min() > _NEARLY_ALL:
        found.checks.append(question)
        return
    found.doubts.append(Doubt(question, {"by_value": True}, metric=name))
    message = (
        f"Counted {count_of(zeros, f'{name} event')} whose {column!r} is 0 or less as successes."
    )
    found.checks.append(
        Check("zero_events", "note", f"{message} If 0 means no, add --event-value {column}.")
    )


def _sooner(found: Found, breakdown: Breakdown, name: str) -> None:
    """The other reading is of the units that have had the time to act in any variant."""
    delays = breakdown.delays(name)
    acted = np.flatnonzero(delays.units > 1).tolist()
    if len(acted) < 2 or (p_value(delays, acted) or 0) >= _SOONER:
        return
    settled = (delays.mean + _SETTLED * np.sqrt(delays.variance))[acted].max()
    window = f"{np.ceil(settled):.0f}{'d' if breakdown.days and breakdown.days.are_dates else ''}"
    question = Check.asking(
        "window_needed",
        f"How long after assignment does {name} count? Units act sooner in one variant, which can "
        "pass for a gain, and the earliest units do not bear the verdict out.",
        {f"{window} is long enough to act": ["--window", window]},
    )
    last_day = breakdown.total("max_end").max() - settled - 1
    found.doubts.append(Doubt(question, {"until": last_day}, metric=name))
