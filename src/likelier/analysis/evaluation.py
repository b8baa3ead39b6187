"""One experiment, from its summaries to its result."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from likelier.analysis.assessment import Assessment
from likelier.analysis.checks.balance import (
    TRAFFIC_ADAPTED,
    coverage_checks,
    segment_checks,
    split_checks,
)
from likelier.analysis.checks.metrics import harm_checks, metric_checks, threshold_checks
from likelier.analysis.metric_results import metric_result
from likelier.analysis.models import Choices, model_of
from likelier.analysis.options import VerdictOptions
from likelier.analysis.own_periods import own_periods, with_figures
from likelier.analysis.priors.learnt import LearntPrior
from likelier.analysis.result import WAITING, Check, MetricResult, Result, Verdict
from likelier.analysis.segments import segment_results
from likelier.analysis.verdict import wording
from likelier.analysis.verdict.choice import reach_verdict
from likelier.analysis.verdict.dates import dated, waiting_checks
from likelier.analysis.verdict.guardrails import comparable
from likelier.analysis.verdict.worth import worth
from likelier.data.experiment import Experiment
from likelier.errors import InputError, listed
from likelier.metrics import KINDS
from likelier.stats.batch import Problem
from likelier.stats.decision import Decision
from likelier.stats.design.clusters import ENOUGH_CLUSTERS
from likelier.stats.evidence import Evidence
from likelier.stats.summaries import Totals
from likelier.validation import find_name

if TYPE_CHECKING:
    from likelier.analysis.periods import Periods


@dataclass(frozen=True)
class Aims:
    """What an experiment's variants and metrics are for."""

    control: int
    lower_is_better: Collection[str] = ()
    guardrails: Collection[str] = ()
    undirected: Collection[str] = ()  # metrics that may be of harm, on which nothing is proven
    adapted: bool = False  # a bandit shifted the traffic, so proof needs periods
    selected: Collection[str] = ()  # metrics whose filter is of an outcome, on which none wins
    margins: Mapping[str, float | str] = field(default_factory=dict)  # guardrails' own
    is_part: bool = False  # some of an experiment's periods


@dataclass(frozen=True)
class Fitted:
    """An experiment with its models and its evidence, before any integral."""

    experiment: Experiment
    options: VerdictOptions
    checks: list[Check]  # of the experiment as a whole
    metrics: list[Assessment]  # the first decides
    # Variants that ran for a part of the test, with the fit to those periods alone.
    parts: Sequence[tuple[list[int], "Fitted"]] = ()

    @property
    def problems(self) -> list[Problem]:
        """What there is to decide, for each metric."""
        return [Problem(x.model.posterior, x.control, x.sign) for x in self.metrics]


def evaluate(
    experiment: Experiment,
    options: VerdictOptions,
    aims: Aims,
    checks: Sequence[Check] = (),
) -> Result:
    """The result. Nothing is proven if there is an error among the `checks`, or in the split."""
    return conclude(fit(experiment, options, aims, checks))


def fit(
    experiment: Experiment,
    options: VerdictOptions,
    aims: Aims,
    checks: Sequence[Check],
) -> Fitted:
    """The first half of `evaluate`, after which many experiments can share their integrals."""
    checks = [*checks, *split_checks(experiment, options.planned_split, options.single_look)]
    kind = next(iter(experiment.metrics.values())).kind
    if options.impact and not KINDS[kind].adds_up:
        raise InputError(f"A {kind} does not add up over units, so it has no --impact.")
    if aims.adapted and not experiment.periods:
        aims, checks = replace(aims, undirected=experiment.metrics), [TRAFFIC_ADAPTED, *checks]
    is_sound, priors, metrics = (
        all(x.level != "error" for x in checks),
        _priors(experiment, options),
        [],
    )
    for name in experiment.metrics:
        prior = priors.get(name)
        learnt = prior.spread if isinstance(prior, LearntPrior) else None
        # Drawing harm toward zero is no caution, and one look's interval must agree with its proof.
        is_of_harm = name in aims.guardrails or options.bearable_harm is not None
        is_exempt = is_of_harm or (options.single_look and len(experiment.variants) == 2)
        choices = Choices(
            aims.control, options.pooling, None if learnt else prior, learnt, not is_exempt
        )
        metric = _assess(experiment.for_metric(name), name, options, aims, choices, is_sound)
        if metric.is_guardrail and experiment.with_open:  # harm does not wait for windows to close
            early = _assess(experiment.with_open, name, options, aims, choices, is_sound)
            metric = replace(metric, proven_worse=metric.proven_worse | early.proven_worse)
        metrics.append(metric)
    parts = []
    if is_sound and not (aims.adapted or aims.is_part):
        unchecked, own_aims = replace(options, split="any"), replace(aims, is_part=True)
        for variants, part in own_periods(experiment, aims.control):
            parts.append((variants, own := fit(part, unchecked, own_aims, [])))
            metrics = [_with_harm(*x, variants) for x in zip(metrics, own.metrics, strict=True)]
    ruled_out = frozenset().union(*(x.proven_worse for x in metrics if x.is_guardrail))
    metrics[0] = replace(metrics[0], ruled_out=ruled_out) if ruled_out else metrics[0]
    for _, own in parts:
        own.metrics[0] = replace(own.metrics[0], ruled_out=ruled_out)
    return Fitted(experiment, options, checks, metrics, parts)


def _with_harm(metric: Assessment, own: Assessment, variants: list[int]) -> Assessment:
    worse = metric.proven_worse.difference(variants) | own.proven_worse.intersection(variants)
    return replace(metric, proven_worse=worse)


