"""What people and programs wait for in the service, on SQLite; print a Markdown table."""

import logging
import random
import signal
import statistics
import tempfile
import time
from pathlib import Path

from service import ANALYSED, fill, service

import likelier as lk

GUARDED = {"guardrails": ["error"], "lower_is_better": ["error"], "policy": "thompson"}


def seconds(work, *given):
    start = time.perf_counter()
    work(*given)
    return time.perf_counter() - start


def row(label, waits):
    print(f"| {label} | {1000 * statistics.median(waits):,.0f} ms | {1000 * max(waits):,.0f} ms |")


def get(client, path):
    return client.get(path).raise_for_status()


def enrol(client, key, units):
    shown = [{"experiment": key, "unit": unit} for unit in units]
    client.post("/api/report", json={"shown": shown}).raise_for_status()


def until_harm_is_stopped(client, key):
    """From the events that prove it, with no new units to wake the policy and no result read."""
    settings = {"variants": ["A", "B"], "metric": "click"} | GUARDED
    client.put(f"/api/experiments/{key}", json=settings).raise_for_status()
    units = [f"{key}-{x}" for x in range(600)]
    shown = [client.post("/api/assign", json={"experiment": key, "unit": x}).json() for x in units]
    time.sleep(2 * random.random())
    rates = [{"A": 0.02, "B": 0.3}[each["variant"]] for each in shown]
    erring = [x for x, rate in zip(units, rates, strict=True) if random.random() < rate]
    client.post("/api/track", json=[{"unit": x, "metric": "error"} for x in erring])
    start = time.perf_counter()
    while not get(client, f"/api/experiments/{key}").json()["stopped"]:
        assert time.perf_counter() - start < 60
        time.sleep(0.02)
    return time.perf_counter() - start


def a_wide_result(client):
    names = [f"m{x}" for x in range(21)]
    settings = {"variants": [f"V{x}" for x in range(100)], "metric": names[0]}
    settings |= {"other_metrics": names[1:11], "guardrails": names[11:], "higher_is_better": names}
    client.put("/api/experiments/wide", json=settings).raise_for_status()
    for first in range(0, 50_000, 1000):
        enrol(client, "wide", units := range(first, first + 1000))
        for _ in range(3):
            client.post(
                "/api/track", json=[{"unit": x, "metric": random.choice(names)} for x in units]
            )
    for _ in range(3):
        client.post("/api/track", json={"unit": 0, "metric": names[0]})
        yield seconds(get, client, "/api/experiments/wide/results")
    client.post("/api/experiments/wide/archive")


def while_hung(client, process):
    logging.getLogger("likelier.client").setLevel("ERROR")
    with lk.Client(str(client.base_url), "client") as shop:
        row("`lk.Client`: a variant", [seconds(shop.variant, "hero", x, "A") for x in range(500)])
        process.send_signal(signal.SIGSTOP)
        waits = [seconds(shop.variant, "hero", x, "A") for x in range(500)]
        process.send_signal(signal.SIGCONT)
    row("The same while the service hangs, with its timeout of 200 ms", waits)


def main():
    print("| Wait | Median | Longest |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as folder:
        with service(location := Path(folder, "store.db"), **ANALYSED):
            fill(location, "hero", 100_000)
        with service(location, **ANALYSED) as (client, process):
            row(
                "From a proof of harm to its stop",
                [until_harm_is_stopped(client, f"harm{x}") for x in range(10)],
            )
            row("A fresh result of 100 variants and 21 metrics", [*a_wide_result(client)])
            while_hung(client, process)
            while "Results" not in get(client, "/dashboard/hero").text:
                pass
            row(
                "An experiment's page, with its result at hand",
                [seconds(get, client, "/dashboard/hero") for _ in range(20)],
            )
            for key in range(989):
                client.put(f"/api/experiments/{key}", json=ANALYSED).raise_for_status()
                enrol(client, str(key), range(5))
            row("The list of 1,000 experiments", [seconds(get, client, "/") for _ in range(20)])


if __name__ == "__main__":
    main()
