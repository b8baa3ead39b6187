"""Priors learnt from past experiments."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import column, compare
from pytest import approx
from scipy import special, stats

import likelier as lk
from likelier.stats.pooling.spread import SpreadPrior

# What version 1 of the format holds. Every later release must read it.
VERSION_1 = """{"format": "likelier prior", "version": 1, "kind": "rate",
"spread": {"median": 0.03, "log_sd": 0.5}, "experiments": 40, "left_out": 3}"""
COLUMNS = {"by": "test", "variant": "ad", "metric": "clicks", "trials": "views"}


def history(count, seed=0):
    """Tests of four ads, with a spread of about 0.025, and their true rates."""
    random = np.random.default_rng(seed)
    size = (0.025 * np.exp(0.5 * random.normal(size=(count, 1)))) ** -2
    mean = special.expit(random.normal(-3.5, 0.4, (count, 1)))
    rates = random.beta(size * mean, size * (1 - mean), (count, 4))
    data = {
        "test": np.arange(count).repeat(4),
        "ad": list("ABCD") * count,
        "clicks": random.binomial(3000, rates).ravel(),
        "views": 3000,
    }
    return pl.DataFrame(data), rates


def test_it_finds_the_spread_and_leaves_out_split_mismatches():
    faulty = {"test": [-1, -1], "ad": ["A", "B"], "clicks": [10, 900], "views": [1000, 3000]}
    data = pl.concat([history(1500)[0], pl.DataFrame(faulty)], how="vertical_relaxed")
    prior = lk.learn_prior(data, **COLUMNS)
    assert (prior.kind, prior.experiments, prior.left_out) == ("rate", 1500, 1)
    assert (prior.spread.median, prior.spread.log_sd) == approx((0.025, 0.5), rel=0.15)


def test_the_winners_lift_comes_true():
    prior = lk.learn_prior(history(500)[0], **COLUMNS)
    data, rates = history(150, seed=1)
    claimed, flat, true = np.zeros(3)
    for clicks, own in zip(data["clicks"].to_numpy().reshape(-1, 4), rates, strict=True):
        estimates = np.array(column(compare(*((x, 3000) for x in clicks), prior=prior), "estimate"))
        best = estimates.argmax()
        claimed += estimates[best] - estimates.mean()
        flat += (clicks[best] - clicks.mean()) / 3000
        true += own[best] - own.mean()
    assert claimed / true == approx(1, abs=0.15)
    assert flat / true > 1.2


def test_two_means_match_one_integral_over_the_spread():
    prior = lk.LearntPrior("mean", SpreadPrior(0.01, 0.7), 40, 0)
    result = compare((10**4, 5.0, 20), (10**4, 5.6, 20), prior=prior)
    spread = 20 * stats.lognorm(0.7, scale=0.01).ppf((np.arange(20_000) + 0.5) / 20_000)
    signal, noise = 2 * spread**2, 2 * 20**2 / 10**4
    weights = stats.norm.pdf(0.6, scale=np.sqrt(signal + noise))
    kept = signal / (signal + noise)
    chance = np.average(stats.norm.cdf(0.6 * np.sqrt(kept / noise)), weights=weights)
    assert column(result, "prob_best")[1] == approx(chance, abs=2e-4)
    assert np.diff(column(result, "estimate")) == approx(
        np.average(0.6 * kept, weights=weights), rel=1e-3
    )


def test_two_rates_match_a_dense_grid(write):
    logit, log_spread = np.meshgrid(np.linspace(-7, 0, 300), np.linspace(-7, 0, 200))
    mean = special.expit(logit)
    size = np.exp(-2 * log_spread)
    weights = mean * (1 - mean) * stats.norm.pdf(log_spread, np.log(0.03), 0.5)
    for won, tried in [(27, 1055), (45, 1057)]:
        weights *= stats.betabinom.pmf(won, tried, mean * size, (1 - mean) * size)
    expected = np.average((mean * size + 45) / (size + 1057), weights=weights)
    result = compare((27, 1055), (45, 1057), prior=write(VERSION_1, "prior.json"))
    assert column(result, "estimate")[1] == approx(expected, rel=1e-4)


def test_it_is_learnt_for_means_in_any_units():
    random = np.random.default_rng(2)
    means = 50 + 30 * (0.02 * random.normal(size=800) + random.normal(size=800) / 100)
    data = pl.DataFrame({"test": np.arange(800) // 2, "ad": ["A", "B"] * 400, "clicks": means})
    prior = lk.learn_prior(data.with_columns(views=10_000, sd=30), **COLUMNS, sd="sd")
    assert (prior.kind, prior.spread.median) == ("mean", approx(0.02, rel=0.15))


def test_the_file_round_trips(write, tmp_path):
    prior = lk.LearntPrior.load(write(VERSION_1, "old.json"))
    assert prior == lk.LearntPrior("rate", SpreadPrior(0.03, 0.5), 40, 3)
    prior.save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text()) == json.loads(VERSION_1)
    with pytest.raises(lk.InputError, match="Cannot write"):
        prior.save(tmp_path / "nowhere" / "new.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VERSION_1[:50], "prior.json is damaged"),
        ("[]", "prior.json is damaged"),
        (VERSION_1.replace("0.03", "NaN"), "out of range"),
        (VERSION_1.replace("0.03", '"wide"'), "prior.json is damaged"),
        (VERSION_1.replace("log_sd", "sd"), "has no 'log_sd'"),
        (VERSION_1.replace('"version": 1', '"version": 2'), "later version"),
        (VERSION_1.replace('"rate"', '"mean"'), "learnt for a mean, and 'rate' is a rate"),
    ],
)
def test_bad_files(write, text, cause):
    with pytest.raises(lk.InputError, match=cause):
        compare((27, 1055), (45, 1057), prior=str(write(text, "prior.json")))


def test_a_short_history_stays_near_the_default():
    with pytest.raises(lk.InputError, match=r"needs 3 sound experiments, and the data has 2\."):
        lk.learn_prior(history(2)[0], **COLUMNS)
    few, many = (lk.learn_prior(history(count)[0], **COLUMNS).spread for count in (3, 300))
    assert 0.8 < few.log_sd < 1.3
    assert abs(np.log(few.median / many.median)) < 1
