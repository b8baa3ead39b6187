"""`lk.Client` against a real service, which hangs, dies and comes back."""

import csv
import importlib.util
import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from openfeature import api as openfeature
from openfeature.evaluation_context import EvaluationContext
from openfeature.track import TrackingEventDetails
from serving import ADMIN, Server, free_port, wait_until

import likelier as lk
from likelier.live.client import link

TOKEN = "client-secret"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store") / "store.db") as server:
        yield server


def exported(server, key):
    text = server.http.get(f"/api/experiments/{key}/export", headers=ADMIN).text
    return {row["unit"]: row for row in csv.DictReader(io.StringIO(text))}


def test_through_a_hang_a_kill_and_a_restart(tmp_path):
    with Server(tmp_path / "store.db") as server:
        server.put(metric="count:order")
        server.put("done")
        server.move("conclude", {"variant": "B"}, "done")
        client = lk.Client(server.url, TOKEN, timeout=2)
        known = {str(x): client.variant("hero", x, None) for x in range(40)}
        assert set(known.values()) == {"A", "B"}
        wait_until(lambda: client._link.shipped)

        def shop(unit):
            client.track(unit, "order")
            return [
                client.variant(*x, "default")
                for x in (("hero", unit), ("hero", "new"), ("done", "new"))
            ]

        for sent in (signal.SIGSTOP, signal.SIGCONT, signal.SIGSTOP, signal.SIGKILL):
            server.process.send_signal(sent)
            if sent != signal.SIGCONT:
                with ThreadPoolExecutor(8) as threads:
                    assert [*threads.map(shop, known)] == [
                        [x, "default", "B"] for x in known.values()
                    ]
        server.process.wait()
        server.start()
        assert client.close(wait=30) == 0
        rows = exported(server, "hero")
        assert {x: (row["variant"], row["order"]) for x, row in rows.items()} == {
            x: (variant, "3") for x, variant in known.items()
        }


def test_a_forked_process_sends_its_own_events_and_not_its_parents(server):
    server.put("forked", metric="count:forked")
    script = f"""
import multiprocessing, os, sys
import likelier as lk
client = lk.Client({server.url!r}, {TOKEN!r}, timeout=10)
client.variant("forked", "u", None)
client.alias("u", "v")
for _ in range(500):
    client.track("u", "forked")
worker = multiprocessing.get_context("fork").Process(target=client.track, args=["u", "forked"])
worker.start()
worker.join()
if child := os.fork():
    os.waitpid(child, 0)
client.track("v", "forked")
assert not {{"starlette", "sqlalchemy", "numpy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    assert server.totals("forked") == (1, 503)


def test_bad_calls_raise_nothing_and_lose_no_good_ones(server, caplog):
    server.put("bad", metric="count:good", other_metrics=["duration:wait"])
    client = lk.Client(server.url, TOKEN, timeout=10)
    for arguments in [("absent", "u"), ("bad", None), ("bad", ""), ("no key!", "u"), (None, 1)]:
        assert client.variant(*arguments, "default") == "default"
    assert client.variant("bad", "u", None, attributes={"cart": object()}) in "AB"
    for arguments in [
        ("u", "good"),
        (None, "good"),
        ("u", "good", "x"),
        ("u", "wait", -1),
        ("u", "good"),
    ]:
        client.track(*arguments)
    assert (client.close(), server.totals("bad")) == (1, (1, 2))
    assert "There is no experiment 'absent'" in caplog.text.replace("\\", "")


def test_the_queue_has_a_bound(monkeypatch):
    monkeypatch.setattr(link, "MOST_QUEUED", 3)
    client = lk.Client(f"http://127.0.0.1:{free_port()}", TOKEN)
    for unit in range(5):
        client.track(unit, "order")
    assert (len(client._link._queue), client.close(wait=0)) == (3, 5)


def test_as_an_openfeature_provider(server):
    server.put("outer")
    server.put(
        "typed", metric="revenue:paid", values={"A": False, "B": True}, requires={"outer": "B"}
    )
    openfeature.set_provider_and_wait(lk.Client(server.url, TOKEN, timeout=10))
    flags, shown = openfeature.get_client(), {}
    wrong = flags.get_string_details("typed", "none", EvaluationContext("as text"))
    assert (wrong.value, wrong.error_code.value) == ("none", "TYPE_MISMATCH")
    for unit in map(str, range(30)):
        shown[unit] = flags.get_boolean_value("typed", False, EvaluationContext(unit))
        flags.track("paid", EvaluationContext(unit), TrackingEventDetails(2.5))
    openfeature.shutdown()
    rows, outer = exported(server, "typed"), exported(server, "outer")
    assert outer.keys() == shown.keys()
    assert rows.keys() == {x for x in outer if outer[x]["variant"] == "B"}
    assert {x for x in rows if rows[x]["variant"] == "B"} == {x for x in shown if shown[x]}
    assert {row["paid"] for row in rows.values()} == {"2.5"}


def test_the_example_shop(server, monkeypatch):
    server.put(
        "button", variants=["Join", "<Start free>"], split={"Join": 0.001, "<Start free>": 1000}
    )
    monkeypatch.setattr(
        os, "environ", os.environ | {"LIKELIER_URL": server.url, "LIKELIER_CLIENT_TOKEN": TOKEN}
    )
    spec = importlib.util.spec_from_file_location(
        "shop", Path(__file__).parents[2] / "examples" / "shop.py"
    )
    spec.loader.exec_module(shop := importlib.util.module_from_spec(spec))
    visitor = shop.app.test_client()
    wait_until(lambda: "&lt;Start free&gt;" in visitor.get("/").text)
    for _ in range(2):
        assert "signed up" in visitor.post("/", follow_redirects=True).text
    assert (shop.experiments.close(), server.totals("button")) == (0, (1, 1))


def test_odd_types_block_nothing_and_an_event_before_an_exposure_does_not_count(server):
    server.put("upsell", metric="count:paid", audience={"age": {"min": 18}})
    with lk.Client(server.url, TOKEN, timeout=10) as client:
        client.track("\ud83d", "paid")
        for unit in map(np.str_, range(50)):
            client.track(unit, np.str_("paid"))
            assert client.variant("upsell", unit, None, {"age": np.int64(30), "x": np.nan})
            client.track(unit, "paid", np.float64(2))
    assert {row["paid"] for row in exported(server, "upsell").values()} == {"1"}
