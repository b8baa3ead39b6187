"""Means and their kin, against known answers and other methods."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import codes, column, compare, message, textbook, verdict
from pytest import approx
from reference import adaptive
from scipy import stats

import likelier as lk

CHANCES = stats.norm.cdf(np.arange(-7, 7.1, 0.5))


def student(units, mean, sd):
    return stats.t(units - 1, mean, sd / units**0.5)


def expectation(distribution, function):
    """E[function(x)], by adaptive integration between the distribution's quantiles."""
    return adaptive(lambda x: distribution.pdf(x) * function(x), distribution.ppf(CHANCES), 1e-11)


def check_against(result, a, b, tolerance=1e-8):
    """Hold every figure of a two-variant result to the posteriors a and b."""
    control, variant = result.metrics[0].variants
    width = np.ptp(b.interval(0.95))
    assert variant.estimate == approx(b.mean())
    assert variant.interval == approx(b.interval(0.95), abs=1e-4 * width)
    assert variant.prob_best == approx(expectation(b, a.cdf), abs=tolerance)
    points = np.concatenate([a.ppf(CHANCES), b.ppf(CHANCES)])
    loss = adaptive(lambda x: a.cdf(x) * b.sf(x), points, 1e-11)
    assert control.expected_loss == approx(loss, abs=max(1e-5 * width, tolerance))
    by_a_margin = expectation(a, lambda x: b.sf(x + width / 4))
    assert result.prob_better("B", "A", by=width / 4) == approx(by_a_margin, abs=10 * tolerance)
    if variant.lift is not None:
        lifts = [variant.lift_interval[0], variant.lift, variant.lift_interval[1]]
        below = [expectation(a, lambda x, lift=lift: b.cdf(x + lift * abs(x))) for lift in lifts]
        assert below == approx([0.025, 0.5, 0.975], abs=1e-3)
        by_a_tenth = expectation(a, lambda x: b.sf(x + 0.1 * abs(x)))
        assert result.prob_better("B", "A", by="10%") == approx(by_a_tenth, abs=1e-6)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5000, 12.4, 30.1), (5000, 13.9, 33.0)),
        ((3, 10, 1), (4, 12, 3)),
        ((12, 10, 1), (400, 10.3, 9)),
        ((50, -8, 2), (50, -6, 2)),
        ((50, 8, 9), (50, -20, 3)),
        ((50, 8, 9), (50, 0.1, 3)),
        ((100, 0.1, 5), (100, 1, 5)),
    ],
)
def test_student_posteriors(a, b):
    check_against(textbook(a, b, split="any"), student(*a), student(*b))


def test_known_precision_and_its_prior():
    result = compare((4, 3, 0), (9, 4, 0), precision=0.25, prior=lk.Normal(5, 0.5), split="any")
    a, b = stats.norm((4 * 5 + 3) / 5, 5**-0.5), stats.norm((4 * 5 + 2.25 * 4) / 6.25, 6.25**-0.5)
    check_against(result, a, b)


def test_a_prior_for_a_mean_counts_as_units():
    before, a, b = [9.0, 11, 14], [10.0, 12, 8, 15], [13.0, 16, 11, 12]

    def figures(values):
        return len(values), np.mean(values), np.std(values, ddof=1)

    result = compare(figures(a), figures(b), prior=figures(before))
    check_against(result, student(*figures(before + a)), student(*figures(before + b)))


def test_poisson_totals():
    result = compare((0, 10), (7, 12), kind="count", split="any")
    check_against(result, stats.gamma(0.5, scale=1 / 10), stats.gamma(7.5, scale=1 / 12), 1e-6)


def test_exponential_totals():
    result = compare((40.5, 5), (90, 6), kind="duration", prior=(1, 2), split="any")
    check_against(result, stats.invgamma(6, scale=42.5), stats.invgamma(7, scale=92))


def test_bare_totals_get_no_verdict_unless_the_model_is_trusted():
    totals = (5000, 1000), (5600, 1000)
    assert verdict(compare(*totals, kind="count")) == ("continue", None)
    assert column(compare(*totals, kind="count"), "proven") == [False, False]
    assert verdict(compare(*totals, kind="count", assume_model=True)) == ("winner", "B")


def test_a_negative_baseline():
    result = compare((10**6, -8, 2), (10**6, -6, 2))
    assert column(result, "lift")[1] == approx(0.25, abs=1e-5)
    assert verdict(result) == ("winner", "B")


