"""From each sort of summary to its posterior, and to what the verdict may conclude from it."""

from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from scipy.special import ndtr, stdtr

from likelier.analysis.priors.stated import as_belief, as_dirichlet
from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Gamma, Normal, Student
from likelier.stats.counts import Counts
from likelier.stats.design.clusters import ENOUGH_CLUSTERS, Clusters, widened
from likelier.stats.families.base import Family
from likelier.stats.families.beta import Beta
from likelier.stats.families.dirichlet import MeanScores
from likelier.stats.families.gamma import Gammas
from likelier.stats.families.scales import Linear
from likelier.stats.families.student import Normals, Students
from likelier.stats.forecast import rounded_up
from likelier.stats.mixture import Mixture
from likelier.stats.pooling.means import pooled_means
from likelier.stats.pooling.rates import can_pool, pooled, unpooled
from likelier.stats.pooling.spread import SpreadPrior
from likelier.stats.posterior import Posterior
from likelier.stats.sparse import (
    ENOUGH_OUTCOMES,
    borrowed_variance,
    informative_outcomes,
    with_borrowed_variance,
)
from likelier.stats.summaries import Categories, Moments, Summary, Totals

# With fewer in all of either outcome, the pooled posterior is overconfident.
_ENOUGH_TO_POOL = 10
# Any closer to zero, and the control's mean leaves a lift's interval without an end.
OTHER_SIGN = 1e-3
_FLAT, _JEFFREYS = Beta(1, 1), Gamma(0.5, 0)


@dataclass(frozen=True)
class Choices:
    """What the user said of one metric's model."""

    control: int
    pooling: str | None  # None lets the data decide
    prior: object = None  # None for the default
    learnt: SpreadPrior | None = None
    pools_by_default: bool = True


@dataclass(frozen=True)
class Model:
    """A metric's posterior, which is None where the data does not give one."""

    summary: Summary
    posterior: Posterior | None
    pooling: str
    has_enough: list[bool]
    threshold_base: float  # what a relative threshold is a share of
    margin_base: float  # and a guardrail's margin
    has_lift: bool = True
    units_until_enough: int | None = None  # for two variants, where that can be told
    unpooled: Posterior | None = None  # the same, unless that is pooled
    starved: frozenset[int] = frozenset()  # whose place in the posterior holds a stand-in


def enough_data(summary: Summary, clusters: Clusters | None = None) -> list[bool]:
    """Which variants have the data to be chosen or proven."""
    if isinstance(summary, Counts):
        own = np.minimum(summary.successes, summary.failures)
        enough = np.maximum(summary.units * summary.rarer_rate, own) > ENOUGH_OUTCOMES - 1e-9
    else:
        enough = (informative_outcomes(summary) >= ENOUGH_OUTCOMES) & (summary.variance > 0)
        enough |= borrowed_variance(summary) > 0
    found: list[bool] = (
        enough & (clusters.count >= ENOUGH_CLUSTERS) if clusters else enough
    ).tolist()
    return found


def expects_enough(summary: Summary, units: Array) -> list[bool]:
    """Whether so many units of an amount would hold enough that tell, at the overall rate."""
    expected = units * informative_outcomes(summary).sum() / max(summary.units.sum(), 1)
    enough: list[bool] = (expected > ENOUGH_OUTCOMES - 1e-9).tolist()
    return enough


def model_of(summary: Summary, clusters: Clusters | None, choices: Choices) -> Model:
    """The model for a summary, whose units may have been assigned in clusters."""
    if not clusters:
        return fit(summary, choices)
    enough = enough_data(summary, clusters)
    model = fit(widened(with_borrowed_variance(summary), clusters.widening), choices)
    plain = fit(summary, replace(choices, pooling="none", learnt=None))
    return replace(
        model,
        summary=summary,
        has_enough=enough,
        threshold_base=plain.threshold_base,
        units_until_enough=None,
    )


@singledispatch
def fit(summary: Summary, choices: Choices) -> Model:
    """The model for a summary."""
    raise NotImplementedError(type(summary))


