"""The service's behaviour, on both stores."""

import json
import re
import shlex
import time
import uuid
from collections import Counter

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from helpers import numbers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats
from serving import ADMIN, CLIENT, TOKENS, InProcess, on_sqlite

import likelier as lk
from likelier.cli.app import app as command
from likelier.live import batches
from likelier.live.store import schema


def play(api, rates, rounds, size=200, key="hero"):
    random = np.random.default_rng(1)
    for turn in range(rounds):
        shown = api.assign_many([f"{turn}-{x}" for x in range(size)], key)
        won = [unit for unit, variant in shown.items() if random.random() < rates[variant]]
        api.call("POST", "/api/track", [{"unit": unit, "metric": "signup"} for unit in won])
    return shown


def test_the_migrations_make_the_schema_and_a_later_store_is_refused(store):
    store.migrate()
    with store.writing() as transaction:
        connection = transaction.connection
        context = MigrationContext.configure(connection, opts={"version_table": "likelier_version"})
        assert compare_metadata(context, schema.metadata) == []
        connection.exec_driver_sql("UPDATE likelier_version SET version_num = '999'")
    with pytest.raises(lk.InputError, match="later version"):
        store.migrate()


def test_units_follow_the_split_and_experiments_are_independent(api):
    api.put(split={"A": 80, "B": 20})
    api.put("other")
    first, second = (api.assign_many(range(4000), key) for key in ("hero", "other"))
    pairs = Counter(zip(first.values(), second.values(), strict=True))
    assert (
        stats.chisquare([pairs[x, y] for x in "AB" for y in "AB"], [1600, 1600, 400, 400]).pvalue
        > 0.001
    )
    assert api.assign("7") == {
        "variant": first[7],
        "value": first[7],
        "probability": {"A": 0.8, "B": 0.2}[first[7]],
        "period": 1,
        "enrolled": True,
        "status": "running",
    }
    assert api.totals() == (4000, 0)


def test_a_unit_keeps_its_variant_when_the_shares_change(api):
    api.put(split={"A": 99, "B": 1})
    before = api.assign_many(range(200))
    assert api.put(split={"A": 1, "B": 99})["period"] == 2
    assert api.assign_many(range(200)) == before
    assert Counter(api.assign_many(range(200, 400)).values())["B"] > 190
    assert api.results()["metrics"][0]["periods"] == 2


def test_an_event_counts_once_and_only_after_assignment(api):
    api.put(other_metrics=["count:signup", "revenue:signup"])
    api.put("other")
    api.track("u", id="early")
    api.assign("u")
    assert api.track("u", id="early") == {"stored": 0, "duplicates": 1}
    assert api.totals() == (1, 0)
    api.assign("u", "other")
    twice = [{"unit": "u", "metric": "signup", "value": 2.5, "id": 1}] * 2
    assert api.call("POST", "/api/track", twice) == {"stored": 1, "duplicates": 1}
    api.call("POST", "/api/track", twice)
    api.track("u")
    api.track("outsider")
    api.track("u", "another")
    assert [api.totals(metric=place) for place in range(3)] == [(1, 1), (1, 2), (1, 3.5)]
    assert api.totals("other") == (1, 1)


def test_an_event_past_the_window_or_of_value_zero_is_no_success(api):
    api.put(window="0.3s")
    api.assign("late")
    time.sleep(0.35)
    api.track("late")
    api.put("open")
    api.assign("no", "open")
    api.track("no", value=False)
    assert api.totals() == api.totals("open") == (1, 0)


def test_pausing_concluding_and_archiving(api):
    api.put(split={"A": 0.001, "B": 1000})
    api.assign("old")
    assert api.move("pause")["shares"] == {"A": 1, "B": 0}
    assert [(x["variant"], x["enrolled"]) for x in map(api.assign, ["old", "new"])] == [
        ("B", True),
        ("A", False),
    ]
    assert api.put(split={"A": 0.001, "B": 1000})["status"] == "paused"
    api.move("resume")
    assert api.assign("new")["enrolled"]
    api.track("old")
    api.move("conclude", {"variant": "A"})
    assert {api.assign(unit)["variant"] for unit in ("old", "newest")} == {"A"}
    api.track("new")
    assert api.totals() == (2, 1)
    assert api.http.post("/api/experiments/hero/resume", headers=ADMIN).status_code == 409
    api.move("archive")
    assert api.call("GET", "/api/experiments") == []
    assert [x["key"] for x in api.call("GET", "/api/experiments?archived=true")] == ["hero"]
    assert api.assign("old")["variant"] == "A"


