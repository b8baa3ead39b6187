"""One rate's posterior, updated by one outcome or by many."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import likelier as lk


def test_counts_add_to_the_prior():
    assert lk.Beta(51, 51).update(60, trials=100) == lk.Beta(111, 91)


@given(st.lists(st.booleans(), max_size=50))
def test_one_at_a_time_equals_all_at_once(outcomes):
    prior = stepwise = lk.Beta(0.5, 0.25)
    for outcome in outcomes:
        stepwise = stepwise.update(outcome)
    assert stepwise == prior.update(outcomes) == prior.update(sum(outcomes), len(outcomes))


def test_mean_and_interval():
    belief = lk.Beta(2, 1)  # its distribution function is x²
    assert belief.mean == approx(2 / 3)
    assert belief.interval == approx((0.025**0.5, 0.975**0.5))


@pytest.mark.parametrize("update", [(2,), (math.nan,), ([0, 1, -1],), (12, 9), (0.5,), ("yes",)])
def test_impossible_outcomes_are_refused(update):
    with pytest.raises(lk.InputError):
        lk.Beta().update(*update)


@pytest.mark.parametrize("shape", [(0, 1), (1, -2), (math.nan, 1), (1, math.inf)])
def test_impossible_priors_are_refused(shape):
    with pytest.raises(lk.InputError, match="positive"):
        lk.Beta(*shape)
