"""A report says what was asked, what was done and what follows, in every layout."""

import html
import re
import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from helpers import compare
from matplotlib.figure import Figure
from matplotlib.text import Text

import likelier as lk
from likelier.report.headlines import headline


@pytest.fixture
def report(tmp_path):
    """The words of a result's report, with those that stand for its charts."""

    def report(result):
        result.report(path := tmp_path / "report.html")
        body = path.read_text(encoding="utf-8").partition("<main>")[2]
        body = re.sub(r'<img src="[^"]*" alt="([^"]*)">', r" \1 ", body)
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    return report


@pytest.fixture(params=["report", "table", "markdown"])
def shown(request, report):
    """The words of a result, in each layout for people."""
    if request.param == "report":
        return report
    return lambda result: " ".join(re.sub(r"[\\|]", "", result.render(request.param)).split())


def users(share=0.5):
    random, size = np.random.default_rng(1), 6000
    new, earlier = random.random(size) < share, random.gamma(2, 10, size)
    return pl.DataFrame(
        {
            "signup_date": np.datetime64("2025-03-01") + random.integers(3, size=size),
            "variant": np.where(new, "B", "A"),
            "device": random.choice(["phone", "desk"], size),
            "bought": random.random(size) < 0.6 + 0.1 * new,
            "earlier": earlier,
            "spend": earlier + random.normal(size=size),
        }
    )


@pytest.mark.parametrize(
    ("pairs", "options", "title", "reason"),
    [
        ([(400, 10_000), (600, 10_000)], {}, "Ship B", "It is proven better"),
        ([(600, 10_000), (400, 10_000)], {}, "Keep A", "It is proven better"),
        ([(270, 10_000), (330, 10_000)], {}, "Choose B", "It is safe to stop, but claim no win"),
        ([(5e4, 1e6), (5e4, 1e6)], {"no_worse_than": "5%"}, "Ship B", "It is proven to be no more"),
        ([(20, 1000), (69, 1000), (68, 1000)], {}, "Switch to B", "It is proven better"),
        ([(27, 1055), (35, 1057)], {}, "Keep the test running", "It needs about"),
        ([(0, 5), (0, 5)], {}, "Keep the test running", "There is not enough data"),
        ([(50, 1000), (50, 2000)], {}, "Do not act on this test", "A check failed"),
    ],
)
def test_the_action_is_said_once_and_then_the_reason(report, pairs, options, title, reason):
    result = compare(*pairs, **{"split": None} | options)
    text = report(result)
    assert headline(result) == title
    assert f"{title} {reason}" in text
    assert text.count(title) == 1


def test_a_control_that_is_named_so_reads_as_one(report):
    result = lk.compare({"control": (600, 10_000), "B": (400, 10_000)})
    assert "Keep the control It is proven better than B." in report(result)


def test_a_headline_needs_no_matplotlib():
    code = "import sys, likelier.report.headlines; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_covariate_and_the_column_of_segments_are_named(shown):
    result = lk.analyze(users(), metric="spend", covariate={"spend": "earlier"}, segment="device")
    assert result.to_dict()["metrics"][0]["covariates"] == ["earlier"]
    assert "adjusted for the covariate earlier." in shown(result)
    assert "segments of device" in shown(result)


def test_a_guardrail_has_its_margin_and_each_variants_standing(shown):
    # A gap's standard error is 0.42 points: B is 4.7 of those inside the margin, and C on it.
    stayed = {"A": 9000, "B": 9100, "C": 8900, "D": 8000}
    table = pl.DataFrame({"variant": [*stayed], "stayed": [*stayed.values()]})
    table = table.with_columns(bought=1000, n=10_000)
    options = {"guardrail": "stayed", "guardrail_margin": 0.01, "trials": "n"}
    result = lk.analyze(table, metric="bought", **options)
    statuses = [variant.guardrail_status for variant in result.metrics[1].variants]
    assert statuses == [None, "passed", "undecided", "failed"]
    assert re.search(
        "margin of 1 percentage points.* B .* passed .*C .* undecided .*D .* failed", shown(result)
    )


