"""Bandits over segments and periods: what they learn, what they forget, and what they claim."""

import json

import numpy as np
import pytest
from commands import run
from helpers import codes, column, message, verdict
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import likelier as lk
from likelier.bandits.options import Tuning
from likelier.bandits.personalising import Stratum, gain_from, shares_of
from likelier.bandits.policies import POLICIES
from likelier.stats.counts import Counts
from likelier.stats.strata import segments
from likelier.stats.summaries import Moments
from likelier.stats.values import Values

CROSSED = {"mobile": [(200, 5000), (300, 5000)], "desk": [(500, 5000), (400, 5000)]}


def told(bandit, counts, period=None, segment=None):
    for variant, (won, tried) in zip(bandit.variants, counts, strict=True):
        bandit.update(variant, np.arange(tried) < won, period, segment=segment)
    return bandit


def by_segment(counts, policy="thompson", periods=(None,), **options):
    bandit = lk.Bandit(["A", "B"], policy, seed=1, **options)
    for period in periods:
        for segment, own in counts.items():
            told(bandit, own, period, segment)
    return bandit


def by_period(counts, policy="thompson", **options):
    bandit = lk.Bandit(["A", "B"], policy, seed=1, **options)
    for period, own in counts.items():
        told(bandit, own, period)
    return bandit


def stratum(segment, time, counts):
    return Stratum(segment, time, Counts(*np.array(counts, float).T))


def test_the_pooled_fit_is_the_posterior_of_the_full_normal_model():
    units = np.array([[400.0, 900, 50], [30, 700, 200], [5, 0, 60], [300, 300, 300]])
    mean = np.random.default_rng(1).normal(0, 0.15, units.shape)
    # Each segment gets a variance of one in all, so that effects are in the rewards' own units.
    total = units.sum(axis=1, keepdims=True)
    between = units * (mean - np.average(mean, 1, units, keepdims=True)) ** 2
    squares = (total - 1 - between.sum(axis=1, keepdims=True)) * units / total
    fit = segments.Pooled.fit(Values(units, mean, squares), is_rate=False)

    seen, (segment, variant) = units.ravel() > 0, np.indices(units.shape).reshape(2, -1)
    wide = 1e4 * (np.equal.outer(segment, segment) + 1.0 * np.equal.outer(variant, variant))
    likelihoods = []
    for spread, effect in zip(segments.SPREADS, fit.effect, strict=True):
        prior = wide + spread**2 * np.eye(units.size)
        marginal = prior[seen][:, seen] + np.diag(1 / units.ravel()[seen])
        expected = prior[:, seen] @ np.linalg.solve(marginal, mean.ravel()[seen])
        assert np.diff(effect) == approx(np.diff(expected.reshape(units.shape)), abs=1e-5)
        likelihoods.append(stats.multivariate_normal.pdf(mean.ravel()[seen], cov=marginal))
    posterior = segments.PRIOR * likelihoods
    assert fit.chance.ravel() == approx(posterior / posterior.sum(), abs=1e-4)


@pytest.mark.parametrize("policy", ["thompson", "pooled-thompson", "epsilon-greedy"])
@pytest.mark.parametrize("lower", [False, True])
def test_each_segment_gets_its_own_best(policy, lower):
    bandit = by_segment(CROSSED, policy, lower_is_better=lower)
    for segment, best in zip(CROSSED, "AB" if lower else "BA", strict=True):
        assert bandit.shares(segment=segment)[best] > 0.9
        assert bandit.choose(200, segment=segment).count(best) > 170
        assert [bandit.choose(segment=segment) for _ in range(200)].count(best) > 170


def test_a_new_or_rare_segment_starts_from_what_all_have_shown():
    agreed = {name: [(200, 5000), (300, 5000)] for name in "abcde"}
    bandit = by_segment(agreed | {"rare": [(2, 20), (0, 20)]})
    assert bandit.shares(segment="new")["B"] > 0.95
    assert bandit.shares(segment="rare")["B"] > 0.9
    assert 0.3 < by_segment(CROSSED).shares(segment="new")["B"] < 0.8


def test_no_segment_means_one_variant_for_all_whatever_the_segments_levels():
    # B is a fifth better in both, and was shown mostly where few buy.
    bandit = by_segment({"x": [(900, 9000), (120, 1000)], "y": [(20, 1000), (216, 9000)]})
    assert bandit.shares()["B"] > 0.95
    assert column(bandit.result(pooling="none"), "lift")[1] == approx(0.2, abs=0.02)


