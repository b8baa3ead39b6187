"""The rule that turns numbers into a verdict.

It keeps two questions apart: is it safe to stop, and has a win been proven?
"""

from likelier.analysis.rates import Assessment
from likelier.analysis.result import Status, Verdict
from likelier.analysis.settings import Settings
from likelier.analysis.wording import INVALID, Wording, too_early


def reach_verdict(assessment: Assessment, control: int, settings: Settings, valid: bool) -> Verdict:
    """The first status that holds: invalid, too early, winner, leader, safe, continue."""
    variants = assessment.metric.variants
    ranked = [index for index, enough in enumerate(assessment.has_enough) if enough]
    ranked.sort(key=lambda index: variants[index].expected_loss)
    if not valid:
        return Verdict("invalid", None, INVALID)
    if len(ranked) < 2:
        more = assessment.units_until_enough
        return Verdict("continue", None, too_early(more), more)

    forecast, threshold = assessment.forecast, None
    if settings.max_error is None:
        base = assessment.counts.rarer_rate if settings.threshold.relative else 1
        limit = threshold = settings.threshold.value * base
        risks = [variant.expected_loss for variant in variants]
        units_to_shrink = forecast.units_to_shrink_loss
    else:
        limit, risks = settings.max_error, [1 - variant.prob_best for variant in variants]
        units_to_shrink = forecast.units_to_shrink_error
    safe = [index for index in ranked if risks[index] < limit]
    proven = [index for index in ranked if variants[index].proven]
    proven_and_safe = [index for index in proven if index in safe]

    status: Status
    more = None
    if assessment.proven_best is not None:
        status, choice = "winner", assessment.proven_best
    elif proven_and_safe:
        status, choice = "winner", proven_and_safe[0]
    elif proven:
        status, choice = "leader", proven[0]
        more = units_to_shrink(choice, limit / risks[choice])
    elif safe:
        status, choice = "safe", control if control in safe else safe[0]
        more = forecast.units_to_prove(ranked[0], control)
    else:
        status, choice = "continue", min(ranked, key=risks.__getitem__)
        more = units_to_shrink(choice, limit / risks[choice])

    summary = Wording(assessment, choice, control, settings, limit, more).summary(status)
    name = None if status == "continue" else variants[choice].name
    return Verdict(status, name, summary, more, threshold)
