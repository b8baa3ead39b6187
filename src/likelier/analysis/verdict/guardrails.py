"""Metrics that must not get worse."""

from scipy.special import ndtr

from likelier.analysis.assessment import Assessment
from likelier.analysis.models import Model, expects_enough
from likelier.analysis.result import Clearance
from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.summaries import Categories, Moments, Totals

# A variant is not chosen until its chance of real harm is under this. It is ruled out only by
# proof: a veto at 90% would throw out a good variant in a fifth of tests.
MOST_HARM = 0.1
_MANY_VALUES, _NEARLY_ALL = 30, 0.95  # of the control's variance, that one unit makes up


def comparable(name: str, model: Model, units: Array, assume_model: bool) -> list[bool]:
    """Which variants a guardrail can speak of, given the units that each is compared on.

    A variant with no crashes at all has no spread, and so no posterior, yet it is no mystery. So
    it is enough to expect some values other than zero at the overall rate.
    """
    summary = model.summary
    if isinstance(summary, Categories) and summary.scores is None:
        raise InputError(f"The guardrail {name!r} has no order. Rank its categories with --scores.")
    if isinstance(summary, Totals) and not assume_model:
        raise InputError(f"The guardrail {name!r} has no spread. Give --sd, or use --assume-model.")
    if not isinstance(summary, Moments) or summary.precision or summary.quantile:
        return model.has_enough
    return expects_enough(summary, units)


def uncleared(guardrails: list[Assessment], variant: int) -> Assessment | None:
    """The first guardrail that the variant may yet harm by more than its margin."""
    return next((x for x in guardrails if _chance_of_harm(x, variant) >= MOST_HARM), None)


def clearance(guardrail: Assessment, variant: int) -> Clearance:
    """Whether the variant is proven to do harm, is unlikely to pass the margin, or neither."""
    if variant in guardrail.proven_worse:
        return "failed"
    return "undecided" if uncleared([guardrail], variant) else "passed"


def _chance_of_harm(guardrail: Assessment, variant: int) -> float:
    margin = guardrail.margin
    assert margin
    model, evidence, control = guardrail.model, guardrail.evidence, guardrail.control
    if variant == control:
        return 0
    if not (evidence.eligible[variant] and evidence.eligible[control]):
        return 1
    summary = model.summary
    if isinstance(summary, Moments) and summary.extremes is not None:
        is_many = summary.nonzero[control] >= _MANY_VALUES
        if is_many and summary.extreme_shares[control] > _NEARLY_ALL:
            return 1  # one wild value in the control would excuse any harm
    amount = margin.value * (model.margin_base if margin.relative else 1)
    higher, lower = (control, variant)[:: guardrail.sign]
    if model.unpooled is not None:
        return model.unpooled.prob_exceeds(higher, lower, amount, relative=False)
    excess = evidence.mean[higher] - evidence.mean[lower] - amount
    return float(ndtr(excess / (evidence.standard_error(higher, lower) or 1e-200)))
