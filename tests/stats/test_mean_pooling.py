"""Pooled means, against published answers and a dense grid."""

import numpy as np
import pytest
from pytest import approx
from reference_pooling import DenseMeans, assert_matches
from scipy.special import ndtri

from likelier.stats.families.scales import Linear
from likelier.stats.families.student import Normals
from likelier.stats.pooling.means import pooled_means

# Coaching effects and their standard errors in eight schools (Rubin, 1981).
SCHOOLS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]


def pool(means, errors, robust, origin=0.0, unit=1.0):
    positions = np.array([[np.subtract(means, origin)], [errors]]) / unit
    return pooled_means(Normals(Linear(origin, unit), *positions), robust)


def test_eight_schools():
    expected = [11.40, 7.89, 6.13, 7.64, 5.13, 6.14, 10.67, 8.46]
    assert pool(*SCHOOLS, robust=False).mean == approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("means", "errors", "robust"),
    [
        ([100, 101, 102], [1, 1, 1], False),
        ([100, 101, 102], [1, 1, 1], True),
        ([100, 101, 88], [1, 1, 1], True),  # an outlier, or a wide spread
        ([100, 101, 109, 110], [1, 1, 1, 1], True),  # either pair may be the outliers
        ([100, 100.5, 101, 99], [0.2, 1, 1, 2], True),
    ],
)
def test_matches_a_dense_grid(means, errors, robust):
    assert_matches(pool(means, errors, robust, origin=100), DenseMeans(means, errors, robust))


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(
    ("factor", "offset", "unit"), [(100, 0, 1), (1e-6, 0, 1), (1, 1e9, 1), (1, 0, 37)]
)
def test_units_and_offsets_change_nothing(robust, factor, offset, unit):
    means, errors = np.array(SCHOOLS, float)
    before = pool(means, errors, robust).decide(0)
    after = pool(means * factor + offset, errors * factor, robust, offset, unit).decide(0)
    assert after.prob_best == approx(before.prob_best, abs=1e-5)
    assert np.divide(after.expected_loss, factor) == approx(before.expected_loss, abs=1e-3)


def test_a_lone_winner_keeps_its_lead():
    means, errors = [8, *np.linspace(-1.5, 1.5, 26)], [1] * 27
    # On its own in the wider population, of six standard errors, it would keep 36/37.
    assert pool(means, errors, robust=True).mean[0] == approx(8 * 36 / 37, abs=0.02)
    assert pool(means, errors, robust=False).mean[0] < 6


@pytest.mark.parametrize("robust", [False, True])
def test_means_far_apart_are_left_alone(robust):
    decision = pool([0, 0.02, 0.05], [1e-9] * 3, robust, unit=1e-9).decide(0)
    assert decision.expected_loss == approx([0.05, 0.03, 0], abs=1e-12)
    assert np.ptp(decision.interval, axis=1) == approx([3.92e-9] * 3, rel=5e-3)


def test_a_narrow_second_peak_in_the_spread_is_found():
    # Twelve outliers or one wide population: both explain these means.
    means = ndtri((np.arange(60) + 0.5) / 60)[np.arange(60) * 7 % 60] + 20 * (np.arange(60) < 12)
    grid = DenseMeans(means, [1] * 60, robust=True, step=0.1, most=6)
    assert pool(means, [1] * 60, robust=True).mean == approx(grid.mean, abs=1e-2)