def test_amounts_are_pooled_whatever_each_segments_scale():
    random, bandit = np.random.default_rng(1), lk.Bandit(["A", "B"], kind="mean")
    for segment, scale, lifts in [("cents", 0.01, (0, 0.3)), ("millions", 1e6, (0.3, 0))]:
        for variant, lift in zip("AB", lifts, strict=True):
            bandit.update(variant, scale * random.normal(5 + lift, 1, 1000), segment=segment)
    assert bandit.shares(segment="cents")["B"] > 0.99
    assert bandit.shares(segment="millions")["A"] > 0.99


def test_steady_shares_give_the_shares_of_the_plain_sums():
    counts = {1: [(40, 1000), (110, 2000)], 2: [(60, 1000), (100, 2000)]}
    expected = by_period({None: [(100, 2000), (210, 4000)]}).shares()
    assert by_period(counts).shares() == approx(expected, abs=1e-4)


def test_shares_within_periods_follow_the_mantel_haenszel_score():
    counts = {1: [(5400, 90_000), (630, 10_000)], 2: [(200, 10_000), (1850, 90_000)]}
    score = variance = 0
    for (a, tried_a), (b, tried_b) in counts.values():
        chance = stats.hypergeom(tried_a + tried_b, a + b, tried_b)
        score, variance = score + b - chance.mean(), variance + chance.var()
    assert by_period(counts).shares()["B"] == approx(
        stats.norm.cdf(score / variance**0.5), abs=0.01
    )
    assert by_period(counts, "ucb1").shares()["B"] == 0  # which keeps to the textbook's sums


def test_a_period_whose_successes_are_on_their_way_moves_no_share():
    known = {1: [(50, 1000), (65, 1000)]}
    waiting = by_period(known | {2: [(0, 500), (0, 9500)]})
    assert waiting.shares() == approx(by_period(known).shares(), abs=0.03)


def test_amounts_are_compared_within_periods():
    random, bandit = np.random.default_rng(1), lk.Bandit(["A", "B"], kind="mean")
    for period, (level, sizes) in enumerate([(100, (900, 100)), (50, (100, 900))]):
        for variant, lift, size in zip("AB", (0, 0.5), sizes, strict=True):
            bandit.update(variant, random.normal(level + lift, 1, size), period)
    assert bandit.shares()["B"] > 0.99


def test_periods_that_hold_one_variant_each_still_teach():
    counts = {day: [(50, 1000), (0, 0)] if day % 2 else [(0, 0), (90, 1000)] for day in range(20)}
    assert by_period(counts).shares()["B"] > 0.99


def test_pooled_thompson_shows_a_new_variant_beside_a_known_one():
    bandit = by_period({day: [(50, 1000), (90, 1000)] for day in (1, 2)}, "pooled-thompson")
    bandit.add("C")
    assert bandit.shares() == approx({"A": 0, "B": 0.5, "C": 0.5}, abs=0.02)


@pytest.mark.parametrize("policy", ["thompson", "ucb1"])
@pytest.mark.parametrize("names", [(9, 10), ("2026-12-31", "2027-01-01")])
def test_a_half_life_discounts_the_earlier_period_in_whatever_order_it_came(policy, names):
    counts = {names[1]: [(100, 1000), (130, 1000)], names[0]: [(800, 4000), (720, 4000)]}
    expected = by_period({None: [(300, 2000), (310, 2000)]}, policy).shares()
    assert by_period(counts, policy, half_life=0.5).shares() == approx(expected, abs=0.005)
    assert by_period(counts, policy).shares()["A"] > 0.8
    assert "half_life_unused" in codes(by_period(counts, policy, half_life=0.5).result())


def test_single_choices_lag_the_rewards_by_no_more_than_a_hundredth():
    bandit = by_period({None: [(500, 1000), (499, 1000)]}, "epsilon-greedy", epsilon=0)
    assert bandit.choose() == "A"
    for _ in range(11):
        bandit.update("A", 0)
    assert bandit.choose() == "B"
    for _ in range(5):
        bandit.update("A", 1)
    bandit.update("B", [0] * 9)
    assert bandit.shares()["A"] == 1


def test_the_result_of_crossed_segments_gives_the_gain_and_ships_no_one_variant():
    result = by_segment(CROSSED, periods=[1, 2, 3]).result()
    found = result.to_dict()["personalising"]
    assert found["gain"] == approx(0.01, rel=0.1)
    error = 0.5 * ((0.04 * 0.96 + 0.06 * 0.94) / 15_000) ** 0.5
    assert np.diff(found["interval"])[0] == approx(2 * 1.96 * error, rel=0.35)
    assert [(x["segment"], x["variant"]) for x in found["choices"]] == [
        ("mobile", "B"),
        ("desk", "A"),
    ]
    assert (*verdict(result), result.verdict.reason) == ("continue", None, "segments_differ")
    assert (result.metrics[0].periods, len(result.metrics[0].segments)) == (3, 2)
    assert "Keep choosing by segment" in result.render()


