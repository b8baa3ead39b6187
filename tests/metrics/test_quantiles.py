"""Quantiles, against NumPy, the bootstrap and their asymptotic variance."""

import numpy as np
import polars as pl
import pytest
from helpers import codes, column, verdict
from pytest import approx
from scipy import stats

import likelier as lk


def times(units=4000, each=1, slower=1.0, seed=0):
    random, unit = np.random.default_rng(seed), np.arange(units).repeat(each)
    logs = 0.4 * random.normal(size=units)[unit] + 0.3 * random.normal(size=len(unit))
    load = 200 * np.exp(logs) * slower ** (unit % 2)
    return pl.DataFrame({"user_id": unit, "variant": unit % 2, "load": load})


def errors(result):
    return [(high - low) / 3.92 for low, high in column(result, "interval")]


def flat(rows, metric="p95:load", **options):
    return lk.analyze(rows, metric=metric, **{"pooling": "none"} | options)


@pytest.mark.parametrize(
    ("word", "quantile"), [("median", 0.5), ("p5", 0.05), ("p99.9", 0.999), ("p999", 0.999)]
)
@pytest.mark.parametrize("digits", [-1, 6])
def test_the_estimate_is_the_sample_quantile(word, quantile, digits):
    rows = times(1001, 2).with_columns((pl.col("load") * 10.0**digits).round())
    expected = [np.quantile(rows.filter(variant=x)["load"], quantile) for x in (0, 1)]
    result = flat(rows, f"{word}:load")
    assert (column(result, "observed"), result.metrics[0].quantile) == (approx(expected), quantile)


def test_combine_makes_it_a_quantile_of_units():
    totals = times(1000, 3).group_by("user_id", "variant").agg(pl.sum("load"))
    expected = [np.median(totals.filter(variant=x)["load"]) for x in (0, 1)]
    assert column(flat(times(1000, 3), "median:load", combine="sum"), "observed") == approx(
        expected
    )


def test_the_error_is_the_asymptotic_one():
    load = stats.lognorm(0.5, scale=200)
    expected = np.sqrt(0.95 * 0.05 / 200_000) / load.pdf(load.ppf(0.95))
    assert errors(flat(times(400_000))) == approx([expected] * 2, rel=0.15)


def test_a_units_many_values_count_as_the_bootstrap_of_units_says():
    rows, random = times(8000, 10), np.random.default_rng(1)
    by_unit = rows.filter(variant=0)["load"].to_numpy().reshape(-1, 10)
    resampled = [np.median(by_unit[random.integers(4000, size=4000)]) for _ in range(400)]
    assert errors(flat(rows, "median:load"))[0] == approx(np.std(resampled), rel=0.12)


def test_clusters_widen_it_as_a_units_many_values_do():
    rows = times(600, 20)
    clustered = flat(rows.rename({"user_id": "account"}), "median:load")
    assert "clusters_found" in codes(clustered)
    assert errors(clustered) == approx(errors(flat(rows, "median:load")), rel=0.35)


def test_a_tie_that_tips_either_way_proves_nothing():
    """Half of all values are 2 or less, so the sample median is 2 or 3 by the toss of a coin."""
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {
            "test": np.arange(400_000) // 4000,
            "variant": np.arange(400_000) % 2,
            "items": random.integers(1, 5, 400_000),
        }
    )
    results = flat(rows, "median:items", by="test", single_look=True)
    assert sum(len({*column(x, "observed")}) == 2 for x in results) > 30
    assert sum(x.verdict.reason == "proven" for x in results) <= 2


def test_a_tie_that_is_beyond_doubt_is_proven():
    rows = times(20_000, slower=1.5).with_columns((pl.col("load") / 100).round())
    result = flat(rows, "median:load")
    assert (column(result, "observed"), verdict(result)) == ([2, 3], ("winner", "1"))


def test_it_needs_tens_of_values_past_it():
    result = flat(times(3000, slower=2), "p99:load")
    assert (result.verdict.reason, column(result, "estimate")) == ("too_little_data", [None, None])
    guarded = lk.analyze(
        times(3000, slower=2),
        metric="load",
        higher_is_better="load",
        guardrail=lk.Quantile("load * 1", 0.99, better="lower"),
    )
    assert guarded.verdict.reason == "guardrail_pending"


def test_as_a_guardrail_it_catches_a_tail_that_the_mean_hides():
    is_b, load = pl.col("variant") == 1, pl.col("load")
    rows = times(20_000).with_columns(
        load=pl.when(~is_b).then(load).when(load > 420).then(load * 1.3).otherwise(load * 0.8)
    )
    options = {"metric": "mean:load", "lower_is_better": "load"}
    assert verdict(lk.analyze(rows, **options)) == ("winner", "1")
    assert lk.analyze(rows, guardrail="p95:load", **options).verdict.reason == "guardrail_harmed"


def test_shares_that_changed_are_compared_within_days():
    random, day = np.random.default_rng(0), np.arange(60_000) // 10_000
    rows = times(60_000).with_columns(
        pl.col("load") * (1 + 0.2 * day),
        variant=(random.random(60_000) < np.where(day < 3, 0.1, 0.5)).astype(int),
        date=np.datetime64("2025-03-01") + day,
    )
    assert flat(rows, split="any", period="none").verdict.reason == "proven"
    result = flat(rows, split="any", history=True)
    low, high = column(result, "lift_interval")[1]
    assert (low < 0 < high, result.metrics[0].periods) == (True, 6)
    first = next(iter(result.history.values()))
    assert column(first, "observed")[0] == approx(
        np.quantile(rows[:10_000].filter(variant=0)["load"], 0.95)
    )


def test_two_spellings_of_a_variant_are_ranked_together():
    names = (
        pl.when(pl.col("variant") == 0)
        .then(pl.lit("old"))
        .when(pl.col("load") > 300)
        .then(pl.lit("New "))
        .otherwise(pl.lit("new"))
    )
    result = flat(times().with_columns(variant=names).drop("user_id"))
    assert column(result, "observed") == column(flat(times()), "observed")[::-1]


@pytest.mark.parametrize(
    ("metric", "options", "says"),
    [
        ("p100:load", {}, "between 0 and 1"),
        ("p95:load", {"impact": 100}, "does not add up"),
        ("p95:load", {"trials": "user_id"}, "a row for each unit"),
    ],
)
def test_what_a_quantile_cannot_do(metric, options, says):
    with pytest.raises(lk.InputError, match=says):
        flat(times(100), metric, **options)
