"""Shares of categories, and their mean score."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import column, compare, textbook, verdict
from pytest import approx
from scipy import stats

import likelier as lk

STARS = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("a", "b", "tolerance"),
    [
        ([30, 20, 90, 200, 400], [22, 25, 80, 220, 420], 1e-3),
        ([1, 0, 2, 3, 9], [0, 0, 1, 2, 14], 2e-3),
        ([0, 0, 500, 1, 0], [0, 0, 500, 0, 1], 4e-3),
    ],
)
def test_the_mean_score_matches_dirichlet_draws(a, b, tolerance):
    random = np.random.default_rng(0)
    first, second = (random.dirichlet(np.add(x, 1), 2_000_000) @ STARS for x in (a, b))
    result = textbook(*(dict(zip(STARS, x, strict=True)) for x in (a, b)), split="any")
    variant, ends = result.metrics[0].variants[1], np.quantile(second, [0.025, 0.975])
    assert variant.estimate == approx(np.add(b, 1) @ STARS / (sum(b) + 5))
    assert variant.prob_best == approx((second > first).mean(), abs=tolerance)
    assert variant.interval == approx(ends, abs=3 * tolerance * np.ptp(ends))
    loss = np.maximum(first - second, 0).mean()
    assert variant.expected_loss == approx(loss, abs=tolerance * np.ptp(ends))


def test_the_prior_does_not_ship_the_smaller_variant():
    options = {"scores": {score: score for score in range(11)}, "split": "any"}
    assert verdict(compare({0: 8500, 1: 500}, {0: 950, 1: 50}, **options)) == ("continue", None)
    assert verdict(compare({0: 700, 1: 300}, {0: 400, 1: 600}, **options)) == ("winner", "B")


def test_two_categories_are_a_rate():
    result = textbook({0: 1028, 1: 27}, {0: 1012, 1: 45})
    assert column(result, "prob_best")[1] == approx(0.983992897, abs=1e-5)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pa.table])
def test_shares_from_rows_and_from_totals(frame):
    rows = {"group": list("AAAABBBB"), "plan": ["free"] * 3 + ["pro"] * 4 + ["team"]}
    totals = {"group": list("AABB"), "plan": ["free", "pro", "pro", "team"], "n": [3, 1, 3, 1]}
    options = {"variant": "group", "metric": "category:plan"}
    result = lk.analyze(frame(rows), **options)
    assert result.to_dict() == lk.analyze(frame(totals), trials="n", **options).to_dict()
    free = result.metrics[0].variants[0].shares[0]
    assert (free.category, free.observed, free.estimate) == ("free", 0.75, approx(4 / 7))
    assert free.interval == approx(stats.beta.interval(0.95, 4, 3))
    assert verdict(result) == ("continue", None)
    assert "--scores" in result.verdict.summary
    assert "free" in str(result)

    scored = lk.analyze(frame(rows), scores="free=0,pro=10,team=30", prior=2, **options)
    assert column(scored, "observed") == [2.5, 15]
    assert column(scored, "estimate") == approx([(3 * 10 + 2 * 30) / 10, (5 * 10 + 3 * 30) / 10])


@pytest.mark.parametrize(
    ("b", "options", "cause"),
    [
        ({"x": -1}, {}, "Variant 'B'"),
        ({"y": 1}, {"scores": {"x": 1}}, "no score to 'y'"),
        (dict.fromkeys(range(200), 1), {}, "limit"),
        ({"y": 1}, {"prior": (1, 2, 3)}, "one for each of 'x', 'y'"),
    ],
)
def test_bad_categories(b, options, cause):
    with pytest.raises(lk.InputError, match=cause):
        compare({"x": 1}, b, **options)
