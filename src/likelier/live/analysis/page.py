"""An experiment's report, as the dashboard shows it."""

import numpy as np

from likelier.analysis.display import percent
from likelier.live.analysis.options import command
from likelier.live.analysis.results import Answer, analysed
from likelier.live.catalog import as_datetime
from likelier.live.snapshot import Snapshot
from likelier.report import page_of
from likelier.report.charts.bandits import traffic
from likelier.report.document import Section, picture, to_document
from likelier.report.page import Cell, Table, printable
from likelier.report.sections import sections_of


def as_page(snapshot: Snapshot, segments: list[str]) -> Answer:
    """The result, with the traffic over time."""
    (result, holds_until), live = analysed(snapshot, segments), snapshot.live
    sections, method = sections_of(result, page := page_of(result))
    sections.insert(1, _traffic(snapshot))
    html = to_document(
        result, page, sections, method, command(snapshot, segments), "experiment.html", live=live
    )
    return Answer(html.encode(), holds_until)


def _traffic(snapshot: Snapshot) -> Section:
    periods, names = snapshot.periods, snapshot.design.variants
    starts = [min(period.started_at, snapshot.now) for period in periods]
    times = [*map(as_datetime, [*starts, max(snapshot.now, starts[-1] + 10**6)])]
    shares = np.array([period.shares for period in periods]).T
    latest = {name: percent(share) for name, share in zip(names, shares[:, -1], strict=True)}
    spoken = "; ".join(f"{name} {share}" for name, share in latest.items())
    chart = picture(
        f"Each variant's share of new units over time. Latest: {spoken}.",
        traffic,
        times,
        names,
        shares,
    )
    rows = [[Cell(printable(name)), Cell(share)] for name, share in latest.items()]
    table = Table("", [Cell("Variant"), Cell(f"Share in period {snapshot.live.period}")], rows, [])
    about = f"Under {snapshot.design.policy}, while the experiment runs."
    return Section("Traffic", [chart], [table], about)
