"""An assessment, laid out as the result's records."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv

from likelier.analysis.assessment import Assessment
from likelier.analysis.options import VerdictOptions
from likelier.analysis.priors.stated import as_dirichlet
from likelier.analysis.result import (
    FaceValue,
    MetricResult,
    ModelResult,
    SegmentResult,
    Share,
    VariantResult,
)
from likelier.analysis.verdict.guardrails import clearance
from likelier.metrics import KINDS
from likelier.stats.classical import confidence_interval, p_value
from likelier.stats.design.clusters import widened
from likelier.stats.summaries import Categories, Moments, Summary, observed_mean


def metric_result(
    assessment: Assessment,
    segments: list[SegmentResult],
    covariates: list[str],
    options: VerdictOptions,
) -> MetricResult:
    """Every variant's numbers on one metric."""
    everyone, model = range(len(assessment.variants)), assessment.model
    future = options.impact if KINDS[assessment.kind].adds_up else None
    variants = [_variant_result(assessment, index, future) for index in everyone]
    overall = None
    if options.classical:
        variants, overall = _with_classical(assessment, variants)
    if isinstance(model.summary, Categories):
        variants = _with_shares(assessment, model.summary, variants)
    moments = model.summary if isinstance(model.summary, Moments) else None
    return MetricResult(
        name=assessment.name,
        kind=assessment.kind,
        pooling=model.pooling,
        lower_is_better=assessment.sign < 0,
        guardrail=assessment.is_guardrail,
        p_value=overall,
        variants=variants,
        segments=segments,
        periods=assessment.periods.count if assessment.periods else 0,
        quantile=moments.quantile if moments else None,
        variance_saved=moments.saving if moments else None,
        covariates=covariates,
        margin=str(assessment.margin) if assessment.margin else None,
        face_value=_face_value(assessment),
        model=ModelResult(
            model.posterior,
            model.unpooled,
            model.has_enough,
            assessment.proven_worse,
            assessment.ruled_out,
        ),
    )


def _face_value(assessment: Assessment) -> FaceValue | None:
    model, decision, control = assessment.model, assessment.decision, assessment.control
    if model.pooling == "none" or not (decision and model.unpooled):
        return None
    challengers = (x for x in range(len(assessment.variants)) if x != control)
    leader = max(challengers, key=lambda x: (decision.prob_best[x], -decision.expected_loss[x]))
    plain = model.unpooled.decide(control, assessment.sign < 0)
    lift = plain.lift[leader][1]
    return FaceValue(
        assessment.variants[leader],
        lift if model.has_lift and math.isfinite(lift) else None,
        plain.prob_beats_control[leader],
        plain.prob_best[leader],
    )


def _variant_result(assessment: Assessment, index: int, future: int | None) -> VariantResult:
    summary, decision = assessment.model.summary, assessment.decision
    units, observed = assessment.evidence.units[index], observed_mean(summary, index)
    figures: dict[str, Any] = {}
    if decision and not math.isnan(decision.estimate[index]):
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
        if index != assessment.control:
            difference = decision.estimate[index] - decision.estimate[assessment.control]
            low, high = decision.difference_interval[index]
            figures |= {"difference": difference, "difference_interval": (low, high)}
            if future:
                figures["impact"] = future * difference
                figures["impact_interval"] = future * low, future * high
    if assessment.is_guardrail and index != assessment.control:
        figures["guardrail_status"] = clearance(assessment, index)
    if isinstance(summary, Moments) and summary.counts_buyers and observed is not None:
        buyers = summary.nonzero.item(index)
        figures["buying_rate"] = buyers / units
        figures["value_per_buyer"] = observed * units / buyers if buyers else None
    return VariantResult(assessment.variants[index], int(units), observed, **figures)


def _with_classical(
    assessment: Assessment, variants: list[VariantResult]
) -> tuple[list[VariantResult], float | None]:
    """The variants with their classical figures, and the p-value of them all."""
    summary, periods, control = _as_independent(assessment), assessment.periods, assessment.control
    everyone = range(len(variants))
    if periods:
        test, intervals = periods.p_value, periods.confidence_intervals()
    else:
        test = partial(p_value, summary)
        intervals = [confidence_interval(summary, index) for index in everyone]
    tested = [
        replace(
            variant,
            p_value=None if index == control else test([control, index]),
            confidence_interval=intervals[index],
        )
        for index, variant in enumerate(variants)
    ]
    return tested, test([control, *(index for index in everyone if index != control)])


def _as_independent(assessment: Assessment) -> Summary:
    summary, clusters = assessment.model.summary, assessment.evidence.clusters
    return widened(summary, clusters.widening) if clusters else summary


def _with_shares(
    assessment: Assessment, summary: Categories, variants: list[VariantResult]
) -> list[VariantResult]:
    """Each share's posterior is a Beta of its own category against the rest, or a rate's."""
    if assessment.periods:
        figures = assessment.periods.shares(summary.labels)
    else:
        clusters = assessment.evidence.clusters
        counts = summary.counts / clusters.widening[:, None] if clusters else summary.counts
        shapes = (counts + as_dirichlet(assessment.choices.prior, summary.labels))[..., None]
        total = shapes.sum(axis=1, keepdims=True)
        ends = betaincinv(shapes, total - shapes + 1e-300, [0.025, 0.975])
        figures = np.concatenate([shapes / total, ends], axis=-1)
    shown = []
    for variant, counts, own in zip(
        variants, summary.counts.tolist(), figures.tolist(), strict=True
    ):
        shares = [
            Share(
                label,
                observed=count / variant.units if variant.units else None,
                estimate=None if math.isnan(estimate) else estimate,
                interval=None if math.isnan(estimate) else (low, high),
            )
            for label, count, (estimate, low, high) in zip(summary.labels, counts, own, strict=True)
        ]
        shown.append(replace(variant, shares=shares))
    return shown
