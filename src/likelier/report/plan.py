"""A plan as a page."""

from likelier.analysis.display import Display, significant
from likelier.analysis.plan.design import PlannedTest
from likelier.analysis.plan.result import Days, Plan
from likelier.errors import count_of
from likelier.report.page import Cell, Page, Table
from likelier.validation import Amount

_MILESTONES = (1, 2, 3, 5, 7, 14, 21, 28, 42, 56, 91, 182, 365, 730)
_MOST_MILESTONES = 8
_MEANINGS = {
    "winner": "a proven win",
    "leader": "proven to beat the control",
    "safe": "a safe choice, with no proof",
    "continue": "no choice in time",
}


def plan_page(plan: Plan) -> Page:
    """The answer in a few sentences, and the chances behind it."""
    design = plan.design
    if design.no_worse_than:
        return _no_harm_page(plan, design.no_worse_than)
    lead = [
        _premise(design),
        _wait("A safe choice", plan.days_to_safe, design),
        _wait("Proof of a win", plan.days_to_proof, design),
        _risk(plan),
    ]
    if plan.days_to_safe.median is None:
        lead.append("It needs more traffic, a bolder change or a looser rule for stopping.")
    tables = [_waits(plan), _progress(plan), _verdicts(plan)]
    return Page("plan", " ".join(filter(None, lead)), [], tables)


def _no_harm_page(plan: Plan, margin: Amount) -> Page:
    """Every choice is a proof here, so there is one wait."""
    design = plan.design
    is_points = design.kind == "rate" and not margin.relative
    size = f"{100 * margin.value:g} percentage points" if is_points else str(margin)
    lead = [
        _premise(design),
        _wait(f"Proof of whether it is at most {size} worse", plan.days_to_proof, design),
    ]
    if not design.are_right[-1]:
        shipped = (
            "is wrongly shipped" if design.variants == 2 else "or the control is wrongly chosen"
        )
        lead.append(f"It is not, and it {shipped} in {_share(plan.by_day[-1].wrong)} of tests.")
    elif plan.days_to_proof.median is None:
        lead.append("It needs more traffic, or a wider margin.")
    waits, progress = _waits(plan), _progress(plan)
    tables = [
        waits._replace(rows=waits.rows[1:], notes=waits.notes[:1]),
        progress._replace(
            header=[*progress.header[:2], progress.header[3]],
            rows=[[*x[:2], x[3]] for x in progress.rows],
        ),
    ]
    return Page("plan", " ".join(lead), [], tables)


def _premise(design: PlannedTest) -> str:
    scale, unit = (100, "%") if design.kind == "rate" else (1, "")
    before, after = (f"{scale * x:,.10g}{unit}" for x in (design.baseline, design.improved))
    who = (
        "the new variant" if design.variants == 2 else f"one of {design.variants - 1} new variants"
    )
    change = f"leaves the {design.kind} at {before}"
    if design.lift:
        way = "raises" if design.lift > 0 else "lowers"
        change = f"{way} the {design.kind} by {100 * abs(design.lift):g}%, from {before} to {after}"
    daily = count_of(design.daily_units, "unit")
    return f"Suppose that {who} {change}, and that the test gets {daily} a day."


def _wait(goal: str, days: Days, design: PlannedTest) -> str:
    longest = count_of(design.days, "day")
    if days.median is None:
        return f"{goal} will probably take over {longest}."
    slow = f"1 test in 10 needs over {count_of(days.p90 or design.days, 'day')}"
    if days.p90 is None:
        slow = f"more than {slow}"
    elif days.p90 == days.median:
        slow = "seldom longer"
    return f"{goal} takes about {count_of(days.median, 'day')} ({slow})."


def _risk(plan: Plan) -> str:
    design, wrong, loss = plan.design, plan.prob_wrong_choice, plan.loss
    if wrong is None or loss is None:
        return ""
    lead_in = "If you stop at the first safe choice, you miss the better variant"
    tests = "tests" if plan.by_day[-1].safe >= 0.99 else "the tests that reach one"
    if wrong < 0.005:
        return f"{lead_in} in under 0.5% of {tests}."
    points = " percentage points" if design.kind == "rate" else ""
    return (
        f"{lead_in} in about {_share(wrong)} of {tests}. On average, that loses "
        f"{Display(design.kind, []).difference(loss)}{points}, or "
        f"{significant(100 * loss / abs(design.baseline), 2)}% of the baseline."
    )


def _waits(plan: Plan) -> Table:
    design = plan.design

    def cell(days: int | None) -> Cell:
        over, days = "" if days else "over ", days or design.days
        return Cell(
            over + count_of(days, "day"), over + count_of(days * design.daily_units, "unit")
        )

    rows = [
        [Cell(goal), cell(days.median), cell(days.p90)]
        for goal, days in (("A safe choice", plan.days_to_safe), ("Proof", plan.days_to_proof))
    ]
    rule = f"its expected loss is under the threshold of {design.threshold}"
    if design.max_error:
        rule = f"the chance that it is not the best is under {100 * design.max_error:g}%"
    notes = [
        f"From {plan.runs:,} simulated tests, split equally and looked at once a day.",
        f"A choice is safe when {rule}. A smaller lift takes longer, and is missed more often.",
    ]
    return Table("How long", [Cell("Until"), Cell("Half of tests"), Cell("9 in 10")], rows, notes)


def _progress(plan: Plan) -> Table:
    last = next((day for day in plan.by_day if day.proof >= 0.99), plan.by_day[-1])
    days = [plan.by_day[day - 1] for day in _MILESTONES if day < last.day] + [last]
    rows = [
        [
            Cell(f"{day.day:,}"),
            Cell(f"{day.units:,}"),
            Cell(_share(day.safe)),
            Cell(_share(day.proof)),
        ]
        for day in days[-_MOST_MILESTONES:]
    ]
    header = [*map(Cell, ("By day", "Units", "A safe choice", "Proof"))]
    return Table("The chance of being done", header, rows, [])


def _verdicts(plan: Plan) -> Table:
    rows = [
        [Cell(each.status), Cell(_MEANINGS[each.status]), Cell(_share(each.chance))]
        for each in plan.verdicts
        if each.status != "leader" or plan.design.variants > 2
    ]
    header = [*map(Cell, ("Verdict", "Meaning", "Chance"))]
    return Table("If you stop at the first choice", header, rows, [], labels=2)


def _share(chance: float) -> str:
    """No finer than a simulation can tell, and never certain."""
    return "<1%" if chance < 0.005 else ">99%" if chance >= 0.995 else f"{max(chance, 0.01):.0%}"
