"""Updating one outcome at a time equals updating once with all of them."""

import math
from functools import reduce

import numpy as np
import pytest
from helpers import compare
from pytest import approx
from scipy import stats

import likelier as lk

VALUES = np.random.default_rng(0).normal(5, 2, 40)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_student(offset):
    belief = reduce(lk.Student.update, VALUES + offset, lk.Student())
    assert (belief.units, belief.sd) == approx((40, VALUES.std(ddof=1)))
    low, high = stats.ttest_1samp(VALUES, 0).confidence_interval()
    assert np.subtract(belief.interval, offset) == approx([low, high], abs=1e-5)


def test_normal():
    stepwise = reduce(lambda belief, x: belief.update(x, precision=0.25), VALUES, lk.Normal(1, 0.5))
    precision = 4 + 0.25 * 40
    expected = stats.norm((4 * 1 + 0.25 * VALUES.sum()) / precision, precision**-0.5)
    assert stepwise.interval == approx(expected.interval(0.95))
    assert lk.Normal(1, 0.5).update(VALUES, 0.25).interval == approx(expected.interval(0.95))


def test_gamma():
    belief = reduce(lk.Gamma.update, [3, 0, 4], lk.Gamma(2, 1))
    assert belief == lk.Gamma(2, 1).update([3, 0, 4]) == lk.Gamma(9, 4)
    assert belief.interval == approx(stats.gamma.interval(0.95, 9, scale=1 / 4))


def test_dirichlet():
    prior = lk.Dirichlet({"heads": 1, "tails": 1})
    tosses = ["heads", "tails", "heads"]
    assert reduce(lk.Dirichlet.update, tosses, prior) == prior.update(tosses)
    assert prior.update(tosses).mean == {"heads": 0.6, "tails": 0.4}


@pytest.mark.parametrize(
    ("belief", "outcome"),
    [
        (lk.Student(), math.nan),
        (lk.Normal(), "five"),
        (lk.Gamma(), -1),
        (lk.Dirichlet({1: 1, 2: 1}), 3),
    ],
)
def test_bad_outcomes(belief, outcome):
    with pytest.raises(lk.InputError):
        belief.update(outcome)


@pytest.mark.parametrize(
    ("figures", "options"),
    [
        ([(27, 1055), (45, 1057)], {}),
        ([(28, 1055), (45, 1057), (69, 1065)], {"pooling": "partial"}),
        ([(28, 1055), (45, 1057), (69, 1065)], {"pooling": "robust"}),
        ([(9, 10, 3), (9, 12, 4)], {}),
        ([(90, 10, 3), (90, 10.5, 4), (90, 11, 4)], {}),
        ([(40, 10), (52, 10)], {"kind": "duration"}),
        ([{1: 3, 2: 9, 3: 4}, {1: 1, 2: 8, 3: 7}], {}),
    ],
)
def test_draws_are_joint_and_agree_with_the_integrals(figures, options):
    result = compare(*figures, **options)
    draws = result.draws(200_000, seed=1)
    best = np.array(list(draws.values())).argmax(axis=0)
    for index, variant in enumerate(result.metrics[0].variants):
        assert (best == index).mean() == approx(variant.prob_best, abs=4e-3)
        assert (draws[variant.name] < variant.interval[0]).mean() == approx(0.025, abs=2e-3)
    assert (result.draws(5, seed=2)["A"] == result.draws(5, seed=2)["A"]).all()
