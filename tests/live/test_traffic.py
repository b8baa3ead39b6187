"""Who gets which variant: rollouts, audiences, layers, requirements, overrides and values."""

import json
import shlex
from collections import Counter

import numpy as np
import pytest
from helpers import numbers
from scipy import stats
from serving import ADMIN, CLIENT, on_sqlite

from likelier.cli.app import app as command

DAY = 86_400


def near(count, total, share):
    return stats.binomtest(count, total, share).pvalue > 0.001


def refusal(api, key="hero", **settings):
    before = api.call("GET", "/api/experiments?archived=true")
    body = {"variants": ["A", "B"], "metric": "signup"} | settings
    reply = api.http.put(f"/api/experiments/{key}", json=body, headers=ADMIN)
    assert 400 <= reply.status_code < 500
    assert api.call("GET", "/api/experiments?archived=true") == before
    return reply.json()["error"]


def flags(api, unit, **attributes):
    context = {"context": {"targetingKey": unit} | attributes}
    reply = api.http.post("/ofrep/v1/evaluate/flags", json=context, headers=CLIENT)
    return {flag["key"]: flag for flag in reply.json()["flags"]}


def convert(api, units, metric="signup"):
    api.track_many([{"unit": unit, "metric": metric} for unit in units])


def test_traffic_moves_known_units_both_ways_and_each_gets_its_variant_back(api):
    units, steps = range(20_000), []
    for traffic, share in [("5%", 0.05), ("50%", 0.5), ("0%", 0), ("50%", 0.5)]:
        api.put(traffic=traffic)
        steps.append(taking_part := api.enrol_many(units))
        assert near(len(taking_part), 20_000, share)
        assert near([*api.assign_many(units).values()].count("B"), 20_000, share / 2)
    assert steps[0].items() <= steps[1].items() == steps[3].items()
    assert api.totals() == (len(steps[1]), 0)


def test_a_setting_that_is_left_out_stays_and_null_resets_it(api):
    api.put(split={"A": 95, "B": 5}, traffic="10%")
    changed = api.call("PUT", "/api/experiments/hero", {"threshold": "1%"})
    assert (changed["shares"]["B"], changed["settings"]["traffic"]) == (0.05, "10%")
    assert api.call("PUT", "/api/experiments/hero", {"split": None})["shares"]["B"] == 0.5
    assert "metric" in refusal(api, metric=None)


def test_units_that_are_taken_out_lose_their_events_in_every_variant(api):
    api.put(metric="count:order")
    everyone = api.enrol_many(range(1000))
    convert(api, everyone, "order")
    api.put(metric="count:order", traffic="30%")
    staying = api.enrol_many(everyone)
    convert(api, everyone, "order")
    api.put(metric="count:order", traffic="100%")
    convert(api, everyone, "order")
    for variant in api.results()["metrics"][0]["variants"]:
        units, stayed = (Counter(x.values())[variant["name"]] for x in (everyone, staying))
        assert variant["units"] * variant["observed"] == pytest.approx(2 * units + stayed)
    assert f"{1000 - len(staying)} events" in api.checks()["units_taken_out"]


@on_sqlite
def test_a_window_that_was_cut_short_gives_no_win_to_a_variant_that_is_only_sooner(api):
    api.put(window="7d")
    shown = api.enrol_many(range(2000))
    convert(api, [x for x in shown if x % 4 == 0 and shown[x] == "B"])
    api.go_back(2 * DAY)
    api.put(traffic="0%")
    convert(api, [x for x in shown if x % 4 == 0 and shown[x] == "A"])
    api.go_back(8 * DAY)
    assert (api.totals(), api.results()["verdict"]["status"]) == ((0, 0), "continue")


@on_sqlite
def test_a_short_outage_loses_no_window(api):
    api.put(window="7d")
    convert(api, [*api.enrol_many(range(200))][:50])
    api.put(traffic="0%")
    api.go_back(3600)
    api.put(traffic="100%")
    api.go_back(8 * DAY)
    assert api.totals() == (200, 50)


