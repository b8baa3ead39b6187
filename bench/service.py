"""Load the service with wrk on loopback, beside a bare Starlette endpoint; print a Markdown table.

LIKELIER_TEST_POSTGRES, if it is the URL of a server, adds rows, from a new database on it.
"""

import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psycopg
import sqlalchemy as sa

from likelier.live.assignment import assign
from likelier.live.ledger import Ledger
from likelier.live.messages import Event, Visit
from likelier.live.store import Store
from likelier.live.tracking import track

SECONDS, MANY = 8, 5_000_000
TOKENS = {"LIKELIER_CLIENT_TOKEN": "client", "LIKELIER_ADMIN_TOKEN": "admin"}
# Ids come in no order, as real ones do. Each is a function of its number, to be tracked later.
SCRIPT = """
wrk.method, wrk.headers["Authorization"] = "POST", "Bearer client"
local count = 0
function request()
  count = count + 1
  local unit = string.format("%%08x-%s", count * 2654435761 %% 4294967296)
  return wrk.format(nil, nil, nil, string.format('%s', unit, count))
end
"""
BODIES = {
    "assign": '{"experiment":"hero","unit":"%s"}',
    "track": '{"unit":"%s","metric":"signup","id":"%d"}',
}


@contextmanager
def running(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [sys.executable, "-m", *command, "--port", str(port)]
    with subprocess.Popen(arguments, env=os.environ | TOKENS, stderr=subprocess.DEVNULL) as process:
        client = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", headers={"Authorization": "Bearer admin"}
        )
        try:
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield client, process
        finally:
            process.terminate()


def load(client, call, units="new"):
    """Requests a second, and the 99th percentile."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(SCRIPT % (units, BODIES[call]))
        script.flush()
        options = ["-t1", "-c64", f"-d{SECONDS}s", "--latency", "-s", script.name]
        said = subprocess.check_output(
            ["wrk", *options, f"{client.base_url}/api/{call}"], text=True
        )
    assert "Non-2xx" not in said and "Socket errors" not in said, said
    return float(re.search(r"Requests/sec:\s+(\S+)", said)[1]), re.search(r"99%\s+(\S+)", said)[1]


def row(label, figures, process, beside):
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    cells = (
        label,
        f"{figures[0]:,.0f}",
        f"{figures[0] / beside:.0%}",
        figures[1],
        f"{int(peak) / 1024:.0f} MB",
    )
    print(f"| {' | '.join(cells)} |", flush=True)


@contextmanager
def service(location, policy="even"):
    with running("likelier", "serve", "--store", str(location)) as (client, process):
        settings = {"variants": ["A", "B", "C"], "metric": "signup", "policy": policy}
        client.put("/api/experiments/hero", json=settings).raise_for_status()
        yield client, process


def fill(location):
    """Five million units, one in twenty with an event, through the service's own writes."""
    store, draw = Store(str(location)), random.Random(1)
    for start in range(0, MANY, 100_000):
        with store.writing() as (connection, now):
            ledger = Ledger(connection, now)
            for first in range(start, start + 100_000, 20_000):
                units = [f"{x * 2**32 // MANY:08x}-old" for x in range(first, first + 20_000)]
                assign(ledger, [Visit("hero", unit) for unit in units])
                track(ledger, [[Event(unit, "signup") for unit in draw.sample(units, 1000)]])
            ledger.save()
    store.engine.dispose()


@contextmanager
def database(url):
    name = f"bench_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield sa.make_url(url).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def both_calls(label, location, beside, policy="even"):
    with service(location, policy) as (client, process):
        row(f"{label}: first assignments", load(client, "assign"), process, beside)
        row(f"{label}: their events", load(client, "track"), process, beside)


def large(location, beside):
    with service(location, "thompson"):
        fill(location)
    with service(location, "thompson") as (client, process):
        row(
            "The same with 5 million units: first assignments",
            load(client, "assign"),
            process,
            beside,
        )
        waits, done = [], threading.Event()

        def read():
            while not done.wait(1):
                waits.append(client.get("/api/experiments/hero/results").raise_for_status().elapsed)

        (reader := threading.Thread(target=read)).start()
        figures = load(client, "assign", "newer")
        done.set()
        reader.join()
        slowest = max(waits).total_seconds()
        row(
            f"And with results read each second, in at most {slowest:.2f} s",
            figures,
            process,
            beside,
        )


def main():
    print("| Load | A second | Of bare | 99th percentile | Peak memory |\n|---|--:|--:|--:|--:|")
    plain = ["uvicorn", "--app-dir", str(Path(__file__).parent), "bare:app", "--no-access-log"]
    with running(*plain) as (client, process):
        figures = load(client, "assign")
        row("A bare Starlette endpoint", figures, process, beside := figures[0])
    with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as folder:  # on a real disk
        both_calls("SQLite", Path(folder, "even.db"), beside)
        both_calls("SQLite, `thompson`", Path(folder, "bandit.db"), beside, "thompson")
        large(Path(folder, "large.db"), beside)
    if url := os.environ.get("LIKELIER_TEST_POSTGRES"):
        with database(url) as location:
            both_calls("PostgreSQL", location, beside)


if __name__ == "__main__":
    main()
