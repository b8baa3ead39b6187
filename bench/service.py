"""Load the service with wrk on loopback, beside a bare Starlette endpoint; print a Markdown table.

LIKELIER_TEST_POSTGRES, if it is the URL of a server, adds rows, from a new database on it.
"""

import os
import random
import re
import socket
import statistics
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

from likelier.live import counts
from likelier.live.assignment import assign
from likelier.live.catalog import Catalog
from likelier.live.messages import Event, Visit
from likelier.live.roster import Roster
from likelier.live.store import Store
from likelier.live.tracking import track

SECONDS, ROUNDS, MILLION = 3, 3, 1_000_000
ANALYSED = {
    "variants": ["A", "B", "C"],
    "metric": "signup",
    "other_metrics": ["revenue:order", "count:visit"],
    "segments": ["country"],
}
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
CALLS = {
    "assign": ("api/assign", '{"experiment":"hero","unit":"%s"}'),
    "track": ("api/track", '{"unit":"%s","metric":"signup","id":"%d"}'),
    "plain": (
        "api/assign",
        '{"experiment":"hero","unit":"%s","attributes":{"country":"DE","age":30}}',
    ),
    "targeted": (
        "api/assign",
        '{"experiment":"some","unit":"%s","attributes":{"country":"DE","age":30}}',
    ),
    "bulk": ("ofrep/v1/evaluate/flags", '{"context":{"targetingKey":"%s"}}'),
}