def test_a_stopped_variant_is_compared_up_to_its_stop_and_the_others_go_on(
    api, tmp_path, capsys, monkeypatch
):
    api.put(variants=[*"ABC"], metric="count:order")
    shown = api.enrol_many(range(1500))
    convert(api, [x for x in shown if x % 2], "order")
    assert api.move("variants/B/stop")["shares"] == pytest.approx({"A": 2 / 3, "B": 0, "C": 1 / 3})
    assert api.enrol_many(shown) == {x: own for x, own in shown.items() if own != "B"}
    assert "B" not in api.assign_many(range(2000)).values()
    convert(api, range(2000), "order")
    live = api.results()
    a, b, c = live["metrics"][0]["variants"]
    assert min(a["observed"], c["observed"]) > 1.2 > 0.6 > b["observed"]
    assert b["lift_interval"][0] < 0 < b["lift_interval"][1]
    assert {x["level"] for x in live["checks"]} == {"note"}
    assert (live["metrics"][0]["pooling"], b["prob_best"] or 0) == ("robust", 0)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "hero.csv").write_text(
        api.http.get("/api/experiments/hero/export", headers=ADMIN).text
    )
    command([*shlex.split(live["command"])[1:], "--format", "json"], result_action="return_value")
    from_file = json.loads(capsys.readouterr().out)["metrics"][0]["variants"]
    assert numbers(from_file[::2]) == pytest.approx(numbers([a, c]))

    api.move("variants/B/start")
    assert api.enrol_many(shown) == shown
    b = api.results()["metrics"][0]["variants"][1]
    assert b["lift_interval"][0] < 0 < b["lift_interval"][1]


def test_with_its_one_challenger_stopped_an_experiment_is_off(api):
    api.put()
    shown = api.enrol_many(range(200))
    api.move("variants/B/stop")
    convert(api, shown)
    assert (api.enrol_many(range(200, 300)), api.totals()) == ({}, (200, 0))
    assert api.http.post("/api/experiments/hero/variants/A/stop", headers=ADMIN).status_code == 409
    api.move("variants/B/start")
    assert len(api.enrol_many(range(300))) == 300
    actions = [x["action"] for x in api.call("GET", "/api/experiments/hero/history")]
    assert actions == ["created", "variant stopped", "variant started"]


def test_a_variant_that_is_added_is_compared_with_the_units_of_its_own_time(api):
    api.put()
    convert(api, early := api.enrol_many(range(1000)))
    api.put(variants=[*"ABC"])
    assert api.results()["verdict"]["status"] == "continue"
    assert api.enrol_many(early) == early
    convert(api, [*api.enrol_many(range(1000, 2500))][::5])
    added = api.results()["metrics"][0]["variants"][2]
    assert near(added["units"], 1500, 1 / 3)
    assert added["lift_interval"][0] < 0 < added["lift_interval"][1]


@pytest.mark.parametrize(
    ("attributes", "is_in"),
    [
        ({"country": "DE", "age": 18, "beta": True}, True),
        ({"country": "FR", "age": "40.5", "beta": "true", "other": 1}, True),
        ({"country": "US", "age": 30, "beta": True}, False),
        ({"country": "DE", "age": 17.9, "beta": True}, False),
        ({"country": "DE", "age": "old", "beta": True}, False),
        ({"country": "DE", "age": 30, "beta": 1}, False),
        ({}, False),
    ],
)
@on_sqlite
def test_an_audience_holds_on_every_way_in_and_after_shipping(api, attributes, is_in):
    api.put(audience={"country": ["DE", "FR"], "age": {"min": 18}, "beta": True})
    context = {"context": {"targetingKey": "single"} | attributes}
    single = api.call("POST", "/ofrep/v1/evaluate/flags/hero", context)
    assert single["metadata"]["enrolled"] == is_in
    assert (flags(api, "bulk", **attributes)["hero"]["reason"] == "SPLIT") == is_in
    assert api.assign("u", attributes=attributes)["enrolled"] == is_in
    assert api.assign("u")["enrolled"] == is_in
    api.move("conclude", {"variant": "B"})
    assert (api.assign("new", attributes=attributes)["variant"] == "B") == is_in
    assert (flags(api, "u")["hero"]["variant"] == "B") == is_in


