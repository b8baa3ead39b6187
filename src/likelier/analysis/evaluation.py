"""One experiment, from its summaries to its result."""

from collections.abc import Collection
from dataclasses import replace

from likelier.analysis import wording
from likelier.analysis.assessment import Assessment
from likelier.analysis.checks import split_checks
from likelier.analysis.figures import metric_result
from likelier.analysis.learnt import LearntPrior
from likelier.analysis.metric_checks import harm_checks, metric_checks, threshold_checks
from likelier.analysis.models import Choices, fit
from likelier.analysis.result import Check, Result, Verdict
from likelier.analysis.segments import segment_results
from likelier.analysis.settings import Settings
from likelier.analysis.verdict import reach_verdict
from likelier.data.experiment import Experiment
from likelier.errors import InputError, find_name
from likelier.stats.evidence import Evidence
from likelier.stats.summaries import Totals


def evaluate(
    experiment: Experiment,
    control: int,
    settings: Settings,
    notes: list[Check],
    lower_is_better: Collection[str],
    guardrails: Collection[str] = (),
) -> Result:
    """The result of an experiment. Nothing is proven of one that fails its split check."""
    checks = list(split_checks(experiment, settings.split))
    valid, priors = not checks, _priors(experiment, settings)

    def assess(name: str) -> Assessment:
        kind, summary = experiment.metrics[name]
        if isinstance(prior := priors.get(name), LearntPrior):
            choices = Choices(control, settings.pooling, learnt=prior.spread)
        else:
            choices = Choices(control, settings.pooling, prior)
        model = fit(summary, choices)
        trusted = valid and (settings.assume_model or not isinstance(summary, Totals))
        eligible = [trusted and enough for enough in model.has_enough]
        evidence = Evidence(model.summary, eligible, settings.single_look)
        sign = -1 if name in lower_is_better else 1
        return Assessment(name, kind, experiment.variants, control, sign, model, evidence, choices)

    deciding, *others = assessments = [assess(name) for name in experiment.metrics]
    guards = [each for each in others if each.name in guardrails]
    deciding.ruled_out = frozenset(variant for each in guards for variant in each.proven_worse)
    checks += threshold_checks(deciding, settings)
    checks += [check for each in others for check in harm_checks(each, each.name in guardrails)]
    checks += [check for each in assessments for check in metric_checks(each, settings)]

    verdict = Verdict("invalid", None, wording.INVALID)
    if valid:
        verdict = reach_verdict(deciding, guards, settings)
    if valid and len(others) > len(guards):
        scope = wording.judged_on(deciding.name, bool(guards))
        verdict = replace(verdict, summary=f"{verdict.summary} {scope}")

    metrics = []
    for each in assessments:
        parts = {name: x.metrics[each.name].summary for name, x in experiment.segments.items()}
        segments = segment_results(each, parts) if parts else []
        metrics.append(metric_result(each, segments, each.name in guardrails, settings.classical))
    return Result(experiment.variants[control], verdict, checks + notes, metrics)


def _priors(experiment: Experiment, settings: Settings) -> dict[str, object]:
    """Each metric's prior. One with no name is the first metric's, and a Beta is for every rate."""
    metrics = experiment.metrics
    priors: dict[str, object] = {}
    for wanted, prior in settings.priors.items():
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
