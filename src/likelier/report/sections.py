"""What a report shows of each sort of result."""

from collections.abc import Callable, Iterable

from likelier.analysis.display import chance, signed_percent, significant
from likelier.analysis.mcmc.result import McmcResult
from likelier.analysis.plan.result import Plan
from likelier.analysis.records import Record
from likelier.analysis.result import (
    MetricResult,
    Result,
    Results,
    SegmentVariant,
    VariantResult,
)
from likelier.bandits.simulation import Simulation
from likelier.report import facts
from likelier.report.charts import bandits, chains, deciding, intervals
from likelier.report.charts.subject import Subject
from likelier.report.document import Picture, Section, picture
from likelier.report.page import Page, Table, printable
from likelier.report.simulation import each_of
from likelier.report.tables import metric_tables

_MOST_SPOKEN = 6  # variants in a text alternative, which the table then completes
_MOST_PAIRS = 4
_LIFTS = "The dot is the estimate, and the line its likely range."
_ASKED = "What was asked"
_INVALID = "The test is invalid, so this shows only what was observed. Do not compare the variants."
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
    """The sections, of which the first says what was asked, and the paragraphs on the method."""
    if isinstance(result, Result):
        method = [] if result.verdict.status == "invalid" else _METHOD
        return [_facts(_ASKED, facts.of_analysis(result)), *_analysis(result)], method
    if isinstance(result, Results):
        return [_facts(_ASKED, facts.of_overview(result)), *map(_group, page.tables)], _METHOD
    if isinstance(result, Plan):
        return _plan(result, page), []
    if isinstance(result, McmcResult):
        return _audit(result, page), []
    return _simulated(each_of(result), page), []


def _plan(plan: Plan, page: Page) -> list[Section]:
    spoken = "The chances of a safe choice, of proof and of a wrong choice, day by day."
    chart = _captioned(
        "Each line is the share of simulated tests that had got that far by the day.",
        picture(f"{spoken} {page.lead}", bandits.verdict_days, plan),
    )
    return [_facts(_ASKED, facts.of_plan(plan)), Section("What to expect", [chart], page.tables)]


def _audit(result: McmcResult, page: Page) -> list[Section]:
    *answers, mixing = page.tables
    advice = "Each MCMC row should be close to the exact row under it."
    are_many = len(result.differences) > _MOST_PAIRS
    some = f"The charts are of the first {_MOST_PAIRS} pairs." if are_many else ""
    return [
        _facts(_ASKED, facts.of_mcmc(result)),
        Section("The two answers", [], answers, advice),
        Section("How well the sampling went", _chains(result), [mixing], some),
    ]


def _simulated(each: list[Simulation], page: Page) -> list[Section]:
    return [
        _facts(_ASKED, facts.of_simulation(each)),
        _facts("The policies", facts.of_policies(each)),
        Section("What they earn", _earnings(each), page.tables[:1]),
        Section("Where the visitors go", _traffic(each), page.tables[1:]),
    ]


def _facts(title: str, found: facts.Facts) -> Section:
    return Section(title, [], [], facts=[(label, printable(text)) for label, text in found])


def _captioned(caption: str, chart: Picture) -> Picture:
    return chart._replace(caption=caption)


def _group(table: Table) -> Section:
    action, _, meaning = table.title.partition(". ")
    return Section(action, [], [table._replace(title="")], meaning)


def _analysis(result: Result) -> list[Section]:
    is_invalid = result.verdict.status == "invalid"
    sections, segments = [], []
    for metric in sorted(result.metrics, key=lambda metric: metric.guardrail):
        tables, name = [*metric_tables(metric, result)], printable(metric.name)
        columns = [*dict.fromkeys(segment.column for segment in metric.segments)]
        if columns:
            title = printable(f"Segments: {metric.name} by {' and '.join(columns)}")
            charts = [] if is_invalid else [_segment_lifts(result, metric)]
            about = _INVALID if is_invalid else "These have no say in the verdict."
            segments.append(Section(title, charts, tables[-len(columns) :], about))
            del tables[-len(columns) :]
        if metric.guardrail:
            title, about = f"Guardrail: {name}", facts.standing(metric)
        elif metric is result.metrics[0]:
            title = "Results" if metric.name == metric.kind else f"Results: {name}"
            about = "This decides the verdict. " * (len(result.metrics) > 1) + _history(result)
        else:
            title, about = f"Also measured: {name}", "This has no say in the verdict."
        charts = [] if is_invalid else _pictures(result, metric)
        sections.append(
            Section(title, charts, tables, _INVALID if is_invalid else printable(about.strip()))
        )
    return sections + segments


