"""From the deciding metric's numbers, and the guardrails', to a verdict."""

from collections.abc import Iterator

from likelier.analysis.assessment import Assessment
from likelier.analysis.options import VerdictOptions
from likelier.analysis.result import Reason, Status, Verdict
from likelier.analysis.verdict import wording
from likelier.analysis.verdict.guardrails import uncleared
from likelier.analysis.verdict.no_harm import no_harm_verdict
from likelier.analysis.verdict.statuses import RULES, Rule, Standing
from likelier.stats.forecast import Forecast


def reach_verdict(
    deciding: Assessment, guardrails: list[Assessment], options: VerdictOptions
) -> Verdict:
    """The best status that a variant has earned, and that no guardrail holds back."""
    decision, control, eligible = deciding.decision, deciding.control, deciding.evidence.eligible
    if deciding.candidates == [control] and deciding.ruled_out:
        summary = wording.only_the_control(deciding)
        return Verdict("safe", deciding.variants[control], summary, reason="guardrail_harmed")
    ranked = [variant for variant in deciding.candidates if eligible[variant]]
    if decision is None or sum(eligible) < 2 or not ranked:
        return wording.no_comparison(deciding, options)
    ranked.sort(key=decision.expected_loss.__getitem__)
    if deciding.is_selected and not deciding.is_proven_best(control):
        return wording.selected(deciding)

    threshold = None
    if options.error_limit is None:
        base = deciding.model.threshold_base if options.loss_limit.relative else 1
        limit = threshold = options.loss_limit.value * base
        risks, units_to_shrink = decision.expected_loss, Forecast.units_to_shrink_loss
    else:
        limit, risks = options.error_limit, [1 - chance for chance in decision.prob_best]
        units_to_shrink = Forecast.units_to_shrink_error

    status: Status = "continue"
    reason: Reason = "undecided"
    choice, held_back = min(ranked, key=risks.__getitem__), dict[int, Assessment]()
    for rule, variant in _earned(deciding, ranked, {x for x in ranked if risks[x] < limit}):
        if guardrail := held_back.get(variant) or uncleared(guardrails, variant):
            held_back[variant] = guardrail
        else:
            status, reason, choice = rule.status, rule.reason, variant
            break
    if (
        (margin := options.bearable_harm)
        and not deciding.is_selected
        and (reason != "proven" or choice == control)
    ):
        challengers = [variant for variant in ranked if variant != control]
        return no_harm_verdict(deciding, decision, challengers, guardrails, options, margin)
    if held_back and status == "continue":
        variant, guardrail = next(iter(held_back.items()))
        summary = wording.awaiting_guardrail(deciding.variants[variant], guardrail, options)
        return Verdict(status, None, summary, threshold=threshold, reason="guardrail_pending")

    more = None
    if status == "safe" and deciding.evidence.can_prove:
        more = deciding.forecast(decision.estimate).units_to_prove(ranked[0], control)
    elif status in ("leader", "continue"):
        more = units_to_shrink(deciding.forecast(decision.estimate), choice, limit / risks[choice])
    summary = wording.Wording(deciding, decision, choice, options, limit, more).summary(status)
    name = None if status == "continue" else deciding.variants[choice]
    return Verdict(status, name, summary, more, threshold, reason=reason)


def _earned(deciding: Assessment, ranked: list[int], safe: set[int]) -> Iterator[tuple[Rule, int]]:
    """In order of preference, what each variant would earn if no guardrail held it back."""
    best = ranked[0] if deciding.is_proven_best(ranked[0]) else None
    standings = {x: Standing(x == best, x in deciding.proven, x in safe) for x in ranked}
    control_first = sorted(ranked, key=lambda variant: variant != deciding.control)
    for rule in RULES:
        for variant in control_first if rule.prefers_control else ranked:
            if rule.holds(standings[variant]):
                yield rule, variant
