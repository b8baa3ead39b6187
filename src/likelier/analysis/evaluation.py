"""One experiment, from its summaries to its result."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from likelier.analysis import wording
from likelier.analysis.assessment import Assessment
from likelier.analysis.checks import TRAFFIC_ADAPTED, coverage_checks, segment_checks, split_checks
from likelier.analysis.dates import dated
from likelier.analysis.figures import metric_result
from likelier.analysis.guardrails import comparable
from likelier.analysis.learnt import LearntPrior
from likelier.analysis.metric_checks import harm_checks, metric_checks, threshold_checks
from likelier.analysis.models import Choices, model_of
from likelier.analysis.result import Check, Result
from likelier.analysis.segments import segment_results
from likelier.analysis.settings import Settings
from likelier.analysis.verdict import reach_verdict
from likelier.data.experiment import Experiment
from likelier.errors import InputError
from likelier.given import find_name
from likelier.stats.clusters import ENOUGH_CLUSTERS
from likelier.stats.evidence import Evidence
from likelier.stats.population import CAREFUL, Effort
from likelier.stats.summaries import Totals

if TYPE_CHECKING:
    from likelier.analysis.periods import Periods


class Evaluation:
    """An experiment with its models fitted.

    Nothing is proven of one that has an error among its `notes` or fails its split check, nor of
    one that has no periods though a bandit `adapted` its traffic, nor on an `undirected` metric.
    """

    def __init__(
        self,
        experiment: Experiment,
        control: int,
        settings: Settings,
        notes: list[Check],
        lower_is_better: Collection[str],
        guardrails: Collection[str] = (),
        effort: Effort = CAREFUL,
        *,
        adapted: bool = False,
        undirected: Collection[str] = (),
    ) -> None:
        self.experiment, self.settings, self._control = experiment, settings, control
        self._lower, self._guardrails, self._effort = lower_is_better, guardrails, effort
        self._unprovable = undirected
        if adapted and not experiment.periods:
            self._unprovable, notes = experiment.metrics, [TRAFFIC_ADAPTED, *notes]
        self.errors = [check for check in notes if check.level == "error"]
        self.errors += split_checks(experiment, settings.split, settings.single_look)
        self.notes = [check for check in notes if check.level != "error"]
        self._priors = _priors(experiment, settings)
        self.assessments = [self._assess(experiment, name) for name in experiment.metrics]

    def result(self) -> Result:
        """Integrate, check, and reach the verdict."""
        (deciding, *others), settings, whole = self.assessments, self.settings, self.experiment
        guards = [each for each in others if each.is_guardrail]
        checks, metrics = [*self.errors, *threshold_checks(deciding, settings)], []
        harmed = {each.name: self._harmful(each) for each in others}
        for each in others:
            checks += harm_checks(each, harmed[each.name])
        deciding.ruled_out = frozenset().union(*(harmed[each.name] for each in guards))
        unfair = list(segment_checks(whole))
        for each in self.assessments:
            checks += [*metric_checks(each, settings), *coverage_checks(each, whole.units)]
            segments = segment_results(each, whole.segments, are_fair=not unfair)
            metrics.append(metric_result(each, segments, settings.classical))

        if self.errors:
            verdict = wording.invalid(self.errors)
        else:
            verdict = reach_verdict(deciding, guards, settings)
            fates = wording.guardrail_fates(guards, harmed, deciding, verdict, settings)
            scope = wording.scope(deciding, len(others) > len(guards), bool(guards))
            verdict = replace(
                verdict, summary=" ".join(filter(None, [verdict.summary, fates, scope]))
            )
            verdict, cautions = dated(verdict, whole, deciding)
            checks += cautions
        checks += [*unfair, *self.notes]
        return Result(deciding.variants[deciding.control], verdict, checks, metrics)

    def _harmful(self, other: Assessment) -> set[int]:
        """The variants proven worse. Harm to a guardrail does not wait for windows to close."""
        watched = [other]
        if other.is_guardrail and self.experiment.with_open:
            watched.append(self._assess(self.experiment.with_open, other.name))
        return {variant for each in watched for variant in each.proven_worse}

    def _assess(self, experiment: Experiment, name: str) -> Assessment:
        (kind, summary), settings, control = experiment.metrics[name], self.settings, self._control
        if isinstance(prior := self._priors.get(name), LearntPrior):
            choices = Choices(control, settings.pooling, None, prior.spread, self._effort)
        else:
            choices = Choices(control, settings.pooling, prior, None, self._effort)
        periods = _periods(experiment, name, control) if experiment.periods else None
        clusters, is_guardrail = experiment.clusters.get(name), name in self._guardrails
        model = periods.model(choices) if periods else model_of(summary, clusters, choices)
        trusted = not self.errors and (settings.assume_model or not isinstance(summary, Totals))
        enough = model.has_enough
        if is_guardrail:
            units = periods.compared_units if periods else summary.units
            units = units * (clusters.count >= ENOUGH_CLUSTERS) if clusters else units
            enough = comparable(name, model, units, settings.assume_model)
        eligible = enough if trusted else [False] * len(enough)
        single_look, can_prove = settings.single_look, name not in self._unprovable
        if periods:
            evidence = periods.evidence(eligible, single_look, 1, can_prove)
        else:
            evidence = Evidence(summary, eligible, single_look, 1, can_prove, clusters)
        sign, variants = -1 if name in self._lower else 1, experiment.variants
        return Assessment(
            name, kind, variants, control, sign, model, evidence, choices, periods, is_guardrail
        )


def _periods(experiment: Experiment, name: str, control: int) -> "Periods":
    from likelier.analysis.periods import Periods  # noqa: PLC0415 - `compare` starts faster without

    return Periods(experiment, name, control)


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