def _history(result: Result) -> str:
    """Why the charts over time are missing, or what they leave out."""
    if result.no_history:
        return f"There are no charts over time. {result.no_history}"
    if strays := result.stray_dates:
        dates = strays[0] if len(strays) == 1 else f"{len(strays):,} dates, such as {strays[0]}"
        return f"The charts over time skip {dates}, far from the rest. Those units still count."
    return ""


def _segment_lifts(result: Result, metric: MetricResult) -> Picture:
    parts = (
        f"In {x.name or '(empty)'}: {_lifts(x.variants)}" for x in metric.segments[:_MOST_SPOKEN]
    )
    spoken = f"Lifts in {metric.name} by segment. {' '.join(parts)}"
    return _captioned(_LIFTS, picture(spoken, intervals.segment_lifts, result, metric=metric.name))


def _pictures(result: Result, metric: MetricResult) -> list[Picture]:
    subject, own = Subject(result, metric.name), {"metric": metric.name}
    if subject.posterior is None:
        return []
    leaders = [metric.variants[place] for place in subject.leading(_MOST_SPOKEN)]

    def each(figure: Callable[[VariantResult], str]) -> str:
        return "; ".join(f"{variant.name} {figure(variant)}" for variant in leaders) + "."

    values = each(lambda x: "from " + " to ".join(map(subject.display.value, x.interval or ())))
    lifts = _captioned(
        _LIFTS,
        picture(f"Lifts in {metric.name}. {_lifts(leaders)}", intervals.lifts, result, **own),
    )
    curves = _captioned(
        "The true value is likeliest where a curve is highest.",
        picture(f"Likely values of {metric.name}: {values}", deciding.posteriors, result, **own),
    )
    if metric is not result.metrics[0]:
        return [lifts, curves]
    best = each(lambda x: chance(x.prob_best or 0))
    risks = each(
        lambda x: "ruled out" if x.expected_loss is None else subject.display.loss(x.expected_loss)
    )
    pictures = [
        lifts,
        _captioned(
            "A high chance is not yet proof.",
            picture(f"The chance of being the best: {best}", deciding.prob_best, result),
        ),
        curves,
        _captioned(
            "What each choice gives up to the true best, on average. Further left is safer.",
            picture(f"The expected loss of each choice: {risks}", deciding.expected_loss, result),
        ),
    ]
    if days := [*result.history]:
        for figure, words, last, caption in (
            ("prob_best", "Chances of being the best", best, "Early swings are normal."),
            ("lift", "Lifts", _lifts(leaders), "The band is the 95% interval."),
        ):
            spoken = f"{words} from {days[0]} to {days[-1]}. At the end: {last}"
            pictures.append(
                _captioned(caption, picture(spoken, deciding.over_time, result, figure))
            )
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


def _chains(result: McmcResult) -> list[Picture]:
    """The pairs that were asked for."""
    drawn = [
        ("trace", chains.trace, "Sound chains look like noise, with no drift."),
        ("autocorrelation", chains.autocorrelation, "The bars should fall quickly to zero."),
        ("histogram", chains.histogram, "The difference is likeliest where most draws fell."),
    ]
    return [
        _captioned(
            caption,
            picture(
                f"The {name} of {x.variant} minus {x.other}.", chart, result, x.variant, x.other
            ),
        )
        for x in result.differences[:_MOST_PAIRS]
        for name, chart, caption in drawn
    ]


def _earnings(each: list[Simulation]) -> list[Picture]:
    def spoken(words: str, figure: Callable[[Simulation], str]) -> str:
        return f"{words}: {'; '.join(f'{x.policy} {figure(x)}' for x in each)}."

    regrets = spoken("Regret over time, which ends at", lambda x: significant(x.regret, 3))
    rewards = spoken("Average reward so far, which ends at", lambda x: significant(x.reward, 3))
    return [
        _captioned(
            "Lower is better. A line flattens once its policy has found the best.",
            picture(regrets, bandits.regret, each),
        ),
        _captioned(
            "The grey lines are the variants' true values.",
            picture(rewards, bandits.reward, each),
        ),
    ]


def _traffic(each: list[Simulation]) -> list[Picture]:
    ends = "; ".join(f"{x.policy} {chance(x.series.best_share[-1])}" for x in each)
    return [
        picture(f"Traffic to the best variant, which ends at: {ends}.", bandits.best_share, each),
        *(
            picture(f"Each variant's traffic over time under {x.policy}.", bandits.shares, x)
            for x in each
            if x.policy != "even"
        ),
    ]
