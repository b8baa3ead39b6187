"""Metrics that must not get worse."""

from likelier.analysis.assessment import Assessment
from likelier.analysis.settings import Amount
from likelier.stats.margins import prob_exceeds

# A variant is not chosen until its chance of real harm is under this. It is ruled out only by
# proof: a veto at 90% would throw out a good variant in a fifth of tests.
MOST_HARM = 0.1


def uncleared(guardrails: list[Assessment], variant: int, margin: Amount) -> str | None:
    """The first guardrail that the variant may yet harm by more than the margin."""
    for each in guardrails:
        model, control = each.model, each.control
        if variant == control:
            return None
        if model.posterior is None or not (
            each.evidence.eligible[variant] and each.evidence.eligible[control]
        ):
            return each.name
        amount = margin.value * (model.margin_base if margin.relative else 1)
        better, worse = (control, variant)[:: each.sign]
        if prob_exceeds(model.posterior, better, worse, amount, relative=False) >= MOST_HARM:
            return each.name
    return None
