"""Many experiments as a page: a line each, grouped by what to do."""

from typing import NamedTuple

from likelier.analysis.result import WAITING, Result, Results, VariantResult
from likelier.errors import count_of
from likelier.report.page import Cell, Page, Table, printable
from likelier.report.tables import LIFT_HEADER, display_of, lift_cells


class Group(NamedTuple):
    """Experiments that call for the same action."""

    action: str
    meaning: str


_SHIP = Group("Ship", "The challenger is proven better than the control, and is the one to choose.")
_SWITCH = Group("Switch", "The challenger is proven better than the control. Another may beat it.")
_SAFE = Group("Safe to ship", "Choosing the challenger risks little, but no win is proven.")
_KEEP = Group("Keep the control", "The control is proven better, or keeping it risks little.")
_WAIT = Group("Keep running", "It is too early to choose.")
_NONE = Group("No verdict", "More data of the same sort would not settle these.")
_INVALID = Group("Do not act", "A check failed, or a question must be answered first.")
_WARNED = Group("Warnings", "Something may weaken the figures of these experiments.")
_GROUPS = (_SHIP, _SWITCH, _SAFE, _KEEP, _WAIT, _NONE, _INVALID)
_NOTE = (
    "A challenger is the chosen variant, or else the likeliest rival of the control. One that "
    "is ruled out has failed a guardrail. For each experiment's figures in full, use --format json."
)


def overview_page(results: Results) -> Page:
    """How many experiments call for each action, and a table of each group."""
    groups = grouped(results)
    tally = ", ".join(f"{len(own):,} {group.action.lower()}" for group, own in groups.items())
    # What was assumed of the whole table is noted in every experiment.
    read = [result for result in results if result.metrics]
    shared = [x for x in read[0].checks if all(x in each.checks for each in read)]
    lead = f"{count_of(len(results), 'experiment')} on {_metric(read)}: {tally}."
    tables = [_table(group, own) for group, own in groups.items()]
    warnings = [
        [Cell(printable(result.name or "")), Cell(printable(check.message))]
        for result in results
        for check in result.checks
        if check.level == "warning" and result.verdict.status != "invalid" and check not in shared
    ]
    if warnings:
        header = [Cell("Experiment"), Cell("Warning")]
        tables.append(Table(_title(_WARNED), header, warnings, [], labels=2))
    return Page("overview", printable(lead), shared, tables)


def grouped(results: Results) -> dict[Group, list[Result]]:
    """The groups that have any experiment, in the order of a page."""
    groups: dict[Group, list[Result]] = {group: [] for group in _GROUPS}
    for result in results:
        groups[_group_of(result)].append(result)
    return {group: own for group, own in groups.items() if own}


def challenger(result: Result) -> VariantResult:
    """The chosen variant or, where that is the control or none, the likeliest of the rest."""

    def rank(x: VariantResult) -> tuple[bool, bool, float, float]:
        is_in_play = x.expected_loss is not None
        return (
            x.name == result.verdict.choice,
            is_in_play,
            x.prob_best or 0,
            x.prob_beats_control or 0,
        )

    return max((x for x in result.metrics[0].variants if x.name != result.control), key=rank)


def _group_of(result: Result) -> Group:
    verdict = result.verdict
    if verdict.choice is None:
        waits = verdict.reason in WAITING
        return _INVALID if verdict.status == "invalid" else _WAIT if waits else _NONE
    if verdict.choice == result.control:
        return _KEEP
    return {"winner": _SHIP, "leader": _SWITCH}.get(verdict.status, _SAFE)


def _metric(read: list[Result]) -> str:
    metric = read[0].metrics[0]
    tags = ["lower is better"] * metric.lower_is_better
    tags += ["within periods"] * any(result.metrics[0].periods for result in read)
    return metric.name + (f" ({', '.join(tags)})" if tags else "")


def _title(group: Group) -> str:
    return f"{group.action}. {group.meaning}"


def _table(group: Group, results: list[Result]) -> Table:
    if group in (_NONE, _INVALID):
        rows = [[Cell(printable(x.name or "")), Cell(printable(_why(x)))] for x in results]
        return Table(_title(group), [Cell("Experiment"), Cell("Why")], rows, [], labels=2)
    header = [Cell("Experiment"), Cell("Challenger"), Cell("Observed"), *LIFT_HEADER]
    rows = [*map(_row, results)]
    if group is _WAIT:
        header.append(Cell("Needs", "more units"))
        for row, result in zip(rows, results, strict=True):
            more, why = result.verdict.more_units, result.verdict.reason
            detail = "for a guardrail" if why == "guardrail_pending" else ""
            row.append(Cell(f"{more:,}" if more else "unknown", detail))
    return Table(_title(group), header, rows, [_NOTE], labels=2)


def _why(result: Result) -> str:
    errors = [check.message for check in result.checks if check.level == "error"]
    return " ".join(errors) or result.verdict.summary


def _row(result: Result) -> list[Cell]:
    metric, rival = result.metrics[0], challenger(result)
    control = next(x for x in metric.variants if x.name == result.control)
    own, base = (
        "" if x.observed is None else display_of(metric).value(x.observed) for x in (rival, control)
    )
    lift, beats = lift_cells(rival)
    if metric.variants.index(rival) in metric.model.ruled_out:
        beats = beats._replace(detail="ruled out")
    units = count_of(sum(variant.units for variant in metric.variants), "unit")
    is_warned = any(check.level == "warning" for check in result.checks)
    return [
        Cell(printable(result.name or ""), units + ", with a warning" * is_warned),
        Cell(printable(rival.name), f"against {printable(control.name)}"),
        Cell(own, base and f"against {base}"),
        lift._replace(bar=None),
        beats,
    ]
