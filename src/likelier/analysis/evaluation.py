"""One experiment, from its summaries to its result."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from likelier.analysis import wording
from likelier.analysis.assessment import Assessment
from likelier.analysis.checks import TRAFFIC_ADAPTED, split_checks
from likelier.analysis.figures import metric_result
from likelier.analysis.guardrails import comparable
from likelier.analysis.learnt import LearntPrior
from likelier.analysis.metric_checks import harm_checks, metric_checks, threshold_checks
from likelier.analysis.models import Choices, fit
from likelier.analysis.result import Check, Result, Verdict
from likelier.analysis.segments import segment_results
from likelier.analysis.settings import Settings
from likelier.analysis.verdict import reach_verdict
from likelier.data.experiment import Experiment
from likelier.errors import InputError
from likelier.given import find_name
from likelier.stats.evidence import Evidence
from likelier.stats.population import CAREFUL, Effort
from likelier.stats.summaries import Totals

if TYPE_CHECKING:
    from likelier.analysis.periods import Periods


class Evaluation:
    """An experiment with its models fitted.

    Nothing is proven of one that fails its split check, nor of one that has no periods though a
    bandit `adapted` its traffic.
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
    ) -> None:
        self.experiment, self.settings = experiment, settings
        can_prove = not adapted or bool(experiment.periods)
        self.errors = list(split_checks(experiment, settings.split))
        self.notes = notes if can_prove else [TRAFFIC_ADAPTED, *notes]
        self.assessments = []
        priors = _priors(experiment, settings)
        for name, (kind, summary) in experiment.metrics.items():
            if isinstance(prior := priors.get(name), LearntPrior):
                choices = Choices(control, settings.pooling, None, prior.spread, effort)
            else:
                choices = Choices(control, settings.pooling, prior, None, effort)
            periods = _periods(experiment, name, control) if experiment.periods else None
            model = periods.model(choices) if periods else fit(summary, choices)
            trusted = not self.errors and (settings.assume_model or not isinstance(summary, Totals))
            enough = model.has_enough
            if name in guardrails:
                units = periods.compared_units if periods else summary.units
                enough = comparable(name, model, units, settings.assume_model)
            eligible = enough if trusted else [False] * len(enough)
            if periods:
                evidence = periods.evidence(eligible, settings.single_look)
            else:
                evidence = Evidence(summary, eligible, settings.single_look, can_prove=can_prove)
            sign, variants = -1 if name in lower_is_better else 1, experiment.variants
            self.assessments.append(
                Assessment(
                    name,
                    kind,
                    variants,
                    control,
                    sign,
                    model,
                    evidence,
                    choices,
                    periods,
                    name in guardrails,
                )
            )

    def result(self) -> Result:
        """Integrate, check, and reach the verdict."""
        (deciding, *others), settings = self.assessments, self.settings
        guards, checks, metrics = [], [*self.errors, *threshold_checks(deciding, settings)], []
        for each in others:
            checks += harm_checks(each)
            if each.is_guardrail:
                guards.append(each)
                deciding.ruled_out |= set(each.proven_worse)
        for each in self.assessments:
            checks += metric_checks(each, settings)
            segments = segment_results(each, self.experiment.segments)
            metrics.append(metric_result(each, segments, settings.classical))

        if self.errors:
            verdict = Verdict("invalid", None, wording.INVALID)
        else:
            verdict = reach_verdict(deciding, guards, settings)
            if scope := wording.scope(deciding, len(others) > len(guards), bool(guards)):
                verdict = replace(verdict, summary=f"{verdict.summary} {scope}")
        return Result(deciding.variants[deciding.control], verdict, checks + self.notes, metrics)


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
