"""Seeded simulations of tests that are looked at every day."""

import numpy as np
import pytest
from helpers import compare

from likelier.analysis.models import enough_data
from likelier.stats.counts import Counts
from likelier.stats.evidence import Evidence
from likelier.stats.summaries import Moments


def looks(random, rates, daily, days):
    """Each day's running successes and units."""
    daily = np.broadcast_to(daily, len(rates))
    successes = random.binomial(daily, rates, (days, len(rates))).cumsum(axis=0)
    return zip(successes, np.outer(np.arange(1, days + 1), daily), strict=True)


def share_with_proof(rates, daily, days, runs, single_look=False):
    """The share of runs in which anything is ever proven, the control's win included."""
    random, everyone = np.random.default_rng(1), list(range(len(rates)))

    def proves(successes, units):
        counts = Counts(successes * 1.0, units * 1.0)
        evidence = Evidence(counts, [True] * len(rates), single_look)
        return any(evidence.proves(x, 0, sign) for x in everyone for sign in (1, -1))

    return np.mean(
        [any(proves(*x) for x in looks(random, rates, daily, days)) for _ in range(runs)]
    )


@pytest.mark.parametrize(
    ("variants", "daily", "days", "runs"),
    [(2, 1000, 14, 2000), (27, 1000, 14, 600), (2, [1800, 200], 14, 1000), (2, 1000, 365, 200)],
)
def test_identical_variants_are_seldom_proven_different(variants, daily, days, runs):
    assert share_with_proof([0.03] * variants, daily, days, runs) <= 0.05


def test_a_single_look_errs_one_time_in_twenty():
    assert share_with_proof([0.03] * 2, 14_000, 1, 10_000, single_look=True) == pytest.approx(
        0.05, abs=0.007
    )


def test_a_lift_of_30_percent_is_proven_within_two_weeks():
    random = np.random.default_rng(2)

    def proven(successes, units):
        return compare(*zip(successes, units, strict=True)).metrics[0].variants[1].proven

    runs = [any(proven(*x) for x in looks(random, [0.03, 0.039], 1000, 14)) for _ in range(400)]
    assert np.mean(runs) >= 0.75


@pytest.mark.parametrize(
    ("pairs", "options"),
    [
        ([(30, 1000), (38, 1000)], {}),
        ([(300, 10_000), (300, 10_000)], {}),
        ([(30, 1000), (38, 1000)], {"max_error": "2%"}),
        ([(27, 1055), (46, 1057)], {"pooling": "none"}),
        ([(270, 10_000), (330, 10_000)], {}),  # safe, so the forecast is of proof
    ],
)
def test_about_half_of_the_tests_that_go_on_end_by_the_forecast(pairs, options):
    result, random = compare(*pairs, **options), np.random.default_rng(3)
    now, truths = result.verdict, zip(*result.draws(150, seed=1).values(), strict=True)
    won, tried = np.array(pairs).T
    daily = now.more_units // 2 // 8  # eight looks by the forecast

    def ends_in_time(rates):
        later = (
            compare(*zip(won + more_won, tried + more_tried, strict=True), **options)
            for more_won, more_tried in looks(random, rates, daily, 8)
        )
        return any(x.verdict.status not in (now.status, "continue") for x in later)

    assert 0.3 <= np.mean([ends_in_time(rates) for rates in truths]) <= 0.7


@pytest.mark.parametrize("shares", [(1000, 1000), (1800, 200)])
@pytest.mark.parametrize("orders", ["lognormal", "pareto"])
def test_skewed_revenue_is_seldom_proven_different(orders, shares):
    random = np.random.default_rng(4)

    def running_figures(daily):
        size = (14, daily)
        order = (
            random.lognormal(3, 1.2, size)
            if orders == "lognormal"
            else 10 + 10 * random.pareto(1.5, size)
        )
        values = order * (random.random(size) < 0.02)
        units = daily * np.arange(1, 15)
        mean = values.sum(axis=1).cumsum() / units
        variance = ((values**2).sum(axis=1).cumsum() - units * mean**2) / (units - 1)
        return np.stack([units, mean, variance, (values > 0).sum(axis=1).cumsum()])

    def ever_proven():
        for units, mean, variance, buyers in np.stack([*map(running_figures, shares)]).T:
            moments = Moments(units, mean, variance, mean, buyers)
            evidence = Evidence(moments, enough_data(moments), single_look=False)
            if evidence.proves(1, 0, 1) or evidence.proves(0, 1, 1):
                return True
        return False

    assert np.mean([ever_proven() for _ in range(500)]) <= 0.05


def test_more_but_smaller_orders_are_not_crowned():
    random = np.random.default_rng(5)

    def figures(buying, cheap):
        orders = np.where(random.random(100_000) < cheap, 1, random.lognormal(3, 0.5, 100_000))
        values = orders * (random.random(100_000) < buying)
        return len(values), values.mean(), values.std(ddof=1)

    # B adds a tier at 1 and sells more orders, for 9% less in all.
    runs = [compare(figures(0.03, 0), figures(0.0525, 0.5), kind="revenue") for _ in range(40)]
    assert not any(run.verdict.choice == "B" for run in runs)
