"""A real `likelier serve` on loopback, and shorthand for its calls."""

import os
import socket
import subprocess
import sys
import tempfile
import time

import httpx2

TOKENS = {"LIKELIER_CLIENT_TOKEN": "client-secret", "LIKELIER_ADMIN_TOKEN": "admin-secret"}
CLIENT, ADMIN = ({"Authorization": f"Bearer {token}"} for token in TOKENS.values())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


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

    def results(self, key="hero"):
        return self.call("GET", f"/api/experiments/{key}/results")

    def totals(self, key="hero", metric=0):
        """All the units, and the sum of their values."""
        variants = self.results(key)["metrics"][metric]["variants"]
        return sum(x["units"] for x in variants), round(
            sum(x["units"] * (x["observed"] or 0) for x in variants), 6
        )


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
