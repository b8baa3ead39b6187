"""An analyst's jobs give, in every engine, what the same jobs give when written out in pandas."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import ENGINES_WARN
from helpers import codes, column, message, numbers

import likelier as lk

pytestmark = ENGINES_WARN
everywhere = pytest.mark.parametrize(
    "load", ["csv", "polars", "duckdb", "spark", "postgres"], indirect=True
)
START = datetime(2025, 3, 1)


def users(size=1500):
    random = np.random.default_rng(1)
    country = random.choice(["DE", "FR", "US", "NA"], size)
    before = random.gamma(2, 30, size)
    spend = (random.random(size) < 0.6) * (
        before + 40 * (country == "US") + random.gamma(2, 9, size)
    )
    return pl.DataFrame(
        {
            "user_id": np.arange(size),
            "group": random.choice(["control", "new", "holdout"], size),
            "assigned_at": [START + timedelta(minutes=25 * x) for x in range(size)],
            "country": country,
            "device": random.choice(["phone", "desk"], size),
            "is_bot": random.random(size) < 0.1,
            "coupon": pl.Series(random.choice(["SAVE_10", "save.5", ""], size)).replace("", None),
            "spend": spend.round(2),
            "cost": random.integers(0, 20, size),
            "before": before.round(2),
        }
    )


def events(size=9000):
    random, assigned = np.random.default_rng(2), users()
    unit = random.integers(len(assigned), size=size)
    delay = pl.Series(random.integers(-20 * 24 * 60, 20 * 24 * 60, size) * 60_000).cast(
        pl.Duration("ms")
    )
    name = random.choice(["visit", "purchase", "load"], size, p=[0.2, 0.2, 0.6])
    return pl.DataFrame(
        {
            "user_id": unit,
            "timestamp": assigned["assigned_at"][unit] + delay,
            "event_name": name,
            "revenue": np.where(name == "purchase", random.gamma(2, 20, size).round(2), np.nan),
            "value": np.where(name == "load", random.lognormal(5, 0.5, size).round(), np.nan),
            "page": random.choice(["home", "checkout"], size),
        }
    ).fill_nan(None)


def observed(result):
    return {x.name: [(own.units, own.observed) for own in x.variants] for x in result.metrics}


def expected(values, groups, figure="mean", *given):
    by_variant = values.dropna().astype(float).groupby(groups)
    figures = getattr(by_variant, figure)(*given)
    return [(units, pytest.approx(x)) for units, x in zip(by_variant.size(), figures, strict=True)]


@everywhere
def test_filters_and_derived_values(load):
    frame = users().to_pandas()
    frame = frame[~frame.is_bot & (frame.group != "holdout") & (frame.assigned_at >= "2025-03-02")]
    jobs = {
        "big": (lk.Rate("spend > 100"), frame.spend > 100),
        "margin": (
            lk.Revenue("spend - cost", where="country in ('DE', 'NA')"),
            (frame.spend - frame.cost)[frame.country.isin(["DE", "NA"])],
        ),
        "tier": (
            lk.Mean(
                "case when spend between 50 and 90 then 2 when coupon is null then 1 else 0 end"
            ),
            pd.Series(
                np.select([frame.spend.between(50, 90), frame.coupon.isna()], [2, 1]), frame.index
            ),
        ),
        "markup": (
            lk.Mean(
                "spend / cost", missing="drop", where="coupon like 'SAVE%' or user_id % 10 = 3"
            ),
            (frame.spend / frame.cost)[
                (frame.cost != 0) & ((frame.coupon == "SAVE_10") | (frame.user_id % 10 == 3))
            ],
        ),
        "early": (
            lk.Rate(
                "assigned_at + interval '2 days' < date '2025-03-12' "
                "or extract(dow from assigned_at) = 0"
            ),
            (frame.assigned_at < "2025-03-10") | (frame.assigned_at.dt.day_of_week == 6),
        ),
    }
    result = lk.analyze(
        load(users()),
        metrics={name: metric for name, (metric, _) in jobs.items()},
        where="not is_bot and group != 'holdout' and assigned_at >= '2025-03-02'",
        split="control=1,new=1,holdout=1",
        higher_is_better=True,
    )
    assert observed(result) == {x: expected(own, frame.group) for x, (_, own) in jobs.items()}
    assert message(result, "filtered").startswith(f"Left out {1500 - len(frame)} rows")
    assert not {"split_mismatch", "filter_uneven"} & {*codes(result)}


@everywhere
def test_covariates_quantiles_and_segments(load):
    options = {
        "metrics": {
            "spend": lk.Revenue("spend", covariates=["before", "country"]),
            "top": lk.Quantile("before", 0.75),
        },
        "segment": ["device", "cost >= 10"],
    }
    result, frame = lk.analyze(load(users()), **options), users().to_pandas()
    assert observed(result)["top"] == expected(frame.before, frame.group, "quantile", 0.75)
    for segment in result.metrics[1].segments:
        inside = frame.device if segment.column == "device" else (frame.cost >= 10).astype(int)
        own = frame.before[inside.astype(str) == segment.name]
        seen = [(x.units, x.observed) for x in segment.variants]
        assert seen == expected(own, frame.group, "quantile", 0.75)
    assert len(result.metrics[1].segments) == 4

    design = pd.get_dummies(
        frame[["group", "before", "country"]], columns=["group", "country"]
    ).astype(float)
    effects = pd.Series(np.linalg.lstsq(design, frame.spend)[0], design.columns)
    plain = lk.analyze(load(users()), metric=options["metrics"]["spend"], pooling="none")
    assert column(plain, "difference")[2] == pytest.approx(
        effects.group_new - effects.group_control
    )
    assert numbers(result.to_dict()) == pytest.approx(
        numbers(lk.analyze(users(), **options).to_dict()), rel=1e-5, abs=1e-8
    )


@everywhere
def test_each_metric_has_its_own_events_and_window(load):
    def analysed(load):
        refunds = events().filter(event_name="purchase", page="home").select("user_id", "timestamp")
        return lk.analyze(
            load(users()),
            events=load(events()),
            before="14d",
            as_of="2025-04-01",
            higher_is_better=True,
            metrics={
                "sales": lk.Revenue(event="purchase", window="3d"),
                "second_week": lk.Rate(event="visit", window="7d..14d", where="country = 'DE'"),
                "large": lk.Rate("revenue > 50", event="purchase"),
                "speed": lk.Quantile(event="load", quantile=0.8, where="page = 'checkout'"),
                "returns": lk.Count(events=load(refunds), window="3d"),
            },
        )

    result, people = analysed(load), users().to_pandas().set_index("user_id")
    log = events().to_pandas().join(people, on="user_id")
    log = log[(log.timestamp >= log.assigned_at) & (log.timestamp <= "2025-04-01")]
    days = (log.timestamp - log.assigned_at) / pd.Timedelta("1D")
    age = (pd.Timestamp("2025-04-01") - people.assigned_at) / pd.Timedelta("1D")

    def per_unit(values, figure, units):
        found = (
            values.astype(float)
            .groupby(log.user_id)
            .agg(figure)
            .reindex(people.index[units], fill_value=0)
        )
        return expected(found, people.group)

    bought, visited = log.event_name == "purchase", log.event_name == "visit"
    loads = log[(log.event_name == "load") & (log.page == "checkout")].groupby("group")
    assert observed(result) == {
        "sales": per_unit(log.revenue[bought & (days < 3)], "sum", age >= 3),
        "second_week": per_unit(
            visited & (days >= 7) & (days < 14), "max", (age >= 14) & (people.country == "DE")
        ),
        "large": per_unit(bought & (log.revenue > 50), "max", age >= 0),
        "speed": [
            *zip(
                loads.user_id.nunique(), map(pytest.approx, loads.value.quantile(0.8)), strict=True
            )
        ],
        "returns": per_unit(bought & (log.page == "home") & (days < 3), "sum", age >= 3),
    }
    here = analysed(lambda frame: frame)
    assert numbers(result.to_dict()) == pytest.approx(numbers(here.to_dict()), rel=1e-5, abs=1e-8)


@everywhere
def test_a_filter_refuses_text_for_a_number(load):
    rows = users(200).with_columns(pl.col("cost").cast(str).replace("7", "seven"))
    with pytest.raises(lk.InputError, match=r"cost > 3\" needs numbers, and finds 'seven'"):
        lk.analyze(load(rows), metric="spend", where="cost > 3")


@everywhere
def test_text_in_an_expression_stays_text(load):
    odd = "x'); drop table t; --\\"
    rows = users(300).with_columns(pl.col("country").replace("DE", odd))
    where = "country = '{}'".format(odd.replace("'", "''"))
    result = lk.analyze(load(rows), metric="spend", where=where)
    assert sum(column(result, "units")) == (rows["country"] == odd).sum()