def test_lifts_are_withheld_where_the_control_may_be_zero():
    result = compare((100, 0.1, 5), (100, 1, 5))
    assert column(result, "lift") == column(result, "lift_interval") == [None, None]
    assert result.verdict.threshold == approx(0.001 * 5)


def test_nothing_overflows():
    result = compare((10**6, 1, 1e-6), (10**6, 1.02, 1e-6))
    assert column(result, "expected_loss") == approx([0.02, 0], abs=1e-12)
    assert result.prob_better("B", "A", by=0.02) == approx(0.5, abs=1e-6)


def users(count=3000, variants="AB", seed=0):
    random = np.random.default_rng(seed)
    group = np.resize(list(variants), count)
    before = random.gamma(2, 5, count).round(2)
    sessions = 1 + random.poisson(before / 4)
    return {
        "group": group,
        "before": before,
        "spend": (0.8 * before + random.normal(5, 3, count) + 0.3 * (group == "B")).round(2),
        "sessions": sessions,
        "orders": random.binomial(sessions, np.where(group == "B", 0.33, 0.3)),
    }


def analyze(columns, metric, frame=pl.DataFrame, **options):
    return lk.analyze(frame(columns), variant="group", metric=metric, **options)


@pytest.fixture(params=[pl.DataFrame, pd.DataFrame, pa.table], ids=["polars", "pandas", "arrow"])
def frame(request):
    return request.param


def test_rows_give_the_result_of_their_totals(frame):
    data = users()
    groups = (data["spend"][data["group"] == name] for name in "AB")
    a, b = (student(len(x), x.mean(), x.std(ddof=1)) for x in groups)
    result = analyze(data, "spend", frame, classical=True, pooling="none")
    assert result.metrics[0].kind == "mean"
    assert column(result, "prob_best")[1] == approx(expectation(b, a.cdf), abs=1e-8)
    welch = stats.ttest_ind(data["spend"][::2], data["spend"][1::2], equal_var=False)
    assert column(result, "p_value")[1] == approx(welch.pvalue)


@pytest.mark.parametrize("variants", ["AB", "ABCD"])
@pytest.mark.parametrize(("factor", "offset"), [(100, 0), (1e-9, 0), (1, 1e9)])
def test_units_and_offsets_decide_nothing(frame, factor, offset, variants):
    data = users(variants=variants)
    moved = data | {"spend": data["spend"] * factor + offset}
    plain, other = (analyze(x, "spend", frame, covariate="before") for x in (data, moved))
    assert column(other, "prob_best") == approx(column(plain, "prob_best"), abs=1e-4)


def test_a_covariate_gives_the_answer_of_a_regression(frame):
    data = users()
    design = np.stack([np.ones(3000), data["group"] == "B", data["before"]], axis=1)
    fitted, squares = np.linalg.lstsq(design, data["spend"])[:2]
    error = (squares[0] / 2997 * np.linalg.inv(design.T @ design)[1, 1]) ** 0.5
    result = analyze(data, lk.Mean("spend", covariate="before"), frame, pooling="none")
    assert np.diff(column(result, "estimate"))[0] == approx(fitted[1])
    assert result.prob_better("B", "A", by=fitted[1] - error) == approx(stats.norm.cdf(1), abs=1e-3)
    assert column(result, "observed")[0] == approx(data["spend"][::2].mean())


def test_a_covariate_that_the_test_moved_is_flagged():
    data = users()
    data["during"] = data["before"] + 2 * (data["group"] == "B")
    assert "covariate_differs" in codes(analyze(data, "spend", covariate="during"))


def test_a_ratio_gives_the_answer_of_the_jackknife(frame):
    data = users()
    orders, sessions = data["orders"][::2], data["sessions"][::2]
    left_out = (orders.sum() - orders) / (sessions.sum() - sessions)
    error = (1499 * left_out.var()) ** 0.5
    control = analyze(data, "ratio:orders/sessions", frame, pooling="none").metrics[0].variants[0]
    assert control.estimate == approx(orders.sum() / sessions.sum())
    assert np.ptp(control.interval) == approx(2 * 1.9616 * error, rel=2e-3)


def test_revenue_adds_a_units_rows_and_shows_its_buyers(frame):
    data = {"user_id": [1, 1, 2, 3, 4, 5], "group": list("AAAABB"), "spend": [5.0, 7, 0, 0, 3, 0]}
    control = analyze(data, "revenue:spend", frame).metrics[0].variants[0]
    assert (control.units, control.observed, control.value_per_buyer) == (3, 4, 12)
    assert control.buying_rate == approx(1 / 3)


