"""What was assigned is found from the data, and every figure allows for it."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import traps
from helpers import codes, column, message
from pytest import approx

import likelier as lk


def rows(count=200, kind="rate", seed=0, **options):
    return traps.clusters(np.random.default_rng(seed), kind, count, **options).rows


def error_of_gap(result):
    widths = [high - low for low, high in column(result, "interval")]
    return np.hypot(*widths) / 2 / 1.96


def robust_error(frame, *others):
    terms = np.column_stack([frame["variant"] == "B", np.ones(len(frame)), *others])
    groups = {"groups": frame["team"].to_numpy()}
    return sm.OLS(frame["y"].to_numpy(), terms).fit(cov_type="cluster", cov_kwds=groups).bse[0]


@pytest.mark.parametrize("kind", ["rate", "mean"])
def test_standard_errors_are_the_cluster_robust_ones(kind):
    frame = rows(400, kind, units=40_000)
    result = lk.analyze(frame, metric="y", pooling="none")
    assert "'team'" in message(result, "clusters_found")
    assert column(result, "units") == [20_000, 20_000]
    assert error_of_gap(result) == approx(robust_error(frame), rel=0.05)
    assert error_of_gap(
        lk.analyze(frame, metric="y", cluster="none", pooling="none")
    ) < 0.6 * robust_error(frame)


def test_a_covariate_that_explains_the_clusters_narrows_the_interval():
    random = np.random.default_rng(1)
    frame = rows(400, "mean", units=40_000)
    before = random.normal(0, 30, 400)[frame["team"]] + random.normal(0, 5, len(frame))
    frame = frame.with_columns(y=pl.col("y") + before, before=before)
    result = lk.analyze(frame, metric="y", covariate="before", pooling="none")
    assert error_of_gap(result) == approx(robust_error(frame, before), rel=0.05)


def test_clusters_within_periods():
    random = np.random.default_rng(2)
    day = np.repeat(np.arange(10), 60)
    is_b, team = random.random(600) < np.where(day < 5, 0.2, 0.8), np.repeat(np.arange(600), 40)
    y = (3 * day + random.normal(0, 1, 600))[team] + random.normal(0, 2, len(team))
    frame = traps.frame(is_b[team], team=team, date=traps.dates(day[team]), y=y)
    result = lk.analyze(frame, metric="y", pooling="none")
    assert {"clusters_found", "shares_changed"} <= {*codes(result)}
    a, b = result.draws(50_000, seed=0).values()
    days = (day[team] == each for each in range(1, 10))
    assert (b - a).std() == approx(robust_error(frame, *days), rel=0.05)


@pytest.mark.parametrize("metric", ["ratio:y/visits", "category:y", "count:y", "revenue:y"])
def test_every_kind_and_its_segments_count_clusters(metric):
    frame = rows(100).with_columns(visits=1 + pl.col("user_id") % 3, side=pl.col("user_id") % 2)
    found, plain = (
        lk.analyze(frame, metric=metric, segment="side", cluster=x) for x in (None, "none")
    )
    assert error_of_gap(found) > 2 * error_of_gap(plain)
    wide, narrow = (
        np.ptp(x.metrics[0].segments[0].variants[1].lift_interval) for x in (found, plain)
    )
    assert wide > 1.5 * narrow


def test_rows_of_totals_for_stores_are_clusters_too():
    frame = rows(40)
    stores = frame.group_by("team", "variant").agg(pl.sum("y"), n=pl.len())
    result = lk.analyze(stores, metric="y", trials="n")
    assert error_of_gap(result) == approx(error_of_gap(lk.analyze(frame, metric="y")))


def test_the_coarsest_column_is_taken_and_a_stated_one_is_kept():
    frame = rows(400).with_columns(region=pl.col("variant") + (pl.col("team") % 15).cast(str))
    assert "'region'" in message(lk.analyze(frame, metric="y"), "clusters_found")
    stated = lk.analyze(frame, metric="y", cluster="team")
    assert "clusters_found" not in codes(stated)
    assert error_of_gap(stated) == approx(
        error_of_gap(lk.analyze(frame.drop("region"), metric="y"))
    )


def test_a_few_strays_do_not_hide_the_clusters():
    is_stray = pl.col("user_id") % 50 == 0
    frame = rows(60).with_columns(variant=pl.when(is_stray).then(pl.lit("A")).otherwise("variant"))
    assert "clusters_found" in codes(lk.analyze(frame, metric="y", split="any"))


def test_the_split_is_of_the_clusters():
    frame = rows(100, log_sd=1.5)
    assert "split_mismatch" in codes(lk.analyze(frame, metric="y", cluster="none"))
    assert "split_mismatch" not in codes(lk.analyze(frame, metric="y"))
    fewer = rows(400).filter((pl.col("variant") == "A") | (pl.col("team") < 150))
    assert " clusters, where" in message(lk.analyze(fewer, metric="y"), "split_mismatch")


def test_a_few_clusters_are_asked_about_and_are_too_few_to_decide():
    frame = rows(6, seed=1)
    assert lk.analyze(frame, metric="y", cluster="none").verdict.reason == "proven"
    asked = lk.analyze(frame, metric="y")
    assert asked.verdict.reason == "question"
    assert "--cluster team" in message(asked, "cluster_unclear")
    assert lk.analyze(frame, metric="y", cluster="team").verdict.reason == "too_little_data"


def test_each_experiment_has_its_own_design():
    shuffled = rows().with_columns(pl.col("variant").shuffle(1), test=pl.lit("by user"))
    both = pl.concat([rows().with_columns(test=pl.lit("by team")), shuffled])
    by_team, by_user = lk.analyze(both, metric="y", by="test")
    assert ("clusters_found" in codes(by_team), "clusters_found" in codes(by_user)) == (True, False)


def test_pairs_are_found_in_a_long_sorted_file(tmp_path):
    person = np.repeat(np.arange(150_000), 2)
    frame = pl.DataFrame({"who": person * 7919 % 1_000_003, "variant": person // 75_000})
    frame.with_columns(y=pl.col("who") % 2).write_csv(tmp_path / "visits.csv")
    assert "150,000 values" in message(
        lk.analyze(tmp_path / "visits.csv", metric="y"), "clusters_found"
    )


def test_a_stated_cluster_must_be_filled_in():
    frame = rows().with_columns(pl.col("team").replace(3, None))
    with pytest.raises(lk.InputError, match="'team' is empty for 60 units"):
        lk.analyze(frame, metric="y", cluster="team")


def test_rows_lost_within_clusters_are_asked_about():
    frame = rows(100).rename({"team": "cost_center"})
    is_lost = (pl.col("variant") == "B") & (pl.col("y") == 0) & (pl.col("user_id") % 5 == 0)
    result = lk.analyze(frame.filter(~is_lost), metric="y")
    assert "differ in size" in message(result, "split_mismatch")
