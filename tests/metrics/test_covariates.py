"""Several covariates, against least squares in statsmodels."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import codes, column
from pytest import approx

import likelier as lk


def users(size=6000, countries=8):
    random = np.random.default_rng(size)
    before, age, country = (
        random.gamma(2, 10, size),
        random.normal(40, 9, size),
        random.integers(countries, size=size),
    )
    variant = random.choice(["A", "B"], size)
    taste = before + 0.5 * age + 10 * np.sin(country) + random.normal(0, 10, size)
    return pl.DataFrame(
        {
            "variant": variant,
            "spend": taste + (variant == "B"),
            "bought": (taste + (variant == "B") > 45).astype(int),
            "before": before,
            "age": age,
            "country": [f"c{x}" for x in country],
            "code": country,
        }
    )


@pytest.mark.parametrize("outcome", ["spend", "bought"])
@pytest.mark.parametrize(("size", "countries"), [(6000, 8), (1200, 30)])
def test_the_gap_and_its_error_are_those_of_least_squares(outcome, size, countries):
    rows = users(size, countries)
    fits = [
        smf.ols(f"{outcome} ~ variant{x}", rows.to_pandas()).fit()
        for x in (" + before + age + country", "")
    ]
    result = lk.analyze(
        rows, metric=outcome, covariate=["before", "age", "country"], pooling="none"
    )
    low, high = column(result, "difference_interval")[1]
    assert column(result, "difference")[1] == approx(fits[0].params["variant[T.B]"])
    assert (high - low) / 3.92 == approx(fits[0].bse["variant[T.B]"], rel=0.02)
    saved = 1 - (fits[0].bse["variant[T.B]"] / fits[1].bse["variant[T.B]"]) ** 2
    assert result.metrics[0].variance_saved == approx(saved, abs=0.02)
    assert result.metrics[0].kind == {"spend": "mean", "bought": "rate"}[outcome]
    assert f"{result.metrics[0].variance_saved:.0%} fewer units" in " ".join(
        result.render().split()
    )


def test_codes_are_labels_once_they_are_cast_to_text(tmp_path):
    users().write_csv(path := tmp_path / "users.csv")
    named, coded = (
        lk.analyze(path, metric="spend", covariate=x) for x in ("country", "cast(code as text)")
    )
    assert column(coded, "estimate") == approx(column(named, "estimate"))


def test_a_copy_and_a_constant_change_nothing():
    rows = users().with_columns(twice=2 * pl.col("before"), one=1, planet=pl.lit("earth"))
    plain, padded = (
        lk.analyze(rows, metric="spend", covariate=x)
        for x in ("before", ["before", "twice", "one", "planet"])
    )
    assert column(padded, "interval")[1] == approx(column(plain, "interval")[1])


def test_a_label_that_the_variant_changes_is_caught():
    rows = users().with_columns(
        tier=pl.when(pl.col("spend") + 9 * (pl.col("variant") == "B") > 45)
        .then(pl.lit("gold"))
        .otherwise(pl.lit("plain"))
    )
    result = lk.analyze(rows, metric="spend", covariate="tier")
    assert (result.verdict.status, "covariate_differs" in codes(result)) == ("invalid", True)


@pytest.mark.parametrize("metric", ["revenue:order", "order", "count:order"])
def test_before_builds_the_covariate_that_pandas_would(metric):
    random, start = np.random.default_rng(0), datetime(2025, 3, 1)
    assigned = pl.DataFrame({"user_id": range(3000), "variant": ["A", "B"] * 1500, "time": start})
    buyer = np.arange(3000).repeat(random.poisson(random.gamma(0.7, 6, 3000)))
    days = random.uniform(-20, 10, len(buyer))
    log = pl.DataFrame(
        {
            "user_id": buyer,
            "event": "order",
            "value": random.gamma(5, 4, len(buyer)),
            "time": [start + timedelta(x) for x in days],
        }
    )
    way, orders = (
        {"revenue:order": "sum", "order": lambda _: 1.0, "count:order": "count"}[metric],
        log.to_pandas(),
    )
    by_hand = assigned.to_pandas()
    for name, counts in {"y": days >= 0, "x": (days < 0) & (days >= -14)}.items():
        by_hand[name] = (
            orders[counts].groupby("user_id").value.agg(way).reindex(range(3000)).fillna(0)
        )
    result = lk.analyze(assigned, events=log, metric=metric, before="14d", pooling="none")
    fit = smf.ols("y ~ variant + x", by_hand).fit()
    assert column(result, "difference")[1] == approx(fit.params["variant[T.B]"])
    assert result.metrics[0].variance_saved > 0.1


def test_f_beside_m_is_a_label():
    rows = users().with_columns(
        sex=pl.when(pl.col("age") < 45).then(pl.lit("F")).otherwise(pl.lit("M"))
    )
    by_label, by_number = (
        lk.analyze(rows, metric="spend", covariate=x) for x in ("sex", "age < 45")
    )
    assert column(by_label, "estimate") == approx(column(by_number, "estimate"))
