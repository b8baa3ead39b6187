"""The in-memory bandit: its updates, its variants, its file and its result."""

import datetime
import json
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import codes, column, message, verdict
from pytest import approx

import likelier as lk
from likelier.bandits import options as bandit_options
from likelier.bandits.policies import POLICIES


def outcomes(won, tried):
    return np.arange(tried) < won


def play(bandit, steps, seed):
    """The choices made over some steps, with rewards of 0 or 1 in periods of ten."""
    random, chosen = np.random.default_rng(seed), []
    for step in range(steps):
        chosen.append(bandit.choose())
        bandit.update(chosen[-1], random.random() < 0.4, period=step // 10)
    return chosen + bandit.choose(20)


def test_a_late_reward_goes_to_the_variant_that_it_names():
    bandit = lk.Bandit(["A", "B"], seed=1)
    bandit.choose(10)
    bandit.update("A", 1)
    assert column(bandit.result(), "units") == [1, 0]
    assert bandit.shares()["A"] == approx(2 / 3)


def test_a_seed_is_apart_from_the_same_seed_of_the_rewards():
    chosen = np.array(lk.Bandit(["A", "B"], seed=1).choose(2000))
    won = np.random.default_rng(1).random(2000) < 0.5
    assert won[chosen == "A"].mean() == approx(0.5, abs=0.06)


def test_rewards_one_by_one_in_any_order_equal_all_at_once():
    values = np.random.default_rng(1).normal(1e9, [[2], [3]], (2, 300))
    single, whole = (lk.Bandit(["A", "B"], "even", kind="mean") for _ in range(2))
    for place in np.random.default_rng(2).permutation(600):
        single.update("AB"[place // 300], values.flat[place])
    for name, own in zip("AB", values, strict=True):
        whole.update(name, own)
    expected = lk.compare(
        {x: (300, v.mean(), v.std(ddof=1)) for x, v in zip("AB", values, strict=True)}
    )
    for bandit in (single, whole):
        found = column(bandit.result(), "prob_best")
        assert found == approx(column(expected, "prob_best"), abs=1e-4)


def test_equal_amounts_have_no_spread():
    bandit = lk.Bandit(["A", "B"], kind="mean")
    bandit.update("A", [0.1] * 7)
    bandit.update("B", [0.7] * 7)
    assert column(bandit.result(), "prob_best") == [None, None]


BAD = [math.nan, math.inf, None, "1", ["1"], [1, None], [[1]], [1, math.nan], 10**400, 1j, {1: 1}]


@pytest.mark.parametrize(
    ("options", "rewards"),
    [
        ({}, [*BAD, 2, -1, 0.5, [1, 0, 2]]),
        ({"kind": "mean"}, [*BAD, 1e300]),
        ({"kind": "mean", "reward_range": (0, 5)}, [-0.1, 5.1, [1, 6]]),
    ],
)
def test_a_bad_reward_changes_nothing(options, rewards, tmp_path):
    bandit, path = lk.Bandit(["A", "B"], **options), tmp_path / "bandit.json"
    bandit.save(path)
    before = path.read_text()
    for reward in rewards:
        with pytest.raises(lk.InputError, match="A reward is"):
            bandit.update("A", reward, period="new")
    with pytest.raises(lk.InputError, match="no variant 'C'"):
        bandit.update("C", 1, period="new")
    with pytest.raises(lk.InputError, match="A period has a name"):
        bandit.update("A", 1, period="")
    bandit.save(path)
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("variants", "options", "words"),
    [
        (["A"], {}, "from 2 to 1,000"),
        ("AB", {}, "as a list"),
        ([1, "1"], {}, "Two variants are named '1'"),
        (["A", " "], {}, "no name"),
        (["A", "B"], {"policy": "greedy"}, "The policies are"),
        (["A", "B"], {"kind": "ratio"}, "The kinds are"),
        (["A", "B"], {"epsilon": 0.2}, "for epsilon-greedy"),
        (["A", "B"], {"policy": "epsilon-greedy", "epsilon": 10}, "from 0 to 1"),
        (["A", "B"], {"policy": "epsilon-greedy", "decay": 0}, "above 0"),
        (["A", "B"], {"policy": "ucb1", "kind": "mean"}, "least and greatest"),
        (["A", "B"], {"kind": "mean", "reward_range": (5, 5)}, "as 0,100"),
        (["A", "B"], {"floor": 0.6}, "cannot each get 60%"),
        (["A", "B"], {"precision": 2}, "precision is for"),
        (["A", "B"], {"prior": lk.Normal()}, "is a Beta"),
        (["A", "B"], {"prior": {"C": (1, 2)}}, "no variant 'C'"),
        (["A", "B"], {"kind": "mean", "prior": (2, 1e200, 1)}, "too extreme"),
        (["A", "B"], {"seed": -1}, "whole number"),
    ],
)
def test_bad_options_are_refused(variants, options, words):
    with pytest.raises(lk.InputError, match=words):
        lk.Bandit(variants, **options)


@pytest.mark.parametrize("policy", POLICIES)
def test_variants_come_and_go(policy):
    bandit = lk.Bandit(["A", "B"], policy, seed=1)
    bandit.update("A", outcomes(5, 10), period=1)
    bandit.add("C")
    bandit.retire("A")
    bandit.update("A", 1, period=1)
    assert set(bandit.choose(100)) == {bandit.choose() for _ in range(50)} == {"B", "C"}
    assert column(bandit.result(), "units") == [11, 0, 0]
    assert "'A'" in message(bandit.result(), "retired")
    bandit.retire("B")
    assert bandit.shares() == {"C": 1}
    with pytest.raises(lk.InputError, match="last variant"):
        bandit.retire("C")
    with pytest.raises(lk.InputError, match="already"):
        bandit.add("C")
    bandit.add("A")
    assert bandit.variants == ["A", "C"]


def test_a_new_variant_gets_the_shared_prior_or_its_own():
    bandit = lk.Bandit(["A", "B"], prior=(800, 300), floor=0.3)
    with pytest.raises(lk.InputError, match="is a Beta"):
        bandit.add("C", prior=(1, 2, 3))
    bandit.add("C")
    assert [*bandit.shares().values()] == approx([1 / 3] * 3)
    with pytest.raises(lk.InputError, match="Lower --floor"):
        bandit.add("D")
    bandit.retire("A")
    bandit.retire("B")
    bandit.add("D", prior=(4, 3))
    assert bandit.shares()["D"] == approx(0.3 + 0.4 * 0.207449)


def test_threads_lose_no_reward(tmp_path):
    bandit, interval = lk.Bandit(["A", "B"], seed=1), sys.getswitchinterval()

    def work(worker):
        for step in range(500):
            bandit.update(bandit.choose(), step % 2, period=step // 100)
            if step == 250:
                bandit.add(worker)
                bandit.save(tmp_path / "bandit.json")

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    bandit.save(tmp_path / "bandit.json")
    rewards = json.loads((tmp_path / "bandit.json").read_text())["state"]["rewards"]
    assert (np.sum(rewards["successes"]), np.sum(rewards["failures"])) == (1000, 1000)


def test_memory_does_not_grow_with_the_rewards(monkeypatch):
    bandit, sizes = lk.Bandit(["A", "B"], kind="mean", seed=1), []
    for _ in range(2):
        for step in range(1000):
            bandit.update("AB"[step % 2], step, period=step % 3)
        sizes.append(len(pickle.dumps(bandit)))
    assert sizes[0] == sizes[1]
    monkeypatch.setattr(bandit_options, "MOST_PERIODS", 3)
    with pytest.raises(lk.InputError, match="at most 3"):
        bandit.update("A", 1, period=4)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "options",
    [
        {"prior": {"1": (2, 3)}, "floor": 0.05},
        {"kind": "mean", "reward_range": (0, 1), "lower_is_better": True, "prior": (2, 0.3, 0.1)},
        {"kind": "mean", "reward_range": (0, 1), "precision": 4},
    ],
)
def test_a_saved_bandit_goes_on_exactly(policy, options, tmp_path):
    bandit = lk.Bandit(["é\n", 1, "C"], policy, seed=1, **options)
    play(bandit, 25, seed=1)
    bandit.retire("C")
    bandit.save(tmp_path / "bandit.json")
    each = [bandit, lk.Bandit.load(tmp_path / "bandit.json"), pickle.loads(pickle.dumps(bandit))]
    futures = []
    for own in each:
        own.add("D")
        futures.append((play(own, 25, seed=2), own.shares(), own.__getstate__().to_dict()))
    assert futures[0] == futures[1] == futures[2]


def test_a_file_survives_being_laid_out_anew(tmp_path):
    bandit, path = lk.Bandit(["A", "B"], seed=1), tmp_path / "bandit.json"
    play(bandit, 25, seed=1)
    bandit.save(path)
    saved = json.loads(path.read_text(), parse_float=lambda x: json.loads(x.removesuffix(".0")))
    path.write_text(json.dumps(saved, indent=2, sort_keys=True))
    assert lk.Bandit.load(path).choose(50) == bandit.choose(50)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: '{"format": "likelier prior", "version": 9}', "another format"),
        (lambda text: text.replace("37.0", "73.0"), "changed since it was saved"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "later version"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(damage, words, tmp_path):
    bandit, path = lk.Bandit(["A", "B"]), tmp_path / "bandit.json"
    bandit.update("A", outcomes(37, 100))
    bandit.save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(lk.InputError, match=words):
        lk.Bandit.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    bandit, path = lk.Bandit(["A", "B"]), tmp_path / "bandit.json"
    with pytest.raises(lk.InputError, match="Cannot open"):
        lk.Bandit.load(path)
    bandit.save(path)
    bandit.update("A", 1)

    def fill_up(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    with pytest.raises(lk.InputError, match="No space"):
        bandit.save(path)
    assert [*tmp_path.iterdir()] == [path]
    assert lk.Bandit.load(path).shares()["A"] == approx(0.5)


def with_counts(policy, periods, **options):
    """A clear win for B, spread over these periods."""
    bandit = lk.Bandit(["A", "B"], policy, **options)
    for period in periods:
        bandit.update("A", outcomes(200, 5000), period)
        bandit.update("B", outcomes(300, 5000), period)
    return bandit


@pytest.mark.parametrize("options", [{}, {"prior": (3, 97), "lower_is_better": True}])
def test_an_even_split_gives_the_result_of_compare(options):
    expected = lk.compare({"A": (200, 5000), "B": (300, 5000)}, threshold="1%", **options)
    assert with_counts("even", [None], **options).result(threshold="1%") == expected


@pytest.mark.parametrize("periods", [[None, None], ["all", "all"]])
def test_shifted_traffic_proves_nothing_without_periods(periods):
    result = with_counts("thompson", periods).result()
    assert verdict(result) == ("safe", "B")
    assert "traffic_adapted" in codes(result)


def test_a_change_of_variants_shifts_even_traffic():
    bandit = with_counts("even", [None])
    bandit.add("C")
    assert "traffic_adapted" in codes(bandit.result())


def test_periods_prove_a_win_and_the_result_says_what_it_leaves_out():
    days = [datetime.date(2027, 1, day) for day in (1, 2)]
    bandit = with_counts("thompson", [*days, None], prior=(3, 97))
    result = bandit.result()
    assert verdict(result) == ("winner", "B")
    assert column(result, "units") == [10_000, 10_000]
    assert "10,000 rewards" in message(result, "no_period")
    assert "priors_unused" in codes(result)
    assert "moved_within_period" not in codes(result)
    bandit.update(bandit.choose(), 0, period=days[-1])
    assert "moved_within_period" in codes(bandit.result())


def test_drift_under_thompson_seldom_makes_a_false_winner():
    random, claims, naive = np.random.default_rng(1), 0, 0
    for _ in range(100):
        bandit, totals = lk.Bandit(["A", "B"]), np.zeros((2, 2), int)
        for day, rate in enumerate(np.linspace(0.02, 0.08, 8)):
            for place, units in enumerate(random.multinomial(20_000, [*bandit.shares().values()])):
                won = random.binomial(units, rate)
                bandit.update("AB"[place], outcomes(won, units), period=day)
                totals[place] += won, units
        summed = lk.compare(dict(zip("AB", totals.tolist(), strict=True)), split="any")
        claims += bandit.result().verdict.status == "winner"
        naive += summed.verdict.status == "winner"
    assert claims <= 5
    assert naive > 50
