"""What a reader should know about one metric before trusting its numbers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from scipy.special import betaincinv

from likelier.analysis.assessment import Assessment
from likelier.analysis.display import significant
from likelier.analysis.options import VerdictOptions
from likelier.analysis.priors.stated import as_belief
from likelier.analysis.result import Check
from likelier.errors import listed
from likelier.stats.classical import p_value
from likelier.stats.counts import Counts
from likelier.stats.design.clusters import ENOUGH_CLUSTERS
from likelier.stats.families.beta import Beta
from likelier.stats.quantiles import ENOUGH_BEYOND
from likelier.stats.sparse import ENOUGH_OUTCOMES
from likelier.stats.summaries import Categories, Moments, Totals

if TYPE_CHECKING:
    from likelier.analysis.periods import Periods

_DOUBT = 0.9  # a proven variant's posterior chance is normally far above this
_LARGE_THRESHOLD = 0.2  # as a share of its base
_DOMINANT, _MANY_UNITS = 0.25, 100  # one unit's share of the variance, among so many
_FAR = 3  # standard errors by which a prior moves an estimate
_IMBALANCE = 0.001


def metric_checks(assessment: Assessment, options: VerdictOptions) -> Iterator[Check]:
    """Where a metric has too little data, or its model is at odds with its data."""
    name, model, summary = assessment.name, assessment.model, assessment.model.summary
    if assessment.periods:
        yield from _period_checks(assessment.periods)
        if not assessment.periods.effects:
            return
    if isinstance(summary, Categories) and summary.scores is None:
        return
    unlinked = assessment.periods.unlinked if assessment.periods else []
    starved = [
        assessment.variants[x]
        for x, enough in enumerate(model.has_enough)
        if not (enough or x in unlinked)
    ]
    if starved:
        need = f"{ENOUGH_OUTCOMES} values other than zero, and some spread"
        if isinstance(summary, Counts):
            need = f"the units to expect {ENOUGH_OUTCOMES} of each outcome at the overall rate"
        elif isinstance(summary, Moments) and summary.quantile:
            need = f"{ENOUGH_BEYOND} independent values on each side of the quantile"
        elif isinstance(summary, Categories) and not assessment.periods:
            need = "some spread, and the units to outweigh the prior; mean:COLUMN has no prior"
        if assessment.evidence.clusters:
            need = f"{ENOUGH_CLUSTERS} clusters, and {need}"
        if assessment.periods:
            need += ", counting only units that another variant matches in their period"
        yield Check(
            "too_little_data",
            "warning",
            f"Not enough data on {name} in {listed(starved)}. A variant can be chosen or proven "
            f"once it has {need}.",
        )
    if assessment.asked_to_pool and model.pooling == "none":
        need = "enough data in every variant, and three variants or a learnt prior"
        if isinstance(summary, Counts):
            need = "a variant that has seen both outcomes"
        yield Check(
            "not_pooled", "warning", f"The estimates of {name} are not pooled: that needs {need}."
        )
    if model.pooling != "none" and assessment.decision:
        chances = assessment.decision.prob_beats_control
        if doubted := [
            assessment.variants[x] for x in sorted(assessment.proven) if chances[x] < _DOUBT
        ]:
            yield Check(
                "pooling_disagrees",
                "warning",
                f"The data proves {listed(doubted)} better on {name}, but pooling discounts a "
                "variant that stands out from many, and probably understates it here. Compare with "
                "--pooling none.",
            )
    if assessment.choices.prior is not None and _prior_conflicts(assessment):
        yield Check(
            "prior_conflict",
            "warning",
            f"The prior is at odds with the data on {name}. It distorts the estimates, most of all "
            "for small variants. Change --prior, or drop it.",
        )
    if isinstance(summary, Moments):
        yield from _value_checks(assessment, summary)
    elif isinstance(summary, Totals):
        assumed = "exponential durations" if summary.are_durations else "Poisson counts"
        yield Check(
            "model_assumed",
            "note" if options.assume_model else "warning",
            f"The numbers for {name} assume {assumed}. "
            "Real units mostly vary more, which makes such numbers far too sure.",
        )


def threshold_checks(deciding: Assessment, options: VerdictOptions) -> Iterator[Check]:
    """A threshold that looks like a percentage without its sign."""
    threshold, base = options.loss_limit, deciding.model.threshold_base
    if deciding.kind == "rate":
        options.refuse_amounts_past_a_rate()
    if not threshold.relative and 0 < _LARGE_THRESHOLD * base < threshold.value:
        yield Check(
            "large_threshold",
            "warning",
            f"The threshold of {threshold} is in {deciding.name}'s own units, and so large that "
            f"almost any choice counts as safe. Did you mean {threshold}%?",
        )


def harm_checks(other: Assessment) -> Iterator[Check]:
    """Variants that are proven worse than the control on a metric that does not decide."""
    if names := [other.variants[variant] for variant in sorted(other.proven_worse)]:
        code, outcome = (
            "other_metric_worse",
            "The verdict ignores this, so weigh it before you ship.",
        )
        if other.is_guardrail:
            code, outcome = "guardrail_harmed", "That is a guardrail, so they are ruled out."
        message = (
            f"Variants proven worse than the control on {other.name}: {listed(names)}. {outcome}"
        )
        yield Check(code, "warning", message)


def _period_checks(periods: "Periods") -> Iterator[Check]:
    shared, units = periods.shared_units, periods.summary.units.sum()
    if needed := periods.too_short():
        yield Check(
            "short_periods",
            "warning",
            f"{periods.name} is a ratio or a quantile, or has a covariate, and so is worked out "
            f"afresh in each period. It has no figures until each variant has {needed:,} units in "
            "its average period. Longer periods, such as weeks, can be given with --period.",
        )
    if 0 < shared < units / 2:
        yield Check(
            "short_periods",
            "warning",
            f"Only {shared:,.0f} of {units:,.0f} units are compared on {periods.name}, as the rest "
            "share their period with no other variant. "
            "If periods are times, round them to days.",
        )
    for variants, code, outcome in (
        (periods.unlinked, "not_comparable", "Time alone could explain any gap, so none is given"),
        (
            periods.indirect,
            "compared_indirectly",
            "The gap is taken through other variants, and no win can be proven",
        ),
    ):
        if variants:
            names = listed(periods.variants[variant] for variant in variants)
            yield Check(
                code,
                "warning",
                f"On {periods.name}, no period holds the control together with {names}. {outcome}.",
            )


def _prior_conflicts(assessment: Assessment) -> bool:
    summary, decision = assessment.model.summary, assessment.decision
    if isinstance(summary, Counts):
        prior, ends = as_belief(assessment.choices.prior, Beta()), [0.005, 0.995]
        seen = betaincinv(summary.successes.sum() + 0.5, summary.failures.sum() + 0.5, ends)
        expected = betaincinv(prior.a, prior.b, ends)
        return bool(seen[1] < expected[0] or expected[1] < seen[0])
    if decision is None:
        return False
    squares = (decision.estimate - summary.mean) ** 2 * summary.units
    return bool(((squares > _FAR**2 * summary.variance) & assessment.model.has_enough).any())


def _value_checks(assessment: Assessment, moments: Moments) -> Iterator[Check]:
    if moments.extremes is not None:
        shares = moments.extreme_shares * (moments.units >= _MANY_UNITS)
        if shares[worst := int(shares.argmax())] > _DOMINANT:
            can_cap = not moments.is_ratio and not assessment.is_guardrail
            without = "with --cap 99.9%" if can_cap else "without it"
            yield Check(
                "outliers",
                "warning",
                f"A few units carry {assessment.name}: one in {assessment.variants[worst]}, at "
                f"{significant(moments.extremes[worst], 3)}, makes up {shares[worst]:.0%} of that "
                f"variant's variance. Check that it is real, and compare {without}.",
            )
    if covariate_differs(assessment):
        yield Check(
            "covariate_differs",
            "warning",
            f"The covariate of {assessment.name} differs between the variants by more than "
            "chance allows. If it was measured during the test, drop it: it hides the effect.",
        )


def covariate_differs(assessment: Assessment) -> bool:
    """Whether a metric has a covariate that cannot have been settled before assignment."""
    summary, clusters = assessment.model.summary, assessment.evidence.clusters
    if not isinstance(summary, Moments) or summary.covariate is None or clusters:
        return False  # clusters differ in their covariates, by an amount that is not measured
    if assessment.periods:
        chance = assessment.periods.covariate_p_value()
    else:
        chance = p_value(summary.covariate, range(len(summary.units)))
    return chance is not None and chance < _IMBALANCE
