"""The MCMC cross-check, against SciPy's distributions, a dense grid and known answers."""

import json
import os
import subprocess
import sys
import warnings
from dataclasses import replace

import arviz_stats
import numpy as np
import pytest
from pytest import approx
from reference import DenseGrid
from scipy import signal, special, stats

import likelier as lk
from likelier.cli.app import run as main
from likelier.stats.counts import Counts
from likelier.stats.sampling import metropolis
from likelier.stats.sampling.mixing import measure_mixing
from likelier.stats.sampling.rate_density import Pooled, Unpooled, log_density

PAGES = {"A": (28, 1055), "B": (45, 1057), "C": (69, 1065), "D": (58, 1039), "E": (60, 1046)}
TWO = {"A": (27, 1055), "B": (45, 1057)}
SHORT = {"chains": 4, "draws": 20, "burn_in": 5, "seed": 1}


@pytest.fixture(scope="module")
def pages():
    return lk.mcmc(PAGES, pooling="partial", seed=1)


@pytest.fixture
def command(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["likelier", "mcmc", *line.split()])
        with pytest.raises(SystemExit) as ended, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Cyclopts application invoked without tokens")
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def summary(pairs):
    return Counts(*np.array(list(pairs), float).T)


def codes(result):
    return [check.code for check in result.checks]


def test_five_pages(pages):
    known = {
        "estimate": ([0.029837, 0.043731, 0.062999, 0.055210, 0.056544], 2e-4),
        "prob_best": ([0.000062, 0.005038, 0.642163, 0.151426, 0.201311], 0.012),
        "expected_loss": ([0.035315, 0.021421, 0.002153, 0.009942, 0.008607], 3e-4),
    }
    for key, (values, error) in known.items():
        assert [getattr(rate.sampled, key) for rate in pages.rates] == approx(values, abs=error)
        assert [getattr(rate.exact, key) for rate in pages.rates] == approx(values, abs=1e-5)
    assert (pages.draws[..., 2] - pages.draws[..., 0] >= 0.03).mean() == approx(0.631, abs=0.012)
    assert (pages.pooling, pages.checks) == ("partial", [])
    assert min(each.mixing.ess for each in pages.rates + pages.differences) > 10_000


def test_any_pair(pages):
    assert [each.name for each in pages.differences] == ["B - A", "C - A", "D - A", "E - A"]
    for found, chance, gap in [
        (pages.differences[0], 0.964, 0.043731 - 0.029837),
        (pages.difference("e", "D"), 0.557, 0.056544 - 0.055210),
    ]:
        assert found.sampled.prob_better == approx(chance, abs=0.012)
        assert found.exact.prob_better == approx(chance, abs=1e-3)
        assert found.sampled.estimate == approx(gap, abs=3e-4)
        assert found.exact.estimate == approx(gap, abs=2e-6)


@pytest.mark.parametrize("pairs", [[(0, 30), (1, 30), (0, 40)], [(50, 300), (52, 300), (0, 300)]])
def test_pooled_draws_match_a_dense_grid(pairs):
    grid = DenseGrid(pairs)
    result = lk.mcmc(dict(zip("ABC", pairs, strict=True)), pooling="partial", seed=2)
    for rate, mean in zip(result.rates, grid.mean, strict=True):
        assert rate.sampled.estimate == approx(mean, abs=4 * rate.mixing.standard_error)
    assert result.rates[1].sampled.interval == approx(grid.interval(1), rel=0.1)


@pytest.mark.parametrize("prior", [(1, 1), (0.2, 0.5), (51, 51)])
def test_unpooled_draws_follow_the_beta(prior):
    pairs = [(0, 3), (0, 0), (27, 1055), (1, 10**12), (5 * 10**11, 10**12)]
    model = Unpooled(summary(pairs), lk.Beta(*prior))
    logits = metropolis.sample(model, 64, 200, 20, 3, np.random.default_rng(3)).logits
    for index, (won, tried) in enumerate(pairs):
        beta = stats.beta(prior[0] + won, prior[1] + tried - won)
        rates = special.expit(logits[..., index])
        tails = [0.025, 0.25, 0.5, 0.75, 0.975]
        assert beta.cdf(np.quantile(rates, tails)) == approx(tails, abs=0.02)


def test_equal_rates_of_a_trillion_units_pool_as_normal_means_do():
    # In the normal limit with three equal means, the spread t, in standard errors, has the density
    # 1 / (1 + t²), and given t a rate has the variance (1/3 + t²) / (1 + t²), which averages 2/3.
    result = lk.mcmc(dict.fromkeys("ABC", (3e11, 1e12)), seed=4, pooling="partial")
    assert result.draws.var() / (0.3 * 0.7 / 1e12) == approx(2 / 3, rel=0.03)
    assert result.checks == []


