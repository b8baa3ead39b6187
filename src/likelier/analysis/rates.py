"""One rate, from its counts to its posterior, its decision numbers and its proofs."""

import math
from dataclasses import dataclass

from likelier.analysis.result import MetricResult, VariantResult
from likelier.analysis.settings import Settings
from likelier.stats.classical import chi_square_p_value, confidence_interval
from likelier.stats.counts import Counts
from likelier.stats.decision import decide
from likelier.stats.evidence import find_proofs
from likelier.stats.forecast import Forecast, rounded_up
from likelier.stats.pooling import can_pool, pooled, unpooled

# With fewer expected of either outcome the prior decides, and "safe" picks the worse too often.
ENOUGH_OUTCOMES = 5
# With fewer in all of either outcome, the pooled posterior is overconfident.
_ENOUGH_TO_POOL = 10


@dataclass(frozen=True)
class Assessment:
    """A metric's numbers, and what the checks and the verdict need beside them."""

    metric: MetricResult
    counts: Counts
    has_enough: list[bool]
    units_until_enough: int | None  # for two variants; None if that is unknown or past
    proven_best: int | None  # the variant proven better than every other
    forecast: Forecast


def assess_rate(
    name: str,
    variants: list[str],
    counts: Counts,
    control: int,
    lower_is_better: bool,
    settings: Settings,
    valid: bool,
) -> Assessment:
    """Assess one rate. Nothing is proven of an experiment that is not valid."""
    pools = _pools(counts, settings.pooling)
    posterior = pooled(counts) if pools else unpooled(counts, settings.prior)
    decision = decide(posterior, control, lower_is_better)

    units = counts.units.tolist()
    expected = [count * counts.rarer_rate for count in units]
    has_enough = [outcomes > ENOUGH_OUTCOMES - 1e-9 for outcomes in expected]
    sign = -1 if lower_is_better else 1
    eligible = [index for index, enough in enumerate(has_enough) if enough and valid]
    proven, proven_best = find_proofs(counts, eligible, control, sign, settings.single_look)
    # A prior can outweigh the counts, and no win is claimed against the posterior.
    proven = {index for index in proven if decision.prob_beats_control[index] > 0.5}
    if proven_best is not None and decision.expected_loss[proven_best] > min(
        decision.expected_loss
    ):
        proven_best = None

    def variant_result(index: int) -> VariantResult:
        low, lift, high = decision.lift[index]
        return VariantResult(
            name=variants[index],
            units=int(units[index]),
            observed=counts.mean.item(index) if units[index] else None,
            estimate=decision.estimate[index],
            interval=(decision.interval[index][0], decision.interval[index][1]),
            prob_best=decision.prob_best[index],
            expected_loss=decision.expected_loss[index],
            prob_beats_control=None if index == control else decision.prob_beats_control[index],
            lift=lift if math.isfinite(lift) else None,
            lift_interval=(low, high) if math.isfinite(high) else None,
            proven=index in proven,
            p_value=chi_square_p_value(counts, {index, control}) if settings.classical else None,
            confidence_interval=confidence_interval(counts, index) if settings.classical else None,
        )

    everyone = range(len(variants))
    metric = MetricResult(
        name=name,
        kind="rate",
        pooling="partial" if pools else "none",
        lower_is_better=lower_is_better,
        p_value=chi_square_p_value(counts, everyone) if settings.classical else None,
        variants=[variant_result(index) for index in everyone],
        posterior=posterior,
    )
    second_most = sorted(expected)[-2]
    shortfall = (ENOUGH_OUTCOMES / second_most - 1) * counts.total_units if second_most else 0
    variance = [max(rate * (1 - rate), 1e-100) for rate in decision.estimate]
    return Assessment(
        metric,
        counts,
        has_enough,
        units_until_enough=rounded_up(shortfall) if shortfall > 0 else None,
        proven_best=proven_best,
        forecast=Forecast(decision.estimate, variance, units),
    )


def _pools(counts: Counts, pooling: str | None) -> bool:
    by_default = len(counts.units) >= 3 and counts.rarer_count >= _ENOUGH_TO_POOL
    return (by_default if pooling is None else pooling == "partial") and can_pool(counts)
