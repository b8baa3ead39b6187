"""What a reader should know about one metric before trusting its numbers."""

from collections.abc import Iterator

from scipy.special import betaincinv

from likelier.analysis.numbers import percent, points
from likelier.analysis.rates import ENOUGH_OUTCOMES, Assessment
from likelier.analysis.result import Check
from likelier.analysis.settings import FLAT_PRIOR, Settings
from likelier.errors import listed
from likelier.stats.evidence import find_proofs

_DOUBT = 0.9  # a proven variant's posterior chance is normally far above this
_LARGE_THRESHOLD = 0.2  # as a share of the rate


def metric_checks(assessment: Assessment, settings: Settings) -> Iterator[Check]:
    """Where a metric has too little data, or its model is at odds with its counts."""
    metric = assessment.metric
    pairs = zip(metric.variants, assessment.has_enough, strict=True)
    if starved := [variant.name for variant, enough in pairs if not enough]:
        yield Check(
            "too_little_data",
            "warning",
            f"Too little data on {metric.name} in {listed(starved)}. A variant can be chosen or "
            f"proven once it has the units to expect {ENOUGH_OUTCOMES} of each outcome at the "
            "overall rate.",
        )
    if settings.pooling == "partial" and metric.pooling == "none":
        yield Check(
            "not_pooled",
            "warning",
            f"The estimates of {metric.name} are not pooled: that needs a variant that has seen "
            "both outcomes.",
        )
    doubted = [v.name for v in metric.variants if v.proven and (v.prob_beats_control or 0) < _DOUBT]
    if doubted and metric.pooling != "none":
        yield Check(
            "pooling_disagrees",
            "warning",
            f"The counts prove {listed(doubted)} better on {metric.name}, but pooling discounts "
            "one variant that stands out from many, and probably understates it here. "
            "Compare with --pooling none.",
        )
    if settings.prior is not FLAT_PRIOR and _prior_conflicts(assessment, settings):
        yield Check(
            "prior_conflict",
            "warning",
            f"The prior expects a rate near {percent(settings.prior.mean)}, which the counts of "
            f"{metric.name} rule out. It distorts the estimates, most of all for small variants. "
            "Change --prior, or drop it.",
        )


def threshold_checks(deciding: Assessment, settings: Settings) -> Iterator[Check]:
    """A threshold that looks like a percentage without its sign."""
    threshold, rate = settings.threshold, deciding.counts.rarer_rate
    if not threshold.relative and 0 < _LARGE_THRESHOLD * rate < threshold.value:
        yield Check(
            "large_threshold",
            "warning",
            f"The threshold of {threshold.value:g} is {points(threshold.value)} percentage points, "
            f"so almost any choice counts as safe. Did you mean {threshold.value:g}%?",
        )


def harm_checks(other: Assessment, control: int, settings: Settings) -> Iterator[Check]:
    """Variants that are proven worse than the control on a metric that the verdict ignores."""
    metric = other.metric
    eligible = [index for index, enough in enumerate(other.has_enough) if enough]
    sign = 1 if metric.lower_is_better else -1
    worse, _ = find_proofs(other.counts, eligible, control, sign, settings.single_look)
    if names := [metric.variants[index].name for index in sorted(worse)]:
        yield Check(
            "other_metric_worse",
            "warning",
            f"Proven worse than the control on {metric.name}: {listed(names)}. The verdict rests "
            "on the first metric alone, so weigh this before you ship.",
        )


def _prior_conflicts(assessment: Assessment, settings: Settings) -> bool:
    """Whether the 99% intervals of the prior and of the overall rate are wholly apart."""
    counts, prior, ends = assessment.counts, settings.prior, [0.005, 0.995]
    seen = betaincinv(counts.successes.sum() + 0.5, counts.failures.sum() + 0.5, ends)
    expected = betaincinv(prior.a, prior.b, ends)
    return bool(seen[1] < expected[0] or expected[1] < seen[0])
