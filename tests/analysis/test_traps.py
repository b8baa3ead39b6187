"""A quick part of the study of traps, and verdicts that must not rest on a guess."""

import shlex
import sys

import numpy as np
import polars as pl
import pytest
import traps
from helpers import codes, column, compare, counts, message, verdict
from pytest import approx

import likelier as lk
from likelier.cli.app import app as command
from likelier.stats.design.split import split_p_value


@pytest.mark.parametrize("name", traps.TRAPS)
def test_a_trap_gives_no_false_proof(name):
    proofs = 0
    for seed, kind in enumerate(["rate", "mean"] * 4):
        rows, events, window = traps.TRAPS[name](np.random.default_rng(seed), kind)
        metric = "y" if events is None or kind == "rate" else "revenue:y"
        proofs += (
            lk.analyze(rows, metric=metric, events=events, window=window).verdict.reason == "proven"
        )
    assert proofs <= 1


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_clean_experiment_is_taken_as_it_is(is_sorted):
    for seed, kind in enumerate(["rate", "mean"] * 4):
        rows = traps.clean(np.random.default_rng(seed), kind, is_sorted=is_sorted).rows
        result, bare = (
            lk.analyze(x, variant="variant", metric="y") for x in (rows, rows["variant", "y"])
        )
        assert (verdict(result), codes(result)) == (verdict(bare), codes(bare))


def test_the_split_check_holds_over_many_looks_and_still_finds_a_fault():
    seen = np.random.default_rng(0).binomial(1000, 0.5, (1500, 100)).cumsum(axis=1).tolist()

    def alarms(run):
        looks = zip(run, range(1000, 100_001, 1000), strict=True)
        return any(split_p_value([x, n - x], [n / 2, n / 2]) < 0.002 for x, n in looks)

    assert sum(map(alarms, seen)) <= 3
    assert "split_mismatch" in codes(compare((500, 50_000), (500, 48_500)))


def harm(name):
    data = {"group": ["A", "B"], "n": 20_000, "converted": [1000, 1400], name: [2000, 3000]}
    return pl.DataFrame(data)


@pytest.mark.parametrize("name", ["churned", "p95", "pageLoadTime", "order_errors", "called_us"])
def test_a_guardrail_needs_a_direction_that_matters(name):
    options = {"metric": "converted", "guardrail": name, "trials": "n"}
    asked = lk.analyze(harm(name), **options)
    assert (asked.verdict.reason, column(asked, "proven")) == ("question", [False, False])
    assert f"--higher-is-better {name}" in message(asked, "direction_unclear")
    worse = lk.analyze(harm(name), **options, lower_is_better=name)
    assert verdict(worse) == ("safe", "A")
    assert f"B is proven to raise {name}" in worse.verdict.summary
    better = lk.analyze(harm(name), **options, higher_is_better=name).verdict.summary
    assert "B raises converted by 3" in better
    assert f"B is unlikely to lower {name} by over 5%" in better


def test_a_direction_that_changes_nothing_is_not_asked_for():
    data = harm("called_us").with_columns(called_us=pl.lit(10_000))
    result = lk.analyze(data, metric="converted", guardrail="called_us", trials="n")
    assert verdict(result) == ("winner", "B")


def test_a_question_ends_in_commands_that_answer_it(tmp_path, capsys, monkeypatch):
    harm("churned").write_csv(path := tmp_path / "my test.csv")
    words = ["analyze", str(path), "--metric", "churned", "--trials", "n"]
    monkeypatch.setattr(sys, "argv", ["likelier", *words])
    command(words, result_action="return_value")
    for line, said in zip(
        capsys.readouterr().out.splitlines()[-2:], ["Keep A", "Ship B"], strict=True
    ):
        command(shlex.split(line)[1:], result_action="return_value")
        assert said in capsys.readouterr().out


def logged(values, shares):
    units = pl.DataFrame({"user_id": range(4000), "variant": ["A", "B"] * 2000})
    kept = pl.col("user_id") // 2 % 10 < pl.col("variant").replace_strict(shares)
    events = units.filter(kept).select("user_id", event=pl.lit("load"), value=values)
    return {"data": units, "events": events, "time": "none"}


def test_a_mean_of_no_events_is_no_zero():
    given = logged(100 + pl.col("user_id") % 2 * 3 + pl.col("user_id") % 7, {"A": 8, "B": 7})
    result = lk.analyze(**given, metric="duration:load", lower_is_better="load")
    assert verdict(result) == ("winner", "A")
    assert column(result, "observed") == approx([103, 106], abs=0.05)
    assert "70% in B, against 80% in A" in message(result, "outcome_uneven")
    assert "--combine sum" in message(lk.analyze(**given, metric="mean:load"), "combine_unclear")
    assert column(lk.analyze(**given, metric="mean:load", combine="sum"), "units") == [2000, 2000]


