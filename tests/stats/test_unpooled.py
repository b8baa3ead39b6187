"""The decision numbers of independent posteriors, against known answers and other methods."""

import numpy as np
import pytest
import reference
from helpers import column, compare, shapes, textbook
from pytest import approx
from scipy import stats

import likelier as lk

# A, B, P(B best), loss(A), loss(B): from two independent integrations, and 40-digit sums.
KNOWN = [
    ((27, 1055), (45, 1057), 0.983992897, 1.699303343e-2, 4.589474497e-5),
    ((0, 3), (3, 3), 0.985714286, 0.601587302, 0.001587302),
    ((10, 1000), (22, 1000), 0.983197408, 1.201124837e-2, 3.520046986e-5),
    ((2, 1000), (20, 1000), 0.999969736, 1.796410711e-2, 3.525703982e-8),
    ((0, 100), (5, 100), 0.985523496, 0.049157339, 0.000137732),
    ((50, 1000), (60, 1000), 0.835611265, 0.010873506, 0.000893466),
    ((500, 10000), (552, 10000), 0.950178838, 5.264700328e-3, 6.574012028e-5),
    ((1, 1e6), (4, 1e6), 0.890625352, 3.140617898e-6, 1.406238984e-7),
    ((50000, 1e6), (50300, 1e6), 0.834460769, 3.271191879e-4, 2.711978787e-5),
    ((5e7, 1e9), (50010000, 1e9), 0.847537651, 1.077278409e-5, 7.727841108e-7),
    ((8502, 44700), (8279, 45489), 0.000777339, 5.478131606e-7, 8.201725960e-3),
]
HARD = [
    [(0, 1), (1, 1)],
    [(0, 0), (0, 0)],
    [(0, 1e9), (1, 1e9)],
    [(0, 1), (3e8, 1e9)],
    [(1e9, 1e9), (1e9 - 2, 1e9)],
    [(5, 5), (999, 1000)],
    [(0, 10), (0, 1e6), (2, 1e5)],
    [(3, 10), (30_000, 100_000), (300_010_000, 1e9), (0, 2)],
]
PRIORS = [(1, 1), (0.5, 0.5), (0.1, 2), (0.01, 0.01)]


@pytest.mark.parametrize(("a", "b", "prob", "loss_a", "loss_b"), KNOWN)
def test_known_answers(a, b, prob, loss_a, loss_b):
    result = textbook(a, b)
    assert column(result, "prob_best") == approx([1 - prob, prob], abs=1e-9)
    assert column(result, "prob_beats_control") == [None, approx(prob, abs=1e-9)]
    assert result.prob_better("B", "A") == approx(prob, abs=1e-9)
    assert column(result, "expected_loss") == approx([loss_a, loss_b], abs=1e-9)
    assert column(result, "expected_loss") == approx([loss_a, loss_b], rel=5e-6)


@pytest.mark.parametrize(("a", "b", "prob", "loss_a", "loss_b"), KNOWN[:9] + KNOWN[10:])
def test_closed_forms_give_the_known_answers(a, b, prob, loss_a, loss_b):
    first, second = lk.Beta().update(*a), lk.Beta().update(*b)
    assert lk.prob_greater(second, first) == approx(prob, abs=5e-9)
    assert lk.expected_loss(first, second) == approx(loss_a, abs=1e-9)
    assert lk.expected_loss(second, first) == approx(loss_b, abs=1e-9)


@pytest.mark.parametrize("seed", range(25))
def test_integrals_match_the_closed_forms(seed):
    random = np.random.default_rng(seed)
    trials = (10 ** random.uniform(0, 4.5, 2)).astype(int)
    pairs = list(zip(random.binomial(trials, random.beta(0.5, 0.5)), trials, strict=True))
    prior = lk.Beta(1, random.choice([0.3, 1, 7.5]))
    first, second = (prior.update(*pair) for pair in pairs)
    result = compare(*pairs, prior=prior)
    losses = [lk.expected_loss(first, second), lk.expected_loss(second, first)]
    assert column(result, "prob_best")[1] == approx(lk.prob_greater(second, first), abs=1e-9)
    assert column(result, "expected_loss") == approx(losses, abs=1e-9)


def test_closed_form_needs_a_whole_parameter():
    with pytest.raises(lk.InputError, match="whole number"):
        lk.prob_greater(lk.Beta(0.5, 0.5), lk.Beta(1.5, 2.5))


@pytest.mark.parametrize("prior", [*PRIORS, (1e-4, 1e-4)])
@pytest.mark.parametrize("pairs", HARD)
def test_hard_cases_match_adaptive_integration(pairs, prior):
    result, betas = compare(*pairs, prior=prior), shapes(pairs, prior)
    best = [reference.prob_best(betas, variant) for variant in range(len(pairs))]
    assert column(result, "prob_best") == approx(best, abs=1e-9)
    assert column(result, "expected_loss") == approx(reference.expected_losses(betas), abs=1e-9)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("pairs", [*HARD[:6], *(case[:2] for case in KNOWN[1::2])])
def test_lift_quantiles_are_within_a_thousandth_of_the_width(pairs, prior):
    result, (base, variant) = compare(*pairs, prior=prior), shapes(pairs, prior)
    (low, high), median = column(result, "lift_interval")[1], column(result, "lift")[1]
    for chance, lift in [(0.025, low), (0.5, median), (0.975, high)]:
        assert reference.lift_is_within(variant, base, chance, lift, 1e-3 * (high - low))