def test_a_layer_shares_no_unit_and_keeps_what_each_has_had(api):
    api.put("one", layer="checkout", traffic="20%")
    api.put("two", layer="checkout", traffic="50%")
    api.put("one", traffic="40%")
    one, two = (api.enrol_many(range(3000), key) for key in ("one", "two"))
    assert near(len(one), 3000, 0.4) and near(len(two), 3000, 0.5) and not one.keys() & two
    api.put("one", traffic="0%")
    assert "at most 10%" in refusal(api, layer="checkout", traffic="11%")
    assert "layer cannot change" in refusal(api, "one", layer="other")
    outsider = next(x for x in range(3000) if x not in one and x not in two)
    api.alias(outsider, inside := next(iter(two)))
    api.alias(inside, next(x for x in range(3000, 4000) if not api.assign(x, "two")["enrolled"]))
    api.move("conclude", {"variant": "A"}, "one")
    api.put(layer="checkout", traffic="50%")
    assert not api.enrol_many(range(3000)).keys() & {*two, outsider}


def test_a_held_out_unit_sees_no_change_even_after_it_ships(api):
    api.put("holdout", variants=["held", "new"], split={"held": 5, "new": 95})
    api.put(requires={"holdout": "new"})
    taking_part = api.enrol_many(range(2000))
    assert api.totals("holdout")[0] == 2000
    held = {x for x, own in api.assign_many(range(2000), "holdout").items() if own == "held"}
    assert near(len(held), 2000, 0.05) and held == set(range(2000)) - taking_part.keys()
    api.move("conclude", {"variant": "B"})
    api.move("archive")
    assert {x for x, own in api.assign_many(range(2000)).items() if own == "A"} == held
    assert flags(api, min(held))["hero"]["value"] == "A"
    assert flags(api, min(taking_part))["hero"]["value"] == "B"
    assert api.http.post("/api/experiments/holdout/archive", headers=ADMIN).status_code == 409
    api.move("conclude", {"variant": "new"}, "holdout")
    assert set(api.assign_many(held).values()) == {"B"}


@on_sqlite
def test_units_that_lose_a_required_variant_are_cut_off_too(api):
    api.put("outer")
    api.put(requires={"outer": "B"})
    shown = api.enrol_many(range(100))
    api.put("outer", traffic="0%")
    convert(api, shown)
    assert (api.enrol_many(shown), api.totals()) == ({}, (len(shown), 0))


def test_an_override_is_served_never_counted_and_never_told(api):
    api.put()
    api.assign("qa-late")
    api.put(traffic="0%", overrides={"qa-1": "B", "qa-late": "B"})
    assert [api.assign("qa-1")[x] for x in ("variant", "enrolled")] == ["B", False]
    assert api.totals() == (0, 0)
    assert "qa-" not in str([flags(api, "qa-1"), api.call("GET", "/api/experiments/hero/history")])
    api.call("DELETE", "/api/units/qa-1")
    assert api.call("GET", "/api/experiments/hero")["settings"]["overrides"] == {"qa-late": "B"}


@on_sqlite
def test_values_are_typed(api):
    given = {"json": {"A": None, "B": {"x": [1]}}, "price": {"A": 1, "B": 1.5}, "hero": {}}
    for key, values in given.items():
        api.put(key, values=values, split={"A": 1000, "B": 0.001})
    api.put("switch", variants=["false", "true"], overrides={"u": "true"})
    served = json.dumps({key: flag["value"] for key, flag in flags(api, "u").items()})
    assert served == '{"hero": "A", "json": null, "price": 1.0, "switch": true}'
    assert api.assign("u", "switch")["value"] is True


@on_sqlite
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"traffic": 5}, 'like "5%"'),
        ({"traffic": 1}, 'like "5%"'),
        ({"traffic": "101%"}, "traffic"),
        ({"audience": {"age": {"min": 5, "max": 1}}}, "'age'"),
        ({"audience": {"age": {"least": 5}}}, "least"),
        ({"audience": {"country": []}}, "audience"),
        ({"values": {"C": 1}}, "values names 'C'"),
        ({"values": {"B": True}}, "none for 'A'"),
        ({"values": {"B": "x" * 20_001}}, "20,000 bytes"),
        ({"overrides": {"qa": "C"}}, "overrides names 'C'"),
        ({"requires": {"absent": "B"}}, "no such experiment"),
        ({"requires": {"hero": "B"}}, "each other"),
        ({"requires": {"inner": "B"}}, "each other"),
        ({"variants": ["A", "C"]}, "requires the variant 'B'"),
        ({"layer": "top", "traffic": "1%"}, "cannot share"),
        ({"on_harm": "ignore"}, "on_harm"),
    ],
)
def test_a_setting_that_makes_no_sense_is_named_and_changes_nothing(api, settings, cause):
    api.put()
    api.put("inner", requires={"hero": "B"}, layer="top", traffic="10%")
    assert cause in refusal(api, **settings)


