"""Simulations as a page, and for a spreadsheet."""

from likelier.analysis.display import Display, percent, significant
from likelier.analysis.records import Record
from likelier.analysis.result import Check
from likelier.bandits.simulation import Simulation, Simulations
from likelier.errors import count_of
from likelier.report.exports import csv_text
from likelier.report.page import Cell, Page, Table, printable

_CLEAR = 2  # standard errors of a difference
_RUNS_FOR_TAIL = 100
_MOST_NAMED = 6
_NESTED = ("variants", "series", "segments")
_AGAINST = "with regret against each one's own best variant, and gain over the best single one"
_FOOTNOTE = (
    "A policy is a rule for choosing which variant to show. A step is one visitor, and the reward "
    "is what that visitor brings. "
    "Regret is the expected reward lost in a run, against always showing the best variant: its "
    "mean, that mean's standard error, and what 99% of runs stay under. The best variant leads in "
    "a run that ends with its observed mean on top."
)


def simulation_page(result: Record) -> Page:
    """The setting, what each policy lost, and where it sent the traffic."""
    each = each_of(result)
    first, checks = each[0], []
    if first.runs < _RUNS_FOR_TAIL:
        message = (
            f"With {count_of(first.runs, 'run')}, a rare bad one is likely missed, which flatters "
            f"the regret and its 99th percentile. Raise --runs to {_RUNS_FOR_TAIL} or more."
        )
        checks.append(Check("few_runs", "note", message))
    lead = " ".join(filter(None, [premise(first), finding(each), setting(first)]))
    return Page("simulation", lead, checks, [_earnings(each), _traffic(each)])


def simulation_csv(result: Record) -> str:
    """A row for each policy, with a column for each variant's share."""
    rows = [
        {key: value for key, value in vars(each).items() if key not in _NESTED}
        | {f"share_{variant.name}": variant.share for variant in each.variants}
        for each in each_of(result)
    ]
    return csv_text([rows[0], *(row.values() for row in rows)]).removesuffix("\n")


def each_of(result: Record) -> list[Simulation]:
    """One simulation or several, as a list."""
    assert isinstance(result, Simulation | Simulations)
    return [result] if isinstance(result, Simulation) else result


def finding(each: list[Simulation]) -> str:
    """Which policy lost least, where the runs can tell."""
    if len(each) < 2 or each[0].runs < _RUNS_FOR_TAIL:
        return ""
    least, *others = sorted(each, key=lambda x: x.regret)
    close = [
        x.policy
        for x in others
        if (x.regret - least.regret) ** 2
        <= _CLEAR**2 * ((x.regret_error or 0) ** 2 + (least.regret_error or 0) ** 2)
    ]
    if len(close) == len(others):
        return "These runs cannot tell the policies apart."
    doubt = f", though these runs cannot tell it from {' or '.join(close)}" if close else ""
    return f"Of these policies, {least.policy} loses the least{doubt}."


def premise(first: Simulation) -> str:
    """The true values, which the policies do not know."""
    ranked = sorted(first.variants, key=lambda x: x.value)
    values = "; ".join(f"{_value(x.value, first)} for {x.name}" for x in first.variants)
    if len(ranked) > _MOST_NAMED:
        low, high = (_value(ranked[place].value, first) for place in (0, -1))
        values = f"from {low} to {high}, over {len(ranked):,} variants"
    when = " at the start" if first.drift else ""
    return printable(f"Suppose that the true {first.kind}s{when} are {values}.")


def setting(first: Simulation) -> str:
    """How the runs were played."""
    every = "step" if first.batch == 1 else f"{first.batch:,} steps"
    parts = [
        f"{count_of(first.runs, 'run')} of {count_of(first.steps, 'step')}, updated every {every}",
        first.delay and f"rewards {count_of(first.delay, 'step')} late",
        first.drift and f"a drift of {first.drift}",
        first.periods > 1 and f"compared within {first.periods:,} periods",
        first.half_life and f"a half-life of {first.half_life:g}",
        first.segments and f"{len(first.segments)} segments, {_AGAINST}",
        first.floor and f"a floor of {percent(first.floor)}",
        first.lower_is_better and "lower is better",
        f"seed {first.seed}.",
    ]
    return "; ".join(str(part) for part in parts if part)


def _earnings(each: list[Simulation]) -> Table:
    header = [
        Cell("Policy"),
        Cell("Regret", "mean"),
        Cell("Standard", "error"),
        Cell("99th", "percentile"),
        Cell("Reward", "a step"),
        Cell("Traffic", "to best"),
        Cell("Best", "leads"),
    ]
    rows = [
        [
            x.policy,
            significant(x.regret, 3),
            "" if x.regret_error is None else significant(x.regret_error, 2),
            significant(x.regret_p99, 3),
            _value(x.reward, x),
            percent(x.best_share),
            percent(x.best_leads),
        ]
        for x in each
    ]
    if each[0].segments:
        header.append(Cell("Gain", "mean"))
        rows = [[*row, significant(x.gain or 0, 3)] for row, x in zip(rows, each, strict=True)]
    return _table("Earnings", header, rows)


def _traffic(each: list[Simulation]) -> Table:
    first = each[0]
    rows = [
        [printable(variant.name), _value(variant.value, first)]
        + [percent(x.variants[place].share) for x in each]
        for place, variant in enumerate(first.variants)
    ]
    header = ["Variant", first.kind.title(), *(x.policy for x in each)]
    return _table("Traffic", [*map(Cell, header)], rows)


def _table(title: str, header: list[Cell], rows: list[list[str]]) -> Table:
    return Table(title, header, [[*map(Cell, row)] for row in rows], [_FOOTNOTE])


def _value(value: float, simulation: Simulation) -> str:
    """A rate or mean, finely enough to show differences far smaller than the variants'."""
    values = [variant.value for variant in simulation.variants]
    fineness = (max(values) - min(values) or abs(values[0]) or 1) / 10
    return Display(simulation.kind, [(0, fineness)]).value(value)
