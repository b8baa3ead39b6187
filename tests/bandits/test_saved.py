"""Saved bandits: those of the release, and what a copy draws."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import codes, column
from pytest import approx

import likelier as lk

# The release that wrote version 1 saved these bandits, and gave the answers beside them.
RELEASED = Path(__file__).parent / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_version_1_loads_whole_and_saves_again(name, tmp_path):
    lk.Bandit.load(RELEASED / f"{name}.json").save(tmp_path / "again.json")
    bandit, answer = lk.Bandit.load(tmp_path / "again.json"), ANSWERS[name]
    result = bandit.result()
    assert bandit.variants == [*answer["shares"]]
    assert set(answer["checks"]) <= set(codes(result))
    for key in ("name", "units", "observed"):
        assert column(result, key) == approx([each[key] for each in answer["variants"]])
    if name != "amounts":  # whose policy now compares within its periods
        assert bandit.shares() == approx(answer["shares"])
    bandit.update("A", 1, "2027-01-04", segment="mobile")
    assert sum(bandit.shares(segment="mobile").values()) == approx(1)


def test_version_1_keeps_apart_the_rewards_that_had_no_period(tmp_path):
    old = json.loads((RELEASED / "amounts.json").read_text())["state"]
    lk.Bandit.load(RELEASED / "amounts.json").save(tmp_path / "new.json")
    new = json.loads((tmp_path / "new.json").read_text())["state"]
    assert new["periods"] == [None, "2027-01-01", "2027-01-02", "2027-01-03"]
    units, mean, squares = (np.array(new["rewards"][x][0]) for x in ("units", "mean", "squares"))
    assert units[0].tolist() == [30, 0, 0]
    overall = np.average(mean, axis=0, weights=units)
    assert overall == approx(old["rewards"]["mean"])
    assert (squares + units * (mean - overall) ** 2).sum(axis=0) == approx(
        old["rewards"]["squares"]
    )


@pytest.mark.parametrize(("seed", "different"), [(None, 2), (1, 1)])
def test_a_bandit_loaded_for_each_request_goes_by_the_shares_unless_seeded(
    seed, different, tmp_path
):
    bandit, path = lk.Bandit(["A", "B"], seed=seed), tmp_path / "bandit.json"
    bandit.save(path)
    assert len({lk.Bandit.load(path).choose() for _ in range(60)}) == different
    assert len({pickle.loads(pickle.dumps(bandit)).choose() for _ in range(60)}) == different


def test_a_bandit_of_version_1_goes_by_the_shares():
    assert {lk.Bandit.load(RELEASED / "empty.json").choose() for _ in range(60)} == {"A", "B"}


def test_segments_and_a_half_life_are_saved(tmp_path):
    bandit, random = lk.Bandit(["A", "B"], half_life=2, seed=1), np.random.default_rng(1)

    def play(bandit, rewards):
        chosen = []
        for step, reward in enumerate(rewards):
            chosen.append(bandit.choose(segment=step % 3))
            bandit.update(chosen[-1], reward, step // 700, segment=step % 3)
        return chosen

    play(bandit, random.random(2000) < 0.3)
    bandit.save(tmp_path / "bandit.json")
    loaded, rewards = lk.Bandit.load(tmp_path / "bandit.json"), random.random(500) < 0.3
    assert play(loaded, rewards) == play(bandit, rewards)
    assert loaded.result() == bandit.result()
