"""The verdict's rule, its words, and the checks that feed it."""

import numpy as np
import pytest
from helpers import codes, column, compare, textbook, verdict
from pytest import approx
from scipy import stats

import likelier as lk

TWO_SITES = [(27, 1055), (45, 1057)]


@pytest.mark.parametrize(
    ("pairs", "options", "expected"),
    [
        (TWO_SITES, {}, ("continue", None)),
        (TWO_SITES, {"single_look": True}, ("winner", "B")),
        (TWO_SITES, {"max_error": "5%"}, ("safe", "B")),
        (TWO_SITES, {"max_error": 0.01}, ("continue", None)),
        # B's loss is 4.59e-5, and the common rate 3.41%.
        (TWO_SITES, {"threshold": 4.6e-5}, ("safe", "B")),
        (TWO_SITES, {"threshold": "0.000045"}, ("continue", None)),
        (TWO_SITES, {"threshold": "0.14%"}, ("safe", "B")),
        (TWO_SITES, {"threshold": "0.13%"}, ("continue", None)),
        ([(600, 10_000), (400, 10_000)], {}, ("winner", "A")),
        ([(600, 10_000), (400, 10_000)], {"lower_is_better": True}, ("winner", "B")),
        ([(8502, 44_700), (8279, 45_489)], {}, ("safe", "A")),
        # Both are under the threshold, and B is a little ahead.
        ([(5e7, 1e9), (50_001_000, 1e9)], {}, ("safe", "A")),
        # B and C cannot be told apart, but nothing is lost by taking either.
        ([(4e7, 1e9), (5e7, 1e9), (50_001_000, 1e9)], {}, ("winner", "C")),
        ([(400, 10_000), (600, 10_000), (605, 10_000)], {}, ("leader", "C")),
        ([(400, 10_000), (600, 10_000), (900, 10_000)], {}, ("winner", "C")),
        # The prior would decide these.
        ([(0, 1000), (0, 10)], {"split": "any"}, ("continue", None)),
        ([(50, 1000), (0, 1)], {"split": "any"}, ("continue", None)),
        ([(0, 1000), (1, 1000), (0, 1000)], {}, ("continue", None)),
        ([(0, 3), (3, 3)], {"single_look": True, "max_error": "5%"}, ("continue", None)),
        ([(0, 0), (0, 0)], {}, ("continue", None)),
        ([(0, 0), (50, 1000), (50, 1000)], {}, ("invalid", None)),
    ],
)
def test_the_rule(pairs, options, expected):
    assert verdict(textbook(*pairs, **options)) == expected


def test_five_pages_have_a_leader(five_pages):
    result = lk.compare(five_pages)
    assert verdict(result) == ("leader", "C")
    assert result.verdict.summary.startswith("Switch to C now")
    assert "whether E is better yet" in result.verdict.summary


def test_retention_and_churn_get_one_verdict():
    retention = compare((950, 1000), (940, 1000))
    churn = compare((50, 1000), (60, 1000), lower_is_better=True)
    assert "B seems to lower the rate" in retention.verdict.summary
    assert "B seems to raise the rate" in churn.verdict.summary
    assert churn.verdict.summary.split(").")[1] == retention.verdict.summary.split(").")[1]
    assert churn.verdict.threshold == retention.verdict.threshold == approx(0.001 * 0.055)
    assert column(churn, "expected_loss") == approx(column(retention, "expected_loss"), abs=1e-12)


def test_a_safe_choice_claims_no_win_and_says_what_proof_would_take():
    result = textbook(*TWO_SITES, max_error="5%")
    assert "claim no win" in result.verdict.summary
    assert f"about {result.verdict.more_units:,} more units" in result.verdict.summary
    assert not any(column(result, "proven"))


@pytest.mark.parametrize("won", [3000, 3060, 3200, 3600])
def test_a_verdict_is_three_sentences(won):
    summary = compare((3000, 100_000), (won, 100_000)).verdict.summary
    _, expected, risked = summary.split(". ")
    assert "95% likely" in expected
    assert "expected loss" in risked


def test_the_textbooks_figures_stay_in_sight():
    result = compare((27, 1055), (45, 1057))
    face, pooled = result.to_dict()["metrics"][0]["face_value"], result.metrics[0].variants[1]
    assert (face["variant"], face["prob_best"]) == ("B", approx(0.983992897))
    assert 0 < pooled.lift < face["lift"]
    assert "98.4% chance of being the best" in " ".join(str(result).split())


