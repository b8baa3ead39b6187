"""The rule that turns numbers into a verdict.

It keeps two questions apart: is it safe to stop, and has a win been proven?
"""

from likelier.analysis import wording
from likelier.analysis.assessment import Assessment
from likelier.analysis.guardrails import uncleared
from likelier.analysis.result import Reason, Status, Verdict
from likelier.analysis.settings import Settings
from likelier.stats.forecast import Forecast

_REASONS: dict[Status, Reason] = {"safe": "low_risk", "continue": "undecided"}


def reach_verdict(
    deciding: Assessment, guardrails: list[Assessment], settings: Settings
) -> Verdict:
    """The first status that holds: too early, winner, leader, safe, continue."""
    decision, control, eligible = deciding.decision, deciding.control, deciding.evidence.eligible
    if deciding.candidates == [control] and deciding.ruled_out:
        summary = wording.only_the_control(deciding)
        return Verdict("safe", deciding.variants[control], summary, reason="guardrail_harmed")
    if decision is None or sum(eligible) < 2:
        return wording.no_comparison(deciding, settings)
    ranked = [variant for variant in deciding.candidates if eligible[variant]]
    ranked.sort(key=decision.expected_loss.__getitem__)
    if not ranked:
        return wording.no_comparison(deciding, settings)

    threshold = None
    if settings.max_error is None:
        base = deciding.model.threshold_base if settings.threshold.relative else 1
        limit = threshold = settings.threshold.value * base
        risks, units_to_shrink = decision.expected_loss, Forecast.units_to_shrink_loss
    else:
        limit, risks = settings.max_error, [1 - chance for chance in decision.prob_best]
        units_to_shrink = Forecast.units_to_shrink_error
    safe = [variant for variant in ranked if risks[variant] < limit]
    proven = [variant for variant in ranked if variant in deciding.proven]

    # In order of preference, what each variant would earn if no guardrail held it back.
    earned: list[tuple[Status, int]] = [
        *(("winner", x) for x in ranked[:1] if deciding.is_proven_best(x)),
        *(("winner", x) for x in proven if x in safe),
        *(("leader", x) for x in proven),
        *(("safe", x) for x in sorted(safe, key=lambda x: x != control)),
    ]
    status: Status = "continue"
    choice = min(ranked, key=risks.__getitem__)
    doubts: dict[int, str | None] = {}
    for claim, variant in earned:
        if variant not in doubts:
            doubts[variant] = uncleared(guardrails, variant, settings.guardrail_margin)
        if doubts[variant] is None:
            status, choice = claim, variant
            break
    if earned and status == "continue":
        first = earned[0][1]
        waiting = wording.awaiting_guardrail(deciding.variants[first], doubts[first], settings)
        return Verdict(status, None, waiting, threshold=threshold, reason="guardrail_pending")

    more = None
    if status == "safe" and deciding.evidence.can_prove:
        more = deciding.forecast(decision.estimate).units_to_prove(ranked[0], control)
    elif status in ("leader", "continue"):
        more = units_to_shrink(deciding.forecast(decision.estimate), choice, limit / risks[choice])
    summary = wording.Wording(deciding, decision, choice, settings, limit, more).summary(status)
    name = None if status == "continue" else deciding.variants[choice]
    return Verdict(status, name, summary, more, threshold, reason=_REASONS.get(status, "proven"))
