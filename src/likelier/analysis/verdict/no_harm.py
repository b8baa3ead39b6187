"""The verdict where the aim is to do no harm: a variant ships once it is proven within a margin."""

from dataclasses import replace

from likelier.analysis.assessment import Assessment
from likelier.analysis.options import VerdictOptions
from likelier.analysis.result import Verdict
from likelier.analysis.verdict import wording
from likelier.analysis.verdict.guardrails import uncleared
from likelier.errors import InputError
from likelier.stats.decision import Decision
from likelier.stats.evidence import Figure
from likelier.validation import Amount


def no_harm_verdict(
    deciding: Assessment,
    decision: Decision,
    challengers: list[int],
    guardrails: list[Assessment],
    options: VerdictOptions,
    margin: Amount,
) -> Verdict:
    """The verdict on these challengers, which come with the least expected loss first."""
    evidence, control, names = deciding.evidence, deciding.control, deciding.variants
    if not evidence.eligible[control]:
        return wording.no_comparison(deciding, options)
    if deciding.kind == "rate":
        refuse_sure_margin(margin, evidence.mean[control], deciding.sign)
    room = {
        x: room_within(margin, evidence.mean[x], evidence.mean[control], deciding.sign)
        for x in challengers
    }
    within = [x for x in challengers if evidence.proves_gap(x, control, room[x])]
    in_doubt = [x for x in challengers if not evidence.proves_gap(x, control, -room[x])]

    def said(variant: int, more_units: int | None = None) -> wording.Wording:
        return wording.Wording(deciding, decision, variant, options, 0, more_units)

    for variant in within:
        if not uncleared(guardrails, variant):
            return Verdict("safe", names[variant], said(variant).within(margin), reason="no_worse")
    if within and (guardrail := uncleared(guardrails, within[0])):
        summary = wording.awaiting_guardrail(names[within[0]], guardrail, options)
        return Verdict("continue", None, summary, reason="guardrail_pending")
    if not in_doubt and len(challengers) + 1 < len(deciding.candidates):  # the rest lack data
        return wording.no_comparison(deciding, options)
    if not in_doubt:
        return Verdict("winner", names[control], said(control).beyond(margin), reason="proven")

    leader, gaps = in_doubt[0], [room.get(variant, 0.0) for variant in range(len(names))]
    forecast = replace(deciding.forecast(decision.estimate), estimate=gaps, is_pooled=False)
    more = forecast.units_to_prove(leader, control) if evidence.can_prove else None
    summary = said(leader, more).may_be_beyond(margin)
    return Verdict("continue", None, summary, more, reason="undecided")


def refuse_sure_margin(margin: Amount, rate: float, sign: int) -> None:
    """A margin that no rate could fall past has lost its percent sign."""
    if not margin.relative and sign > 0 and margin.value >= rate:
        raise InputError(
            f"--no-worse-than {margin} is {100 * margin.value:g} percentage points, which is more "
            f"than the control's whole rate. Did you mean {100 * margin.value:g}%?"
        )


def room_within(margin: Amount, own: Figure, control: Figure, sign: int) -> Figure:
    """How far a variant's observed value is on the good side of the margin."""
    gap: Figure = sign * (own - control)
    if not margin.relative:
        return gap + margin.value
    # A share of the control is as uncertain as the control, which widens the error by at most this.
    room: Figure = (gap + margin.value * abs(control)) / (1 + margin.value)
    return room
