"""The service watches its experiments, stops harm, and tells a webhook."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from serving import Server, on_sqlite, wait_until
from standardwebhooks import Webhook

from likelier.live.store.schema import notices

GUARDED = {"metric": "click", "guardrails": ["errors"], "lower_is_better": ["errors"]}


def visit(api, units, harm=0.3, metric="errors"):
    """B gets more clicks, and more errors."""
    random, shown = np.random.default_rng(units[0]), api.enrol_many(units)
    rates = {"click": {"B": 0.4}, metric: {"B": harm}}
    usual = {"click": 0.2, metric: 0.02}
    api.track_many(
        [
            {"unit": unit, "metric": name}
            for unit, variant in shown.items()
            for name in rates
            if random.random() < rates[name].get(variant, usual[name])
        ]
    )


def told(api):
    with api.store.reading() as transaction:
        return [json.loads(x.body) for x in transaction.connection.execute(notices.select())]


def stopped(api):
    return api.call("GET", "/api/experiments/hero")["stopped"]


def test_harm_is_stopped_once_and_a_restart_is_judged_afresh(api):
    api.put(**GUARDED)
    visit(api, range(600))
    api.look()
    assert (stopped(api), set(api.assign_many(range(700)).values())) == (["B"], {"A"})
    last = api.call("GET", "/api/experiments/hero/history")[-1]
    assert (last["token"], last["details"]) == (None, {"variant": "B", "guardrail": "errors"})
    assert api.results()["verdict"]["reason"] == "guardrail_harmed"
    api.move("variants/B/start")
    visit(api, range(1000, 1600), harm=0.02)
    api.look()
    assert (stopped(api), [x["type"] for x in told(api)]) == ([], ["harm"])
    visit(api, range(2000, 2600))
    api.look()
    assert (stopped(api), len(told(api))) == (["B"], 2)


@on_sqlite
def test_a_variant_that_was_stopped_for_fresh_harm_is_not_shipped_for_its_past(api):
    api.put(**GUARDED)
    visit(api, range(15_000), harm=0.01)
    api.move("variants/B/stop")
    api.move("variants/B/start")
    visit(api, range(20_000, 20_200), harm=0.5)
    api.look()
    assert (stopped(api), api.results()["verdict"]["choice"]) == (["B"], "A")


@on_sqlite
def test_an_alert_holds_a_variant_to_its_floor_at_once_and_until_its_guardrail_changes(api):
    api.put(**GUARDED, policy="thompson", period_seconds=86_400, on_harm="alert")
    visit(api, range(600))
    api.look()
    assert api.call("GET", "/api/experiments/hero")["shares"]["B"] == 0.05
    assert api.put(**GUARDED, floor=0.01)["shares"]["B"] == 0.01
    assert (
        api.put(metric="click", guardrails=None, lower_is_better=None, floor=0.02)["shares"]["B"]
        == 0.5
    )


@on_sqlite
def test_harm_is_stopped_on_open_windows_and_whatever_else_is_wrong(api):
    api.put(**GUARDED | {"metric": "bounce"}, window="7d", variants=[*"ABC"])
    visit(api, range(900))
    api.look()
    assert stopped(api) == ["B"]
    api.call("PUT", "/api/experiments/hero", {"metric": "click"})
    assert "By its stop, B was proven to harm errors" in api.checks()["guardrail_harmed"]


@on_sqlite
@pytest.mark.parametrize("on_harm", ["stop", "alert"])
def test_no_policy_favours_a_harmful_variant(api, on_harm):
    api.put(**GUARDED, variants=[*"ABC"], policy="thompson", floor=0.02, on_harm=on_harm)
    for first in range(0, 1500, 300):
        visit(api, range(first, first + 300))
    described = api.call("GET", "/api/experiments/hero")
    assert described["shares"]["B"] == {"stop": 0, "alert": 0.02}[on_harm]
    assert [x["stopped"] for x in told(api)] == [on_harm == "stop"]


@on_sqlite
@pytest.mark.parametrize(
    ("name", "kinds"), [("errors", {"question"}), ("calls", {"harm", "question"})]
)
def test_a_guardrail_of_no_stated_direction_only_alerts(api, name, kinds):
    api.put(metric="click", guardrails=[name])
    visit(api, range(900), metric=name)
    api.look()
    assert (stopped(api), {x["type"] for x in told(api)}) == ([], kinds)


@on_sqlite
def test_a_bandit_waits_for_the_direction_of_what_sounds_like_harm(api):
    api.put(metric="errors", policy="thompson")
    for first in (0, 300, 600):
        visit(api, range(first, first + 300))
    assert api.call("GET", "/api/experiments/hero")["shares"] == {"A": 0.5, "B": 0.5}


@on_sqlite
def test_a_broken_split_is_told_once(api):
    api.put()
    for first in (0, 1000):
        shown = api.enrol_many(range(first, first + 600))
        for unit in [x for x in shown if shown[x] == "B"][:200]:
            api.call("DELETE", f"/api/units/{unit}")
        api.look()
    assert [x["type"] for x in told(api)] == ["split_mismatch"]


@contextmanager
def receiver(statuses):
    """A webhook on loopback, which answers with these statuses and then with 200."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            calls.append((status := statuses.pop(0) if statuses else 200, dict(self.headers), body))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/secret-path", calls
        server.shutdown()


def test_a_webhook_hears_once_across_workers_and_restarts_with_nobody_reading(location):
    with (
        receiver([500, 307]) as (url, calls),
        Server(location, "--workers", "2", "--webhook", url) as server,
    ):
        server.put(**GUARDED, variants=["A", "<!channel>"], policy="thompson", period_units=10**6)
        server.put("plain", metric="click")
        for key in ("hero", "plain"):
            shown = {x: server.assign(f"{key}{x}", key)["variant"] for x in range(200)}
            name = {"hero": "errors", "plain": "click"}[key]
            events = [
                {"unit": f"{key}{x}", "metric": name}
                for x in shown
                if x % 20 == 0 or shown[x] != "A"
            ]
            server.call("POST", "/api/track", events)
        wait_until(lambda: [status for status, _, _ in calls].count(200) == 2)
        assert stopped(server) == ["<!channel>"]
        server.process.terminate()
        server.process.wait()
        server.start()
        server.assign("one more", "plain")
        time.sleep(4)
        assert "secret-path" not in server.log
    asking = [sys.executable, "-m", "likelier", "tokens", "webhook", "--store", location]
    verifier = Webhook(subprocess.check_output(asking, text=True).strip())
    heard = {x["type"]: x for x in (verifier.verify(body, headers) for _, headers, body in calls)}
    assert (len(calls), len({headers["webhook-id"] for _, headers, _ in calls})) == (4, 2)
    assert heard["harm"]["text"].startswith("hero: &lt;!channel&gt; is proven to harm errors")
    assert heard["verdict"]["choice"] == "B"
