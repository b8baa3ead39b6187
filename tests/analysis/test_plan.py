"""The planner, against the real rule and against the textbook."""

import json

import numpy as np
import pytest
from commands import run
from pytest import approx
from real_rule import by_both_rules, forecast_over_plan, real_verdict
from reference_pooling import DenseMeans
from scipy import optimize, stats

import likelier as lk
from likelier.analysis.plan.rule import STATUSES, Look, verdicts
from likelier.stats.pooling.risk import pooled_risk


@pytest.mark.parametrize(
    ("figures", "options", "runs"),
    [
        (("3%", "10%", 8000), {}, 100),
        (("2%", "50%", 400), {"lower_is_better": True}, 100),
        (("30%", "30%", 40), {"max_error": "5%"}, 100),
        (("60%", "1%", 2000), {"threshold": 0.003}, 100),  # often the control is safe too
        ((-20, "30%", 12), {"sd": 10}, 100),
        (("3%", "30%", 4500), {"variants": 3}, 10),
        ((20, "10%", 12_000), {"sd": 60, "variants": 4}, 10),
    ],
)
def test_the_quick_rule_stops_when_the_real_one_does(figures, options, runs):
    design = lk.plan(*figures, **options, days=60).design
    (real, quick), choices = by_both_rules(design, runs)
    assert quick.mean() == approx(real.mean(), rel=0.05)
    assert (choices[0] == choices[1]).mean() >= 0.98


@pytest.mark.parametrize(("variants", "sd"), [(2, None), (2, 0.3), (3, None)])
def test_the_quick_rule_proves_what_the_real_one_does(variants, sd):
    design = lk.plan("10%", "30%", 600 * variants, variants=variants, sd=sd, days=30).design
    (real, quick), choices = by_both_rules(design, 60, until_proof=True)
    assert real.max() < 30
    assert (quick.tolist(), choices[1].tolist()) == (real.tolist(), choices[0].tolist())


@pytest.mark.parametrize(
    ("baseline", "lift", "options"),
    [
        ("10%", None, {"no_worse_than": "20%"}),
        ("10%", "-50%", {"no_worse_than": 0.02}),
        (20, "-5%", {"no_worse_than": "10%", "sd": 30, "lower_is_better": True}),
        ("10%", None, {"no_worse_than": "25%", "variants": 3}),
    ],
)
def test_a_plan_to_do_no_harm_follows_the_real_rule(baseline, lift, options):
    design = lk.plan(baseline, lift, 1200, **options, days=60).design
    (real, quick), choices = by_both_rules(design, 40)
    assert real.max() < 60
    assert quick.mean() == approx(real.mean(), rel=0.03)
    assert ((choices[0] == 0) == (choices[1] == 0)).all()


def test_a_plan_with_harm_at_the_margin_seldom_ships():
    planned = lk.plan("10%", "-5%", 20_000, no_worse_than="5%", days=100)
    assert 0 < planned.by_day[-1].wrong < 0.05
    assert "wrongly shipped" in planned.render("markdown")


def test_the_quick_rule_tells_a_leader_from_a_winner():
    design = lk.plan("3%", "50%", 30_000, variants=3).design
    won = np.array([[300, 450, 445], [300, 450, 300], [450, 300, 310], [300, 380, 300], [300] * 3])
    look = Look(10_000, won.T / 10_000, won.T / 10_000 * (1 - won.T / 10_000))
    real = [real_verdict(design, look, run).status for run in range(len(won))]
    assert set(real) == set(STATUSES)
    assert [STATUSES[x] for x in verdicts(design, look, np.ones(len(won), bool))[0]] == real


@pytest.mark.parametrize("values", [[-0.5, 0, 0.4], [-1, 0, 0.2, 0.5, 3], [-1, 0, 0, 1, 1, 2]])
def test_the_quick_pooled_risk_is_near_the_exact_one(values):
    exact = lk.compare({i: (10**6, x, 1000) for i, x in enumerate(values)}).metrics[0].variants[-1]
    loss, error = (
        pooled_risk(np.c_[values], np.full(1, 6), np.ones(1), as_chance)[0].item()
        for as_chance in (False, True)
    )
    assert (loss, error) == approx((exact.expected_loss, 1 - exact.prob_best), rel=0.07)


def test_a_plan_sums_up_independent_runs_of_the_real_rule():
    plan = lk.plan("30%", "5%", 2000, max_error="15%", days=40)
    (days, _), (choices, _) = by_both_rules(plan.design, 600)
    assert plan.days_to_safe.median == approx(np.median(days), abs=1)
    assert plan.days_to_safe.p90 == approx(np.quantile(days, 0.9), abs=1)
    assert plan.by_day[4].safe == approx((days <= 5).mean(), abs=0.04)
    assert plan.prob_wrong_choice == approx((choices[choices >= 0] == 0).mean(), abs=0.025)
    assert plan.loss == approx(0.015 * plan.prob_wrong_choice)
    assert sum(each.chance for each in plan.verdicts) == approx(1)
    assert plan.verdicts[-1].chance == approx(1 - plan.by_day[-1].safe)


