"""Comparison within periods, against regression on the rows and the classical formulas."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import codes, column, message, textbook, verdict
from periods_of import evaluate, of_rates, of_rows, of_summaries, with_metric
from pytest import approx
from scipy import stats

import likelier as lk
from likelier.stats.periods.joint import JointNormal
from likelier.stats.pooling.spread import SpreadPrior
from likelier.stats.summaries import Categories, Totals

# B's share ramps up as the base rate falls from 6% to 2%. B is a fifth better in every period.
RAMP_UNITS = np.array([[45_000, 5_000], [25_000, 25_000], [5_000, 45_000]])
RAMP_RATES = np.outer([0.06, 0.04, 0.02], [1, 1.2])
RAMP = (RAMP_UNITS * RAMP_RATES).round(), RAMP_UNITS


def rows(seed, shares, size, effects, deviations):
    """Units in periods of these shares, whose levels differ widely."""
    random = np.random.default_rng(seed)
    period = np.repeat(range(len(shares)), size)
    variant = np.concatenate([random.choice(len(effects), size, p=own) for own in shares])
    value = (
        20
        + 5 * np.sin(period)
        + random.normal(effects, deviations, (len(period), len(effects)))[
            range(len(period)), variant
        ]
    )
    return period, variant, value


SHARES = [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.1, 0.2, 0.7], [0, 0.5, 0.5]]
ROWS = rows(1, SHARES, 2000, [0, 0.1, 0.15], [1, 2, 3])


def test_a_ramp_up_that_reverses_the_summed_counts_is_read_rightly():
    summed = textbook(*zip(*(x.sum(axis=0) for x in RAMP), strict=True))
    assert verdict(summed) == ("winner", "A")
    result = evaluate(of_rates(*RAMP), pooling="none")
    assert verdict(result) == ("winner", "B")
    assert column(result, "lift")[1] == approx(0.2, abs=1e-3)
    assert column(result, "observed") == column(summed, "observed")
    assert "y (within 3 periods)" in result.render()
    assert result.to_dict()["metrics"][0]["periods"] == 3


def test_two_rates_match_mantel_and_haenszel():
    won, units = (
        np.array([[50, 9], [41, 52], [4, 30]]),
        np.array([[900, 100], [800, 800], [90, 700]]),
    )
    total, rate = units.sum(axis=1), won.sum(axis=1) / units.sum(axis=1)
    weights = units.prod(axis=1) / total
    excess = (won[:, 1] - units[:, 1] * rate).sum()
    statistic = excess**2 / (weights * rate * (1 - rate) * total / (total - 1)).sum()
    result = evaluate(of_rates(won, units))
    assert column(result, "p_value") == [None, approx(stats.chi2.sf(statistic, 1))]
    assert result.metrics[0].p_value == approx(stats.chi2.sf(statistic, 1))
    middles = np.mean(column(result, "confidence_interval"), axis=1)
    assert middles == approx(np.average(won / units, axis=0, weights=weights))


def test_means_match_a_regression_on_the_rows_with_robust_errors():
    period, variant, value = ROWS
    design = np.c_[np.eye(3)[variant][:, 1:], np.eye(4)[period]]
    influence = np.linalg.pinv(design)
    fitted = influence @ value
    covariance = (influence * (value - design @ fitted) ** 2) @ influence.T
    result = evaluate(of_rows(*ROWS), pooling="none")
    estimate = np.array(column(result, "estimate"))
    assert estimate[1:] - estimate[0] == approx(fitted[:2])
    draws = result.draws(200_000, seed=1)
    gaps = np.cov([draws["B"] - draws["A"], draws["C"] - draws["A"]])
    assert gaps == approx(covariance[:2, :2], rel=0.08)


@pytest.mark.parametrize("lower", [(), ("y",)])
@pytest.mark.parametrize("offset", [0, -45])
def test_every_figure_agrees_with_the_draws(lower, offset):
    period, variant, value = ROWS
    result, sign = (
        evaluate(of_rows(period, variant, value + offset), lower, control=1),
        -1 if lower else 1,
    )
    draws = np.array([*result.draws(400_000, seed=2).values()])
    good = sign * draws
    assert column(result, "prob_best") == approx((good == good.max(axis=0)).mean(axis=1), abs=3e-3)
    assert column(result, "expected_loss") == approx((good.max(0) - good).mean(1), abs=5e-4)
    assert column(result, "interval") == approx(np.quantile(draws, [0.025, 0.975], 1).T, abs=2e-3)
    assert column(result, "prob_beats_control")[0] == approx((good[0] > good[1]).mean(), abs=3e-3)
    lifts = (draws[2] - draws[1]) / abs(draws[1])
    low, high = column(result, "lift_interval")[2]
    ends = [low, column(result, "lift")[2], high]
    assert ends == approx(np.quantile(lifts, [0.025, 0.5, 0.975]), abs=1e-4)
    assert result.prob_better("C", "B", "0.2%") == approx((sign * lifts > 0.002).mean(), abs=3e-3)
    assert result.prob_better("C", "A", -0.1) == approx((good[2] - good[0] > -0.1).mean(), abs=3e-3)


def test_a_control_near_zero_has_no_lift_and_a_relative_margin_takes_its_size():
    period, variant, value = ROWS
    level = column(evaluate(of_rows(*ROWS)), "estimate")[0]
    result = evaluate(of_rows(period, variant, value - level))
    assert column(result, "lift") == [None] * 3
    a, b, _ = result.draws(400_000, seed=3).values()
    assert result.prob_better("B", "A", "300%") == approx((b > a + 3 * abs(a)).mean(), abs=3e-3)


@pytest.mark.parametrize("variants", [3, 8])
def test_the_lattice_matches_scipys_normal_integrals(variants):
    random = np.random.default_rng(variants)
    factors = random.normal(size=(variants, variants + 2))
    mean, covariance = random.normal(size=variants), factors @ factors.T
    expected = []
    for own in np.eye(variants):
        gaps = (np.eye(variants) - own)[own == 0]
        normal = stats.multivariate_normal(gaps @ mean, gaps @ covariance @ gaps.T, seed=1)
        expected.append(normal.cdf(np.zeros(variants - 1)))
    assert JointNormal(mean, covariance).decide(0, False).prob_best == approx(expected, abs=1e-3)


def test_one_period_is_close_to_the_exact_comparison():
    won, units = [280, 310, 325], [10_000, 10_000, 10_000]
    within = evaluate(of_rates([won], [units]), pooling="none")
    exact = textbook(*zip(won, units, strict=True), pooling="none")
    assert column(within, "estimate") == approx(column(exact, "estimate"))
    assert column(within, "prob_best") == approx(column(exact, "prob_best"), abs=2e-3)
    assert column(within, "expected_loss") == approx(column(exact, "expected_loss"), rel=0.01)
    assert within.verdict.more_units == approx(exact.verdict.more_units, rel=0.01)


def test_one_period_of_few_values_has_students_interval():
    variant, value = np.repeat([0, 1], 6), np.array([3, 5, 4, 9, 1, 6, 8, 7, 12, 5, 9, 30.0])
    result = evaluate(of_rows(0 * variant, variant, value), pooling="none")
    expected = stats.ttest_1samp(value[6:], 0).confidence_interval()
    assert column(result, "interval")[1] == approx(expected)


def test_units_and_offsets_change_no_chance():
    period, variant, value = ROWS
    plain, moved = (evaluate(of_rows(period, variant, x)) for x in (value, 100 * value + 1e9))
    assert column(moved, "prob_best") == approx(column(plain, "prob_best"), abs=1e-5)


def test_retention_and_churn_get_one_verdict():
    won, units = (RAMP[0] / 10).round(), RAMP[1] / 10
    kept, lost = evaluate(of_rates(units - won, units)), evaluate(of_rates(won, units), ["y"])
    assert verdict(kept) == verdict(lost)
    assert kept.verdict.threshold == approx(lost.verdict.threshold)
    assert column(kept, "expected_loss") == approx(column(lost, "expected_loss"))


def test_thousands_of_pairs_are_a_paired_test():
    random = np.random.default_rng(4)
    pairs = random.normal(0, 50, (2000, 1)) + random.normal([0, 0.05], 1, (2000, 2))
    result = evaluate(of_rows(np.arange(4000) // 2, np.arange(4000) % 2, pairs.ravel()))
    assert column(result, "p_value")[1] == approx(stats.ttest_rel(*pairs.T).pvalue, rel=0.02)


def test_before_and_after_is_no_comparison():
    result = evaluate(of_rates([[300, 0], [0, 600]], [[9000, 0], [0, 9000]]))
    assert verdict(result) == ("continue", None)
    assert "no variant shares a period with the control" in result.verdict.summary
    assert codes(result) == ["not_comparable"]
    assert column(result, "prob_best") == column(result, "p_value") == [None, None]


def test_a_variant_seen_only_alone_is_left_out_and_the_verdict_says_so():
    won, units = [[300, 420, 0], [0, 0, 900]], [[9000, 9000, 0], [0, 0, 9000]]
    result, pair = (
        evaluate(of_rates(won, units), pooling="none"),
        evaluate(of_rates([[300, 420]], [[9000] * 2]), pooling="none"),
    )
    assert verdict(result) == ("winner", "B")
    assert "leaves out 'C'" in result.verdict.summary
    for key in ("estimate", "prob_best", "expected_loss", "lift", "prob_beats_control"):
        assert column(result, key) == approx([*column(pair, key), None])
    assert json.loads(result.render("json"))["checks"][0]["code"] == "not_comparable"
    assert [*result.draws(5)] == ["A", "B"]
    with pytest.raises(lk.InputError, match="no posterior for C"):
        result.prob_better("C", "A")


def test_a_variant_linked_through_another_is_estimated_but_never_proven():
    result = evaluate(
        of_rates([[500, 500, 0], [0, 800, 1200]], [[10_000, 10_000, 0], [0, 10_000, 10_000]]),
        pooling="none",
    )
    a, _, c = column(result, "estimate")
    assert c - a == approx(0.04, abs=1e-4)
    assert (*verdict(result), result.verdict.more_units) == ("safe", "C", None)
    assert column(result, "proven") == [False] * 3
    assert codes(result) == ["compared_indirectly"]


@pytest.mark.parametrize(
    ("won", "units"),
    [
        ([[300, 1], [0, 300]], [[9000, 2], [2, 9000]]),
        (
            [[300, 300, 0, 0], [0, 0, 300, 400], [0, 0, 1, 0]],
            [[9000, 9000, 0, 0], [0, 0, 9000, 9000], [1, 0, 1, 0]],
        ),
        ([[0, 0], [0, 0]], [[900, 100], [100, 900]]),
    ],
)
def test_units_with_no_counterpart_are_not_enough_data(won, units):
    result = evaluate(of_rates(won, units))
    assert verdict(result) == ("continue", None)
    assert "too_little_data" in codes(result)
    assert 0 <= np.min(column(result, "interval")) < np.max(column(result, "interval")) <= 1
    json.loads(result.render("json"))


def test_values_that_vary_only_between_periods_have_no_posterior():
    period, variant, _ = ROWS
    result = evaluate(of_rows(period, variant, 0.1 * period + 0.3))
    assert column(result, "prob_best") == [None] * 3
    assert verdict(result) == ("continue", None)


def test_a_guardrail_is_compared_within_periods():
    result = evaluate(with_metric(of_rates(*RAMP), "crash", of_rates(*RAMP)), ["crash"], ["crash"])
    assert verdict(result) == ("safe", "A")  # though B's summed crash rate is the lower
    assert "guardrail_harmed" in codes(result)
    rising = of_rates(RAMP_UNITS * [[0.1], [0.2], [0.3]], RAMP_UNITS)
    harmless = evaluate(with_metric(of_rates(*RAMP), "crash", rising), ["crash"], ["crash"])
    assert verdict(harmless) == ("winner", "B")


def test_segments_are_compared_within_their_own_periods():
    apart = [[100, 0], [0, 0], [0, 300]], [[2000, 0], [0, 0], [0, 2000]]
    parts = {"new": RAMP, "old": RAMP, "apart": apart}
    whole = of_rates(*np.sum([*parts.values()], axis=0))
    result = evaluate(replace(whole, segments={"age": {k: of_rates(*x) for k, x in parts.items()}}))
    new, _, unmatched = (segment.variants[1] for segment in result.metrics[0].segments)
    assert (new.lift, new.proven) == (approx(0.2, abs=1e-3), True)
    assert (unmatched.lift, unmatched.prob_beats_control) == (None, None)


def test_categories_shares_and_scores_are_compared_within_periods():
    mixes = np.array([[0.5, 0.3, 0.2], [0.3, 0.3, 0.4], [0, 0.2, 0.8]])  # alike in A and B
    counts, labels, scores = (
        RAMP_UNITS[..., None] * mixes[:, None],
        ["1", "2", "3"],
        np.arange(1.0, 4),
    )
    parts = [Categories(labels, x, scores) for x in counts[:2]]
    parts.append(Categories(labels[1:], counts[2, :, 1:], scores[1:]))
    result = evaluate(of_summaries("category", Categories(labels, counts.sum(0), scores), parts))
    assert column(result, "prob_best") == approx([0.5, 0.5])
    expected = np.average(mixes, axis=0, weights=RAMP_UNITS.prod(axis=1))
    for shares in column(result, "shares"):
        assert [share["estimate"] for share in shares] == approx(expected, abs=1e-4)


def test_bare_totals_need_their_model_assumed():
    parts = [Totals(total, units, False) for total, units in zip(*RAMP, strict=True)]
    experiment = of_summaries("count", Totals(*(x.sum(axis=0) for x in RAMP), False), parts)
    assert verdict(evaluate(experiment)) == ("continue", None)
    assert verdict(evaluate(experiment, assume_model=True)) == ("winner", "B")


def test_a_known_precision_is_used():
    variant = np.repeat([0, 1], 25)
    result = evaluate(of_rows(0 * variant, variant, 0.4 * variant, precision=1.0), pooling="none")
    assert column(result, "prob_best")[1] == approx(stats.norm.cdf(0.4 / (2 / 25) ** 0.5))


def test_a_covariate_that_drifts_is_not_called_unbalanced():
    experiment = of_rows(*rows(5, SHARES, 2000, [0, 0, 0], 1))

    def own_covariate(part):
        kind, summary = part.metrics["y"]
        measured = part.metrics["y"]._make((kind, replace(summary, covariate=summary)))
        periods = {name: own_covariate(x) for name, x in part.periods.items()}
        return replace(part, metrics={"y": measured}, periods=periods)

    adjusted = own_covariate(experiment)
    assert "covariate_differs" in codes(evaluate(replace(adjusted, periods={}), split="any"))
    assert "covariate_differs" not in codes(evaluate(adjusted))


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(lk.InputError, match="takes no prior"):
        evaluate(of_rates(*RAMP), prior="3,97")
    short = evaluate(of_rows(*rows(6, SHARES, 40, [0, 0, 0], 1), kind="ratio"))
    assert (short.checks[0].code, short.metrics[0].variants[1].lift) == ("short_periods", None)


def test_the_split_is_checked_against_the_stated_then_the_recorded_shares():
    recorded, even = RAMP_UNITS / 50_000, np.full((3, 2), 0.5)
    assert codes(evaluate(of_rates(*RAMP))) == codes(evaluate(of_rates(*RAMP, recorded))) == []
    assert verdict(evaluate(of_rates(*RAMP, recorded), split="A=60,B=40"))[0] == "invalid"
    assert codes(evaluate(of_rates(*RAMP, even), split="any")) == []
    wrong = evaluate(of_rates(*RAMP, even))  # though the totals are even
    assert verdict(wrong)[0] == "invalid"
    assert "In period '0', A has 45,000 units" in message(wrong, "split_mismatch")
    assert column(wrong, "proven") == [False, False]


def test_a_variant_whose_rows_were_lost_in_one_period_fails_the_split_check():
    lost = of_rates([[5, 5], [5, 0]], [[100, 100], [100, 0]], [[0.5, 0.5], [0.5, np.nan]])
    assert "split_mismatch" in codes(evaluate(lost))
    retired = of_rates([[5, 5], [5, 0]], [[100, 100], [100, 0]], [[0.5, 0.5], [1, np.nan]])
    assert "split_mismatch" not in codes(evaluate(retired))
    rounded = of_rates([[9e4] * 3], [[1e6] * 3], [[0.33] * 3])
    assert "split_mismatch" not in codes(evaluate(rounded))


@pytest.mark.parametrize(("variants", "size", "kept"), [(2, 3, 1), (5, 2, 1), (2, 20, 0.8)])
def test_the_split_check_of_many_tiny_periods(variants, size, kept):
    random = np.random.default_rng(7)
    chances = random.dirichlet([2] * variants, 2000)
    units = random.multinomial(size, chances)
    units[:, 0] = random.binomial(units[:, 0], kept)
    experiment = of_rates(random.binomial(units, 0.3), units, np.where(units, chances, np.nan))
    assert ("split_mismatch" in codes(evaluate(experiment))) == (kept < 1)


def test_drift_under_thompson_shares_seldom_breeds_a_claim():
    random, within, summed = np.random.default_rng(8), 0, 0
    for _ in range(100):
        won, units = np.zeros((2, 20, 2))
        for day, rate in enumerate(np.linspace(0.03, 0.07, 20)):
            draws = random.beta(1 + won.sum(0), 1 + (units - won).sum(0), (2000, 2))
            units[day] = random.multinomial(2000, 0.02 + 0.96 * np.eye(2)[draws.argmax(1)].mean(0))
            won[day] = random.binomial(units[day].astype(int), rate)
        experiment = of_rates(won, units)
        within += evaluate(experiment, adapted=True).verdict.status == "winner"
        summed += evaluate(replace(experiment, periods={}), split="any").verdict.status == "winner"
    assert within <= 3 and summed >= 20


@pytest.mark.parametrize(
    "options",
    [{}, {"pooling": "partial"}, {"prior": lk.LearntPrior("rate", SpreadPrior(0.003, 1), 20, 0)}],
)
def test_one_period_pools_as_the_plain_counts_do(options):
    won, units = [3000, 3150, 3230, 2990], [100_000] * 4
    within = evaluate(of_rates([won], [units]), **options)
    plain = lk.compare(dict(zip("ABCD", zip(won, units, strict=True), strict=True)), **options)
    assert within.metrics[0].pooling == plain.metrics[0].pooling != "none"
    assert column(within, "prob_best") == approx(column(plain, "prob_best"), abs=0.01)
    assert column(within, "lift")[1:] == approx(column(plain, "lift")[1:], abs=0.003)


def test_a_variant_that_was_added_is_judged_on_its_own_periods():
    """B gains half at any base rate, and C nothing. The base rate falls as C comes."""
    cells = [
        (1, "A", 6000, 8000),
        (1, "B", 9000, 8000),
        (2, "A", 400, 80),
        (2, "B", 600, 80),
        (2, "C", 400, 140),
    ]
    rows = pl.DataFrame(cells, ["week", "variant", "won", "errors"], orient="row")
    result = lk.analyze(
        rows.with_columns(views=20_000),
        metric="won",
        guardrail="errors",
        lower_is_better="errors",
        trials="views",
        period="week",
        pooling="none",
    )
    won, errors = (metric.variants[2] for metric in result.metrics)
    assert (won.lift, won.proven) == (pytest.approx(0, abs=0.01), False)
    assert (errors.lift, errors.guardrail_status) == (pytest.approx(0.75, abs=0.05), "failed")
