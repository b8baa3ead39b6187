"""Each policy's shares and draws, against the textbook's rule worked out another way."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import likelier as lk
from likelier.bandits.options import Tuning
from likelier.bandits.policies import POLICIES, allocate, upper_bounds
from likelier.bandits.runs import ROUGH
from likelier.bandits.tallies import AmountTally, RateTally
from likelier.stats.families.base import FINE

COUNTS = [(20, 400), (31, 420), (3, 40), (26, 390)]


def rates(counts, policy, **options):
    bandit = lk.Bandit(range(len(counts)), policy, seed=1, **options)
    for variant, (won, tried) in enumerate(counts):
        bandit.update(variant, [1] * won + [0] * (tried - won))
    return bandit


def amounts(values, policy, **options):
    bandit = lk.Bandit(range(len(values)), policy, kind="mean", seed=1, **options)
    for variant, own in enumerate(values):
        bandit.update(variant, own)
    return bandit


def shares(bandit):
    return [*bandit.shares().values()]


def samples():
    random = np.random.default_rng(2)
    return [random.normal(mean, 3, size) for mean, size in [(10, 60), (10.5, 40), (9, 6)]]


@pytest.mark.parametrize(("rival", "chance"), [((800, 300), 0.207449), ((300, 800), 0.948633)])
def test_thompson_picks_by_the_chance_of_being_best(rival, chance):
    bandit = lk.Bandit(["new", "old"], prior={"new": lk.Beta(4, 3), "old": rival})
    assert bandit.shares()["new"] == approx(chance, abs=1e-6)


@pytest.mark.parametrize("variants", [3, 40])
def test_thompson_shares_match_an_adaptive_integral(variants):
    counts = [(20 + i % 7, 400 + 9 * i) for i in range(variants)]
    a, b = np.array([(1 + won, 1 + tried - won) for won, tried in counts]).T

    def wins(x):
        below = stats.beta.cdf(x, a, b)
        return stats.beta.pdf(x, a, b) * below.prod() / below

    expected = integrate.quad_vec(wins, 0.01, 0.2)[0]
    assert shares(rates(counts, "thompson")) == approx(expected, abs=1e-7)
    seen = RateTally(np.array([[a - 1], [b - 1]]), np.ones((2, 1, variants)))
    assert allocate("thompson", seen, Tuning()).shares(ROUGH)[0] == approx(expected, abs=1e-4)


def test_thompson_with_a_known_precision_is_the_gaussian_conjugate():
    values, prior = [[1, 2, 3], [4]], lk.Normal(1, 2)
    first, second = (prior.update(own, precision=0.5) for own in values)
    chance = stats.norm.cdf(second.mean - first.mean, scale=math.hypot(first.sd, second.sd))
    assert shares(amounts(values, "thompson", prior=prior, precision=0.5))[1] == approx(chance)


def test_thompson_on_many_amounts_is_near_the_normal_answer():
    a, b = np.random.default_rng(1).normal([[5], [5.05]], 2, (2, 4000))
    chance = stats.norm.cdf(b.mean() - a.mean(), scale=math.hypot(stats.sem(a), stats.sem(b)))
    assert shares(amounts([a, b], "thompson"))[1] == approx(chance, abs=0.005)


@pytest.mark.parametrize("policy", ["thompson", "top-two", "pooled-thompson"])
def test_a_variant_that_has_sold_nothing_yet_is_not_dropped(policy):
    bandit = amounts([[0] * 58 + [40, 90], [0] * 20], policy)
    assert shares(bandit)[1] > 0.05


def test_epsilon_greedy_explores_by_epsilon_which_can_decay():
    counts = [(1, 100), (9, 100), (5, 100)]
    assert shares(rates(counts, "epsilon-greedy")) == approx([0.1 / 3, 0.9 + 0.1 / 3, 0.1 / 3])
    decayed = rates(counts, "epsilon-greedy", epsilon="60%", decay=300)
    assert shares(decayed) == approx([0.1, 0.8, 0.1])


def test_ucb1_retries_an_idle_variant_and_starts_with_the_untried():
    seen = RateTally(np.array([[[0.0, 99]], [[1, 0]]]), np.ones((2, 1, 2)))
    assert upper_bounds(seen, span=1)[0, 0] == approx(3.035, abs=5e-4)
    assert shares(rates([(0, 1), (99, 99)], "ucb1")) == [1, 0]
    assert shares(rates([(0, 1), (99, 99), (0, 0), (0, 0)], "ucb1")) == [0, 0, 0.5, 0.5]


def test_ucb1_reaches_as_far_as_the_range_of_rewards():
    values = [[0] * 10, [5] * 90]  # the reaches are 0.96 and 0.32 of the range
    assert shares(amounts(values, "ucb1", reward_range=(0, 7))) == [0, 1]
    assert shares(amounts(values, "ucb1", reward_range=(0, 8))) == [1, 0]


def test_top_two_is_near_the_rule_of_drawing_again_until_the_leader_changes():
    counts = [(200, 4000), (231, 4200), (30, 700), (190, 3900)]
    a, b = np.array([(1 + won, 1 + tried - won) for won, tried in counts]).T
    leaders, *later = np.random.default_rng(1).beta(a, b, (60, 5000, 4)).argmax(axis=-1)
    challengers = np.array(later)[(later != leaders).argmax(axis=0), np.arange(5000)]
    expected = np.bincount([*leaders, *challengers]) / 10_000
    assert shares(rates(counts, "top-two")) == approx(expected, abs=0.04)


def test_top_two_keeps_to_the_nearest_rival_of_a_certain_leader():
    bandit = rates([(1000, 10_000), (2000, 10_000), (1300, 10_000)], "top-two")
    assert shares(bandit) == approx([0, 0.5, 0.5], abs=1e-9)


def test_pooled_thompson_gives_a_neglected_variant_another_try():
    bandit = rates([(5, 300), (15, 300)], "pooled-thompson")
    assert shares(bandit)[0] < 0.01
    bandit.update(1, np.arange(300_000) % 25 == 0)
    assert shares(bandit)[0] > 0.5


@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_starts_even_and_keeps_its_floor(policy):
    assert shares(rates([(0, 0)] * 3, policy)) == approx([1 / 3] * 3)
    assert shares(amounts([[]] * 3, policy, reward_range=(0, 1))) == approx([1 / 3] * 3)
    free = np.array(shares(rates(COUNTS, policy)))
    assert shares(rates(COUNTS, policy, floor="5%")) == approx(0.05 + 0.8 * free)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("kind", ["rate", "mean"])
def test_choices_follow_the_shares(policy, kind):
    bandit = rates(COUNTS, policy, floor=0.01)
    if kind == "mean":
        bandit = amounts(samples(), policy, floor=0.01, reward_range=(-9, 30))
    expected = 3000 * np.array(shares(bandit))
    for choices in (bandit.choose(3000), [bandit.choose() for _ in range(3000)]):
        chosen = Counter(choices)
        assert stats.chisquare([chosen[x] for x in bandit.variants], expected).pvalue > 1e-4


@pytest.mark.parametrize("policy", POLICIES)
def test_churn_is_treated_as_retention_is(policy):
    churn = [(tried - won, tried) for won, tried in COUNTS]
    turned = rates(churn, policy, lower_is_better=True, prior=(9, 2))
    assert shares(turned) == approx(shares(rates(COUNTS, policy, prior=(2, 9))))


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("factor", "offset"), [(100, 0), (1e-9, 0), (1, 1e9), (-1, 0)])
def test_units_change_no_share(policy, factor, offset):
    moved = amounts(
        [factor * own + offset for own in samples()],
        policy,
        reward_range=sorted([-9 * factor + offset, 30 * factor + offset]),
        lower_is_better=factor < 0,
    )
    plain = amounts(samples(), policy, reward_range=(-9, 30))
    assert shares(moved) == approx(shares(plain), abs=1e-5)


SIZES = st.sampled_from([0, 1, 2, 30, 10**4, 10**11])
VALUES = st.sampled_from([0, 1e-30, -1, 1, 1 + 1e-9, 1e9, 1e50])


@given(st.lists(st.tuples(SIZES, SIZES, VALUES, VALUES), min_size=2, max_size=5))
def test_any_tally_gives_shares_that_sum_to_one(variants):
    won, lost, mean, sd = np.array(variants, float).T[:, None]
    squares = np.maximum(won - 1, 0) * sd**2
    table = np.array([won, mean * (won > 0), squares, won])
    for seen in (
        RateTally(np.array([won, lost]), np.ones((2, *won.shape))),
        AmountTally(table, 0 * table),
        AmountTally(table, 0 * table, precision=1),
    ):
        for policy in POLICIES:
            found = allocate(policy, seen, Tuning()).shares(FINE)
            assert found.min() >= 0
            assert found.sum() == approx(1)
