"""Pages to read: the experiments, and each one's report."""

from starlette.requests import Request
from starlette.responses import HTMLResponse

from likelier.live import counts
from likelier.live.catalog import Catalog, as_datetime
from likelier.live.service import Service
from likelier.live.web.routes import Route, key_of

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


async def overview(service: Service, request: Request, body: None) -> HTMLResponse:
    """List the experiments."""

    def drawn(catalog: Catalog) -> str:
        from likelier.report.document import templates  # noqa: PLC0415 - so a worker starts sooner

        units = counts.by_name(catalog.transaction, "units")
        rows = [
            {"live": live, "units": units[live.key], "since": as_datetime(live.created_at)}
            for live in catalog.listed()
        ]
        return templates().get_template("experiments.html").render(rows=rows)

    return HTMLResponse(await service.read(drawn), headers=_HEADERS)


async def report(service: Service, request: Request, body: None) -> HTMLResponse:
    """Show an experiment's report."""
    page = await service.result(
        "page:as_page", key_of(request), request.query_params.getlist("segment")
    )
    refresh = {"Refresh": "5"} if "watch" in request.query_params else {}
    return HTMLResponse(page, headers=_HEADERS | refresh)


ROUTES = [
    Route("GET", "/", overview, "reader", is_page=True),
    Route("GET", "/dashboard/{key}", report, "reader", is_page=True),
]