@fit.register
def _rate(counts: Counts, choices: Choices) -> Model:
    posterior = alone = unpooled(counts, as_belief(choices.prior, _FLAT))
    if (pooling := rate_pooling(counts, choices)) != "none":
        posterior = pooled(counts, pooling == "robust", choices.learnt)
    base = counts.rarer_rate
    second_most = base * sorted(counts.units.tolist())[-2]
    shortfall = (ENOUGH_OUTCOMES / second_most - 1) * counts.total_units if second_most else 0
    wait = rounded_up(shortfall) if shortfall > 0 else None
    return Model(
        counts,
        posterior,
        pooling,
        enough_data(counts),
        base,
        base,
        units_until_enough=wait,
        unpooled=alone,
    )


@fit.register
def _mean(moments: Moments, choices: Choices) -> Model:
    if moments.precision is not None:
        return _mean_of_known_precision(moments, moments.precision, choices)
    prior = as_belief(choices.prior, Student())
    steadied = with_borrowed_variance(moments)
    figures = (x.tolist() for x in (moments.units, moments.mean, np.sqrt(steadied.variance)))
    beliefs = [prior + Student(*own) for own in zip(*figures, strict=True)]
    units, mean, sd = np.array([(x.units, x.mean, x.sd) for x in beliefs]).T
    # Two units leave one degree of freedom, whose t has no mean and so no expected loss.
    is_starved = (units < 3) | (sd == 0)
    if is_starved[choices.control] or (~is_starved).sum() < 2:
        return without_posterior(moments)
    units, mean, sd = (np.where(is_starved, x[choices.control], x) for x in (units, mean, sd))
    scale, centre, width = _placed(mean, sd / np.sqrt(units))
    other_sign = stdtr(units - 1, -np.abs(mean) / sd * np.sqrt(units))
    family = Students(scale, centre, width, units[None] - 1)
    model = _amount(moments, family, other_sign[choices.control], choices)
    return replace(model, starved=frozenset(np.flatnonzero(is_starved).tolist()))


def _mean_of_known_precision(moments: Moments, precision: float, choices: Choices) -> Model:
    prior = as_belief(choices.prior, Normal())
    gained = precision * moments.units
    total = prior.sd**-2 + gained
    if total.min() == 0:
        return without_posterior(moments)
    mean = moments.mean + (prior.mean - moments.mean) * (1 - gained / total)
    other_sign = ndtr(-np.abs(mean) * np.sqrt(total))[choices.control]
    return _amount(moments, Normals(*_placed(mean, total**-0.5)), other_sign, choices)


@fit.register
def _total(totals: Totals, choices: Choices) -> Model:
    events, exposure = totals.total, totals.units
    if totals.are_durations:
        events, exposure = exposure, events
    prior = as_belief(choices.prior, Gamma() if totals.are_durations else _JEFFREYS)
    events, exposure = prior.events + events[None], prior.exposure + exposure[None]
    if exposure.min() == 0 or events.min() < (2 if totals.are_durations else 0.01):
        return without_posterior(totals)
    family = Gammas(events, exposure, -1 if totals.are_durations else 1)
    return _amount(totals, family, 0, choices)


@fit.register
def _category(categories: Categories, choices: Choices) -> Model:
    shapes, scores = (
        categories.counts + as_dirichlet(choices.prior, categories.labels),
        categories.scores,
    )
    if scores is None or len(set(scores)) < 2:
        return without_posterior(categories)
    raw = MeanScores(Linear(0, 1), scores, shapes[None])
    mean, deviation = (x[0, :, 0] for x in raw.moments())
    scale = _placed(mean, deviation)[0]
    family = MeanScores(scale, (scores - scale.origin) / scale.unit, shapes[None])
    other_sign = 0 if scores.min() > 0 else ndtr(-np.abs(mean) / deviation)[choices.control]
    model = _amount(categories, family, other_sign, choices)
    if model.pooling != "none" or choices.prior is not None or not any(model.has_enough):
        return model
    # The default prior pulls a small variant's mean further than a large one's. Where that is
    # no longer small beside its standard error, the prior would decide.
    pull = np.abs(mean - categories.mean)
    error = np.sqrt(categories.variance / np.maximum(categories.units, 1))
    fair = pull * (1 - categories.units / categories.units.max()) <= error / 4
    return replace(model, has_enough=(fair & model.has_enough).tolist())


