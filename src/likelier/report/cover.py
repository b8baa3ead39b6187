"""The top of a report: what it is about, what follows from it, and the few figures that matter."""

import re

from likelier.analysis.display import significant
from likelier.analysis.mcmc.result import McmcResult
from likelier.analysis.plan.result import Days, Plan
from likelier.analysis.records import Record
from likelier.analysis.result import Result, Results
from likelier.bandits.simulation import Simulation
from likelier.errors import count_of
from likelier.report import simulation
from likelier.report.headlines import headline
from likelier.report.mcmc import OUTCOMES
from likelier.report.overview import challenger, grouped
from likelier.report.page import Cover, Highlight, Page, printable
from likelier.report.tables import lift_cells

_TONES = {
    **dict.fromkeys(["winner", "leader", "passed"], "good"),
    **dict.fromkeys(["continue", "inconclusive"], "wait"),
    **dict.fromkeys(["invalid", "failed"], "bad"),
}


def cover_of(result: Record, page: Page) -> Cover:
    """The cover of any sort of result."""
    if isinstance(result, Result):
        return _analysis(result)
    if isinstance(result, Results):
        return _overview(result)
    if isinstance(result, Plan):
        return _plan(result, page)
    if isinstance(result, McmcResult):
        title, reason = OUTCOMES[result.outcome]
        return Cover("Audit of an A/B test's arithmetic", title, reason, [], _TONES[result.outcome])
    return _simulated(simulation.each_of(result))


def _analysis(result: Result) -> Cover:
    status, highlights = result.verdict.status, []
    if status != "invalid" and result.verdict.reason not in ("too_little_data", "windows_open"):
        rival = challenger(result)
        (lift, beats), name = lift_cells(rival), printable(rival.name)
        units = sum(variant.units for variant in result.metrics[0].variants)
        more = result.verdict.more_units if status == "continue" else None
        # A long name has been said in full just above.
        whose = name if len(name) <= 24 else "the leading challenger"
        highlights = [
            Highlight(f"Lift of {whose}", lift.text, f"95% likely {lift.detail}"),
            Highlight("Chance that it beats the control", beats.text, beats.detail or "not proven"),
            Highlight("Units counted", f"{units:,}", f"about {more:,} to go" if more else ""),
        ]
        # Beside a verdict that a guardrail has turned, a good lift would mislead.
        if rival.lift is None or rival.expected_loss is None:
            highlights = []
    lead = _after_headline(result)
    subject = "A/B test result" + (f": {printable(result.name)}" if result.name else "")
    return Cover(subject, headline(result), lead, highlights, _TONES.get(status, "info"))


def _after_headline(result: Result) -> str:
    """The verdict's summary, less the opening words that the headline has just said."""
    summary, said = printable(result.verdict.summary), re.escape(headline(result))
    choice = re.escape(printable(result.verdict.choice or ""))
    keep = f"keep the control(?:, {choice})?"
    openings = {
        f"(?:{said}|Keep {choice})(?: now)?: ": "",
        rf"{said}\. ": "",
        f"{said} for ": "it needs ",
        f"{said}, (?:as|though) ": "",
        f"Stop and {keep}: ": "",
        f"It is safe to stop and (?:ship {choice}|{keep}), ": "it is safe to stop, ",
        "Do not act on these numbers: ": "",
    }
    for opening, instead in openings.items():
        if found := re.match(opening, summary):
            rest = instead + summary[found.end() :]
            starts_with_name = any(
                rest.startswith(f"{x.name} ") for x in result.metrics[0].variants
            )
            return rest if starts_with_name else rest[0].upper() + rest[1:]
    return summary


def _overview(results: Results) -> Cover:
    groups = grouped(results)
    decided = sum(result.verdict.choice is not None for result in results)
    highlights = [
        Highlight(group.action, f"{len(own):,}", section=number)
        for number, (group, own) in enumerate(groups.items(), 2)  # the first says what was asked
    ]
    title = f"{decided:,} of {count_of(len(results), 'experiment')} can be decided"
    lead = "Each was judged on its own, against its own control. They are grouped by what to do."
    return Cover("Overview of A/B tests", title, lead, highlights)


def _plan(plan: Plan, page: Page) -> Cover:
    design = plan.design

    def wait(goal: str, days: Days) -> Highlight:
        over, count = "" if days.median else "over ", days.median or design.days
        units = count_of(count * design.daily_units, "unit")
        return Highlight(goal, over + count_of(count, "day"), over + units)

    waits = [
        wait("Until a safe choice", plan.days_to_safe),
        wait("Until proof", plan.days_to_proof),
    ]
    if design.no_worse_than:  # where every choice is a proof
        del waits[0]
    is_long = waits[0].figure.startswith("over")
    title = (
        f"This test would take {waits[0].figure}"
        if is_long
        else f"Plan for about {waits[0].figure}"
    )
    return Cover("Plan for an A/B test", title, page.lead, waits, "wait" if is_long else "info")


def _simulated(each: list[Simulation]) -> Cover:
    least = min(each, key=lambda x: x.regret)
    shown = {x.policy: x for x in (least, *(x for x in each if x.policy == "even"))}
    highlights = [
        Highlight(f"Reward lost under {name}", significant(x.regret, 3), f"in {x.steps:,} visitors")
        for name, x in shown.items()
    ]
    lead = (
        f"{simulation.premise(least)} Each policy must find the best variant while it serves "
        f"visitors, and loses reward whenever it shows a worse one. {simulation.finding(each)}"
    )
    return Cover("Simulation of traffic policies", "What each policy would earn", lead, highlights)