@pytest.mark.parametrize(("combine", "mean"), [("sum", 7), ("mean", 4), ("first", 5.5)])
def test_repeated_units_of_a_mean_need_a_rule(frame, combine, mean):
    data = {"user_id": [1, 2, 1, 3], "group": list("AAAB"), "spend": [9.0, 2, 3, 1]}
    with pytest.raises(lk.InputError, match="--combine sum or mean or first"):
        analyze(data, "spend", frame)
    assert column(analyze(data, "spend", frame, combine=combine), "observed")[0] == mean


@pytest.mark.parametrize("unit", ["user_id", "none"])
@pytest.mark.parametrize(("missing", "mean", "units"), [("zero", 10, 3), ("drop", 15, 2)])
def test_empty_outcomes(frame, missing, mean, units, unit):
    data = {"user_id": [1, 2, 3, 4], "group": list("AAAB"), "spend": [10.0, 20, math.nan, 1]}
    with pytest.raises(lk.InputError, match="--missing"):
        analyze(data, "revenue:spend", frame, unit=unit)
    control = (
        analyze(data, "revenue:spend", frame, missing=missing, unit=unit).metrics[0].variants[0]
    )
    assert (control.observed, control.units) == (mean, units)


@pytest.mark.parametrize(
    ("group", "spend"), [("AAAAAB", [1.5, 2, 3, 4, 5, 6]), ("AAAAAABBBBBB", [0.1] * 12)]
)
def test_no_spread_gives_no_probabilities(frame, group, spend):
    result = analyze({"group": list(group), "spend": spend}, "spend", frame, split="any")
    assert verdict(result) == ("continue", None)
    assert column(result, "prob_best") == column(result, "expected_loss") == [None, None]
    assert "not enough data" in str(result)
    with pytest.raises(lk.InputError, match="no posterior"):
        result.prob_better("B", "A")


def test_an_outlier_is_flagged_and_can_be_capped(frame):
    data = users()
    data["spend"][0] = 50_000
    assert "one in A, at 50,000" in message(analyze(data, "spend", frame), "outliers")
    capped = analyze(data, "spend", frame, cap="99%")
    expected = np.minimum(data["spend"], np.quantile(data["spend"], 0.99))
    assert column(capped, "observed") == approx([expected[::2].mean(), expected[1::2].mean()])
    assert codes(capped) == ["capped"]


def test_an_amount_that_comes_late_makes_a_mean(write):
    path = write("group,spend\n" + "A,0\nB,1\n" * 2000 + "A,12.6\n")
    result = lk.analyze(path, variant="group", metric="spend")
    assert result.metrics[0].kind == "mean"
    assert column(result, "observed")[0] == approx(12.6 / 2001)


@pytest.mark.parametrize("missing", [None, "drop", "zero"])
def test_a_covariate_on_one_row_serves_the_whole_unit(frame, missing):
    data = users(40) | {"user_id": np.arange(40)}
    twice = {key: [*values.tolist()] * 2 for key, values in data.items()}
    twice["before"][:40] = [math.nan] * 40
    once, split = (
        analyze(x, "revenue:spend", frame, covariate="before", missing=missing)
        for x in (data, twice)
    )
    assert column(split, "estimate") == approx(np.multiply(2, column(once, "estimate")))


@pytest.mark.parametrize("missing", [None, "drop", "zero"])
def test_a_unit_with_no_covariate_is_kept(frame, missing):
    data = {name: np.array(cells) for name, cells in users(400).items()}
    data["before"][:150] = math.nan
    result = analyze(data, "spend", frame, covariate="before", missing=missing, pooling="none")
    assert column(result, "units") == [200, 200]
    is_new, filled = np.isnan(data["before"]), np.nan_to_num(data["before"], nan=20)
    terms = np.c_[data["group"] == "B", np.ones(400), filled, is_new]
    first, second = column(result, "estimate")
    assert second - first == approx(np.linalg.lstsq(terms, data["spend"])[0][0])


def test_an_outlier_in_a_denominator_is_flagged():
    data = users()
    data["sessions"][1] = 50_000
    warning = message(analyze(data, "ratio:orders/sessions"), "outliers")
    assert "one in B, at 50,000" in warning
    assert warning.endswith("compare without it.")


