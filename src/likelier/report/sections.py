"""What a report shows of each sort of result."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from likelier.analysis.display import chance, signed_percent, significant
from likelier.analysis.mcmc.result import McmcResult
from likelier.analysis.plan.result import Plan
from likelier.analysis.records import Record
from likelier.analysis.result import (
    NO_DATES,
    MetricResult,
    Result,
    Results,
    SegmentVariant,
    VariantResult,
)
from likelier.bandits.simulation import Simulation, Simulations
from likelier.report.charts import bandits, chains, deciding, intervals
from likelier.report.charts.subject import Subject
from likelier.report.document import Picture, Section, picture
from likelier.report.page import Page, printable
from likelier.report.tables import metric_tables

_MOST_SPOKEN = 6  # variants in a text alternative, which the table then completes
_STATUSES = (
    "A winner is proven, and a leader is proven to beat the control. A safe choice risks little, "
    "with no proof. Continue means that it is too early, and invalid that a check failed."
)
_METHOD = [
    "Each figure comes from a posterior: the range of true values that the data leaves likely. It "
    "is integrated, not sampled. A 95% interval holds the true value with a chance of 95%.",
    "Where figures are pooled by default, the prior expects variants to differ by about as much "
    "as the test can detect, and leaves room for one that stands out.",
    "A lift is the change from the control, as a share of the control's value.",
    "A choice is safe when the risk in it is too small to care about. That is no proof that it is "
    "better. A win is called proven only by a rule that holds the chance of any false claim to "
    "5%, however many variants there are and, unless the test was set to have a single look, "
    "however often anyone looks.",
]


def sections_of(result: Record, page: Page) -> tuple[list[Section], list[str]]:
    """The sections, and the paragraphs on the method."""
    if isinstance(result, Result):
        return _analysis(result), _METHOD
    if isinstance(result, Results):
        return [Section("Each experiment", [], page.tables, _STATUSES), *_failures(result)], _METHOD
    pictures = []
    if isinstance(result, Plan):
        spoken = "The chances of a safe choice, of proof and of a wrong choice, day by day."
        pictures = [picture(f"{spoken} {page.lead}", bandits.verdict_days, result)]
    if isinstance(result, Simulation | Simulations):
        pictures = _simulated([result] if isinstance(result, Simulation) else result)
    if isinstance(result, McmcResult):
        drawn = {
            "trace": chains.trace,
            "autocorrelation": chains.autocorrelation,
            "histogram": chains.histogram,
        }
        pictures = [
            picture(f"The {x} of the control's draws.", y, result) for x, y in drawn.items()
        ]
    return [Section("", pictures, page.tables)], []


def _analysis(result: Result) -> list[Section]:
    metrics = sorted(result.metrics, key=lambda metric: metric.guardrail)
    sections, segments = [], []
    for metric in metrics:
        tables, name = [*metric_tables(metric, result.control)], printable(metric.name)
        if metric.segments:
            parts = (
                f"In {x.name or '(empty)'}: {_lifts(x.variants)}"
                for x in metric.segments[:_MOST_SPOKEN]
            )
            spoken = f"Lifts in {name} by segment. {' '.join(parts)}"
            chart = picture(spoken, intervals.segment_lifts, result, metric=metric.name)
            count = len({segment.column for segment in metric.segments})
            segments.append(Section(f"Segments: {name}", [chart], tables[-count:]))
            del tables[-count:]
        about = "This must not get worse." if metric.guardrail else ""
        if metric is metrics[0] and len(metrics) > 1:
            about = "This decides the verdict."
        if metric is metrics[0] and result.no_history not in ("", NO_DATES):
            about = printable(f"{about} There are no charts over time. {result.no_history}")
        title = f"Guardrail: {name}" if metric.guardrail else name
        sections.append(Section(title, _pictures(result, metric), tables, about))
    return sections + segments


def _pictures(result: Result, metric: MetricResult) -> list[Picture]:
    subject, own = Subject(result, metric.name), {"metric": metric.name}
    if subject.posterior is None:
        return []
    leaders = [metric.variants[place] for place in subject.leading(_MOST_SPOKEN)]

    def each(figure: Callable[[VariantResult], str]) -> str:
        return "; ".join(f"{variant.name} {figure(variant)}" for variant in leaders) + "."

    values = each(lambda x: "from " + " to ".join(map(subject.display.value, x.interval or ())))
    pictures = [
        picture(f"Lifts in {metric.name}. {_lifts(leaders)}", intervals.lifts, result, **own),
        picture(f"Likely values of {metric.name}: {values}", deciding.posteriors, result, **own),
    ]
    if metric is not result.metrics[0]:
        return pictures
    best = each(lambda x: chance(x.prob_best or 0))
    risks = each(
        lambda x: "ruled out" if x.expected_loss is None else subject.display.loss(x.expected_loss)
    )
    pictures += [
        picture(f"The chance of being the best: {best}", deciding.prob_best, result),
        picture(f"The expected loss of each choice: {risks}", deciding.expected_loss, result),
    ]
    if days := [*result.history]:
        for figure, words, last in (
            ("prob_best", "Chances of being the best", best),
            ("lift", "Lifts", _lifts(leaders)),
        ):
            spoken = f"{words} from {days[0]} to {days[-1]}. At the end: {last}"
            pictures.append(picture(spoken, deciding.over_time, result, figure))
    return pictures


def _lifts(variants: Iterable[VariantResult | SegmentVariant]) -> str:
    said = [
        "{} {}, likely from {} to {}{}.".format(
            variant.name,
            *(signed_percent(x, ends) for x in (variant.lift, *ends)),
            ", proven" if variant.proven else "",
        )
        for variant in variants
        if variant.lift is not None and (ends := variant.lift_interval)
    ]
    return " ".join(said[:_MOST_SPOKEN]) or "There is no lift to show."


def _failures(results: Results) -> list[Section]:
    checks = [
        replace(check, message=f"{result.name}. {check.message}")
        for result in results
        for check in result.checks
        if check.level != "note"
    ]
    return [Section("Failed checks", [], [], checks=checks)] if checks else []


def _simulated(each: list[Simulation]) -> list[Picture]:
    def spoken(words: str, figure: Callable[[Simulation], str]) -> str:
        return f"{words}: {'; '.join(f'{x.policy} {figure(x)}' for x in each)}."

    regrets = spoken("Regret over time, which ends at", lambda x: significant(x.regret, 3))
    to_best = spoken(
        "Traffic to the best variant, which ends at", lambda x: chance(x.series.best_share[-1])
    )
    rewards = spoken("Average reward so far, which ends at", lambda x: significant(x.reward, 3))
    return [
        picture(regrets, bandits.regret, each),
        picture(to_best, bandits.best_share, each),
        picture(rewards, bandits.reward, each),
        *(
            picture(f"Each variant's traffic over time under {x.policy}.", bandits.shares, x)
            for x in each
            if x.policy != "even"
        ),
    ]
