"""Whether the variants ran side by side, and at the same shares throughout."""

from dataclasses import replace

import numpy as np

from likelier.analysis.checks import split_fault
from likelier.analysis.design.found import Doubt, Found
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Days
from likelier.stats.posterior import Array
from likelier.stats.split import steady_p_value, steps

_CHANGED = 0.001
_PURE = 0.9  # of a day's units in one variant, and of each variant's units in such days
_MOST_STEPS, _LEAST_STEP = 6, 2  # a step in the odds of being in a variant


def days_of(breakdown: Breakdown) -> Days | None:
    """The days, if they are to be read. Totals dated by their creation say nothing of traffic."""
    days, request = breakdown.days, breakdown.request
    if request.period or not days or len(days.numbers) < 2:
        return None
    return None if request.trials and days.dating.meaning != "assignment" else days


def one_at_a_time(days: Days) -> Array | None:
    """The variant of each day that held one, in order, if nearly all days did."""
    units = days.units[:, days.units.any(axis=0)]
    is_pure = units.max(axis=1) >= _PURE * units.sum(axis=1)
    own = units.argmax(axis=1)
    # The day of a changeover holds both.
    is_changeover = np.zeros(len(units), bool)
    is_changeover[1:-1] = is_pure[:-2] & is_pure[2:] & (own[:-2] != own[2:]) & ~is_pure[1:-1]
    held = np.bincount(own, units.max(axis=1) * is_pure, units.shape[1])
    is_apart = (held >= 0.99 * units[~is_changeover].sum(axis=0)).all()
    if not is_apart or days.dating.meaning == "later" or steady_p_value(units) >= _CHANGED:
        return None
    turns: Array = own[is_pure]
    return turns


def take_turns(turns: Array) -> bool:
    """Whether the variants came back, and did not only follow one another."""
    return int(np.count_nonzero(np.diff(turns))) >= 2 * len(set(turns.tolist())) - 1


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
    # Rows that were lost look like a ramp, so the totals are held to the plan.
    if not split and (fault := split_fault(breakdown.experiment(found.view), split, True)):
        question = Check.asking(
            "split_mismatch",
            f"{fault} The shares also changed over {column!r}. Was that planned? If not, one "
            "variant lost rows, and no analysis can mend that.",
            {"it was": within},
        )
        found.checks.append(question)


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
    odds = (stretches + 1) / (stretches.sum(axis=1, keepdims=True) - stretches + 1)
    return bool((odds.max(axis=0) >= _LEAST_STEP * odds.min(axis=0)).any())