@pytest.mark.parametrize(("periods", "status"), [([1, 2], "winner"), ([None, None], "safe")])
def test_segments_that_agree_have_one_winner_which_only_periods_can_prove(periods, status):
    result = by_segment(dict.fromkeys("xy", CROSSED["mobile"]), periods=periods).result()
    assert verdict(result) == (status, "B")
    assert "gains nothing" in message(result, "personalising")
    assert codes(result).count("traffic_adapted") == (status == "safe")


@pytest.mark.parametrize("spread", [0, 0.15])
def test_the_gain_is_what_the_choices_truly_gain_and_face_value_is_not(spread):
    random, runs = np.random.default_rng(1), []
    for _ in range(150):
        rates = 0.1 * np.exp(spread * random.normal(size=(20, 3)))
        won = random.binomial(800, rates)
        strata = [stratum(str(x), 0, np.c_[own, [800] * 3]) for x, own in enumerate(won)]
        claim = gain_from([*"012"], strata)
        chosen = [int(each.variant) for each in claim.choices]
        true = (rates[range(20), chosen] - rates[:, int(claim.single)]).mean()
        at_face_value = (won.max(axis=1).mean() - won.mean(axis=0).max()) / 800
        low, high = claim.interval
        runs.append((claim.gain - true, at_face_value - true, low <= true <= high))
    bias, bias_at_face_value, covered = np.mean(runs, axis=0)
    assert abs(bias) < 0.15 * bias_at_face_value
    assert covered > 0.88


def test_a_retired_variant_is_no_segments_choice():
    bandit = by_segment(CROSSED)
    bandit.retire("B")
    assert bandit.shares(segment="mobile") == {"A": 1}
    assert bandit.result().personalising.gain == 0


def test_a_segment_that_update_is_never_given_is_pointed_out():
    bandit = by_period({None: CROSSED["mobile"]})
    assert "no_segment" not in codes(bandit.result())
    assert bandit.shares(segment="mobile") == bandit.shares()
    assert "no_segment" in codes(bandit.result())


def test_bad_segments_and_a_half_life_without_periods_change_nothing():
    bandit = lk.Bandit(["A", "B"], half_life=3)
    for segment in range(100):
        bandit.update("A", 1, 1, segment=segment)
    for period, segment, words in [
        (2, "user-7", "at most 100 segments"),
        (2, ["mobile", "desk"], "one name"),
        (2, " ", "one name"),
        (None, 1, "counted in periods"),
    ]:
        with pytest.raises(lk.InputError, match=words):
            bandit.update("A", 1, period, segment=segment)
    state = bandit.__getstate__().to_dict()
    assert (state["periods"], np.sum(state["rewards"]["successes"])) == (["1"], 100)
    wide = lk.Bandit(range(100))
    for segment in "xy":
        wide.update(0, 1, segment=segment)
    with pytest.raises(lk.InputError, match="100 variants"):
        wide.add("one more")
    with pytest.raises(lk.InputError, match="above 0"):
        lk.Bandit(["A", "B"], half_life=0)


def test_summaries_give_the_shares_of_a_bandit_with_their_rewards():
    random, strata = np.random.default_rng(1), []
    bandit = lk.Bandit([*"ABC"], kind="mean", lower_is_better=True, half_life=2, floor=0.05)
    for day in (2, 0, 1):
        for segment in "xy":
            rewards = [random.normal(day, 1, size) for size in random.integers(5, 90, 3)]
            for variant, own in zip("ABC", rewards, strict=True):
                bandit.update(variant, own, day, segment=segment)
            units, mean, variance = np.array([(len(x), x.mean(), x.var(ddof=1)) for x in rewards]).T
            strata.append(Stratum(segment, 24 * day, Moments(units, mean, variance, mean, units)))
    bandit.retire("B")
    found = shares_of("thompson", Tuning(floor=0.05, half_life=48), strata, True, among=[0, 2])
    for segment, (a, b, c) in (found.by_segment | {"new": found.new_segment}).items():
        assert (bandit.shares(segment=segment), b) == (approx({"A": a, "C": c}), 0)


SIZES = st.sampled_from([0, 1, 2, 30, 10**4, 10**11])
VALUES = st.sampled_from([0, 1e-30, -1, 1, 1 + 1e-9, 1e9, 1e50])


