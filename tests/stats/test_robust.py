"""Robust pooling of rates, against a dense grid and simulated tests."""

import numpy as np
import pytest
from pytest import approx
from reference_pooling import DenseMeans, DenseRates, assert_matches
from scipy.special import logit

from likelier.stats.counts import Counts
from likelier.stats.pooling.rates import pooled

FIVE_PAGES = [(28, 1055), (45, 1057), (69, 1065), (58, 1039), (60, 1046)]


def robust(pairs):
    return pooled(Counts(*np.array(pairs, float).T), robust=True)


@pytest.mark.parametrize(
    "pairs",
    [
        FIVE_PAGES,
        [(27, 1055), (45, 1057)],
        [(22738, 167119), (218049, 1671190)],
        [(4, 300), (9, 300), (2, 300)],
        [(88, 90), (97, 100), (60, 65)],
        [(420, 14000), (430, 14000), (520, 14000)],
        [(3000, 100000), (30, 1000), (40, 1000)],
        [(30000, 10**6), (30100, 10**6), (27000, 10**6)],  # an outlier, or a wide spread
    ],
)
def test_matches_a_dense_grid(pairs):
    assert_matches(robust(pairs), DenseRates(pairs, robust=True))


@pytest.mark.parametrize(
    "pairs",
    [
        [(5, 3251), (14, 3387), (6, 3329), (11, 3427)],  # few successes, which skew the location
        [(56, 3405), (13, 3405), (18, 3405), (8, 3405), (11, 3405)],  # two peaks in the spread
        [(3000, 100000), (30, 1000), (40, 1000)],
        [(30000, 10**6), (30100, 10**6), (27000, 10**6)],  # too many for the plain likelihood
        [(181087, 603604), (68083542, 226926175), (1712, 5698)],  # sizes far apart
    ],
)
def test_the_quick_rule_is_good_to_a_thousandth(pairs):
    decision = pooled(Counts(*np.array(pairs, float).T), robust=True).decide(0)
    grid = DenseRates(pairs, robust=True)
    assert decision.prob_best == approx(grid.best()[0], abs=1e-3)
    assert decision.prob_beats_control[1] == approx(grid.prob_above(1, 0), abs=1e-3)


def test_two_close_pairs_pool_as_their_normal_limit_does():
    # Either pair may be the outliers, which gives the population's mean two narrow peaks.
    won = 1e5 * np.array([5.0, 5.005, 4.85, 4.857])
    grid = DenseMeans(logit(won / 1e6), [2e-3] * 4, robust=True, wider=0.3, most=9)
    decision = robust([(count, 1e6) for count in won]).decide(0)
    assert decision.prob_best == approx(grid.best()[0], abs=1e-3)


def test_swapping_successes_and_failures_mirrors_the_result():
    decision = robust(FIVE_PAGES).decide(0)
    mirrored = robust([(n - won, n) for won, n in FIVE_PAGES]).decide(0, lower_is_better=True)
    assert mirrored.prob_best == approx(decision.prob_best, abs=1e-7)
    assert mirrored.expected_loss == approx(decision.expected_loss, abs=1e-9)


def test_a_lone_winner_is_not_understated_nor_a_lucky_one_overstated():
    random = np.random.default_rng(1)

    def estimates(rates):
        runs = random.binomial(14000, rates, (25, 27))
        return np.array([robust([(won, 14000) for won in run]).mean for run in runs])

    assert estimates([0.039] + [0.03] * 26)[:, 0].mean() == approx(0.039, rel=0.03)
    assert estimates([0.03] * 27).max(axis=1).mean() == approx(0.03, rel=0.03)


def test_many_variants_agree_with_draws():
    posterior = robust([(won, 14000) for won in (480, 485, *range(400, 440, 4))])
    draws = posterior.draws(100_000, np.random.default_rng(2))
    decision = posterior.decide(0)
    best = np.bincount(draws.argmax(axis=1), minlength=12) / len(draws)
    assert decision.prob_best == approx(best, abs=5e-3)
    assert decision.interval == approx(np.quantile(draws, [0.025, 0.975], axis=0).T, abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "pairs",
    [
        [(0, 1000), (1, 1000), (0, 1000)],
        [(0, 0), (30, 1000), (0, 0)],
        [(1, 2), (0, 1), (1, 1)],
        [(3e7, 1e9), (30003000, 1e9), (3.3e7, 1e9)],
        [(5e11, 1e12), (1, 10), (0, 0), (1e9, 1e9)],
    ],
)
def test_extreme_counts_give_numbers(pairs):
    posterior = robust(pairs)
    decision = posterior.decide(0)
    assert np.isfinite([decision.estimate, decision.prob_best, decision.expected_loss]).all()
    assert (np.diff(decision.interval) >= 0).all()
    assert posterior.prob_exceeds(1, 0, 0, relative=False) == approx(
        decision.prob_beats_control[1], abs=1e-4
    )
