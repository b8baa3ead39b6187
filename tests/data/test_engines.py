"""One table gives one answer in every engine, and it is the answer that plain Python gives."""

import math
import statistics
from collections import defaultdict
from datetime import datetime, timedelta

import ibis
import numpy as np
import polars as pl
import pytest
import traps
from engines import ENGINES_WARN
from helpers import codes, column, counts, message, numbers

import likelier as lk

pytestmark = ENGINES_WARN
OFFSET, START = 1e9, datetime(2025, 3, 1)


def visits():
    """Shuffled rows with nulls, repeated units, identical rows, a conflict and a large offset."""
    random, rows = np.random.default_rng(4), []
    for unit in range(300):
        for visit in range(random.integers(1, 4)):
            before = random.normal(0, 3)
            rows.append(
                {
                    "user_id": f"{unit:04}",
                    "group": ["old", "new", " New"][unit % 2 * (1 + (visit == 2))],
                    "seen": START + timedelta(hours=unit + 400 * visit),
                    "device": ["phone", "desk"][random.integers(2)],
                    "bought": None if random.random() < 0.1 else bool(random.random() < 0.3),
                    "agreed": ["no", " Yes"][random.integers(2)],
                    "score": random.choice(
                        [OFFSET + before + random.normal(), math.nan], p=[0.9, 0.1]
                    ),
                    "before": OFFSET + before,
                    "stars": int(random.integers(1, 6)),
                }
            )
    rows += [rows[0], rows[-1] | {"group": "old"}]
    return pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=1)


def by_hand(frame):
    """Each variant's units, as lists of rows in order of time."""
    units, variants = defaultdict(list), defaultdict(list)
    for row in frame.sort("seen").rows(named=True):
        units[row["user_id"]].append(row)
    for rows in units.values():
        if len(names := {row["group"].strip().lower() for row in rows}) == 1:
            variants[names.pop()].append(rows)
    return [variants["new"], variants["old"]]


def test_units(load):
    frame = visits()
    options = {
        "variant": "group",
        "metric": ["bought", "mean:score", "category:stars", "agreed"],
        "covariate": {"score": "before"},
        "segment": "device",
        "time": "seen",
        "combine": "first",
        "missing": "drop",
    }
    result = lk.analyze(load(frame), **options)
    for place, units in enumerate(by_hand(frame)):
        bought = [
            any(x)
            for rows in units
            if (x := [r["bought"] for r in rows if r["bought"] is not None])
        ]
        scores = [
            x[0] - OFFSET for rows in units if (x := [r["score"] for r in rows if r["score"] > 0])
        ]
        assert [column(result, "observed", metric)[place] for metric in range(4)] == [
            pytest.approx(statistics.mean(bought)),
            pytest.approx(OFFSET + statistics.mean(scores), abs=1e-5),
            pytest.approx(statistics.mean(rows[0]["stars"] for rows in units)),
            pytest.approx(statistics.mean(any("Y" in r["agreed"] for r in rows) for rows in units)),
        ]
        on_phones = result.metrics[2].segments[1].variants[place].units
        assert on_phones == sum(rows[0]["device"] == "phone" for rows in units)
    assert "(1 identical)" in message(result, "repeated_units")
    assert "1 unit seen" in message(result, "unit_conflict")
    # The offset changes nothing but the level.
    level = frame.with_columns(pl.col("score", "before") - OFFSET)
    for key in ("prob_best", "expected_loss"):
        assert column(result, key, 1) == pytest.approx(
            column(lk.analyze(level, **options), key, 1), rel=1e-4
        )
    assert numbers(result.to_dict()) == pytest.approx(
        numbers(lk.analyze(frame, **options).to_dict()), rel=1e-4, abs=1e-9
    )


def test_capped_rows(load):
    frame = visits().with_columns(pl.col("before") - OFFSET)
    result = lk.analyze(load(frame), variant="group", metric="before", unit="none", cap="90%")
    values = frame["before"].to_numpy()
    commoner = max(values[values > 0], -values[values < 0], key=len)
    capped = values.clip(-np.quantile(commoner, 0.9), np.quantile(commoner, 0.9))
    is_old = (frame["group"] == "old").to_numpy()
    assert column(result, "observed") == pytest.approx(
        [capped[~is_old].mean(), capped[is_old].mean()]
    )


def test_totals(load):
    rows = {
        "ad": ["A", "B", "A", "B", "Total"],
        "clicks": [20, 45, 7, None, 72],
        "views": [900, 1057, 155, None, 2112],
    }
    result = lk.analyze(
        load(pl.DataFrame(rows)), variant="ad", metric="clicks", trials="views", missing="drop"
    )
    assert counts(result) == {"A": (27, 1055), "B": (45, 1057)}


def test_events(load):
    frame, random = visits(), np.random.default_rng(5)
    events = pl.DataFrame(
        {
            "user_id": [f"{unit:04}" for unit in random.integers(330, size=900)],
            "event": random.choice(["order", "view"], 900),
            "value": random.integers(1, 50, 900),
            "seen": [
                START + timedelta(hours=hours) for hours in random.integers(500, size=900).tolist()
            ],
        }
    )
    options = {"variant": "group", "metric": "revenue:order", "time": "seen", "window": "4d"}
    result = lk.analyze(load(frame), events=load(events), **options)
    orders = events.filter(event="order").rows()
    for name, units in zip(["new", "old"], by_hand(frame), strict=True):
        starts = {rows[0]["user_id"]: rows[0]["seen"] for rows in units}
        end = max(frame["seen"].max(), events["seen"].max())
        starts = {unit: time for unit, time in starts.items() if end - time >= timedelta(days=4)}
        spent = sum(
            value
            for unit, _, value, time in orders
            if unit in starts and 0 <= (time - starts[unit]) / timedelta(days=4) < 1
        )
        assert counts(result)[name] == (spent, len(starts))