def test_the_density_is_prior_times_likelihood():
    counts, random = summary(PAGES.values()), np.random.default_rng(5)
    population, scores = random.normal([0, 5], [1, 3], (20, 2)), random.normal(size=(20, 5))

    def natural(point):
        given = Pooled(counts).given(point[None, :2])
        rates = special.expit(given.centre + given.width * point[2:])
        return np.hstack([given.a, given.b, rates])[0]

    def textbook(point):
        a, b, *rates = natural(point)
        jacobian = [(natural(point + h) - natural(point - h)) / 2e-5 for h in 1e-5 * np.eye(7)]
        return (
            -2.5 * np.log(a + b)
            + stats.beta.logpdf(rates, a, b).sum()
            + stats.binom.logpmf(counts.successes, counts.units, rates).sum()
            + np.linalg.slogdet(jacobian).logabsdet
        )

    given = Pooled(counts).given(population)
    found = given.log_constant[:, 0] + log_density(given, scores, counts).sum(axis=1)
    expected = np.array([textbook(point) for point in np.hstack([population, scores])])
    assert found - found[0] == approx(expected - expected[0], abs=1e-5)


def test_the_chains_follow_the_density_and_a_wrong_one_is_caught(monkeypatch):
    def with_three_more_successes(given, scores, counts):
        return log_density(given, scores, Counts(counts.successes + 3, counts.units))

    monkeypatch.setattr(metropolis, "log_density", with_three_more_successes)
    result = lk.mcmc(TWO, thin=2, seed=6, pooling="partial")
    assert result.rates[0].sampled.estimate == approx(31 / 1057, abs=2e-4)
    assert codes(result) == ["estimates_disagree"]


def test_chains_start_near_the_map():
    model = Pooled(summary(PAGES.values()))

    def height(population):
        given = model.given(population)
        return given.log_constant[:, 0] + log_density(given, np.zeros(5), model.counts).sum(axis=1)

    grid = np.mgrid[-3:3:0.1, -3:20:0.1].reshape(2, -1).T
    assert metropolis.find_map(model) == approx(grid[height(grid).argmax()], abs=0.2)


def test_lower_is_better_and_the_control():
    churn = {"A": (50, 1000), "B": (60, 1000)}
    result = lk.mcmc(churn, lower_is_better=True, control="b", seed=7, pooling="none")
    (a, b), (difference,) = result.rates, result.differences
    assert (result.pooling, difference.name) == ("none", "A - B")
    for method, error in [("sampled", 0.06), ("exact", 1e-6)]:
        assert getattr(b, method).prob_best == approx(0.164388735, rel=error)
        assert getattr(a, method).expected_loss == approx(0.000893466, rel=error)
        assert 1 - getattr(difference, method).prob_better == approx(0.164388735, rel=error)


def test_a_prior_turns_pooling_off():
    result = lk.mcmc({"A": (60, 100), "B": (50, 100), "C": (40, 100)}, prior="51,51", seed=8)
    assert result.pooling == "none"
    assert result.rates[0].sampled.interval == approx(stats.beta(111, 91).interval(0.95), abs=3e-3)


def test_burn_in_and_thinning_drop_steps_of_one_seeded_run():
    def draws(**options):
        return lk.mcmc(TWO, chains=3, seed=9, **options).draws

    assert np.array_equal(draws(draws=10, burn_in=7, thin=3), draws(draws=37, burn_in=0)[:, 9::3])


def test_a_drawn_seed_repeats_the_run():
    first = lk.mcmc(TWO, draws=10)
    assert lk.mcmc(TWO, draws=10, seed=first.run.seed).to_dict() == first.to_dict()


@pytest.mark.parametrize("scale", [1, 1e-18])
def test_diagnostics_of_an_autoregression(scale):
    noise = np.random.default_rng(10).normal(size=(4, 20_000))
    mixing = measure_mixing(scale * signal.lfilter([1], [1, -0.6], noise))
    assert mixing.autocorrelation == approx(0.6 ** np.arange(21), abs=0.02)
    assert mixing.ess == approx(80_000 / (1 + 2 * 0.6 / (1 - 0.6)), rel=0.08)
    assert mixing.standard_error / scale == approx(1 / (1 - 0.6) / 80_000**0.5, rel=0.05)
    assert mixing.r_hat == approx(1, abs=0.002)


def test_chains_that_have_not_met_are_warned_of(monkeypatch):
    sample = metropolis.sample

    def one_astray(*arguments):
        draws = sample(*arguments)
        draws.logits[0, :, 1] += 0.2
        return draws

    monkeypatch.setattr("likelier.api.sampling.sample", one_astray)
    result = lk.mcmc(TWO, chains=4, draws=1000, seed=11)
    assert codes(result) == ["poor_mixing", "unsteady_intervals"]
    assert "poorly on 'B', 'B - A':" in result.checks[0].message


def test_a_short_run_has_unsteady_intervals():
    result = lk.mcmc(TWO, chains=8, draws=1000, seed=12)
    assert codes(result) == ["unsteady_intervals"]
    assert "Warning: The effective size is below 10,000" in repr(result)


def test_improper_pooling_is_done_without():
    result = lk.mcmc({"A": (0, 3), "B": (3, 3)}, pooling="partial", **SHORT)
    assert (result.pooling, codes(result)[0]) == ("none", "not_pooled")
    assert result.rates[1].exact.prob_best == approx(0.985714286)