def conclude(fitted: Fitted, decisions: Sequence[Decision | None] = ()) -> Result:
    """Integrate what has no decision yet, check each metric, and reach the verdict."""
    experiment, options = fitted.experiment, fitted.options
    metrics = [x.decided(y) for x, y in zip_longest(fitted.metrics, decisions)]
    (deciding, *others), results = metrics, []
    errors = [check for check in fitted.checks if check.level == "error"]
    checks = [*errors, *threshold_checks(deciding, options)]
    checks += [check for other in others for check in harm_checks(other)]
    unfair = dict(segment_checks(experiment))
    for metric in metrics:
        own = experiment.for_metric(metric.name)
        checks += [*metric_checks(metric, options), *coverage_checks(metric, own.units)]
        checks += waiting_checks(metric.name, own, experiment)
        segments = segment_results(metric, own.segments, unfair)
        covariates = experiment.covariates.get(metric.name, [])
        results.append(metric_result(metric, segments, covariates, options))
    verdict, cautions = (
        (wording.invalid(errors), [])
        if errors
        else _verdict(experiment, metrics, results[0], options)
    )
    checks += [
        *cautions,
        *unfair.values(),
        *(check for check in fitted.checks if check.level != "error"),
    ]
    result = Result(deciding.variants[deciding.control], verdict, checks, results)
    for variants, part in fitted.parts:
        result = _with_part(result, conclude(part), variants)
    return result


def _with_part(result: Result, own: Result, variants: list[int]) -> Result:
    """Only their own periods can choose these variants."""
    names = [result.metrics[0].variants[variant].name for variant in variants]
    is_theirs = result.verdict.choice in names or own.verdict.choice in names
    message = (
        f"The control fared otherwise in the periods that {listed(names)} ran in, so the "
        "comparison with it is of those periods alone."
    )
    return replace(
        with_figures(result, own, variants),
        verdict=own.verdict if is_theirs else result.verdict,
        checks=[*result.checks, Check("own_periods", "note", message)],
    )


def _verdict(
    experiment: Experiment,
    metrics: list[Assessment],
    figures: MetricResult,
    options: VerdictOptions,
) -> tuple[Verdict, list[Check]]:
    """The verdict with all that it says of guardrails and dates, and the checks behind that."""
    deciding, *others = metrics
    guardrails = [metric for metric in others if metric.is_guardrail]
    verdict = reach_verdict(deciding, guardrails, options)
    fates = wording.guardrail_fates(guardrails, deciding, verdict)
    scope = wording.scope(deciding, len(others) > len(guardrails), bool(guardrails))
    gain = worth(figures, verdict, options.impact, experiment.units.sum()) if options.impact else ""
    summary = " ".join(filter(None, [verdict.summary, gain, fates, scope]))
    ends = options.single_look and verdict.reason in WAITING
    return dated(
        replace(verdict, summary=summary, reason="inconclusive" if ends else verdict.reason),
        experiment,
        deciding,
    )


def _assess(
    experiment: Experiment,
    name: str,
    options: VerdictOptions,
    aims: Aims,
    choices: Choices,
    is_sound: bool,
) -> Assessment:
    (kind, summary), control = experiment.metrics[name], aims.control
    periods = _periods(experiment, name, control) if experiment.periods else None
    clusters, is_guardrail = experiment.clusters.get(name), name in aims.guardrails
    model = periods.model(choices) if periods else model_of(summary, clusters, choices)
    enough = model.has_enough
    if is_guardrail:
        units = periods.compared_units if periods else summary.units
        units = units * (clusters.count >= ENOUGH_CLUSTERS) if clusters else units
        enough = comparable(name, model, units, options.assume_model)
    is_trusted = is_sound and (options.assume_model or not isinstance(summary, Totals))
    eligible, can_prove = (
        enough if is_trusted else [False] * len(enough),
        name not in aims.undirected,
    )
    if periods:
        evidence = periods.evidence(eligible, options.single_look, 1, can_prove)
    else:
        evidence = Evidence(summary, eligible, options.single_look, 1, can_prove, clusters)
    sign, variants = -1 if name in aims.lower_is_better else 1, experiment.variants
    worse = frozenset(x for x in range(len(variants)) if evidence.proves(x, control, -sign))
    margin = options.margin_of(aims.margins.get(name)) if is_guardrail else None
    return Assessment(
        name,
        kind,
        variants,
        control,
        sign,
        model,
        evidence,
        choices,
        worse,
        periods,
        margin,
        name in aims.selected,
    )


def _periods(experiment: Experiment, name: str, control: int) -> "Periods":
    from likelier.analysis.periods import Periods  # noqa: PLC0415 - `compare` starts faster without

    return Periods(experiment, name, control)


def _priors(experiment: Experiment, options: VerdictOptions) -> dict[str, object]:
    """Each metric's prior. One with no name is the first metric's, and a Beta is for every rate."""
    metrics = experiment.metrics
    priors: dict[str, object] = {}
    for wanted, prior in options.priors.items():
        name = next(iter(metrics)) if wanted is None else find_name(wanted, metrics, "metric")
        priors[name], kind = prior, metrics[name].kind
        if isinstance(prior, LearntPrior):
            if prior.kind != kind:
                raise InputError(
                    f"The prior was learnt for a {prior.kind}, and {name!r} is a {kind}. Learn one "
                    "from past experiments on this metric."
                )
        elif wanted is None and kind == "rate":
            priors = {other: prior for other in metrics if metrics[other].kind == kind} | priors
    return priors
