"""What a verdict says of time: the dates that it covers, and the units that it still waits for."""

import math
from dataclasses import replace

import numpy as np

from likelier.analysis.assessment import Assessment
from likelier.analysis.display import signed_percent
from likelier.analysis.result import Check, Verdict
from likelier.data.experiment import Days, Experiment
from likelier.errors import count_of
from likelier.stats.arrays import Array
from likelier.stats.design.arrivals import late_score

_WEEK = 7
_CLEAR_CHANGE = 3.3  # a z-score
_STRAY_GAP, _STRAY_SHARE = 30, 0.01  # days, and the units beyond them
_ABSURD_GAP, _ABSURD_SHARE = 3650, 0.4  # as where an empty time was saved as 1970


def dated(verdict: Verdict, whole: Experiment, deciding: Assessment) -> tuple[Verdict, list[Check]]:
    """The verdict with its dates and cautions, and the checks that explain them."""
    days, said, checks = whole.days, [verdict.summary], []
    if waiting := whole.with_open and whole.with_open.units.sum() - whole.units.sum():
        checks.append(_waiting(waiting, whole, verdict))
        if verdict.reason == "too_little_data":
            verdict = replace(verdict, reason="windows_open")
            said = ["Keep the test running: too few windows have closed to compare the variants."]
        said.append(f"It waits for {count_of(waiting, 'unit')} whose window is still open.")
    if days and days.are_dates and days.counted.any():
        first, last = main_span(days.numbers, days.counted.sum(axis=1))
        span = " to ".join(dict.fromkeys(map(days.label, (first, last))))
        if days.dating.meaning not in ("assignment", "plain"):
            said.append(f"Its units' {days.dating.column} covers {span}.")
        elif last - first + 1 < _WEEK:
            said.append(f"It covers {span}, under a week: other weekdays may differ.")
        else:
            said.append(f"It covers {span}.")
    if days and days.dating.meaning != "later" and (change := _change(days, deciding)):
        said.append("The lift differs between early and late arrivals, so it may not last.")
        checks.insert(0, change)
    return replace(verdict, summary=" ".join(said)), checks


def waiting_checks(name: str, own: Experiment, whole: Experiment) -> list[Check]:
    """The units that a metric waits for, where its window is not the deciding metric's."""
    if own is whole or not whole.with_open:
        return []
    if not (units := whole.with_open.units.sum() - own.units.sum()):
        return []
    message = f"Left out of {name} {count_of(units, 'unit')} whose window for it is still open."
    return [Check("windows_open", "note", message)]


def main_span(numbers: Array, units: Array) -> tuple[float, float]:
    """The first and last days, less a few units that are dated far from the rest."""
    numbers, share = numbers[units > 0], units[units > 0].cumsum() / units.sum()
    gaps = np.flatnonzero(np.diff(numbers) > _STRAY_GAP)
    stray = np.where(np.diff(numbers)[gaps] > _ABSURD_GAP, _ABSURD_SHARE, _STRAY_SHARE)
    first = gaps[share[gaps] <= stray].max(initial=-1) + 1
    last = gaps[share[gaps] >= 1 - stray].min(initial=len(numbers) - 1)
    return numbers[first], numbers[last]


def _waiting(units: float, whole: Experiment, verdict: Verdict) -> Check:
    message = f"Left out {count_of(units, 'unit')} whose window is still open, until it closes."
    days = whole.days
    if days and whole.window_days and days.waiting.any():
        waiting = days.waiting.sum(axis=1)
        # A day's last unit came in at its end.
        closing = days.numbers + math.ceil(whole.window_days) + 1
        last = main_span(closing, waiting)[1]
        enough = closing[waiting.cumsum() >= (verdict.more_units or math.inf)]
        if verdict.status == "continue" and len(enough) and enough[0] < last:
            message += f" Enough for a verdict should have closed by {days.label(enough[0])}."
        message += f" All will have closed by {days.label(last)}."
    if not whole.end_is_stated:
        message += " If the events were exported later than they show, say when with --as-of."
    return Check("windows_open", "note", message)


def _change(days: Days, deciding: Assessment) -> Check | None:
    """A clear change in the lift of the variant that is likeliest to replace the control."""
    decision, control = deciding.decision, deciding.control
    rivals = [x for x in deciding.candidates if x != control and deciding.evidence.eligible[x]]
    if not (decision and rivals and deciding.model.has_lift):
        return None
    variant = max(rivals, key=decision.prob_best.__getitem__)
    change = late_score(days.counted, days.totals, deciding.model.summary, variant, control)
    clusters = deciding.evidence.clusters
    widening = clusters.widening[[variant, control]].max() if clusters else 1
    if abs(change.score) < _CLEAR_CHANGE * math.sqrt(widening):
        return None
    early, late = (signed_percent(x, (0, 1)) for x in (change.early, change.late))
    return Check(
        "lift_changed",
        "warning",
        f"The lift of {deciding.variants[variant]} in {deciding.name} was {early} for units from "
        f"before {days.label(days.numbers[change.first_late])}, and {late} for later ones. The "
        "figures are the average of both, and the later may be nearer to what is to come.",
    )