def test_rounding_is_no_spread(frame):
    rows = np.tile([1, 1, 3, 6], 50)
    data = {"user_id": np.arange(200).repeat(rows), "group": np.tile(list("AB"), 100).repeat(rows)}
    result = analyze(data | {"spend": np.full(rows.sum(), 0.1)}, "spend", frame, combine="mean")
    assert column(result, "prob_best") == [None, None]


def test_a_cap_is_a_quantile_of_sales_and_holds_refunds_too(frame):
    spend = [0.0] * 194 + [5, 6, 7, 100, -50, -1]
    data = {"test": ["x"] * 200, "group": list("AB") * 100, "spend": spend}
    (result,) = analyze(data, "spend", frame, cap="75%", by="test")
    cap = np.quantile([5, 6, 7, 100], 0.75)
    assert column(result, "observed") == approx([(5 + 7 - cap) / 100, (6 + cap - 1) / 100])


def test_a_prior_at_odds_with_a_mean_is_flagged():
    assert codes(compare((100, 10, 3), (100, 12, 3), prior="1000,1000,5")) == ["prior_conflict"]
    assert codes(compare((100, 10, 3), (100, 12, 3), prior="10,11,3")) == []


def test_segments_use_the_known_precision_and_show_plain_means():
    data = users(40) | {"country": ["x"] * 20 + ["y"] * 20}
    data["spend"] = data["before"] + 50 * (data["group"] == "B")
    result = analyze(data, "spend", segment="country", covariate="before", precision=1e-6)
    variant = result.metrics[0].segments[0].variants[1]
    assert (variant.observed, variant.proven) == (approx(data["spend"][1:20:2].mean()), False)


def test_a_point_that_may_mean_thousands_is_not_guessed(write):
    text = "group,spend\nA,987\nB,1.234\n"
    options = {"variant": "group", "metric": "spend"}
    assert column(lk.analyze(write(text), **options), "observed") == [987, 1.234]
    with pytest.raises(lk.InputError, match=r"'1\.234' in 'spend'.*thousands"):
        lk.analyze(write(text.replace(",", ";")), **options)


def test_rows_of_totals_add_up_to_the_rows(frame):
    data = users() | {"day": np.arange(3000) % 7}
    daily = pd.DataFrame(data).groupby(["group", "day"]).spend.agg(["count", "mean", "std"])
    totals = analyze(daily.reset_index().to_dict("list"), "mean", frame, trials="count", sd="std")
    assert column(totals, "prob_best") == approx(column(analyze(data, "spend"), "prob_best"))


@pytest.mark.parametrize(
    ("metric", "cells", "options", "cause"),
    [
        ("x", ["1.5", "lots"], {}, "'B' has 'lots' in 'x', which is not a finite number"),
        ("x", ["1.5", "12,5"], {}, "'12,5' in 'x'"),
        ("mean:x", [1.5, math.inf], {}, "'inf' in 'x'"),
        ("count:x", [1, -1], {}, "'-1' in 'x', which is not a whole number from 0 up"),
        ("count:x", [1.0, 2.5], {}, "'2.5' in 'x'"),
        ("duration:x", [1.0, -0.5], {}, "'-0.5' in 'x'"),
        ("ratio:y/x", [1, 0], {}, "denominator 'x' is zero in every row of variant 'B'"),
        ("ratio:y/x", [1, -1], {}, "'-1' in 'x'"),
        ("ratio:x", [1, 1], {}, "two columns"),
        ("ratio:x/y", [1, 1], {"trials": "n"}, "a row for each unit"),
        ("mean:x", [1, 1], {"trials": "n"}, "--sd"),
        ("x", [1, -1], {"trials": "n", "metric": "y", "sd": "x"}, "standard deviation from 0 up"),
        ("mean:x", [1, 1], {"sd": "y"}, "--trials"),
        ("p95:x", [1, 1], {"covariate": "y"}, "takes no covariates"),
        ("mean:x", [1, 1], {"covariate": "x"}, "two jobs"),
        ("mean:x", [1, 1], {"prior": "1,1"}, "UNITS,MEAN,SD"),
        ("mean:x", [1, 1], {"precision": 0}, "above 0"),
        ("mean:x", [1, 1], {"cap": 99}, "quantile"),
    ],
)
def test_bad_amounts(frame, metric, cells, options, cause):
    data = frame({"group": ["A", "B"], "x": cells, "y": [3, 4], "n": [5, 5]})
    with pytest.raises(lk.InputError, match=cause):
        lk.analyze(data, **{"variant": "group", "metric": metric} | options)