@pytest.mark.parametrize(
    ("case", "low", "median", "high"),
    [(KNOWN[0], 0.043373, 0.647322, 1.650314), (KNOWN[-1], -0.068890, -0.043116, -0.016634)],
)
def test_known_lifts(case, low, median, high):
    result, tolerance = textbook(*case[:2]), 2e-4 * (high - low)
    assert column(result, "lift") == [None, approx(median, abs=tolerance)]
    assert column(result, "lift_interval") == [None, approx([low, high], abs=tolerance)]


def test_a_lift_too_large_for_a_float_is_null():
    result = compare((0, 100), (5, 100), prior=(1e-6, 1e-6))
    assert column(result, "lift_interval") == [None, None]


@pytest.mark.parametrize("prior", PRIORS[:2])
@pytest.mark.parametrize("pairs", HARD)
def test_estimates_and_intervals_are_those_of_the_beta(pairs, prior):
    result = compare(*pairs, prior=prior)
    for variant, shape in zip(result.metrics[0].variants, shapes(pairs, prior), strict=True):
        low, high = stats.beta.interval(0.95, *shape)
        assert variant.estimate == approx(stats.beta.mean(*shape), rel=1e-12)
        assert variant.interval == approx((low, high), abs=1e-5 * (high - low))


@pytest.mark.parametrize(
    ("pairs", "best"),
    [
        ([(5000, 100_000)] * 3, [1 / 3] * 3),
        ([(500, 10_000), (510, 10_000), (0, 10_000)], [0.373444542, 0.626555458, 0]),
    ],
)
def test_three_variants(pairs, best):
    assert column(compare(*pairs, pooling="none"), "prob_best") == approx(best, abs=1e-9)


def test_three_equals_share_one_loss():
    result = compare(*[(5000, 100_000)] * 3, pooling="none")
    assert column(result, "expected_loss") == approx([0.000584117] * 3, abs=1e-9)


def test_five_pages(five_pages):
    best = [0.000000343, 0.003057751, 0.659189622, 0.143450056, 0.194302228]
    assert column(lk.compare(five_pages, pooling="none"), "prob_best") == approx(best, abs=1e-9)


@pytest.mark.parametrize("count", [9, 10, 27, 1000])
@pytest.mark.parametrize("rate", [0.001, 0.3, 0.999])
def test_many_variants(count, rate):
    random = np.random.default_rng(count)
    trials = random.integers(500, 3000, count)
    pairs = list(zip(random.binomial(trials, rate), trials, strict=True))
    result, betas = compare(*pairs, pooling="none"), shapes(pairs)
    best = column(result, "prob_best")
    for variant in (int(np.argmax(best)), count - 1):
        assert best[variant] == approx(reference.prob_best(betas, variant), abs=1e-9)
    assert column(result, "expected_loss") == approx(reference.expected_losses(betas), abs=1e-9)
    beats = lk.prob_greater(lk.Beta(*betas[-1]), lk.Beta(*betas[0]))
    assert column(result, "prob_beats_control")[-1] == approx(beats, abs=1e-9)


def test_the_best_of_many_flat_posteriors():
    result = compare(*[(0, 0)] * 1000)
    assert column(result, "prob_best") == approx([1e-3] * 1000, abs=1e-12)
    assert column(result, "expected_loss") == approx([1000 / 1001 - 0.5] * 1000, abs=1e-9)


@pytest.mark.parametrize("prior", PRIORS[:3])
@pytest.mark.parametrize(
    ("pairs", "margin"),
    [
        (KNOWN[0][:2], 0.01),
        (KNOWN[0][:2], -0.005),
        (KNOWN[1][:2], 0.7),
        (KNOWN[9][:2], 1e-5),
        ([(5, 5), (999, 1000)], 0.05),
        ([(3e8, 1e9), (1, 2)], 0.2),
    ],
)
def test_margins_match_adaptive_integration(pairs, margin, prior):
    result, (base, variant) = compare(*pairs, prior=prior), shapes(pairs, prior)
    absolute = reference.prob_difference_above(variant, base, margin)
    relative = reference.prob_ratio_above(variant, base, np.log1p(margin))
    assert result.prob_better("B", "A", by=margin) == approx(absolute, abs=1e-8)
    assert result.prob_better("B", "A", by=f"{100 * margin}%") == approx(relative, abs=1e-8)


@pytest.mark.parametrize(("by", "chance"), [(1, 0), (-1, 1), ("700%", 0), ("-99%", 1)])
def test_margins_past_what_a_rate_can_do(by, chance):
    assert compare((300, 900), (600, 900)).prob_better("B", "A", by=by) == approx(chance, abs=1e-12)


def test_lower_is_better_flips_the_direction_once():
    result = textbook((50, 1000), (60, 1000), lower_is_better=True)
    a, b = shapes([(50, 1000), (60, 1000)])
    assert column(result, "prob_best")[1] == approx(0.164388735, abs=1e-9)
    assert column(result, "prob_beats_control")[1] == approx(0.164388735, abs=1e-9)
    assert column(result, "expected_loss")[0] == approx(0.000893466, abs=1e-9)
    assert column(result, "lift")[1] > 0  # still (variant - control) / control
    assert result.prob_better("A", "B", 0.01) == approx(reference.prob_difference_above(b, a, 0.01))
    a_tenth_lower = 1 - reference.prob_ratio_above(a, b, np.log(0.9))
    assert result.prob_better("A", "B", "10%") == approx(a_tenth_lower)


def test_the_largest_permitted_counts():
    result = textbook((5e11, 1e12), (5e11 + 1e6, 1e12))
    normal = stats.norm.cdf(1e-6 / np.sqrt(2 * 0.25 / 1e12))  # exact to 1e-12 at this size
    assert column(result, "prob_best")[1] == approx(normal, abs=1e-9)
    assert result.prob_better("B", "A", by=1e-6) == approx(0.5, abs=1e-8)