def test_the_variants_cannot_change_once_there_are_units(api):
    api.put(variants=["A", "C"])
    assert api.put()["period"] == 2
    api.assign("u")
    body = {"variants": ["A", "C"], "metric": "signup"}
    reply = api.http.put("/api/experiments/hero", json=body, headers=ADMIN)
    assert (reply.status_code, "variants cannot change" in reply.json()["error"]) == (409, True)
    assert api.put(threshold="1%")["settings"] == body | {"variants": ["A", "B"], "threshold": "1%"}


@on_sqlite
@pytest.mark.parametrize("policy", ["thompson", "pooled-thompson", "epsilon-greedy", "ucb1"])
@pytest.mark.parametrize("metric", ["signup", "mean:signup"])
def test_a_bandit_learns_and_keeps_a_floor(api, policy, metric):
    extra = {"reward_range": [0, 1]} if policy == "ucb1" and ":" in metric else {}
    api.put(variants=list("ABC"), metric=metric, policy=policy, floor=0.05, **extra)
    last = play(api, {"A": 0.2, "B": 0.6, "C": 0.2}, rounds=12)
    assert Counter(last.values())["B"] > 150
    assert min(api.call("GET", "/api/experiments/hero")["shares"].values()) >= 0.05
    assert api.results()["verdict"]["choice"] == "B"


@on_sqlite
def test_lower_is_better_turns_a_bandit_round(api):
    api.put(policy="thompson", lower_is_better=["signup"])
    assert Counter(play(api, {"A": 0.6, "B": 0.2}, rounds=5).values())["B"] > 150


@pytest.mark.parametrize(
    "options",
    [
        {
            "policy": "thompson",
            "variants": ["A", "B", "C"],
            "guardrails": ["left"],
            "lower_is_better": ["left"],
        },
        {
            "split": {"A": 1, "B": 2},
            "threshold": "1%",
            "other_metrics": ["revenue:order", "count:order", "ratio:order.value/unit"],
        },
        {"window": "1h", "metric": "revenue:order", "cap": "99%"},
        {
            "metric": "large",
            "guardrails": ["median:order"],
            "higher_is_better": ["median:order"],
            "metrics": {"large": {"event": "order", "value": "value > 30", "window": "1h"}},
        },
    ],
)
def test_an_export_gives_the_same_result(api, options, tmp_path, capsys, monkeypatch):
    api.put(**options)
    play(api, {"A": 0.2, "B": 0.25, "C": 0.22}, rounds=6)
    odd = ["=cmd()", 'a,"b"', *([] if "metrics" in options else ["Total", "NA", " 7", "7.0"])]
    api.assign_many(odd)
    random, units = (
        np.random.default_rng(2),
        [*odd, *(f"{x}-{y}" for x in range(6) for y in range(200))],
    )
    for metric in ("order", "order", "left", "unit"):
        events = [
            {"unit": x, "metric": metric, "value": random.normal(20, 30)}
            for x in random.choice(units, 500).tolist()
        ]
        api.call("POST", "/api/track", events)
    api.track(odd[0], "order", value=1e9)
    api.track(odd[0], "order", value=-1e9)
    api.track(odd[1], "order", value=1e5)
    api.go_back(7200)
    for part, name in {
        "units": "hero.csv",
        "events": "hero-events.csv",
        "config": "hero.toml",
    }.items():
        reply = api.http.get(f"/api/experiments/hero/export?part={part}", headers=ADMIN)
        assert name in reply.headers["Content-Disposition"]
        (tmp_path / name).write_text(reply.text)
    assert ",'=cmd()," in (tmp_path / "hero.csv").read_text()
    live = api.results()
    monkeypatch.chdir(tmp_path)
    command(
        [*shlex.split(live.pop("command"))[1:], "--format", "json"], result_action="return_value"
    )
    from_file = json.loads(capsys.readouterr().out)
    assert from_file["verdict"]["summary"] == live["verdict"]["summary"]
    warnings = (
        [x["code"] for x in each["checks"] if x["level"] != "note"] for each in (from_file, live)
    )
    assert next(warnings) == next(warnings)
    assert numbers(from_file) == pytest.approx(numbers(live), rel=1e-7, abs=1e-12)


def test_a_browser_reports_the_variant_that_it_was_shown(api):
    api.put(split={"A": 1000, "B": 0.001})
    context = {"context": {"targetingKey": "u", "plan": "free"}}
    bulk = api.http.post("/ofrep/v1/evaluate/flags", json=context, headers=CLIENT)
    (flag,) = bulk.json()["flags"]
    assert (flag["key"], flag["value"], api.totals()) == ("hero", "A", (0, 0))
    again = api.http.post(
        "/ofrep/v1/evaluate/flags",
        json=context,
        headers=CLIENT | {"If-None-Match": bulk.headers["ETag"]},
    )
    assert again.status_code == 304
    api.put(split={"A": 0.001, "B": 1000})
    assert api.assign("u", period=flag["metadata"]["period"])["variant"] == "A"
    assert (api.assign("u")["variant"], api.assign("v")["variant"]) == ("A", "B")