def test_a_guessed_value_column_decides_no_rate():
    is_paid = (pl.col("variant") == "A") | (pl.col("user_id") % 3 == 0)
    given = logged(20 * is_paid, {"A": 2, "B": 3})
    result = lk.analyze(**given, metric="load")
    assert (result.verdict.reason, counts(result)["B"]) == ("question", (600, 2000))
    assert verdict(lk.analyze(**given, metric="load", event_value="none")) == ("winner", "B")
    assert verdict(lk.analyze(**given, metric="load", event_value="value")) == ("winner", "A")


def sales(**rates):
    random = np.random.default_rng(0)
    variants = [
        pl.DataFrame(
            {
                "variant": name,
                "spend": random.lognormal(3, 0.6, units) * (random.random(units) < rate),
            }
        )
        for name, (units, rate) in rates.items()
    ]
    return pl.concat(variants).with_columns(week=pl.int_range(pl.len()) % 2)


@pytest.mark.parametrize("period", [None, "week"])
@pytest.mark.parametrize(
    ("rates", "winner"), [((0.03, 0), "A"), ((0, 0.03), "B"), ((0.03, 2e-4), "A")]
)
def test_no_sales_against_hundreds_is_a_verdict(rates, winner, period):
    data = sales(A=(10_000, rates[0]), B=(10_000, rates[1]))
    result = lk.analyze(data, metric="revenue:spend", period=period)
    assert verdict(result) == ("winner", winner)
    assert (result.metrics[0].variants[1].lift_interval or [0])[0] >= -1


def test_no_sales_among_few_is_not():
    result = lk.analyze(sales(A=(200, 0.04), B=(200, 0)), metric="revenue:spend")
    assert result.verdict.reason == "too_little_data"


def test_a_rate_with_plenty_of_its_own_has_enough():
    assert verdict(compare((500, 900), (50, 100_000), split="any")) == ("winner", "A")


def test_a_starved_variant_leaves_the_others_their_figures():
    data = sales(A=(10_000, 0.03), B=(10_000, 0.06), C=(2, 0))
    result, pair = (
        lk.analyze(x, metric="revenue:spend", split="any", pooling="none")
        for x in (data, data[:20_000])
    )
    assert column(result, "lift") == approx([*column(pair, "lift"), None])
    assert result.verdict.choice == "B"
    assert "leaves out 'C'" in result.verdict.summary


def test_a_small_segment_leaves_the_others_their_lifts():
    data = sales(A=(20_000, 0.03), B=(20_000, 0.06)).with_columns(
        row=pl.int_range(pl.len()) % 20_000
    )
    data = data.with_columns(is_small=pl.col("row") < 250)
    data = data.with_columns(pl.col("spend") * pl.when(pl.col("row") < 30).then(100).otherwise(1))
    large, _ = (
        lk.analyze(data.drop("row"), metric="revenue:spend", segment="is_small").metrics[0].segments
    )
    assert large.variants[1].lift == approx(1, abs=0.3)


def test_a_stray_value_changes_the_kind_in_its_own_experiment_alone():
    data = pl.DataFrame({"test": ["x"] * 100 + ["y"] * 100, "variant": ["A", "B"] * 100})
    data = data.with_columns(bought=pl.Series([2] + [0, 1, 0] * 66 + [0]))
    assert [x.metrics[0].kind for x in lk.analyze(data, metric="bought", by="test")] == [
        "mean",
        "rate",
    ]


def test_a_covariate_from_during_the_test_cannot_hide_a_win():
    random = np.random.default_rng(0)
    is_b = np.arange(10_000) % 2 == 1
    during = random.normal(10 + 0.3 * is_b)
    data = traps.frame(is_b, y=during + random.normal(0, 0.1, 10_000), during=during)
    result = lk.analyze(data, metric="y", covariate="during")
    assert (result.verdict.status, codes(result)[0]) == ("invalid", "covariate_differs")


def test_units_in_two_variants_must_be_lost_alike():
    random = np.random.default_rng(0)
    data = traps.frame(random.random(24_000) < 0.1, y=random.integers(2, size=24_000))
    data = data.with_columns(pl.col("user_id") % 20_000)
    result = lk.analyze(data, metric="y", split="any")
    assert (result.verdict.status, codes(result)[0]) == ("invalid", "unit_conflict")


def test_a_single_look_never_advises_going_on():
    for pairs in ([(27, 1055), (30, 1057)], [(1, 20), (2, 20)], [(5000, 10**5), (5100, 10**5)]):
        summary = compare(*pairs, single_look=True).verdict.summary
        assert not any(
            advice in summary for advice in ("Keep the test", "Collect", "Go on", " take ")
        )


def test_a_variant_column_named_like_a_time_is_still_the_variant():
    data = pl.DataFrame({"send_time": ["morning", "evening"], "sent": 1000, "clicks": [100, 120]})
    result = lk.analyze(data, variant="send_time", metric="clicks", trials="sent")
    assert counts(result) == {"evening": (120, 1000), "morning": (100, 1000)}
