"""A real `likelier serve` on loopback, and shorthand for its calls."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time

import httpx2
import pytest
from starlette.testclient import TestClient

from likelier.live.messages import Visit
from likelier.live.watcher import Watcher
from likelier.live.web.app import application

TOKENS = {"LIKELIER_CLIENT_TOKEN": "client-secret", "LIKELIER_ADMIN_TOKEN": "admin-secret"}
CLIENT, ADMIN = ({"Authorization": f"Bearer {token}"} for token in TOKENS.values())
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Calls:
    """The API, on any client. Each call must succeed."""

    def __init__(self, http):
        self.http = http

    def call(self, method, path, body=None):
        return self.http.request(method, path, json=body, headers=ADMIN).raise_for_status().json()

    def put(self, key="hero", **settings):
        return self.call(
            "PUT",
            f"/api/experiments/{key}",
            {"variants": ["A", "B"], "metric": "signup"} | settings,
        )

    def move(self, step, body=None, key="hero"):
        return self.call("POST", f"/api/experiments/{key}/{step}", body)

    def assign(self, unit, key="hero", **more):
        return self.call("POST", "/api/assign", {"experiment": key, "unit": unit} | more)

    def track(self, unit, metric="signup", **more):
        return self.call("POST", "/api/track", {"unit": unit, "metric": metric} | more)

    def alias(self, unit, same_as):
        return self.call("POST", "/api/alias", {"unit": unit, "same_as": same_as})

    def checks(self, key="hero"):
        return {check["code"]: check["message"] for check in self.results(key)["checks"]}

    def results(self, key="hero"):
        return self.call("GET", f"/api/experiments/{key}/results")

    def totals(self, key="hero", metric=0):
        """All the units, and the sum of their values."""
        variants = self.results(key)["metrics"][metric]["variants"]
        return sum(x["units"] for x in variants), round(
            sum(x["units"] * (x["observed"] or 0) for x in variants), 6
        )


class InProcess(Calls):
    """The application, called without a socket."""

    def __init__(self, store, portal, origins=()):
        super().__init__(TestClient(app := application(store, origins)))
        self.store, self.service, self.http.portal = store, app.state.service, portal

    def assign_many(self, units, key="hero", attributes=lambda _: None):
        """As one commit of many requests would, with the policy given its time afterwards."""
        return {unit: x.variant for unit, x in self._assigned(units, key, attributes)}

    def enrol_many(self, units, key="hero"):
        """The same, of the units that take part."""
        return {unit: x.variant for unit, x in self._assigned(units, key) if x.enrolled}

    def _assigned(self, units, key, attributes=lambda _: None):
        async def assigned():
            visits = (Visit(key, unit, attributes=attributes(unit)) for unit in units)
            answers = await asyncio.gather(*map(self.service.committer.assign, visits))
            await self.service.settled()
            return answers

        return zip(units, self.http.portal.call(assigned), strict=True)

    def look(self):
        """Let the service look at its experiments, with no rest."""
        self.execute("update likelier_looks set due_at = 0")
        for is_for_harm in (True, False):
            self.http.portal.call(Watcher(self.service, is_for_harm).look_round)

    def track_many(self, events):
        for start in range(0, len(events), 1000):
            self.call("POST", "/api/track", events[start : start + 1000])

    def execute(self, *statements):
        with self.store.writing() as transaction:
            for statement in statements:
                transaction.connection.exec_driver_sql(statement)

    def go_back(self, seconds):
        """Make all that is stored so much older."""
        times = {
            "assignments": ["assigned_at"],
            "events": ["time", "received_at"],
            "periods": ["started_at"],
            "experiments": ["created_at", "concluded_at"],
        }
        older = (
            f"likelier_{x} set {y} = {y} - {seconds * 10**6} " for x in times for y in times[x]
        )
        changed = "update likelier_experiments set revision = revision + 1"
        self.execute(*(f"update {each}" for each in older), changed)
        self.service.analysts._kept.clear()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.portal.call(self.service.close)


class Server(Calls):
    """A process that is ended with the `with` block."""

    def __init__(self, location, *options, tokens=TOKENS):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        self._command = [
            sys.executable,
            "-m",
            "likelier",
            "serve",
            "--store",
            str(location),
            "--port",
            str(port),
            *options,
        ]
        self._environment = {x: y for x, y in os.environ.items() if x not in TOKENS} | tokens
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115 - closed on exit
        super().__init__(httpx2.Client(base_url=self.url, timeout=30, trust_env=False))

    def start(self):
        self.process = subprocess.Popen(
            self._command, env=self._environment, stdout=self._log, stderr=self._log
        )
        for _ in range(600):
            assert self.process.poll() is None, self.log
            try:
                return self.http.get("/health").raise_for_status()
            except httpx2.TransportError:
                time.sleep(0.05)
        raise TimeoutError(self.log)

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(30)
        self._log.close()
