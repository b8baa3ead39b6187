"""Metrics that must not get worse."""

import numpy as np
import polars as pl
import pytest
from helpers import codes, column, textbook, verdict
from pytest import approx

import likelier as lk


def analyze(bought, stayed, units=100_000, **options):
    data = {"group": list("ABC")[: len(bought)], "bought": bought, "stayed": stayed, "n": units}
    options = {"variant": "group", "metric": "bought", "guardrail": "stayed"} | options
    return lk.analyze(pl.DataFrame(data), trials="n", **options)


def test_a_cleared_guardrail_changes_nothing():
    assert verdict(analyze([3000, 3600], [40_000, 39_900])) == ("winner", "B")


def test_proven_harm_leaves_the_control():
    result = analyze([3000, 3600], [40_000, 36_000])
    assert verdict(result) == ("safe", "A")
    assert codes(result) == ["guardrail_harmed"]
    assert "ruled" in str(result)


def test_losses_are_taken_over_the_rest():
    result = analyze([3000, 3100, 4000], [40_000, 40_000, 30_000], pooling="none")
    rest = textbook((3000, 100_000), (3100, 100_000))
    assert column(result, "expected_loss") == approx([*column(rest, "expected_loss"), None])
    assert verdict(result) == verdict(rest)


def test_a_doubt_holds_the_verdict_and_names_the_guardrail():
    result = analyze([30, 90], [400, 395], units=1000)
    assert verdict(result) == ("continue", None)
    assert "guardrail stayed by more than 5%" in result.verdict.summary
    assert verdict(analyze([30, 90], [400, 395], 1000, guardrail_margin="20%")) == ("winner", "B")


@pytest.mark.parametrize("stayed", [[95_000, 94_900], [95_000, 94_800], [95_000, 94_000]])
def test_retention_and_churn_guard_alike(stayed):
    churn = analyze([3000, 3600], [100_000 - x for x in stayed], lower_is_better="stayed")
    assert verdict(churn) == verdict(analyze([3000, 3600], stayed))


@pytest.mark.parametrize(
    ("harm", "ships", "ruled_out"), [(0, (0.8, 1), (0, 0.05)), (0.1, (0, 0.05), (0.5, 1))]
)
def test_daily_looks(harm, ships, ruled_out):
    random, outcomes = np.random.default_rng(0), []
    for _ in range(40):
        bought = random.binomial(2000, [0.03, 0.039], (7, 2)).cumsum(axis=0)
        stayed = random.binomial(2000, [0.4, 0.4 * (1 - harm)], (7, 2)).cumsum(axis=0)
        for day in range(7):
            result = analyze(bought[day], stayed[day], 2000 * (day + 1))
            if result.verdict.choice:
                break
        outcomes.append((result.verdict.choice == "B", "guardrail_harmed" in codes(result)))
    shipped, vetoed = np.mean(outcomes, axis=0)
    assert ships[0] <= shipped <= ships[1]
    assert ruled_out[0] <= vetoed <= ruled_out[1]


def with_amounts(control, variant, **options):
    """B sells far more, and each variant has these values of a guardrail where lower is better."""
    data = {
        "group": ["A"] * 2000 + ["B"] * 2000,
        "bought": [1] * 100 + [0] * 1900 + [1] * 300 + [0] * 1700,
        "slow": np.concatenate([np.resize(control, 2000), np.resize(variant, 2000)]),
    }
    options |= {"guardrail": "mean:slow", "lower_is_better": "slow"}
    return lk.analyze(pl.DataFrame(data), variant="group", metric="bought", **options)


def test_a_guardrail_that_is_all_zero_in_one_variant_still_speaks():
    assert verdict(with_amounts([0], [1, 3])) == ("safe", "A")
    assert verdict(with_amounts([0, 2], [0])) == ("winner", "B")


def test_a_cap_does_not_hide_harm():
    usual = np.resize([90, 110], 125)
    assert with_amounts(usual, [*usual[1:], 5000], cap="99%").verdict.choice != "B"


def test_a_guardrail_that_could_never_clear_is_refused():
    with pytest.raises(lk.InputError, match="--assume-model"):
        analyze([3000, 3600], [40_000, 39_900], guardrail="count:stayed")


def test_one_wild_value_in_the_control_excuses_no_harm():
    random, is_b = np.random.default_rng(1), np.arange(4000) % 2
    wait = random.gamma(2, 100, 4000) * (1 + 3 * is_b)
    wait[0] = 1.7e9
    bought = random.random(4000) < 0.1 + 0.1 * is_b
    rows = pl.DataFrame({"variant": is_b, "bought": bought, "wait": wait})
    options = {"metric": "bought", "guardrail": "mean:wait", "lower_is_better": "wait"}
    assert lk.analyze(rows, **options, guardrail_margin="50%").verdict.reason == "guardrail_pending"
