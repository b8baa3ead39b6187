"""The hierarchical model, against known answers and a dense grid."""

import numpy as np
import pytest
from helpers import codes, column, compare
from pytest import approx
from reference import DenseGrid

import likelier as lk

# Tumours in 71 groups of rats (Tarone, 1982), as in Stan's example models: group sizes by tumours.
RAT_GROUPS = {
    0: [20] * 7 + [19] * 4 + [18, 18, 17],
    1: [20] * 4 + [19, 19, 18, 18, 10],
    2: [25, 24, 23, 19, 17, 13] + [20] * 6,
    3: [27, 20, 20],
    5: [49, 46, 22, 20, 20, 19],
    6: [23, 22, 20, 20, 20],
    7: [49, 47],
    9: [48, 24],
    10: [50, 48],
    11: [46],
    12: [49],
    15: [46, 47],
    16: [52],
    4: [20] * 7 + [19] * 3 + [14],
}


def test_five_pages(five_pages):
    result = lk.compare(five_pages, pooling="partial")
    estimates = [0.029837, 0.043731, 0.062999, 0.055210, 0.056544]
    best = [0.000062, 0.005038, 0.642163, 0.151426, 0.201311]
    losses = [0.035315, 0.021421, 0.002153, 0.009942, 0.008607]
    assert column(result, "estimate") == approx(estimates, abs=1e-6)
    assert column(result, "prob_best") == approx(best, abs=1e-5)
    assert column(result, "expected_loss") == approx(losses, abs=1e-6)
    assert column(result, "observed") == [won / tried for won, tried in five_pages.values()]
    assert result.prob_better("B", "A") == approx(0.964, abs=1e-3)
    assert result.prob_better("E", "D") == approx(0.557, abs=1e-3)
    assert result.prob_better("C", "A", by=0.03) == approx(0.631, abs=1e-3)


def test_rat_tumours():
    pairs = [(tumours, rats) for tumours, sizes in RAT_GROUPS.items() for rats in sizes]
    estimates = column(compare(*pairs, pooling="partial", split="any"), "estimate")
    assert len(estimates) == 71
    assert (estimates[0], estimates[-1]) == approx((0.06357, 0.21086), abs=1e-5)


@pytest.mark.parametrize(
    "pairs",
    [
        [(30, 1000), (30, 1000), (31, 1000)],
        [(4, 300), (9, 300), (1, 300)],
        [(200, 4000), (41, 600), (35, 900), (50, 700)],
        [(20, 400), (200, 400), (380, 400)],
        [(88, 90), (97, 100), (60, 65)],
        [(27, 1055), (45, 1057)],
    ],
)
def test_matches_a_dense_grid(pairs):
    result, grid = compare(*pairs, pooling="partial", split="any"), DenseGrid(pairs)
    best, shares_of_max = np.array([grid.prob_best(j) for j in range(len(pairs))]).T
    second = result.metrics[0].variants[1]
    width = second.interval[1] - second.interval[0]
    assert column(result, "prob_best") == approx(best, abs=1e-4)
    assert column(result, "estimate") == approx(grid.mean, abs=1e-4 * width)
    assert column(result, "expected_loss") == approx(
        shares_of_max.sum() - grid.mean, abs=1e-4 * width
    )
    assert second.prob_beats_control == approx(grid.prob_above(1, 0), abs=1e-4)
    assert second.interval == approx(grid.interval(1), abs=5e-3 * width)
    for margin in (width / 100, width / 5):
        expected = grid.prob_above(1, 0, margin=margin)
        assert result.prob_better("B", "A", by=margin) == approx(expected, abs=1e-4)
    lifts = [second.lift_interval[0], second.lift, second.lift_interval[1]]
    above = [grid.prob_above(1, 0, factor=1 + lift) for lift in lifts]
    assert above == approx([0.975, 0.5, 0.025], abs=1e-3)


def test_huge_counts_pool_as_their_normal_limit_does():
    # In that limit only the z-scores matter, so two sizes with the same scores must agree.
    def best(units):
        error = np.sqrt(units * 0.25)
        pairs = [(units / 2 + round(z * error), units) for z in (0, 1, 2.5)]
        return column(compare(*pairs, pooling="partial"), "prob_best")

    assert best(1e12) == approx(best(4e8), abs=1e-4)


def test_a_thousand_equals():
    result = compare(*[(30, 1000)] * 1000, pooling="partial")
    assert column(result, "prob_best") == approx([1e-3] * 1000, abs=1e-6)
    assert column(result, "prob_beats_control")[1:] == approx([0.5] * 999, abs=1e-4)


@pytest.mark.parametrize(
    ("pairs", "options", "pooling"),
    [
        ([(30, 1000), (40, 1000)], {}, "robust"),
        ([(30, 1000), (40, 1000)], {"single_look": True}, "none"),
        ([(3, 1000), (3, 1000), (4, 1000)], {}, "robust"),
        ([(3, 1000), (3, 1000), (3, 1000)], {}, "none"),
        ([(997, 1000), (997, 1000), (997, 1000)], {}, "none"),
        ([(0, 50), (50, 50), (0, 50)], {}, "none"),
        ([(30, 1000)] * 3, {"prior": "51,51"}, "none"),
    ],
)
def test_default_pooling(pairs, options, pooling):
    assert compare(*pairs, **options).metrics[0].pooling == pooling


def test_improper_pooling_is_done_without_and_says_so():
    result = compare((0, 50), (50, 50), (0, 50), pooling="partial")
    assert result.metrics[0].pooling == "none"
    assert codes(result) == ["not_pooled"]
    assert column(result, "estimate") == approx([1 / 52, 51 / 52, 1 / 52])
