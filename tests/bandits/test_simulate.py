"""The simulator, against worked answers and a plain loop, and the policies' promises."""

import csv
import json
import subprocess
import sys
from collections import deque

import numpy as np
import pytest
from commands import run
from pytest import approx
from scipy import stats

import likelier as lk
from likelier.bandits.options import Tuning
from likelier.bandits.policies import POLICIES
from likelier.bandits.runs import Runs
from likelier.bandits.scenario import Traffic, Truth

FAR = [0.2, 0.5, 0.75]


def drawn(base, variants, runs):
    return base * np.exp(0.25 * np.random.default_rng(1).normal(size=(runs, variants)))


@pytest.mark.parametrize(
    ("rates", "steps", "policy", "regret"),
    [
        (FAR, 2000, "epsilon-greedy", 61),
        (FAR, 2000, "thompson", 12.3),
        ([0.2, 0.25, 0.3], 100_000, "epsilon-greedy", 536),
        ([0.2, 0.25, 0.3], 100_000, "thompson", 68),
        (drawn(0.015, 4, 2000), 40_000, "epsilon-greedy", 46),
        (drawn(0.03, 27, 600), 100_000, "epsilon-greedy", 457),
    ],
)
def test_the_textbook_regrets(rates, steps, policy, regret):
    result = lk.simulate(rates, policy, steps=steps, seed=1)
    assert result.regret == approx(regret, abs=0.05 * regret + 2 * result.regret_error)


def test_regret_grows_linearly_with_epsilon_and_logarithmically_without():
    names = ["epsilon-greedy", "ucb1", "thompson"]
    results = lk.simulate(FAR, names, steps=16_000, batch=10, runs=60, seed=1)
    growth = {}
    for each in results:
        regret = dict(zip(each.series.steps, each.series.regret, strict=True))
        growth[each.policy] = (regret[16_000] - regret[4000]) / (regret[4000] - regret[960])
        assert each.series.shares[2][-1] > 0.9
        assert each.best_leads == 1
    assert growth["epsilon-greedy"] == approx(12_000 / 3040, rel=0.05)
    assert growth["ucb1"] < 1.5
    assert growth["thompson"] < 1.5
    settled = np.mean(results[0].series.reward[-100:])
    assert settled == approx(0.75 - 0.1 * (0.75 - np.mean(FAR)), abs=0.001)


@pytest.mark.parametrize(
    ("rates", "steps", "most"),
    [(drawn(0.2, 5, 600), 2000, 0.85), (drawn(0.2, 25, 100), 5000, 0.65)],
)
def test_pooled_thompson_earns_more(rates, steps, most):
    plain, pooled = lk.simulate(rates, ["thompson", "pooled-thompson"], steps=steps, seed=1)
    assert pooled.regret <= most * plain.regret
    assert pooled.regret_p99 <= 1.5 * plain.regret_p99


def test_top_two_finds_the_best_more_often_than_an_even_split():
    rates = np.linspace(0.2, 0.5, 10)
    even, top = lk.simulate(rates, ["even", "top-two"], steps=4000, batch=20, runs=400, seed=1)
    assert 1 - top.best_leads < (1 - even.best_leads) / 2


def test_an_even_split_has_the_figures_of_a_binomial():
    result = lk.simulate({"old": 0.2, "new": 0.3}, "even", steps=400, runs=4000, batch=40, seed=1)
    lost = stats.binom(400, 0.5)
    assert result.regret == approx(0.1 * lost.mean(), rel=0.005)
    assert result.regret_error == approx(0.1 * lost.std() / 4000**0.5, rel=0.05)
    assert result.regret_p99 == approx(0.1 * lost.ppf(0.99), rel=0.01)
    assert result.reward == approx(0.25, rel=0.002)
    assert result.best_leads == approx(stats.norm.cdf(0.1 / (0.37 / 200) ** 0.5), abs=0.005)
    assert [(x.name, x.value) for x in result.variants] == [("old", 0.2), ("new", 0.3)]


@pytest.mark.parametrize(("batch", "delay"), [(1, 0), (7, 30), (40, 15)])
def test_batches_delay_and_drift_match_a_plain_loop(batch, delay):
    random, steps, runs = np.random.default_rng(1), 120, 4000
    counts, waiting, regret = np.ones((2, runs, 2)), deque(), np.zeros(runs)
    for step in range(steps):
        while step % batch == 0 and waiting and waiting[0][0] < step:
            _, chosen, won = waiting.popleft()
            counts[1 - won, np.arange(runs), chosen] += 1
        rates = np.array([0.2, 0.5]) * (1 + 0.5 * (step + 0.5) / steps)
        chosen = random.beta(*counts).argmax(axis=1)
        waiting.append((step + delay, chosen, 1 * (random.random(runs) < rates[chosen])))
        regret += rates[1] - rates[chosen]
    options = {"steps": steps, "runs": runs, "batch": batch, "delay": delay, "drift": "50%"}
    result = lk.simulate([0.2, 0.5], "thompson", seed=1, **options)
    assert result.regret == approx(regret.mean(), abs=4 * 2**0.5 * stats.sem(regret))


@pytest.mark.parametrize(("delay", "known"), [(0, 95), (3, 90), (10, 80), (17, 73), (200, 0)])
def test_a_reward_is_known_once_its_delay_has_passed(delay, known):
    truth = Truth.parse(FAR, None, None, 0, False)
    runs = Runs("even", Tuning(), truth, Traffic(95, 1, 10, delay, seed=1))
    assert sum(stretch.units.sum() for stretch in runs) == 95
    assert known <= runs.seen().units.sum() <= max(95 - delay, 0)