@given(st.lists(st.tuples(SIZES, SIZES, VALUES, VALUES), min_size=12, max_size=12))
def test_any_strata_give_shares_that_sum_to_one_and_a_finite_gain(cells):
    rates, amounts = [], []
    for place, (won, lost, value, sd) in enumerate(np.array(cells, float).reshape(4, 3, 4).mT):
        where, mean = ("xy"[place % 2], place // 2), value * (won > 0)
        rates.append(Stratum(*where, Counts(won, won + lost)))
        amounts.append(Stratum(*where, Moments(won, mean, sd**2, mean, won)))
    for strata in (rates, amounts, rates[::2], amounts[::2]):
        for policy in POLICIES:
            shares = shares_of(policy, Tuning(half_life=1), strata)
            assert np.sum([*shares.by_segment.values(), shares.new_segment], axis=1) == approx(1)
        if gain := gain_from([*"ABC"], strata):
            assert np.isfinite([gain.gain, *gain.interval]).all()


def test_pooling_segments_beats_one_bandit_and_one_for_each():
    rates = 0.1 * np.exp(np.random.default_rng(1).normal([0, 0.1, 0.2], 0.1, (100, 10, 3)))
    options = {"policy": "thompson", "seed": 1}
    mix = dict.fromkeys(range(10), 1)
    pooled = lk.simulate(rates, segments=mix, steps=40_000, batch=1000, **options)
    one = lk.simulate(rates.mean(axis=1), steps=40_000, batch=1000, **options)
    each = lk.simulate(rates.reshape(-1, 3), steps=4000, batch=100, **options)
    assert pooled.regret < 0.85 * 10 * each.regret
    assert pooled.regret < 0.95 * 40_000 * (rates.max(axis=2).mean() - one.reward)


@pytest.mark.parametrize("batch", [1, 100])
def test_an_even_split_over_segments_has_the_worked_figures(batch):
    rates = {"mobile": {"old": 0.2, "new": 0.3}, "desk": {"new": 0.1, "old": 0.6}}
    options = {"steps": 400, "runs": 500, "batch": batch, "seed": 1}
    result = lk.simulate(rates, "even", segments={"desk": 1, "mobile": 3}, **options)
    assert result.regret == approx(400 * (0.75 * 0.05 + 0.25 * 0.25), rel=0.02)
    assert result.gain == approx(400 * (0.275 - 0.3), rel=0.08)
    assert {x.name: x.value for x in result.variants} == approx({"old": 0.3, "new": 0.25})
    assert [(x.name, x.share) for x in result.segments] == [("desk", 0.25), ("mobile", 0.75)]


def test_simulated_periods_match_a_bandit_that_is_given_them():
    random, regrets = np.random.default_rng(1), []
    for _ in range(150):
        bandit, regret = lk.Bandit(["A", "B"], half_life=1), 0
        for period in range(6):
            units = random.multinomial(300, [*bandit.shares().values()])
            won = random.binomial(units, [0.2, 0.26])
            told(bandit, zip(won, units, strict=True), period)
            regret += 0.06 * units[0]
        regrets.append(regret)
    options = {"steps": 1800, "batch": 300, "periods": 6, "runs": 2000, "seed": 1}
    forgetting = lk.simulate([0.2, 0.26], "thompson", half_life=1, **options)
    assert forgetting.regret == approx(np.mean(regrets), abs=3 * stats.sem(regrets))
    assert forgetting.regret > 1.1 * lk.simulate([0.2, 0.26], "thompson", **options).regret


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rates": "2%,3%/4%,3%"}, "Name the segments"),
        ({"rates": "a=2%,b=3%/a=4%,b=3%"}, "Name the segments"),
        ({"rates": "2%,3%/4%,3%", "segments": "70%,30%"}, "each name once"),
        ({"rates": "2%,3%/4%,3%", "segments": "x=1,y=0"}, "above 0"),
        ({"rates": [0.2, 0.3], "segments": "x=1,y=1"}, "from 2 to"),
        ({"rates": "2%,3%", "segments": "x=1,y=1"}, "in turn"),
        ({"rates": {"x": [0.2, 0.3], "z": [0.2, 0.3]}, "segments": "x=1,y=1"}, "in turn"),
        ({"rates": {"x": [0.2, 0.3], "y": [0.2, 0.3, 0.4]}}, "the same variants"),
        ({"rates": {x: [0.2, 0.3] for x in range(101)}}, "at most 100 segments"),
        ({"rates": [0.2, 0.3], "half_life": 3}, "--periods"),
        ({"rates": [0.2] * 500, "periods": 200, "runs": 1000}, "memory"),
    ],
)
def test_impossible_strata_are_refused(options, words):
    with pytest.raises(lk.InputError, match=words):
        lk.simulate(**options)


def test_the_command_takes_segments():
    command = (
        "simulate --rates 20%,30%/40%,30% --segments mobile=70%,desk=30% --periods 4 --half-life 9"
        " --policy thompson --steps 4000 --batch 200 --runs 20 --seed 1"
    )
    (record,) = json.loads(run(f"{command} --format json").stdout)
    mobile, desk = (each["variants"] for each in record["segments"])
    assert min(mobile[1]["share"], desk[0]["share"]) > 0.7
    assert (record["periods"], record["half_life"]) == (4, 9)
    assert "Gain" in run(command).stdout
