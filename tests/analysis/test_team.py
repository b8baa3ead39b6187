"""A team's file gives what the same options and metrics give when they are spelled out."""

import json

import numpy as np
import polars as pl
import pytest
from commands import run
from helpers import column, numbers

import likelier as lk

TEAM = """\
variant = "group"
where = "not is_bot"
metric = ["big_order", "margin"]
guardrail = ["slow"]
max-error = "5%"

[metrics.big_order]
kind = "rate"
value = "spend > 100"

[metrics.margin]
kind = "revenue"
value = "spend - cost"
covariates = ["spend_before", "country"]
cap = "99.9%"

[metrics.slow]
kind = "p95"
value = "load_ms"
where = "page = 'checkout'"
better = "lower"
margin = 20

[metrics.per_visit]
kind = "ratio"
value = "spend - cost"
denominator = "visits"

[metrics.rating]
missing = "drop"
"""


@pytest.fixture
def users(tmp_path):
    random, size = np.random.default_rng(0), 6000
    table = pl.DataFrame(
        {
            "group": ["control", "new"] * (size // 2),
            "is_bot": random.random(size) < 0.05,
            "spend": random.gamma(2, 40, size) * ([1, 1.2] * (size // 2)),
            "cost": random.gamma(2, 5, size),
            "spend_before": random.gamma(2, 40, size),
            "country": random.choice(["DE", "FR"], size),
            "page": random.choice(["checkout", "home"], size),
            "load_ms": random.lognormal(5, 0.5, size).round(),
            "visits": random.integers(1, 5, size),
            "rating": random.choice([1, 3, 5, np.nan], size),
        }
    )
    table.write_csv(path := tmp_path / "users.csv")
    return path


def test_the_file_and_python_have_the_same_fields(users, write):
    spelled = lk.analyze(
        users,
        variant="group",
        where="not is_bot",
        max_error="5%",
        metrics={
            "big_order": lk.Rate(value="spend > 100"),
            "margin": lk.Revenue(
                "spend - cost", covariates=["spend_before", "country"], cap="99.9%"
            ),
        },
        guardrail={
            "slow": lk.Quantile(
                "load_ms", 0.95, where="page = 'checkout'", better="lower", margin=20
            )
        },
    )
    saved = write(TEAM.replace("\n", "\r\n"), "team.toml", "utf-8-sig")
    assert numbers(lk.analyze(users, config=saved).to_dict()) == pytest.approx(
        numbers(spelled.to_dict())
    )
    assert "slow by more than 20" in spelled.verdict.summary
    assert {x.level for x in spelled.checks} == {"note"}


def test_what_is_given_overrides_the_file(users, write):
    team = write('lower_is_better = "margin"\n' + TEAM, "team.toml")
    result = lk.analyze(
        users, config=team, metric=["slow", "per_visit", "rating", "visits"], threshold="1%"
    )
    assert [(x.name, x.kind, x.guardrail) for x in result.metrics] == [
        ("slow", "quantile", False),
        ("per_visit", "ratio", False),
        ("rating", "mean", False),
        ("visits", "mean", False),
    ]
    assert sum(column(lk.analyze(users, config=team, where="true or is_bot"), "units")) == 6000


def test_the_command_takes_its_format_and_report_from_the_file(users, write, tmp_path):
    team = write('format = "json"\nreport = "week.html"\n' + TEAM, "team.toml")
    printed = run(f"analyze {users} --config {team} --guardrail rating").stdout
    assert [x["name"] for x in json.loads(printed)["metrics"]] == ["big_order", "margin", "rating"]
    assert "big_order" in (tmp_path / "week.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("variant =", "varient =", r"line 1: There is no option 'varient'. Did you mean 'variant'"),
        ("better =", "beter =", r"line 21, in the metric 'slow'.*Did you mean 'better'"),
        ('"lower"', '"less"', r"in the metric 'slow': better is higher or lower"),
        ('"revenue"', '"revenu"', r"line 12, in the metric 'margin'.*Did you mean 'revenue'"),
        ("'checkout'", "'checkout", r"line 20, in the metric 'slow'.*never closed"),
        ('"99.9%"', "99.9", r"line 15.*between 50% and 100%"),
        ("margin = 20", "margin = -20", r"line 22.*above 0"),
        ('"not is_bot"', "true", "line 2: where takes text"),
        ('"5%"', '"5%', "as TOML.*line 5"),
        ('"big_order", "margin"', '"big_ordr"', r"line 3.*Did you mean 'big_order'"),
        ("spend > 100", "spnd > 100", r'"spnd > 100", at character 1.*Did you mean .spend'),
        ("margin = 20", 'cap = "99%"', "has no cap"),
        ("margin = 20", 'window = "7d"', "--events"),
    ],
)
def test_a_slip_gets_its_place_and_the_nearest_name(old, new, says, users, write):
    with pytest.raises(lk.InputError, match=says):
        lk.analyze(users, config=write(TEAM.replace(old, new, 1), "team.toml"))


@pytest.mark.parametrize("asked", ["p95:load_ms", "Slow"])
def test_a_direction_holds_however_its_metric_is_asked_for(asked, users, write):
    team = (
        'metric = "p95:load_ms"\nlower_is_better = ["p95:load_ms"]\n'
        + TEAM[TEAM.index("[metrics") :]
    )
    assert (
        lk.analyze(users, config=write(team, "team.toml"), metric=asked).metrics[0].lower_is_better
    )


def test_a_covariate_stays_with_the_files_first_metric(users, write):
    team = write('metric = "spend"\ncovariate = ["spend_before"]', "team.toml")
    result = lk.analyze(users, config=team, metric=["visits", "spend"])
    assert [x.variance_saved is None for x in result.metrics] == [True, False]


@pytest.mark.parametrize(
    "line",
    [
        "lower_is_better = 1",
        "covariate = [1]",
        "sd = 1",
        '[metrics.x]\nkind = "mean"\nprecision = "x"',
    ],
)
def test_a_value_of_the_wrong_type_gets_its_line(line, users, write):
    with pytest.raises(lk.InputError, match="line 1"):
        lk.analyze(users, config=write(line, "team.toml"))