def test_only_a_draw_that_was_shown_enrols_and_no_late_report_is_dropped(api):
    api.put(split={"A": 1000, "B": 0.001})
    drawn = flags(api, "u")["hero"]["metadata"]["period"]
    api.move("pause")
    paused = flags(api, "v")["hero"]["metadata"]["period"]
    api.move("resume")
    api.put(split={"A": 0.001, "B": 1000})
    api.go_back(30 * DAY)
    assert [api.assign("u", period=drawn)[x] for x in ("variant", "enrolled")] == ["A", True]
    assert not api.assign("v", period=paused)["enrolled"]
    assert not api.assign("w", period=drawn, variant="B")["enrolled"]
    assert api.totals() == (1, 0)


@on_sqlite
def test_an_alias_between_a_flag_and_its_report_moves_nobody(api):
    api.put()
    shown = {x: flags(api, x)["hero"]["variant"] for x in range(20)}
    for unit, variant in shown.items():
        api.alias(unit, f"device-{unit}")
        assert api.assign(unit, period=1, variant=variant)["enrolled"]
    assert api.enrol_many(shown) == shown


@on_sqlite
def test_ofreps_own_header_and_any_tracing_header_are_accepted(api):
    api.put()
    context = {"context": {"targetingKey": "u", "cart": [1, 2]}}
    path, key = "/ofrep/v1/evaluate/flags/hero", {"X-API-Key": "client-secret"}
    assert api.http.post(path, json=context, headers=key).status_code == 200
    asking = {
        "Origin": "https://shop.example",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "x-api-key,traceparent",
    }
    assert api.http.options(path, headers=asking).status_code == 200


@on_sqlite
def test_identical_variants_are_not_told_apart_through_a_ramp_a_stop_and_a_start(api):
    """The base rate swings from step to step, and every known unit goes on buying."""
    random = np.random.default_rng(1)
    api.put(variants=[*"ABC"], metric="count:order")
    steps = ["5%", "50%", "0%", "50%", "variants/B/stop", "variants/B/start"]
    for number, step in enumerate(steps, 1):
        if step.endswith("%"):
            api.call("PUT", "/api/experiments/hero", {"traffic": step})
        else:
            api.move(step)
        api.assign_many(units := range(1000 * number))
        convert(api, [x for x in units if random.random() < (0.1, 0.5)[number % 2]], "order")
        assert api.results()["verdict"]["status"] in ("continue", "safe"), step


@on_sqlite
def test_open_windows_and_new_shares_are_no_broken_split(api):
    api.put(window="7d", split={"A": 90, "B": 10})
    api.assign_many(range(1000))
    api.put(split=None)
    api.assign_many(range(1000, 2000))
    assert api.results()["verdict"]["reason"] == "windows_open"


@on_sqlite
def test_the_gaps_of_a_requirement_outlast_it_and_hide_no_harm(api):
    api.put("holdout", split={"A": 5, "B": 95})
    api.put(requires={"holdout": "B"}, guardrails=["errors"], lower_is_better=["errors"])
    shown = api.enrol_many(range(500))
    assert api.http.post("/api/experiments/holdout/pause", headers=ADMIN).status_code == 409
    api.put("holdout", traffic="99%")
    convert(api, shown)
    convert(api, [x for x in shown if x % (2 if shown[x] == "B" else 20) == 0], "errors")
    api.look()
    assert api.put(requires=None)["stopped"] == ["B"]
    assert (api.totals(), api.results()["verdict"]["reason"]) == (
        (len(shown), 0),
        "guardrail_harmed",
    )


@on_sqlite
def test_booleans_do_not_become_text_by_omission(api):
    api.put(variants=["false", "true"])
    assert "Give values" in refusal(api, variants=["false", "true", "maybe"])