@pytest.mark.parametrize("rows", [6000, 30])
@pytest.mark.parametrize("stray", [date(1970, 1, 1), date(2099, 1, 1)])
def test_a_stray_date_counts_but_does_not_stretch_the_charts(report, stray, rows):
    table = users().head(rows).select("signup_date", "variant", "bought")
    table[0, "signup_date"] = stray
    result = lk.analyze(table, history=True)
    assert [*result.history] == [date(2025, 3, day) for day in (1, 2, 3)]
    assert sum(variant.units for variant in result.metrics[0].variants) == rows
    assert f"skip {stray}" in report(result)


def test_a_report_says_why_it_has_no_charts_over_time(report):
    result = lk.analyze(users().select("variant", "bought"), history=True)
    assert "There are no charts over time. No column is plainly of dates." in report(result)


def test_an_invalid_test_shows_only_what_was_observed(shown):
    table = users(share=0.6)
    text = shown(lk.analyze(table, metric="bought", segment="device"))
    assert text.count("Invalid test. bought") == 2
    assert f"of {table['variant'].eq('B').sum():,}" in text
    assert not re.search(r"99\.9|near zero|interval|\+\d", text)


def test_a_chart_of_an_invalid_test_says_so():
    result = lk.analyze(users(share=0.6), metric="bought", segment="device")
    for chart in ("segment_lifts", "lifts", "prob_best", "difference", "joint"):
        getattr(lk.charts, chart)(result, ax=(figure := Figure()))
        text = " ".join(each.get_text() for each in figure.findobj(Text))
        assert "Invalid test" in text
        assert "near zero" not in text


def test_an_overview_is_grouped_with_figures_and_reasons(shown, report):
    tests = {
        "early": [(30, 1000), (34, 1000)],
        "uneven": [(30, 1000), (60, 2000)],
        "clear": [(400, 10_000), (600, 10_000)],
        "worse": [(600, 10_000), (400, 10_000)],
        "faulty": [(30, 10), (34, 10)],
    }
    rows = [
        (x, name, *own) for x in tests for name, own in zip(("old", "new"), tests[x], strict=True)
    ]
    table = pl.DataFrame(rows, ["test", "variant", "clicks", "views"], orient="row")
    results = lk.analyze(table, by="test", control="old")
    text = shown(results)
    order = (
        "on clicks.*Ship.* clear .*Keep the control.* worse .*Keep running.* early (.*)Do not act"
    )
    early = re.search(order, text)[1]
    assert all(x in early for x in ("new", "against old", "3.4%", "against 3.0%", "2,000 units"))
    assert "uneven The traffic does not match" in text
    assert not any(check.code in text for result in results for check in result.checks)
    (faulty,) = (result for result in results if result.name == "faulty")
    assert "could not be analysed" in report(faulty)


def test_mcmc_says_how_its_check_ended(shown):
    counts = {"A": (28, 1055), "B": (45, 1057)}
    result = lk.mcmc(counts, chains=8, seed=1)
    assert "The check passed" in shown(result)
    assert result.rates[1].exact.prob_best == lk.compare(counts).metrics[0].variants[1].prob_best
    assert "those of likelier compare --pooling robust" in shown(result)
    wrong = [replace(x, exact=replace(x.exact, estimate=0.5)) for x in result.rates]
    assert "The check failed" in shown(replace(result, rates=wrong))
    assert "The check is inconclusive" in shown(lk.mcmc(counts, chains=2, draws=20, seed=1))


def test_mcmc_draws_the_pair_that_was_asked_for(report):
    result = lk.mcmc(dict.fromkeys("ABC", (50, 1000)), pairs=[("C", "B")], chains=2, seed=1)
    assert re.findall(r"The trace of (.*?)\.", report(result)) == ["C minus B"]


def test_a_simulation_gives_the_rates_first_and_explains_its_words(shown):
    text = shown(lk.simulate([0.2, 0.3], "thompson", steps=300, seed=1))
    assert re.search(r"20\.0+% for A; 30\.0+% for B", text.partition("Regret")[0])
    assert all(x in text for x in ("A policy is a rule", "A step is one visitor", "Regret is"))
