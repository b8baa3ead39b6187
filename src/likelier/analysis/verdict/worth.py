"""What a choice is worth over so many future units, in conversions or in money."""

from likelier.analysis.display import signed_amounts, significant
from likelier.analysis.result import MetricResult, Verdict


def worth(metric: MetricResult, verdict: Verdict, future: int, assigned: float) -> str:
    """A sentence on the choice or, if that is no challenger, on the likeliest one."""
    challengers = [x for x in metric.variants if x.expected_loss is not None and x.impact_interval]
    variant = max(challengers, key=lambda x: (x.name == verdict.choice, x.prob_best), default=None)
    if variant is None or variant.impact is None or variant.impact_interval is None:
        return ""
    if verdict.reason in ("too_little_data", "no_spread", "filter_uneven"):
        return ""
    middle, low, high = signed_amounts(variant.impact, variant.impact_interval)
    some = " that have a value" if sum(x.units for x in metric.variants) < assigned else ""
    total = f"the total of {metric.name}" if metric.name != metric.kind else "the total"
    total = "the conversions" if metric.name == "rate" else total
    loss = future * (variant.expected_loss or 0)
    least = (variant.impact_interval[1] - variant.impact_interval[0]) / 1000
    risk = significant(loss, 2) if loss >= least else f"under {significant(least, 1)}"
    return (
        f"Over {future:,.0f} units{some}, {variant.name} would change {total} by about {middle} "
        f"(95% likely {low} to {high}), at an expected loss of {risk}."
    )
