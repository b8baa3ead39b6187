"""An assessment, laid out as the result's records."""

import math
from typing import Any

from scipy.special import betaincinv

from likelier.analysis.assessment import Assessment
from likelier.analysis.priors import as_dirichlet
from likelier.analysis.result import MetricResult, SegmentResult, Share, VariantResult
from likelier.stats.classical import confidence_interval, p_value
from likelier.stats.summaries import Categories, Moments, observed_mean


def metric_result(
    assessment: Assessment, segments: list[SegmentResult], is_guardrail: bool, classical: bool
) -> MetricResult:
    """Every variant's numbers on one metric."""
    everyone, model = range(len(assessment.variants)), assessment.model
    return MetricResult(
        name=assessment.name,
        kind=assessment.kind,
        pooling=model.pooling,
        lower_is_better=assessment.sign < 0,
        guardrail=is_guardrail,
        p_value=p_value(model.summary, everyone) if classical else None,
        variants=[_variant_result(assessment, index, classical) for index in everyone],
        segments=segments,
        _posterior=model.posterior,
    )


def _variant_result(assessment: Assessment, index: int, classical: bool) -> VariantResult:
    summary, decision = assessment.model.summary, assessment.decision
    units, observed = assessment.evidence.units[index], observed_mean(summary, index)
    figures: dict[str, Any] = {}
    if decision:
        loss, (low, lift, high) = decision.expected_loss[index], decision.lift[index]
        has_lift = assessment.model.has_lift
        figures = {
            "estimate": decision.estimate[index],
            "interval": tuple(decision.interval[index]),
            "prob_best": decision.prob_best[index],
            "expected_loss": loss if math.isfinite(loss) else None,
            "prob_beats_control": None
            if index == assessment.control
            else decision.prob_beats_control[index],
            "lift": lift if has_lift and math.isfinite(lift) else None,
            "lift_interval": (low, high) if has_lift and math.isfinite(high) else None,
            "proven": index in assessment.proven,
        }
    if classical:
        figures["p_value"] = p_value(summary, {index, assessment.control})
        figures["confidence_interval"] = confidence_interval(summary, index)
    if isinstance(summary, Categories):
        figures["shares"] = _shares(summary, assessment.choices.prior, index)
    elif (
        assessment.kind == "revenue"
        and isinstance(summary, Moments)
        and summary.extremes is not None
        and observed is not None
    ):
        buyers = summary.nonzero.item(index)
        figures["buying_rate"] = buyers / units
        figures["value_per_buyer"] = observed * units / buyers if buyers else None
    return VariantResult(assessment.variants[index], int(units), observed, **figures)


def _shares(summary: Categories, prior: object, index: int) -> list[Share]:
    """Each share's posterior is a Beta of its own category against the rest."""
    counts = summary.counts[index]
    shapes = counts + as_dirichlet(prior, summary.labels)
    ends = betaincinv(
        shapes[:, None], shapes.sum() - shapes[:, None] + 1e-300, [0.025, 0.975]
    ).tolist()
    return [
        Share(
            label,
            observed=float(counts[i] / counts.sum()) if counts.any() else None,
            estimate=float(shapes[i] / shapes.sum()),
            interval=(ends[i][0], ends[i][1]),
        )
        for i, label in enumerate(summary.labels)
    ]