def _amount(
    summary: Moments | Totals | Categories,
    family: Family,
    other_sign: float,
    choices: Choices,
) -> Model:
    """The model of any mean, given its unpooled posterior. All pool by the one normal route."""
    units, has_lift = summary.units, bool(other_sign < OTHER_SIGN)
    weights, has_enough = units / max(units.sum(), 1), enough_data(summary)
    size, deviation = abs(float(weights @ summary.mean)), float(weights @ summary.variance) ** 0.5
    posterior = alone = Mixture.independent(family)
    if (pooling := mean_pooling(has_enough, choices)) != "none":
        errors = np.sqrt((summary.variance + borrowed_variance(summary)) / units)
        if isinstance(family, Students):  # a t is wider, by its doubt about the spread
            errors *= np.sqrt((units - 1) / (units - 3))
        posterior = pooled_estimates(summary.mean, errors, deviation, pooling, choices)
    size = size if has_lift else deviation
    if isinstance(summary, Moments) and summary.is_rate:
        size = abs(min(rate := float(weights @ summary.observed), 1 - rate))
    base = min(size, deviation)
    return Model(summary, posterior, pooling, has_enough, base, size, has_lift, unpooled=alone)


def mean_pooling(has_enough: list[bool], choices: Choices) -> str:
    """How estimates with standard errors are pooled. A flat prior on the spread needs three."""
    pooling = _pooling(choices, has_enough=True)
    is_proper = pooling == "robust" or choices.learnt or len(has_enough) >= 3
    return pooling if is_proper and all(has_enough) else "none"


def pooled_estimates(
    means: Array, errors: Array, deviation: float, pooling: str, choices: Choices
) -> Mixture:
    """The pooled posterior of estimates. A learnt spread is in units of a unit's `deviation`."""
    estimates, learnt = Normals(*_placed(means, errors)), choices.learnt
    if learnt:
        learnt = replace(learnt, median=learnt.median * deviation / estimates.scale.unit)
    return pooled_means(estimates, pooling == "robust", learnt)


def without_posterior(summary: Summary) -> Model:
    """The model of a metric whose data gives no posterior."""
    size = abs(float(summary.units @ summary.mean)) / max(summary.units.sum(), 1)
    return Model(summary, None, "none", enough_data(summary), 0, size, has_lift=False)


def rate_pooling(counts: Counts, choices: Choices) -> str:
    """How these rates are pooled."""
    pooling = _pooling(choices, counts.rarer_count >= _ENOUGH_TO_POOL)
    return pooling if pooling == "none" or can_pool(counts) else "none"


def _pooling(choices: Choices, has_enough: bool) -> str:
    if choices.learnt:
        if choices.pooling == "none":
            raise InputError("A learnt prior works by pooling. Drop it, or --pooling none.")
        return choices.pooling or "partial"
    if choices.prior is not None:
        if choices.pooling not in (None, "none"):
            raise InputError("Pooling learns its prior from the variants. Drop it, or --prior.")
        return "none"
    return choices.pooling or ("robust" if has_enough and choices.pools_by_default else "none")


def _placed(means: Array, errors: Array) -> tuple[Linear, Array, Array]:
    """A scale for these means and standard errors, and their one row of positions on it."""
    middle = len(means) // 2
    scale = Linear(sorted(means.tolist())[middle], sorted(errors.tolist())[middle])
    centre = (means[None] - scale.origin) / scale.unit
    # A float cannot resolve a posterior that is any narrower for its distance from the others.
    return scale, centre, np.maximum(errors / scale.unit, 1e-8 * np.abs(centre))
