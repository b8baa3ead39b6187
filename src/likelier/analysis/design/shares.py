"""Whether the variants ran side by side, and at the same shares throughout."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.analysis.checks.balance import split_fault
from likelier.analysis.design.found import Doubt, Found
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Days
from likelier.stats.arrays import Array
from likelier.stats.design.split import steady_p_value, steps

_CHANGED = 0.001
_PURE = 0.9  # of a day's units in one variant, and of each variant's units in such days
_MOST_STEPS, _LEAST_STEP = 6, 2  # a step in the odds of being in a variant


def days_of(breakdown: Breakdown) -> Days | None:
    """The days, if they are to be read. Totals dated by their creation say nothing of traffic."""
    days, request = breakdown.days, breakdown.request
    if request.period or not days or len(days.numbers) < 2:
        return None
    return None if request.trials and days.dating.meaning != "assignment" else days


class Turns(NamedTuple):
    """Variants that ran one at a time."""

    key: str  # of the times that show it
    variants: Array  # of each such time, in order

    @property
    def recur(self) -> bool:
        """Whether the variants came back, and did not only follow one another."""
        return len(self._changes) >= 2 * len(set(self.variants.tolist())) - 1

    @property
    def are_runs(self) -> bool:
        """Whether a turn is a run of these times, and not one of them."""
        lengths = np.diff(self._changes)
        return self.key == "moment" or bool(len(lengths) and lengths.min() == lengths.max() > 1)

    @property
    def _changes(self) -> Array:
        return np.flatnonzero(np.diff(self.variants))


def turns_of(breakdown: Breakdown, days: Days | None) -> Turns | None:
    """The days, if nearly all held one variant; or else such moments, if the turns recur."""
    if days and days.dating.meaning != "later" and (own := _one_at_a_time(days.units)) is not None:
        # One date for each variant may only be that of its making.
        is_label = len(own) == len(set(own.tolist())) and days.dating.meaning in ("other", "origin")
        return Turns("day", own[:1] if is_label else own)
    if "moment" not in breakdown.columns or breakdown.request.period:
        return None
    members = breakdown.members("moment")
    units = np.zeros((members.value.max() + 1, len(breakdown.variants)))
    units[members.value, members.variant] = members.units
    own = _one_at_a_time(units[1:]) if len(units) > 2 else None
    return turns if own is not None and (turns := Turns("moment", own)).recur else None


def _one_at_a_time(units: Array) -> Array | None:
    units = units[:, units.any(axis=0)]
    is_pure = units.max(axis=1) >= _PURE * units.sum(axis=1)
    own = units.argmax(axis=1)
    # The time of a changeover holds both.
    is_changeover = np.zeros(len(units), bool)
    is_changeover[1:-1] = is_pure[:-2] & is_pure[2:] & (own[:-2] != own[2:]) & ~is_pure[1:-1]
    held = np.bincount(own, units.max(axis=1) * is_pure, units.shape[1])
    is_apart = (held >= 0.99 * units[~is_changeover].sum(axis=0)).all()
    return own[is_pure] if is_apart and steady_p_value(units) < _CHANGED else None


def before_and_after(days: Days) -> Check:
    """The error for variants that never ran together."""
    return Check(
        "before_and_after",
        "error",
        f"By {days.dating.column!r}, the variants ran one after another, so time alone could "
        "explain any gap. Run them side by side. If they did run so, use --period none.",
    )


def read_shares(
    found: Found, breakdown: Breakdown, days: Days, split: dict[str, float] | None
) -> None:
    """Compare within days if the shares changed, unless the dates may be an outcome."""
    units = _clusters_by_first_day(breakdown, found) if found.view.cluster else days.units
    if steady_p_value(units) >= _CHANGED:
        return
    column, meaning, has_clock = days.dating
    within = ["--time", column, "--split", "any"] if has_clock else ["--period", column]
    is_arrival = meaning == "assignment" or (
        meaning != "later" and not days.undated and _is_ramp(units)
    )
    if not is_arrival:
        question = Check.asking(
            "dates_unclear",
            f"Does {column!r} say when each unit came in? The variants' shares differ between its "
            "dates, and the verdict depends on it.",
            {
                "it does": ["--period", column] if meaning == "later" else within,
                "a variant can change it, as the date of a last visit": ["--period", "none"],
            },
        )
        found.doubts.append(Doubt(question, {"by_day": meaning == "later"}))
        if meaning == "later":
            return
    found.view = replace(found.view, by_day=True)
    found.checks.append(
        Check(
            "shares_changed",
            "note",
            f"The variants' shares changed over {column!r}, so they are compared within days. To "
            "add all days together, use --period none.",
        )
    )
    if not (found.view.cluster or breakdown.request.cluster or breakdown.request.trials):
        _doubt_days(found, breakdown, column)
    # Rows that were lost look like a ramp, so the totals are held to the plan.
    if not split and (fault := split_fault(breakdown.experiment(found.view), split, True)):
        question = Check.asking(
            "split_mismatch",
            f"{fault} The shares also changed over {column!r}. Was that planned? If not, one "
            "variant lost rows, and no analysis can mend that.",
            {"it was": within},
        )
        found.checks.append(question)


def _doubt_days(found: Found, breakdown: Breakdown, column: str) -> None:
    """Shares and gaps that both swing from day to day mark places that switch by the day."""
    assert breakdown.days
    if steps(breakdown.days.units, _MOST_STEPS, _CHANGED) is not None:
        return
    view = replace(found.view, cluster="day")
    if min(x.alike_p_value() for x in breakdown.experiment(view).clusters.values()) < _CHANGED:
        found.view = view
        message = (
            f"The gap between the variants also swings over {column!r} by more than chance, as "
            "when whole places switch by the day, so all figures allow for that. If units were "
            "assigned one by one, use --cluster none."
        )
        found.checks.append(Check("clusters_found", "note", message))


def _clusters_by_first_day(breakdown: Breakdown, found: Found) -> Array:
    members = breakdown.members(str(found.view.cluster))
    days, day = np.unique(members.first_day, return_inverse=True)
    table = np.zeros((len(days), len(breakdown.variants)))
    np.add.at(table, (day, members.variant), 1)
    return table


def _is_ramp(units: Array) -> bool:
    """Whether the shares moved in a few large steps, as no outcome would move them."""
    stretches = steps(units, _MOST_STEPS, _CHANGED)
    if stretches is None:
        return False
    if (
        stretches[[0, -1]].min(axis=1) < 0.005 * stretches[[0, -1]].sum(axis=1)
    ).all():  # as if a variant had moved the date
        return False
    odds = (stretches + 1) / (stretches.sum(axis=1, keepdims=True) - stretches + 1)
    return bool((odds.max(axis=0) >= _LEAST_STEP * odds.min(axis=0)).any())
