"""Doing no harm as the aim."""

import numpy as np
import polars as pl
import pytest
from helpers import compare, verdict

import likelier as lk

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("won", "status", "choice", "says"),
    [
        (100_000, "safe", "B", "no more than 5% worse than the control, A"),
        (98_000, "safe", "B", "no more than 5% worse"),  # though it is proven worse
        (95_000, "continue", None, "may yet be over 5% worse"),
        (90_000, "winner", "A", "B is proven to be over 5% worse"),
        (105_000, "winner", "B", "proven better"),
    ],
)
@pytest.mark.parametrize("margin", ["5%", 0.005])
def test_the_verdict_goes_by_the_margin(won, status, choice, says, margin):
    result = compare((100_000, MILLION), (won, MILLION), no_worse_than=margin)
    assert verdict(result) == (status, choice)
    assert says.replace("5%", margin if margin == "5%" else "0.5 percentage points") in (
        result.verdict.summary
    )
    assert result.metrics[0].pooling == "none"


def test_where_lower_is_better_a_rise_is_the_harm():
    options = {"no_worse_than": "5%", "lower_is_better": True}
    assert verdict(compare((100_000, MILLION), (102_000, MILLION), **options)) == ("safe", "B")
    assert verdict(compare((100_000, MILLION), (110_000, MILLION), **options)) == ("winner", "A")


def test_a_low_expected_loss_does_not_end_it():
    pairs = (1_000_000, 10 * MILLION), (1_000_000, 10 * MILLION)
    assert verdict(compare(*pairs)) == ("safe", "A")
    waiting = compare(*pairs, no_worse_than="0.2%").verdict
    assert waiting.status == "continue"
    grown = round(10 * MILLION + waiting.more_units)  # twice what was forecast
    assert verdict(compare(*[(grown // 10, grown)] * 2, no_worse_than="0.2%")) == ("safe", "B")


@pytest.mark.parametrize(
    "pairs", [[(100, 1000), (2, 1000), (0, 3)], [(3, 20), (100, 1000), (101, 1000)]]
)
def test_a_variant_with_too_little_data_keeps_the_question_open(pairs):
    assert compare(*pairs, split="any", no_worse_than="5%").verdict.reason == "too_little_data"


def test_a_guardrail_still_holds_a_variant_back():
    totals = pl.DataFrame(
        {"variant": ["A", "B"], "n": MILLION, "orders": 100_000, "errors": [100, 110]}
    )
    options = {"trials": "n", "guardrail": "errors", "lower_is_better": "errors"}
    result = lk.analyze(totals, metric="orders", no_worse_than="5%", **options)
    assert result.verdict.reason == "guardrail_pending"


@pytest.mark.parametrize(
    ("rates", "daily", "options"),
    [
        ((0.1, 0.095), (5000, 5000), {"no_worse_than": "5%"}),
        ((0.01, 0.015), (500, 4500), {"no_worse_than": "50%", "lower_is_better": True}),
    ],
)
def test_harm_at_the_margin_seldom_ships_under_daily_looks(rates, daily, options):
    random, tried = np.random.default_rng(0), np.outer(np.arange(1, 21), daily)

    def ships():
        won = random.binomial(daily, rates, (20, 2)).cumsum(axis=0)
        looks = (compare(*pairs, split="any", **options) for pairs in np.dstack([won, tried]))
        return any(look.verdict.choice == "B" for look in looks)

    assert np.mean([ships() for _ in range(150)]) <= 0.05


@pytest.mark.parametrize(("margin", "says"), [(1, "Did you mean 1%"), ("-1%", "above 0")])
def test_a_margin_that_is_a_slip(margin, says):
    with pytest.raises(lk.InputError, match=says):
        compare((300, 10_000), (290, 10_000), no_worse_than=margin)


def test_a_margin_that_no_rate_could_fall_past_is_a_slip():
    with pytest.raises(lk.InputError, match="Did you mean 5%"):
        compare((300, 10_000), (150, 10_000), no_worse_than=0.05)
    with pytest.raises(lk.InputError, match="Did you mean 5%"):
        lk.plan("3%", daily_units=2000, no_worse_than=0.05)