@pytest.mark.parametrize("other", [1, 9])
@pytest.mark.parametrize("units", [300, 2000, 30_000, 10**6])
def test_the_first_proof_of_two_variants_has_an_interval_clear_of_zero(units, other):
    for won in np.arange(0.1 * units, units, max(units**0.5 // 20, 1)).round():
        variant = (
            compare((0.1 * units * other, units * other), (won, units), split="any")
            .metrics[0]
            .variants[1]
        )
        if variant.proven:
            break
    assert variant.lift_interval[0] > 0


def test_a_single_look_shares_its_bound_among_the_comparisons():
    three = compare(*TWO_SITES, (27, 1055), single_look=True)  # z = 2.15, against 2.24
    assert not any(column(three, "proven"))


def test_a_starved_variant_is_never_chosen_but_counts_in_the_loss():
    result = compare((400, 10_000), (600, 10_000), (20, 20), split="any", pooling="none")
    assert verdict(result) == ("leader", "B")
    assert column(result, "proven") == [False, True, False]
    assert column(result, "expected_loss")[1] == approx(21 / 22 - 601 / 10_002, abs=1e-6)
    assert codes(result) == ["too_little_data"]
    assert "'C'" in result.checks[0].message


def test_no_finish_is_forecast_while_a_variant_gets_no_traffic():
    result = compare((500, 10_000), (700, 10_000), (0, 0), split="any", pooling="none")
    assert (result.verdict.status, result.verdict.more_units) == ("leader", None)


def test_no_win_is_claimed_against_the_posterior():
    pairs = (5, 1000), (3000, 100_000)
    assert verdict(compare(*pairs, split="any")) == ("winner", "B")
    misled = compare(*pairs, split="any", prior=(51, 51))
    assert misled.verdict.status not in ("winner", "leader")
    assert codes(misled) == ["prior_conflict"]
    assert codes(compare(*pairs, split="any", prior=(3, 97))) == []


def test_a_lone_winner_that_pooling_discounts_is_flagged():
    result = compare(*[(50, 1000)] * 99, (112, 1000), pooling="partial")
    assert verdict(result) == ("winner", "V99")
    assert codes(result) == ["pooling_disagrees"]


def test_likely_slips_are_flagged():
    assert codes(compare((100, 1000), (120, 1000), threshold=0.1)) == ["large_threshold"]
    assert codes(lk.compare({"new": (80, 1000), "control": (50, 1000)})) == ["control_assumed"]


def test_five_expected_outcomes_are_enough():
    assert codes(compare((3, 700), (7, 700))) == []
    result = compare((2, 700), (3, 700))
    assert codes(result) == ["too_little_data"]
    assert result.verdict.more_units == 1400


def test_a_split_mismatch_shows_the_numbers_and_proves_nothing():
    result = compare((450, 9000), (120, 1000))
    assert verdict(result) == ("invalid", None)
    assert [(check.code, check.level) for check in result.checks] == [("split_mismatch", "error")]
    assert column(result, "prob_best")[1] > 0.99
    assert not any(column(result, "proven"))


@pytest.mark.parametrize("split", ["A=90,B=10", "b = 10%, a = 90%", {"A": 9, "B": 1}, "any"])
def test_a_planned_split_passes(split):
    assert verdict(compare((450, 9000), (120, 1000), split=split)) == ("winner", "B")


@pytest.mark.parametrize("extra", [470, 472, 474, 476])
def test_at_a_single_look_the_split_check_is_a_chi_square_test_at_one_in_a_thousand(extra):
    mismatch = stats.chisquare([10_000, 10_000 + extra]).pvalue < 0.001
    result = compare((50, 10_000), (50, 10_000 + extra), single_look=True)
    assert (codes(result) == ["split_mismatch"]) == mismatch


def test_the_split_check_is_exact_on_few_units():
    plan = "A=999,B=1"  # one of twenty in B has a chance of 2%; the chi-square test says 4e-12
    assert "split_mismatch" not in codes(compare((1, 19), (0, 1), split=plan, single_look=True))
    assert "split_mismatch" in codes(compare((1, 17), (0, 3), split=plan, single_look=True))
    assert "split_mismatch" in codes(compare((1, 15), (0, 5), split=plan))


def test_a_planned_variant_with_no_rows_is_a_mismatch():
    result = compare((50, 1000), (50, 1000), split="A=1,B=1,C=1")
    assert "C has 0 units" in result.checks[0].message


def test_classical_figures_stand_beside_ours(five_pages):
    two = compare(*TWO_SITES, classical=True)
    assert column(two, "p_value") == [None, approx(0.0315, abs=5e-5)]
    rate = 45 / 1057
    normal = stats.norm.interval(0.95, rate, (rate * (1 - rate) / 1057) ** 0.5)
    assert column(two, "confidence_interval")[1] == approx(list(normal))
    table = [(won, tried - won) for won, tried in five_pages.values()]
    overall = lk.compare(five_pages, classical=True).metrics[0].p_value
    assert overall == approx(stats.chi2_contingency(table).pvalue)
    assert column(compare(*TWO_SITES), "p_value") == [None, None]