@pytest.mark.parametrize("batch", [1, 30])
def test_normal_rewards_have_their_means_and_spreads(batch):
    truth = Truth.parse(None, [1e9, -3], [2, 5], 0, False)
    runs = Runs("even", Tuning(), truth, Traffic(60, 4000, batch, 0, seed=1))
    list(runs)
    units, mean, squares, _ = runs.seen().table
    assert (squares / (units - 1)).mean(axis=0) == approx([4, 25], rel=0.02)
    assert ((mean - [1e9, -3]) ** 2 * units).mean(axis=0) == approx([4, 25], rel=0.08)


def test_every_policy_learns_means_in_either_direction():
    options = {"sd": 1, "steps": 2000, "batch": 20, "runs": 20, "reward_range": (0, 3), "seed": 1}
    for lower, best in [(False, 2), (True, 0)]:
        even, *others = lk.simulate(means=[1, 1.5, 2], lower_is_better=lower, **options)
        assert even.regret == approx(1000, rel=0.03)
        for each in others:
            assert each.regret < 0.7 * even.regret
            assert each.best_share == approx(each.variants[best].share)


def test_series_are_bounded_and_add_up():
    result = lk.simulate(FAR, "epsilon-greedy", steps=1003, batch=2, runs=3, drift=0.1, seed=1)
    series = result.series
    widths = np.diff(series.steps, prepend=0)
    assert (len(series.steps) <= 200, series.steps[-1]) == (True, 1003)
    assert np.sum(series.shares, axis=0) == approx(1)
    assert widths @ series.reward + result.regret == approx(1003 * 0.8)
    assert series.best_share == approx(series.shares[2])


def test_a_seed_repeats_a_policy_whatever_runs_beside_it():
    calls, options = [], {"steps": 50, "runs": 5}
    several = lk.simulate(FAR, progress=lambda *call: calls.append(call), **options)
    assert [each.policy for each in several] == [*POLICIES] == [x for x, done in calls if done == 1]
    alone = lk.simulate(FAR, "thompson", seed=several[0].seed, **options)
    assert alone.to_dict() == several.to_dict()[3]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rates": [0.2, 3]}, "from 0 to 1, not 3"),
        ({"rates": [0.2, float("nan")]}, "takes a number"),
        ({"rates": [[0.2, float("nan")]]}, "from 0 to 1, not nan"),
        ({"rates": "0.2,x"}, "takes a number"),
        ({"rates": [0.2]}, "from 2 to"),
        ({"rates": None}, "Give either"),
        ({"sd": 1}, "Give either"),
        ({"rates": None, "means": [1, 2], "sd": [1, 2, 3]}, "one for each"),
        ({"rates": None, "means": [1, 2], "sd": 1, "policy": "ucb1"}, "least and greatest"),
        ({"rates": [FAR, FAR], "runs": 3}, "one for each run"),
        ({"drift": 0.3}, "--drift would take it"),
        ({"policy": "best"}, "The policies are"),
        ({"policy": []}, "empty"),
        ({"steps": 0}, "at least 1"),
        ({"steps": 10**13}, "Lower --steps"),
        ({"steps": 10**9, "batch": 1}, "Raise --batch"),
        ({"runs": 10**9}, "memory"),
        ({"steps": 10**6, "batch": 1, "delay": 10**6}, "raise --batch"),
    ],
)
def test_the_impossible_is_refused(options, words):
    with pytest.raises(lk.InputError, match=words):
        lk.simulate(**{"rates": FAR} | options)


def test_every_format_holds_the_result():
    result = lk.simulate({"a;=1": 0.2, "<b>": 0.6}, ["even", "ucb1"], steps=200, runs=100, seed=1)
    rows = [*csv.DictReader(result.render("csv").splitlines())]
    assert [float(row["regret"]) for row in rows] == [each.regret for each in result]
    assert float(rows[1]["share_a;'=1"]) == result[1].variants[0].share
    assert "ucb1 loses the least." in result.render()
    assert "| \\<b\\> | 60.0% |" in result.render("markdown")
    assert "&lt;b&gt;" in result._repr_html_()
    single = lk.simulate([0.2, 0.2], "even", steps=1, runs=1)
    assert json.loads(single.render("json"))["regret_error"] is None
    assert "Raise --runs" in single.render()


def test_the_command_passes_on_its_options():
    done = run(
        "simulate --means a=-1,b=2 --sd 3 --drift -10% --lower-is-better --policy epsilon-greedy"
        " --policy ucb1 --epsilon 30% --decay 50 --floor 1% --reward-range -9,9 --steps 90"
        " --runs 4 --batch 3 --delay 5 --seed 2 --format json"
    )
    truth = {"means": {"a": -1, "b": 2}, "sd": 3, "drift": "-10%", "lower_is_better": True}
    tuning = {"epsilon": 0.3, "decay": 50, "floor": 0.01, "reward_range": (-9, 9)}
    traffic = {"steps": 90, "runs": 4, "batch": 3, "delay": 5, "seed": 2}
    expected = lk.simulate(policy=["epsilon-greedy", "ucb1"], **truth, **tuning, **traffic)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == expected.to_dict()


def test_other_commands_do_not_wait_for_the_bandits():
    code = "import sys, likelier.cli.app; print(any('bandits' in name for name in sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
