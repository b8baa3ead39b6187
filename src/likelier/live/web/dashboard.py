"""Pages to read: the experiments, and each one's report."""

import time
from functools import partial

import numpy as np
from starlette.requests import Request
from starlette.responses import HTMLResponse

from likelier.analysis.display import percent
from likelier.live.ledger import Ledger, all_units, as_datetime
from likelier.live.results import Snapshot
from likelier.live.web.routes import Route, Service, key_of
from likelier.report import page_of
from likelier.report.page import Cell, Table, printable

# Matplotlib is imported by the first page that is asked for, so that a worker starts sooner.
# ruff: noqa: PLC0415

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


async def overview(service: Service, request: Request, body: None) -> HTMLResponse:
    """List the experiments."""

    def rows(ledger: Ledger) -> list[dict[str, object]]:
        units = ((live, all_units(ledger.periods(live))) for live in ledger.listed())
        return [
            {"live": live, "units": count, "since": as_datetime(live.created_at)}
            for live, count in units
        ]

    def drawn(found: list[dict[str, object]]) -> str:
        from likelier.report.document import templates

        return templates().get_template("experiments.html").render(rows=found)

    return HTMLResponse(
        await service.analysed(partial(drawn, await service.read(rows))), headers=_HEADERS
    )


async def report(service: Service, request: Request, body: None) -> HTMLResponse:
    """Show an experiment's report."""
    snapshot = await service.read(partial(Snapshot, key=key_of(request)))
    refresh = {"Refresh": "5"} if "watch" in request.query_params else {}
    return HTMLResponse(
        await service.analysed(partial(_report, snapshot)), headers=_HEADERS | refresh
    )


def _report(snapshot: Snapshot) -> str:
    from likelier.report.charts.bandits import traffic
    from likelier.report.document import Section, picture, to_document
    from likelier.report.sections import sections_of

    result, live, names = snapshot.result(), snapshot.live, snapshot.design.variants
    (sections, method), periods = sections_of(result, page := page_of(result)), snapshot.periods
    times = [
        *(as_datetime(period.started_at) for period in periods),
        as_datetime(max(time.time() * 1e6, periods[-1].started_at + 1e6)),
    ]
    shares = np.array([period.shares for period in periods]).T
    latest = "; ".join(
        f"{name} {percent(share)}" for name, share in zip(names, shares[:, -1], strict=True)
    )
    chart = picture(
        f"Each variant's share of new units over time. Latest: {latest}.",
        traffic,
        times,
        names,
        shares,
    )
    rows = [
        [Cell(printable(name)), Cell(percent(share))]
        for name, share in zip(names, shares[:, -1], strict=True)
    ]
    table = Table("", [Cell("Variant"), Cell(f"Share in period {live.period}")], rows, [])
    about = f"Under {snapshot.design.policy}, while the experiment runs."
    sections.insert(1, Section("Traffic", [chart], [table], about))
    return to_document(
        result, page, sections, method, snapshot.command(), "experiment.html", live=live
    )


ROUTES = [Route("GET", "/", overview, "reader"), Route("GET", "/dashboard/{key}", report, "reader")]