@contextmanager
def running(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [sys.executable, "-m", *command, "--port", str(port)]
    with subprocess.Popen(arguments, env=os.environ | TOKENS, stderr=subprocess.DEVNULL) as process:
        client = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": "Bearer admin"},
            timeout=60,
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
        path, body = CALLS[call]
        script.write(SCRIPT % (units, body))
        script.flush()
        options = ["-t1", "-c64", f"-d{SECONDS}s", "--latency", "-s", script.name]
        said = subprocess.check_output(["wrk", *options, f"{client.base_url}/{path}"], text=True)
    assert "Non-2xx" not in said and "Socket errors" not in said, said
    return float(re.search(r"Requests/sec:\s+(\S+)", said)[1]), 1000 * seconds(
        re.search(r"99%\s+(\S+)", said)[1]
    )


def peak(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def seconds(text):
    number, unit = re.fullmatch(r"([\d.]+)(\w+)", text).groups()
    return float(number) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit]


def row(label, call, served, bare):
    """Take turns with the bare endpoint, so that a busy moment on the machine favours neither."""
    client, process = served
    turns = [(*load(client, call, f"new{x}"), load(bare, "assign")[0]) for x in range(ROUNDS)]
    rate, wait, beside = map(statistics.median, zip(*turns, strict=True))
    share = statistics.median(own / others for own, _, others in turns)
    cells = (
        f"{rate:,.0f}",
        f"{beside:,.0f}",
        f"{share:.0%}",
        f"{wait:.0f} ms",
        f"{peak(process.pid):.0f} MB",
    )
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


@contextmanager
def service(location, **settings):
    with running("likelier", "serve", "--store", str(location)) as (client, process):
        settings = {"variants": ["A", "B", "C"], "metric": "signup"} | settings
        client.put("/api/experiments/hero", json=settings).raise_for_status()
        yield client, process


def fill(location, key, size):
    """So many units with an event for every two, through the service's own writes."""
    store, draw, roster = Store(str(location)), random.Random(1), Roster()
    names, countries = ["signup", "order", "visit", "visit"], ["DE", "FR", "US", "BR", "JP"]
    for first in range(0, size, 10_000):
        units = [f"{x * 2**32 // size:08x}-{key}" for x in range(first, first + 10_000)]
        visits = [Visit(key, x, attributes={"country": draw.choice(countries)}) for x in units]
        events = [
            Event(x, draw.choice(names), draw.expovariate(0.02))
            for x in draw.choices(units, k=5000)
        ]
        with store.writing() as transaction:
            assign(roster, catalog := Catalog(transaction), visits, added := counts.Added())
            track(catalog, [events], added)
            counts.add(transaction, added)
    store.close()


@contextmanager
def database(url):
    name = f"bench_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield sa.make_url(url).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def both_calls(label, location, bare, policy="even"):
    with service(location, policy=policy) as served:
        row(f"{label}: first assignments", "assign", served, bare)
        row(f"{label}: their events", "track", served, bare)


def traffic(label, location, bare):
    """Assignments with an audience and a layer, and bulk evaluations of many experiments."""
    plain = {"variants": ["A", "B", "C"], "metric": "signup"}
    targeted = {"audience": {"country": ["DE", "FR"], "age": {"min": 18}}, "layer": "top"}
    with service(location) as served:
        client = served[0]
        client.put("/api/experiments/some", json=plain | targeted).raise_for_status()
        turns = [[load(client, x, f"new{y}")[0] for x in ("targeted", "plain")] for y in range(5)]
        share = statistics.median(own / other for own, other in turns)
        print(f"| {label}: an audience and a layer keep {share:.0%} of the speed | | | | | |")
        for first, count in ((2, 100), (100, 1000)):
            for key in range(first, count):
                client.put(f"/api/experiments/{key}", json=plain).raise_for_status()
            row(f"{label}: bulk evaluations of {count:,} experiments", "bulk", served, bare)


def timed(client, path):
    start = time.perf_counter()
    client.get(f"/api/experiments/{path}").raise_for_status()
    return time.perf_counter() - start


def fresh(client, key):
    client.post("/api/track", json={"unit": "anyone", "metric": "signup"}).raise_for_status()
    return timed(client, f"{key}/results?segment=country")


def large(label, location, bare):
    """Results of three experiments in one store, and assignments while they are worked out."""
    sizes, lines = {"small": 10_000, "million": MILLION, "hero": 5 * MILLION}, []
    with service(location) as (client, _):
        for key, size in sizes.items():
            client.put(f"/api/experiments/{key}", json=ANALYSED).raise_for_status()
            fill(location, key, size)
    with service(location, **ANALYSED) as (client, process):
        for key, size in sizes.items():
            wait = statistics.median(fresh(client, key) for _ in range(3))
            children = Path(f"/proc/{process.pid}/task").glob("*/children")
            memory = max(peak(pid) for each in children for pid in each.read_text().split())
            again = timed(client, f"{key}/results?segment=country")
            cells = f"{size:,}", f"{wait:.2f} s", f"{memory:,.0f} MB", f"{1000 * again:.0f} ms"
            lines.append(f"| {label} | {' | '.join(cells)} |")
        lines = [
            f"{x} {timed(client, f'{key}/export'):.2f} s |"
            for x, key in zip(lines, sizes, strict=True)
        ]
        done = threading.Event()

        def read():
            while not done.is_set():
                fresh(client, "million")

        (reader := threading.Thread(target=read)).start()
        row(
            f"{label}, 6 million units: assignments beside results",
            "assign",
            (client, process),
            bare,
        )
        done.set()
        reader.join()
    return lines


def main():
    print("| Load | A second | Bare | Of bare | 99th percentile | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|")
    plain = ["uvicorn", "--app-dir", str(Path(__file__).parent), "bare:app", "--no-access-log"]
    with running(*plain) as (bare, _):
        with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as folder:  # on a real disk
            both_calls("SQLite", Path(folder, "even.db"), bare)
            both_calls("SQLite, `thompson`", Path(folder, "bandit.db"), bare, "thompson")
            traffic("SQLite", Path(folder, "traffic.db"), bare)
            lines = large("SQLite", Path(folder, "large.db"), bare)
        if url := os.environ.get("LIKELIER_TEST_POSTGRES"):
            with database(url) as location:
                both_calls("PostgreSQL", location, bare)
            with database(url) as location:
                traffic("PostgreSQL", location, bare)
            with database(url) as location:
                lines += large("PostgreSQL", location, bare)
    print("\n| Store | Units | A fresh result | Its memory | Again | An export |")
    print("|---|--:|--:|--:|--:|--:|", *lines, sep="\n")


if __name__ == "__main__":
    main()