def test_an_odd_cell_is_quoted(load):
    frame = pl.DataFrame({"group": ["A", "B"], "bought": ["1", "maybe"]})
    with pytest.raises(lk.InputError, match="Variant 'B' has 'maybe' in 'bought'"):
        lk.analyze(load(frame))


@pytest.mark.parametrize("load", ["duckdb"], indirect=True)
def test_an_engine_has_no_first_row_without_a_time(load):
    options = {"variant": "group", "metric": "agreed", "segment": "device"}
    with pytest.raises(lk.InputError, match=r"'device' differs .* --time"):
        lk.analyze(load(visits()), **options)
    steady = visits().with_columns(pl.first("device").over("user_id"))
    assert counts(lk.analyze(load(steady), **options)) == counts(lk.analyze(steady, **options))


@pytest.mark.parametrize("of_totals", [False, True])
def test_periods(load, of_totals):
    """B's share rose with the base rate, and within each week the variants are alike."""
    weeks = [
        ("1", "A", 0.9, 90, 900),
        ("1", "B", 0.1, 10, 100),
        ("2", "A", 0.2, 60, 200),
        ("2", "B", 0.8, 240, 800),
    ]
    frame = pl.DataFrame(weeks, ["week", "group", "chance", "bought", "n"], orient="row")
    options = {"variant": "group", "metric": "bought", "period": "week", "probability": "chance"}
    if of_totals:
        options["trials"] = "n"
    else:
        units = frame.with_columns(unit=pl.int_ranges("n")).explode("unit")
        frame = units.with_columns(
            bought=pl.col("unit") < pl.col("bought"), user_id=pl.int_range(2000)
        )
    result = lk.analyze(load(frame), **options)
    assert counts(result) == {"A": (150, 1100), "B": (250, 900)}
    assert column(result, "prob_best") == pytest.approx([0.5, 0.5], abs=0.02)
    assert codes(result) == []
    even = load(frame.with_columns(chance=0.5))
    assert "recorded probabilities" in message(lk.analyze(even, **options), "split_mismatch")


@pytest.mark.parametrize("name", ["clusters", "switchback", "ramp_up", "sooner", "clean"])
def test_the_design_is_read_alike(load, name):
    options = {"count": 30, "units": 1500} if name == "clusters" else {}
    rows, events, _ = getattr(traps, name)(np.random.default_rng(0), "rate", **options)
    rows = rows[::4] if len(rows) > 5000 else rows
    given = {"variant": "variant", "metric": "y"}
    expected = lk.analyze(rows, events=events, **given)
    result = lk.analyze(load(rows), events=None if events is None else load(events), **given)
    assert (codes(result), result.verdict.summary) == (codes(expected), expected.verdict.summary)
    assert numbers(result.to_dict()) == pytest.approx(numbers(expected.to_dict()))


def test_a_long_table_is_sampled_where_it_lives(load):
    frame = pl.select(row=pl.int_range(130_000)).select(
        variant=pl.col("row") // 65_000, y=pl.col("row") % 2, who=pl.col("row") // 10
    )
    assert "clusters_found" in codes(lk.analyze(load(frame), variant="variant", metric="y"))


def test_as_of(load):
    rows, events, _ = traps.sooner(np.random.default_rng(0), "rate")
    given = {"variant": "variant", "metric": "y", "window": "1d", "as_of": "2026-03-05 12:00"}
    closed = rows[:3000].filter(pl.col("time") <= datetime(2026, 3, 4, 12))
    result = lk.analyze(load(rows[:3000]), events=load(events), **given)
    assert sum(column(result, "units")) == len(closed)


def test_odd_column_names(load):
    frame = pl.DataFrame({"^v$": ["A", "B", "B"], "props.bought": [1, 0, 1], "un.used": 0})
    result = lk.analyze(load(frame), variant="^v$", metric="props.bought")
    assert counts(result) == {"A": (1, 1), "B": (1, 2)}


@pytest.mark.filterwarnings("ignore:The copy keyword")  # of pandas, in PySpark
def test_ibis_on_spark_keeps_every_letter_of_an_id(spark):
    frame = pl.DataFrame(
        {"user_id": ["1f", "f1", "1", " 1v"], "variant": ["A", "A", "B", "B"], "y": 1}
    )
    spark.createDataFrame(frame.to_arrow()).createOrReplaceTempView("hex_ids")
    result = lk.analyze(ibis.pyspark.connect(spark).table("hex_ids"), variant="variant", metric="y")
    assert counts(result) == {"A": (2, 2), "B": (2, 2)}


def test_spark_takes_the_stated_zone(spark):
    assigned = spark.sql(
        "select *, timestamp'2026-03-02 20:00:00Z' time "
        "from values (1, 'A'), (2, 'B') t(user_id, variant)"
    )
    events = spark.sql("select 1 user_id, 'buy' event, date'2026-03-02' time")
    for zone, bought in [("UTC", 1), ("Asia/Tokyo", 0)]:
        assert counts(lk.analyze(assigned, events=events, metric="buy", time_zone=zone))["A"] == (
            bought,
            1,
        )