def test_draws_that_round_to_zero_have_no_diagnostics():
    result = lk.mcmc({"A": (0, 3), "B": (0, 3)}, prior=(1e-12, 1), **SHORT)
    assert "poor_mixing" in codes(result)
    assert json.loads(result.render("json"))["rates"][0]["mixing"]["r_hat"] is None
    assert "nan" not in repr(result)


def test_draws_open_in_arviz(pages):
    tree = pages.to_arviz()
    rate = tree.posterior["rate"]
    assert dict(rate.sizes) == {"chain": 64, "draw": 500, "variant": 5}
    assert float(rate.sel(variant="C").mean()) == approx(0.062999, abs=2e-4)
    assert arviz_stats.rhat(tree)["rate"].values == approx([r.mixing.r_hat for r in pages.rates])
    assert lk.mcmc(TWO, chains=20, draws=10, seed=1).to_arviz().posterior.sizes["chain"] == 20


def test_the_table_keeps_names_as_text_and_shows_small_rates():
    table = repr(lk.mcmc({"[bold]x\x1b[2J": (1, 10**6), "a\nb": (4, 10**6)}, **SHORT))
    assert "a\\nb - [bold]x\\x1b[2J" in table
    assert "\x1b" not in table
    assert " 0.0002" in table  # the exact 2 / 1,000,002, in percent


def test_a_result_with_no_differences_prints(pages):
    assert "Difference" not in repr(replace(pages, differences=[]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"counts": {"A": (12, 9), "B": (1, 9)}}, "Variant 'A'"),
        ({"counts": [(1, 9), (2, 9)]}, "dictionary"),
        ({"pooling": "full"}, "partial or robust"),
        ({"pooling": "partial", "prior": (1, 1)}, "Drop it"),
        ({"prior": "flat"}, "a Beta"),
        ({"prior": (0, 1)}, "not a usable prior"),
        ({"control": "Z"}, "no variant 'Z'"),
        ({"pairs": ("A", "B")}, "a list like"),
        ({"pairs": [("A", "a")]}, "two different"),
        ({"chains": 1}, "--chains"),
        ({"draws": 100.5}, "--draws"),
        ({"burn_in": -1}, "--burn-in"),
        ({"thin": 0}, "--thin"),
        ({"seed": "1"}, "--seed"),
        ({"draws": np.int64(2**62)}, "memory"),
        ({"chains": 10**400}, "memory"),
        ({"thin": 10**9}, "steps"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(lk.InputError, match=cause):
        lk.mcmc(**{"counts": TWO} | options)


def test_without_arviz_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz_stats.base.array", None)
    with pytest.raises(lk.InputError, match=r'pip install "\.\[mcmc\]"'):
        lk.mcmc(TWO)


def test_the_command_passes_on_its_options(command):
    status, output, errors = command(
        "A=27/1055 B=45/1057 --prior 2,30 --control B --lower-is-better --pair B A --chains 3"
        " --draws 30 --burn-in 4 --thin 2 --seed 5 --format json"
    )
    model = {"prior": (2, 30), "control": "B", "lower_is_better": True, "pairs": [("B", "A")]}
    expected = lk.mcmc(TWO, **model, chains=3, draws=30, burn_in=4, thin=2, seed=5)
    assert (status, errors) == (0, "")
    assert json.loads(output) == expected.to_dict()


def test_the_command_has_the_defaults_of_python(command):
    line = " ".join(f"{name}={won}/{tried}" for name, (won, tried) in PAGES.items())
    assert command(f"{line} --seed 1 --format json") == (
        0,
        f"{lk.mcmc(PAGES, seed=1).render('json')}\n",
        "",
    )


def test_the_command_refuses_in_one_line(command):
    status, output, errors = command("A=1/10 B=2/10 --pooling full")
    assert (status, output, len(errors.splitlines())) == (2, "", 1)


def test_compare_starts_without_the_sampler():
    done = subprocess.run(
        [sys.executable, "-m", "likelier", "compare", "1/10", "2/10"],
        env=os.environ | {"PYTHONVERBOSE": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    imported = [x.split("'")[1] for x in done.stderr.splitlines() if x.startswith("import '")]
    words = ("mcmc", "arviz", "metropolis")
    assert "likelier.api.analysis" in imported
    assert not [x for x in imported if any(word in x for word in words)]


@pytest.mark.parametrize(
    "counts", [TWO, PAGES, {"A": (420, 14000), "B": (425, 14000), "C": (560, 14000)}]
)
def test_the_default_model_is_the_one_that_is_audited(counts):
    result = lk.mcmc(counts, seed=1)
    assert result.exact.to_dict() == lk.compare(counts).to_dict()
    assert not {"poor_mixing", "estimates_disagree"} & {*codes(result)}
    for rate in result.rates:
        assert rate.sampled.prob_best == approx(rate.exact.prob_best, abs=0.015)
