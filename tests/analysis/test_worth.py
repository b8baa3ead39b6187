"""Differences from the control, what they are worth, and results as frames."""

import numpy as np
import polars as pl
import pytest
from helpers import column, compare, textbook
from pytest import approx
from scipy import stats

import likelier as lk


@pytest.mark.parametrize("pooling", ["none", "partial", "robust"])
@pytest.mark.parametrize(
    "pairs",
    [
        [(28, 1055), (45, 1057), (69, 1065)],
        [(1, 30), (5000, 100_000), (12, 40)],
        [(990, 1000), (9990, 10_000), (95, 100)],
    ],
)
def test_the_interval_holds_the_middle_95_percent_of_draws(pairs, pooling):
    result = compare(*pairs, pooling=pooling, split="any")
    draws = result.draws(400_000, seed=1)
    for variant in result.metrics[0].variants[1:]:
        gaps = draws[variant.name] - draws["A"]
        below = [np.mean(gaps < end) for end in variant.difference_interval]
        assert below == approx([0.025, 0.975], abs=0.003)
        assert variant.difference == approx(gaps.mean(), abs=0.01 * gaps.std())


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-9), (-50, 1e9)])
def test_a_large_means_difference_is_normal(offset, unit):
    figures = [(40_000, offset + mean * unit, sd * unit) for mean, sd in [(10, 60), (11, 80)]]
    variant = textbook(*figures).metrics[0].variants[1]
    expected = stats.norm.interval(0.95, unit, unit / 2)
    assert variant.difference_interval == approx(expected, abs=0.002 * unit)


def test_a_batch_and_periods_give_the_interval_too():
    rows = pl.DataFrame(
        [("x", "A", 300), ("x", "B", 350), ("y", "A", 900), ("y", "B", 800)],
        ["test", "variant", "won"],
        orient="row",
    ).with_columns(tried=10_000, week=1)
    options = {"variant": "variant", "metric": "won", "trials": "tried", "pooling": "none"}
    for more in ({}, {"period": "week"}):
        results = lk.analyze(rows, by="test", **options, **more)
        for result, (a, b) in zip(results, [(0.03, 0.035), (0.09, 0.08)], strict=True):
            error = ((a * (1 - a) + b * (1 - b)) / 10_000) ** 0.5
            expected = stats.norm.interval(0.95, b - a, error)
            assert column(result, "difference_interval") == [None, approx(expected, abs=error / 50)]


def test_the_impact_is_in_conversions():
    result = textbook((3000, 100_000), (3300, 100_000), impact=1_000_000)
    error = 1e6 * ((0.03 * 0.97 + 0.033 * 0.967) / 100_000) ** 0.5
    variant = result.metrics[0].variants[1]
    assert variant.impact == approx(3000, abs=1)
    assert variant.impact_interval == approx(stats.norm.interval(0.95, 3000, error), abs=5)
    said = "Over 1,000,000 units, B would change the conversions by about +3,000 (95% likely +1,470"
    assert said in result.verdict.summary
    assert "+1,470 to +4,530" in result.render("markdown")


def test_the_impact_says_which_units_count():
    spend = [None if x % 3 else float(x % 17) for x in range(600)]
    users = pl.DataFrame({"variant": ["A", "B"] * 300, "spend": spend})
    result = lk.analyze(users, metric="spend", missing="drop", impact=1000)
    assert "Over 1,000 units that have a value, B would change" in result.verdict.summary


def test_there_is_no_impact_without_data_or_a_total():
    assert "Over" not in compare((1, 10), (2, 10), impact=1000).verdict.summary
    with pytest.raises(lk.InputError, match="--impact takes a whole number"):
        compare((1, 10), (2, 10), impact=-5)
    users = pl.DataFrame({"variant": ["A", "B"] * 50, "a": range(100), "b": range(1, 101)})
    with pytest.raises(lk.InputError, match="does not add up"):
        lk.analyze(users, metric="ratio:a/b", impact=1000)


def test_a_result_as_a_frame():
    result = lk.compare({"A": (27, 1055), "=B": (45, 1057)}, control="A")
    frame = result.to_polars()
    assert frame.select("variant", "units").rows() == [("A", 1055), ("=B", 1057)]
    assert (frame.schema["impact"], frame.schema["choice"]) == (pl.Float64, pl.String)
    assert result.to_pandas()["observed"].tolist() == [27 / 1055, 45 / 1057]