def test_one_look_has_the_chances_of_its_z_score():
    plan = lk.plan(100, "1%", 20_000, sd=70, max_error="5%", days=1)
    # The z-score at which two variants' P(best) is 95%, by a dense grid.
    score, bound = (
        1 / (70 * (2 / 10_000) ** 0.5),
        optimize.brentq(
            lambda z: DenseMeans([0, z * 2**0.5], [1, 1], True, most=8).prob_above(1, 0) - 0.95,
            2,
            4,
            xtol=0.01,
        ),
    )
    wrong, right = stats.norm.cdf([-bound - score, score - bound])
    assert plan.by_day[0].safe == approx(wrong + right, abs=0.01)
    assert plan.by_day[0].wrong == approx(wrong, abs=0.0015)


@pytest.mark.parametrize(
    ("figures", "options"),
    [
        (("3%", "15%", 1000), {}),
        (("40%", "5%", 400), {}),
        ((20, "10%", 200), {"sd": 60}),
        (("3%", "20%", 1500), {"variants": 3}),
    ],
)
def test_the_verdicts_forecast_is_of_the_order_of_the_plans_median(figures, options):
    plan = lk.plan(*figures, **options)
    design, truth = plan.design, plan.design.truth[:, None]
    # A test that is half way to its next median, and shows just the planned lift. The verdict
    # puts part of that down to luck, so it expects a longer test than the plan does.
    for days, status in ((plan.days_to_safe, "continue"), (plan.days_to_proof, "safe")):
        total = days.median * design.daily_units
        share = 0.5 if status == "continue" else (1 + plan.days_to_safe.median / days.median) / 2
        units = int(share * total / design.variants)
        said = real_verdict(design, Look(units, truth, truth * 0 + (design.sd or 0) ** 2), 0)
        assert said.status == status
        assert 1 / 1.5 < (units * design.variants + said.more_units) / total < 3
    # And tests as they really come, with their noise.
    if not options:
        assert 1 / 1.5 < forecast_over_plan(plan, "safe", 0.75, 300) < 4
        assert 1 / 1.5 < forecast_over_plan(plan, "proof", 1, 300) < 4


def test_a_test_too_small_to_end_says_so():
    plan = lk.plan("0.1%", "5%", 3, days=100)
    assert (plan.days_to_safe.median, plan.days_to_proof.p90, plan.loss) == (None, None, None)
    assert "A safe choice will probably take over 100 days." in plan.render("markdown")
    assert json.loads(plan.render("json"))["verdicts"][-1] == {"status": "continue", "chance": 1}


def test_a_plan_is_repeatable_and_reads_shares_either_way():
    plan = lk.plan("3%", "50%", 2000)
    assert plan == lk.plan(0.03, 0.5, 2000) != lk.plan(0.03, 0.5, 2000, seed=1)
    assert plan.by_day != lk.plan(0.03, 0.5, 2000, seed=1).by_day


@pytest.mark.parametrize(
    ("figures", "options", "words"),
    [
        (("0%", "10%", 100), {}, "above 0% and below 100%"),
        ((3, "10%", 100), {}, "--sd"),
        (("many", "10%", 100), {}, "--baseline takes a number"),
        (("95%", "10%", 100), {}, "from 95% to 104.5%"),
        (("3%", 10, 100), {}, "Did you mean 10%"),
        (("3%", "0%", 100), {}, "smallest change"),
        (("3%", "-10%", 100), {}, "--lower-is-better"),
        (("3%", "10%", 0), {}, "--daily-units"),
        (("3%", "10%", 2.5), {}, "--daily-units"),
        (("3%", "10%", float("nan")), {}, "--daily-units"),
        (("3%", "10%", 100), {"variants": 1}, "--variants"),
        (("3%", "10%", 100), {"days": 10**6}, "--days"),
        (("3%", "10%", 100), {"threshold": 1}, "Did you mean 1%"),
        (("3%", "10%", 100), {"threshold": "1%", "max_error": "1%"}, "Give one"),
        ((20, "10%", 100), {"sd": 0}, "--sd"),
        ((0, "10%", 100), {"sd": 1}, "cannot be 0"),
    ],
)
def test_an_impossible_test_is_refused(figures, options, words):
    with pytest.raises(lk.InputError, match=words):
        lk.plan(*figures, **options)


def test_the_command_passes_on_its_options():
    done = run(
        "plan --baseline -20 --sd 30 --lift -25% --lower-is-better --daily-units 900 --variants 3 "
        "--max-error 2% --days 9 --seed 4 --format json"
    )
    options = {"variants": 3, "max_error": "2%", "days": 9, "seed": 4}
    expected = lk.plan(-20, "25%", 900, sd=30, lower_is_better=True, **options)
    assert json.loads(done.stdout) == expected.to_dict()
    assert expected.design.improved == -25
