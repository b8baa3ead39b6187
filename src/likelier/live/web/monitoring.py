"""/metrics, for Prometheus: the store's counts, and this worker's requests."""

import os
from collections.abc import Callable
from functools import cache

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    Histogram,
    generate_latest,
)
from starlette.requests import Request
from starlette.responses import Response

from likelier.live import counts
from likelier.live.catalog import Catalog
from likelier.live.service import Service
from likelier.live.web.routes import Route

_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Monitor:
    """One worker's figures."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._seconds = Histogram(
            "likelier_request_seconds",
            "How long calls took to answer.",
            ["worker", "call", "status"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self.route = Route("GET", "/metrics", self.metrics, "reader", None, "text/plain")

    def observer(self, route: Route) -> Callable[[int, float], None]:
        """What records one route's replies."""
        of_status = cache(lambda x: self._seconds.labels(os.getpid(), route.handler.__name__, x))
        return lambda status, seconds: of_status(status).observe(seconds)

    async def metrics(self, service: Service, request: Request, body: None) -> Response:
        """Give the counts of units and events, and the times of calls, in Prometheus's format."""
        stored = await service.read(_stored)
        return Response(stored + generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)


def _stored(catalog: Catalog) -> bytes:
    registry, listed = CollectorRegistry(), catalog.listed()
    units = Gauge("likelier_units", "Ids assigned.", ["experiment", "status"], registry=registry)
    events = Gauge(
        "likelier_events", "Events of a name that is in use.", ["name"], registry=registry
    )
    assigned, logged = (counts.by_name(catalog.transaction, x) for x in ("units", "events"))
    for live in listed:
        units.labels(live.key, live.status).set(assigned[live.key])
        for name in live.design.events:
            events.labels(name).set(logged[name])
    return generate_latest(registry)