@on_sqlite
@pytest.mark.parametrize(
    ("key", "body", "status", "code"),
    [
        ("absent", '{"context": {"targetingKey": "u"}}', 404, "FLAG_NOT_FOUND"),
        ("hero", '{"context": {}}', 400, "TARGETING_KEY_MISSING"),
        ("hero", '{"context": {"targetingKey": []}}', 400, "INVALID_CONTEXT"),
        ("hero", "{", 400, "PARSE_ERROR"),
    ],
)
def test_ofrep_errors(api, key, body, status, code):
    api.put()
    reply = api.http.post(f"/ofrep/v1/evaluate/flags/{key}", content=body, headers=CLIENT)
    assert (reply.status_code, reply.json()["errorCode"], reply.json()["key"]) == (
        status,
        code,
        key,
    )


@on_sqlite
def test_each_route_needs_its_token(api):
    api.put()
    paths = api.http.get("/openapi.json").json()["paths"]
    calls = [(method, path.replace("{key}", "hero")) for path in paths for method in paths[path]]
    for method, path in [*calls, ("get", "/"), ("get", "/dashboard/hero")]:
        if path == "/health":
            continue
        for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer admin"}):
            assert api.http.request(method, path, headers=headers).status_code == 401
        is_clients = bool(re.match("/ofrep|/api/(assign|track|alias|preview|report|shipped)", path))
        assert (api.http.request(method, path, headers=CLIENT).status_code == 403) != is_clients
    # A browser sends a page's login with any request, so it must not work for the API.
    login = ("admin", TOKENS["LIKELIER_ADMIN_TOKEN"])
    assert api.http.post("/api/experiments/hero/pause", auth=login).status_code == 401
    assert api.http.get("/", auth=login).status_code == 200
    assert api.http.get("/", auth=("admin", TOKENS["LIKELIER_CLIENT_TOKEN"])).status_code == 401


@on_sqlite
def test_only_named_origins_may_call(api, store, portal):
    def allowed(http, origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        return http.options("/api/assign", headers=asking).headers.get(
            "access-control-allow-origin"
        )

    assert allowed(api.http, "https://shop.example") == "https://shop.example"
    assert allowed(api.http, "https://other.example") is None
    with InProcess(store, portal) as closed:
        assert allowed(closed.http, "https://shop.example") is None


GOOD = {"unit": "u", "metric": "signup"}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("track", [GOOD, GOOD | {"value": 1e13}], 422),
        ("track", [GOOD, GOOD | {"unit": "a\0b"}], 422),
        ("track", [GOOD, GOOD | {"unit": "a" * 201}], 422),
        ("track", [GOOD, GOOD | {"vlaue": 2}], 422),
        ("track", [GOOD, GOOD | {"metric": "wait", "value": -1}], 422),
        ("track", [GOOD, GOOD | {"value": float("nan")}], 422),
        ("track", [GOOD] * 1001, 422),
        ("track", [GOOD, GOOD | {"time": "2999-01-01T00:00:00Z"}], 422),
        ("track", [GOOD, GOOD | {"time": "1970-01-21T00:00:00Z"}], 422),
        ("track", [GOOD, GOOD | {"time": "2025-03-01T10:00:00"}], 422),
        ("assign", {"experiment": "hero", "unit": "v", "attributes": {"a": [1]}}, 422),
        ("track", [GOOD | {"id": "x" * 2**20}], 413),
        ("assign", {"experiment": "absent", "unit": "v"}, 404),
        ("assign", {"experiment": "hero", "unit": "v", "period": 2}, 409),
        ("assign", {"experiment": "hero", "unit": "\ud800"}, 422),
    ],
    ids=range(15),
)
def test_a_bad_request_changes_nothing(api, path, body, status):
    api.put(other_metrics=["duration:wait"])
    api.assign("u")
    reply = api.http.post(f"/api/{path}", content=json.dumps(body), headers=CLIENT)
    assert (reply.status_code, [*reply.json()]) == (status, ["error"])
    assert api.totals() == (1, 0)


