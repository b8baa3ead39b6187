"""Lifts by segment, and many experiments in one table."""

import csv
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import codes, column, compare, verdict
from pytest import approx
from reference import DenseGrid

import likelier as lk
from likelier.stats.pooling.segments import pool_effects


def by_segment(control, variant, units=2000):
    """Totals of successes, with one entry a segment."""
    count = len(control)
    data = {
        "group": ["A"] * count + ["B"] * count,
        "country": [f"c{i:02}" for i in range(count)] * 2,
        "bought": [*control, *variant],
        "n": units,
    }
    options = {"variant": "group", "metric": "bought", "trials": "n", "segment": "country"}
    segments = lk.analyze(pl.DataFrame(data), **options).metrics[0].segments
    return [segment.variants[1] for segment in segments]


def test_pooled_effects_match_importance_sampling():
    effects, errors = np.array([0.3, -0.1, 0.05]), np.array([0.1, 0.2, 0.05])
    random, count = np.random.default_rng(0), 2_000_000
    spread = 0.6 * np.abs(random.standard_cauchy(count))
    # Each true effect from its own likelihood, weighed by the prior with μ integrated out.
    drawn = random.normal(effects, errors, (count, 3))
    weights = np.exp(-1.5 * drawn.var(axis=1) / spread**2) / spread**2
    higher, quantiles = pool_effects(effects, errors)
    assert higher == approx(weights @ (drawn > 0) / weights.sum(), abs=0.02)
    below = [weights @ (drawn < ends) / weights.sum() for ends in quantiles.T]
    assert approx(np.tile([0.025, 0.5, 0.975], (3, 1)), abs=0.02) == np.array(below).T


def test_slicing_breeds_no_winners():
    random = np.random.default_rng(1)
    runs = [by_segment(*random.binomial(2000, 0.05, (2, 20))) for _ in range(100)]
    assert np.mean([any(each.proven for each in run) for run in runs]) <= 0.05
    assert np.mean([any(each.lift_interval[0] > 0 for each in run) for run in runs]) <= 0.1


def test_a_real_difference_between_segments_survives():
    flat, lifted = by_segment([5000, 5000], [5000, 6000], units=100_000)
    assert (flat.proven, lifted.proven) == (False, True)
    assert (flat.lift, lifted.lift) == approx((0, 0.2), abs=0.01)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pa.table])
def test_a_unit_keeps_its_first_segment_and_a_thin_one_has_no_numbers(frame):
    data = {
        "user_id": [0, 0, *range(1, 40)],
        "group": ["A", "A"] + ["B", "A"] * 19 + ["B"],
        "country": ["IS", "US"] + ["US"] * 38 + [None],
        "spend": np.arange(41.0),
    }
    result = lk.analyze(frame(data), variant="group", metric="revenue:spend", segment="country")
    empty, iceland, rest = result.metrics[0].segments
    assert (empty.name, iceland.name, rest.name) == ("", "IS", "US")
    assert [(x.units, x.observed, x.prob_beats_control) for x in iceland.variants] == [
        (1, 1, None),
        (0, None, None),
    ]
    assert 0 < rest.variants[1].prob_beats_control < 0.5
    assert "IS" in str(result)
    assert "IS" in result.render("csv")


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pa.table])
def test_one_bad_experiment_does_not_stop_the_rest(frame):
    data = {
        "test": ["good", "good", "impossible", "impossible", "lonely"],
        "group": list("ABABA"),
        "bought": [27, 45, 12, 1, 3],
        "n": [1055, 1057, 9, 9, 50],
    }
    results = lk.analyze(
        frame(data), variant="group", metric="bought", trials="n", by="test", pooling="none"
    )
    good, impossible, lonely = results
    assert good.metrics[0].variants[1].prob_best == approx(0.983992897)
    assert (impossible.verdict.status, codes(lonely)) == ("invalid", ["not_analysed"])
    assert "'12' in 'bought'" in impossible.checks[0].message
    assert [each["name"] for each in json.loads(results.render("json"))] == [
        "good",
        "impossible",
        "lonely",
    ]
    assert len(list(csv.DictReader(io.StringIO(results.render("csv"))))) == 4
    assert "1 keep running, 2 do not act" in str(results)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pa.table])
def test_a_unit_may_be_in_several_experiments(frame):
    data = {
        "test": [1, 1, 2, 2, 3, 3],
        "user_id": [1, 2] * 3,
        "group": list("ABBAAB"),
        "spend": [1, 2, 3, 4, 5, -6],
    }
    first, second, third = lk.analyze(frame(data), variant="group", metric="count:spend", by="test")
    assert [x.observed for x in first.metrics[0].variants + second.metrics[0].variants] == [
        1,
        2,
        4,
        3,
    ]
    assert "'-6' in 'spend'" in third.checks[0].message


@pytest.mark.parametrize(
    "options", [{}, {"control": "B", "lower_is_better": True}, {"prior": (0.1, 0.1)}]
)
def test_a_batch_gives_each_experiment_its_own_result(options):
    random = np.random.default_rng(2)
    sizes = random.choice([2, 3, 3, 11], 120)
    units = (10 ** random.uniform(0, 7, sizes.sum())).astype(int)
    data = pl.DataFrame(
        {
            "test": np.arange(120).repeat(sizes),
            "group": [chr(ord("A") + place) for size in sizes for place in range(size)],
            "bought": random.binomial(units, 0.05),
            "n": units,
        }
    )
    options = options | {"pooling": "none", "split": "any"}
    for result in lk.analyze(
        data, variant="group", metric="bought", trials="n", by="test", **options
    ):
        pairs = data.filter(test=int(result.name)).select("bought", "n").rows()
        alone = compare(*pairs, **options)
        assert verdict(result) == verdict(alone)
        for key in ("estimate", "prob_best", "expected_loss", "prob_beats_control"):
            assert column(result, key) == approx(column(alone, key), abs=1e-9)
        for ours, theirs in zip(result.metrics[0].variants, alone.metrics[0].variants, strict=True):
            assert ours.interval == approx(theirs.interval, rel=1e-4)
            lifts = theirs.lift_interval or ()
            assert (ours.lift_interval or ()) == approx(lifts, rel=1e-3, abs=1e-4)


def test_pooled_rates_in_bulk_are_good_to_a_thousandth():
    pairs = [(200, 4000), (41, 600), (35, 900), (50, 700)]
    data = pl.DataFrame(pairs, ["bought", "n"], orient="row")
    data = data.with_columns(test=1, group=pl.Series(list("ABCD")))
    options = {"trials": "n", "by": "test", "pooling": "partial"}
    (result,) = lk.analyze(data, variant="group", metric="bought", **options)
    grid = DenseGrid(pairs)
    assert column(result, "prob_best") == approx([grid.prob_best(j)[0] for j in range(4)], abs=1e-3)
