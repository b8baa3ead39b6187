"""The store keeps what happened, and a result is the analysis of that."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from helpers import numbers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from serving import ADMIN, on_sqlite

import likelier as lk
from likelier.live.store import schema

DAY = 86_400


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def all_text(store):
    with store.reading() as transaction:
        tables = schema.metadata.tables.values()
        return str([transaction.connection.execute(sa.select(x)).all() for x in tables])


KINDS = {
    "bought": {"kind": "rate", "event": "order", "window": "3d"},
    "orders": {"kind": "count", "event": "order"},
    "sales": {"kind": "revenue", "event": "order", "cap": "90%", "covariates": ["country"]},
    "reward": {"kind": "mean", "event": "order", "combine": "sum", "where": "country = 'DE'"},
    "basket": {"kind": "ratio", "value": "order.value", "denominator": "order"},
    "stay": {"kind": "duration", "event": "visit", "combine": "mean"},
    "middle": {"kind": "median", "event": "visit"},
}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=6)
@given(seed=st.integers(0, 1000), aliases=st.integers(0, 80), deletions=st.integers(0, 15))
def test_the_same_facts_as_files_give_the_same_result(api, seed, aliases, deletions):
    """Beside the calls, the facts are kept here in plain Python."""
    random, key = np.random.default_rng(seed), f"e{len(api.call('GET', '/api/experiments'))}"
    metric, *others = KINDS
    api.put(
        key, metric=metric, other_metrics=others, metrics=KINDS, segments=["country"], before="2d"
    )
    ids = [f"{key}-{x}" for x in range(330)]
    country = {x: str(random.choice(["DE", "FR"])) for x in ids}
    person, first, events = {x: {x} for x in ids}, {}, {}
    for days, wave in ((5, ids[:200]), (1, ids[200:300])):
        shown = api.assign_many(
            wave, key, lambda x: {"country": country[x], "email": "kept nowhere"}
        )
        first |= {x: (-days, variant, x) for x, variant in shown.items()}
        api.go_back(4 * DAY if days == 5 else DAY)
    now = datetime.now(UTC)
    sent = [
        {
            "unit": str(random.choice(ids)),
            "metric": str(random.choice(["order", "visit"])),
            "id": str(random.integers(4)),
            "value": round(random.gamma(2, 9), 2),
            "time": (now - timedelta(hours=int(random.integers(200)) + 0.5)).isoformat(),
        }
        for _ in range(1500)
    ]
    for event in sent:
        events.setdefault((event["unit"], event["metric"], event["id"]), event)
    api.track_many(sent[:700])
    api.track_many(sent[500:])
    for one, other in random.choice(ids, (aliases, 2)).tolist():
        if (
            country[one] != country[other]
        ):  # of two ids that came at one moment, either is the first
            continue
        api.alias(one, other)
        person |= dict.fromkeys(both := person[one] | person[other], both)
    for unit, name, label in [[*events][x] for x in random.integers(len(events), size=deletions)]:
        if forgets := random.random() < 0.5:
            api.call("DELETE", f"/api/units/{unit}")
            first = {x: own for x, own in first.items() if x not in person[unit]}
        else:
            api.call("DELETE", f"/api/events?unit={unit}&metric={name}&id={label}")
        events = {
            x: y
            for x, y in events.items()
            if x[0] not in person[unit] or not (forgets or x[1:] == (name, label))
        }
        person |= {x: {x} for x in person[unit] if forgets}

    earliest = {
        min(own) for group in person.values() if (own := [first[x] for x in group if x in first])
    }
    assigned = pl.DataFrame(
        {
            "user_id": min(person[x]),
            "variant": variant,
            "country": country[x],
            "time": now + timedelta(days),
        }
        for days, variant, x in sorted(earliest)
    )
    later = {tuple(x.values()) for x in sent[:700]}
    arrivals = sorted(
        events.values(), key=lambda x: (tuple(x.values()) not in later, x["time"], x["value"])
    )
    log = pl.DataFrame(x | {"unit": min(person[x["unit"]])} for x in arrivals)
    log = log.unique(["unit", "metric", "id"], keep="first").select(
        "metric", "value", "time", user_id="unit"
    )
    kinds = {"rate": lk.Rate, "count": lk.Count, "revenue": lk.Revenue, "mean": lk.Mean}
    kinds |= {"ratio": lk.Ratio, "duration": lk.Duration, "median": lk.Quantile}
    metrics = {
        x: kinds[own["kind"]](**{k: v for k, v in own.items() if k != "kind"})
        for x, own in KINDS.items()
    }
    expected = lk.analyze(
        assigned, events=log, metrics=metrics, segment="country", before="2d", as_of=now
    )
    live = api.call("GET", f"/api/experiments/{key}/results?segment=country")
    assert numbers(live) == pytest.approx(numbers(expected.to_dict()), rel=1e-6, abs=1e-9)
    assert live["verdict"]["status"] == expected.verdict.status
    assert "kept nowhere" not in all_text(api.store)


def test_a_metric_that_is_added_or_corrected_counts_the_stored_events(api):
    api.put()
    shown = api.assign_many(range(600))
    api.track_many(
        [{"unit": x, "metric": "left"} for x in shown if x % (2 if shown[x] == "B" else 10) == 0]
    )
    api.put(other_metrics=["left"])
    assert api.totals(metric=1)[1] > 100
    assert "metric_changed" not in api.checks()
    api.put(metric="left", other_metrics=None)
    assert (api.results()["verdict"]["choice"], "metric_changed" in api.checks()) == ("B", True)
    api.put(metric="left", lower_is_better=["left"])
    assert api.results()["verdict"]["choice"] == "A"


@on_sqlite
def test_a_direction_in_doubt_is_asked_for_as_a_setting(api):
    api.put(metric="errors")
    assert "add lower_is_better errors" in api.checks()["direction_unclear"]


@on_sqlite
def test_a_variant_that_only_makes_people_buy_sooner_does_not_win(api):
    api.put(window="7d")
    shown = api.assign_many(range(2000))
    api.go_back(2 * DAY)
    buyers = [x for x in shown if x % 4 == 0]
    api.track_many([{"unit": x, "metric": "signup"} for x in buyers if shown[x] == "B"])
    assert api.results()["verdict"]["reason"] == "windows_open"
    api.go_back(3 * DAY)
    api.track_many([{"unit": x, "metric": "signup"} for x in buyers if shown[x] == "A"])
    api.go_back(3 * DAY)
    assert (api.totals(), api.results()["verdict"]["status"]) == ((2000, 500), "continue")


def test_late_events_count_by_their_own_time(api):
    api.put(window="1h")
    api.assign_many(["in time", "too late", "before", "skewed"])
    api.track("skewed", time=ago(5))
    api.go_back(DAY)
    for unit, delay in {"in time": 1800, "too late": 7200, "before": -600}.items():
        api.track(unit, time=ago(DAY - delay))
    api.track("stranger")
    assert api.totals() == (4, 2)
    said = " ".join(x["message"] for x in api.results()["checks"])
    assert all(
        f"1 event {x}" in said for x in ("from before", "from after", "of units that are not")
    )


def test_an_event_from_before_a_conclusion_counts_whenever_it_comes(api):
    api.put()
    api.assign_many(["late", "after"])
    api.go_back(600)
    api.move("conclude", {"variant": "B"})
    api.track("late", time=ago(300))
    api.track("after")
    assert api.totals() == (2, 1)


def test_a_clock_that_was_ahead_stops_nothing(api):
    api.put(window="1h", policy="epsilon-greedy", period_units=10, period_seconds=3600)
    api.assign("ahead")
    api.execute(
        *(
            f"update likelier_{x} = {round(2e15)}"
            for x in ("assignments set assigned_at", "periods set started_at")
        )
    )
    api.assign_many(range(20))
    api.track_many([{"unit": x, "metric": "signup"} for x in ("ahead", 1)])
    api.go_back(7200)
    assert (api.totals(), api.call("GET", "/api/experiments/hero")["period"]) == ((21, 2), 2)
    assert "1 fact in the future" in api.checks()["clock_ahead"]


def test_a_refund_lowers_revenue_only(api):
    api.put(metric="order", other_metrics=["count:order", "revenue:order"])
    api.assign_many(["buyer", "refunded"])
    for unit, value in [("buyer", 50), ("buyer", -20), ("refunded", -5)]:
        api.track(unit, "order", value=value)
    assert [api.totals(metric=x)[1] for x in range(3)] == [1, 1, 25]


@on_sqlite
@pytest.mark.parametrize("limits", [{}, {"reward_range": [0, 100]}])
@pytest.mark.parametrize("policy", ["thompson", "epsilon-greedy"])
def test_one_event_cannot_turn_a_bandit(api, policy, limits):
    api.put(metric="revenue:order", policy=policy, **limits)
    shown = api.assign_many(range(600))
    orders = [x for x in shown if x % (3 if shown[x] == "B" else 12) == 0]
    api.track_many([{"unit": x, "metric": "order", "value": 20 + x % 7} for x in orders])
    api.track(next(x for x in shown if shown[x] == "A"), "order", value=1e9)
    api.assign_many(range(600, 800))
    assert api.call("GET", "/api/experiments/hero")["shares"]["B"] > 0.85
    assert ("impossible_values" in api.checks()) == bool(limits)


def test_after_an_alias_two_ids_are_one_unit(api):
    api.put(metric="count:order")
    shown = api.assign_many([f"anon-{x}" for x in range(20)])
    assert {api.alias(f"user-{x}", f"anon-{x}")["ids"] for x in [*range(20), 0]} == {2}
    assert [api.assign(f"user-{x}")["variant"] for x in range(20)] == [*shown.values()]
    for unit, label in [("anon-1", "first"), ("user-1", "first"), ("user-1", "second")]:
        api.track(unit, "order", id=label)
    assert api.totals() == (20, 2)


@on_sqlite
def test_ids_in_two_variants_count_in_the_first_and_keep_an_uneven_split_fair(api):
    api.put(split={"A": 90, "B": 10})
    first, second = (api.assign_many([f"{x}-{y}" for y in range(300)]) for x in ("anon", "user"))
    for pair in zip(second, first, strict=True):
        api.alias(*pair)
    torn = sum(x != y for x, y in zip(first.values(), second.values(), strict=True))
    assert api.results()["metrics"][0]["variants"][1]["units"] == [*first.values()].count("B")
    assert api.checks()["ids_in_two_variants"].startswith(f"{torn} units")
    assert [*api.assign_many([*second]).values()] == [*first.values()]


def test_nothing_is_left_of_a_unit_that_is_forgotten(api):
    api.put(segments=["city"])
    api.put("other")
    for key in ("hero", "other"):
        api.assign("secret/anon", key, attributes={"city": "secretville"})
    api.assign("stays")
    api.alias("secret-user", "secret/anon")
    api.track("secret-user", id="secret-order")
    assert api.totals() == (2, 1)
    assert api.call("DELETE", "/api/units/secret%2Fanon") == {"assignments": 2, "events": 1}
    assert (api.totals(), api.totals("other")) == ((1, 0), (0, 0))
    assert (
        "secret"
        not in all_text(api.store)
        + api.http.get("/api/experiments/hero/export", headers=ADMIN).text
    )


def test_an_event_can_be_removed(api):
    api.put(metric="revenue:order")
    api.assign("u")
    for value, more in [(1, {"id": "kept"}), (1e6, {"id": "slip"}), (500, {})]:
        api.track("u", "order", value=value, **more)
    assert api.totals() == (1, 1_000_501)
    api.call("DELETE", "/api/events?unit=u&metric=order&id=slip")
    assert api.totals() == (1, 501)
    assert (
        api.http.delete("/api/events?unit=u&metric=order&ID=kept", headers=ADMIN).status_code == 422
    )
    api.call("DELETE", "/api/events?unit=u&metric=order")
    assert api.totals() == (1, 1)


@on_sqlite
def test_a_result_is_reused_until_a_fact_changes_or_a_window_closes(api, monkeypatch):
    api.put(window="1.5s")
    run, runs = api.service.analysts.run, []
    monkeypatch.setattr(api.service.analysts, "run", lambda *given: runs.append(1) or run(*given))
    api.assign("u")
    api.track("u")
    for _ in range(200):
        api.track("u", "unrelated")
        if api.totals() == (1, 1):
            break
        time.sleep(0.02)
    assert (api.totals(), len(runs) <= 2) == ((1, 1), True)
    api.call("DELETE", "/api/events?unit=u&metric=signup")
    assert api.totals() == (1, 0)


@on_sqlite
def test_a_client_cannot_break_segments_with_too_many_values(api):
    api.put(segments=["country"])
    api.assign_many(range(400), attributes=lambda x: {"country": "DE" if x % 2 else f"junk {x}"})
    segments = api.call("GET", "/api/experiments/hero/results?segment=Country")["metrics"][0][
        "segments"
    ]
    assert (len(segments), {"DE", "(other)"} <= {x["name"] for x in segments}) == (100, True)
    assert (
        api.http.get("/api/experiments/hero/results?segment=city", headers=ADMIN).status_code == 422
    )


@pytest.mark.parametrize("name", ["it's 100% :x \\", 'naïve"; --'])
def test_an_events_name_stays_text(api, name):
    api.put(metric=f"count:{name}")
    api.assign(name)
    api.track(name, name, id=name)
    assert api.totals() == (1, 1)