@on_sqlite
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"variants": ["A", "a"]}, "letter case"),
        ({"policy": "best"}, "no policy"),
        ({"split": {"A": 1, "C": 1}}, "each variant"),
        ({"policy": "thompson", "floor": 0.6}, "cannot each get"),
        ({"policy": "thompson", "metric": "ratio:a/b"}, "ratio"),
        ({"metric": "category:stars"}, "category"),
        ({"window": "7"}, "needs a unit"),
        ({"threshold": 5}, "a rate, threshold must"),
        ({"metric": "revnue:order"}, "no kind"),
        ({"metric": "signup "}, "not a metric"),
        ({"variants": ["=a", "'=a"]}, "cannot name"),
        ({"segments": ["Variant"]}, "cannot name a segment"),
        ({"cap": 5}, "between 50% and 100%"),
        ({"metrics": {"signup": {"kind": "revenu"}}}, "Did you mean 'revenue'"),
        ({"metrics": {"signup": {"value": "spend > 100"}}}, "needs an event"),
        ({"metrics": {"signup": {"where": "contry = 'DE'"}}, "segments": ["country"]}, "'country'"),
        ({"lower_is_better": ["signup"], "higher_is_better": ["signup"]}, "Choose one"),
    ],
)
def test_bad_settings(api, change, cause):
    body = {"variants": ["A", "B"], "metric": "signup"} | change
    reply = api.http.put("/api/experiments/hero", json=body, headers=ADMIN)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]
    assert api.call("GET", "/api/experiments") == []


def test_a_period_closes_with_its_variants(api):
    def status(unit, period):
        body = {"experiment": "hero", "unit": unit, "period": period}
        return api.http.post("/api/assign", json=body, headers=CLIENT).status_code

    api.put(variants=["old", "new"])
    api.put()
    api.put(split={"A": 9, "B": 1})
    assert (status("u", 1), status("u", 2)) == (409, 200)


@on_sqlite
def test_a_body_of_no_stated_length_has_the_same_limit(api):
    unmeasured = iter([b" " * 2**19] * 3)
    assert api.http.post("/api/track", content=unmeasured, headers=CLIENT).status_code == 413


@on_sqlite
def test_a_full_queue_asks_for_a_retry(api, monkeypatch):
    monkeypatch.setattr(batches, "MOST_WAITING", 2)
    reply = api.http.post("/api/track", json=[GOOD] * 3, headers=CLIENT)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")


VALUES = st.sampled_from([0, 1, 1e12, -1e12, 5e-324, 1e-12, 0.1, 1e12 - 1e-3]) | st.floats(
    -1e12, 1e12
)


@on_sqlite
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    variants=st.integers(2, 4),
    policy=st.sampled_from(["even", "thompson", "top-two", "pooled-thompson"]),
    rounds=st.lists(st.lists(VALUES, min_size=1, max_size=30), max_size=4),
)
def test_no_accepted_value_makes_results_fail(api, variants, policy, rounds):
    key = uuid.uuid4().hex
    others = ["x", "ratio:x.value/y.value"] if policy == "even" else ["count:x"]
    api.put(
        key,
        variants=[*"ABCD"[:variants]],
        metric="mean:x",
        guardrails=others,
        policy=policy,
        period_units=10,
    )
    for turn, values in enumerate(rounds):
        units = api.assign_many([f"{key}{turn}-{x}" for x in range(30)], key)
        pairs = zip(units, values * 30, values[::-1] * 30, strict=False)
        api.call(
            "POST",
            "/api/track",
            [
                {"unit": x, "metric": name, "value": v}
                for x, *both in pairs
                for name, v in zip("xy", both, strict=True)
            ],
        )
    assert api.results(key)["verdict"]["status"]


@pytest.mark.parametrize("has_effect", [True, False])
def test_a_bandit_personalises_and_segments_that_only_differ_in_level_prove_nothing(
    api, has_effect
):
    api.put(variants=[*"ABC"], policy="thompson", personalise_by=["device"], half_life="30d")
    random, best = np.random.default_rng(1), {"phone": "B", "desk": "C"}

    def device(unit):
        return {"device": "phone" if unit % 2 else "desk", "email": "kept nowhere"}

    for first in range(0, 6000, 500):
        if first == 4000 and not has_effect:
            api.move("variants/B/stop")
        shown = api.assign_many(range(first, first + 500), attributes=device)
        rates = {
            x: 0.1 + 0.3 * (x % 2) + 0.2 * has_effect * (own == best[device(x)["device"]])
            for x, own in shown.items()
        }
        api.track_many(
            [{"unit": x, "metric": "signup"} for x in rates if random.random() < rates[x]]
        )
    result = api.results()
    low, high = result["personalising"]["interval"]
    assert not [x for x in result["checks"] if x["level"] == "error"]
    assert not any(x["proven"] for x in result["metrics"][0]["variants"])
    assert low - 1e-9 <= 0.1 * has_effect <= high + 1e-9
    if has_effect:
        assert result["verdict"]["reason"] == "segments_differ"
        assert sum(own == best[device(x)["device"]] for x, own in shown.items()) > 425
        new = api.assign("new", attributes={"device": "watch"})
        assert (
            new["probability"] == api.call("GET", "/api/experiments/hero")["shares"][new["variant"]]
        )
