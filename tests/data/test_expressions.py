"""Expressions mean what they mean in SQL, and a wrong one says where it is wrong."""

from datetime import datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import codes, column, message, verdict

import likelier as lk


def rows(size=400):
    random = np.random.default_rng(0)

    def with_gaps(values):
        return pl.Series(values).scatter(random.choice(size, size // 10), None)

    return pl.DataFrame(
        {
            "variant": ["A", "B"] * (size // 2),
            "a": with_gaps(random.integers(-12, 120, size)),
            "b": with_gaps(random.integers(-3, 4, size) / 2),
            "flag": with_gaps(random.random(size) < 0.5),
            "the page": with_gaps(
                random.choice(["/cart", "/Cart.html", "/a_b", "/aXb", "(x)"], size)
            ),
            "seen": [
                datetime(2025, 1, 30) + timedelta(hours=int(x))
                for x in random.integers(99, size=size)
            ],
            "joined": [
                datetime(2025, 1, 30) + timedelta(hours=int(x))
                for x in random.integers(99, size=size)
            ],
        }
    )


@pytest.mark.parametrize("engine", ["csv", "polars", "duckdb"])
@pytest.mark.parametrize(
    "text",
    [
        "a > b",
        "a > '9'",
        "b not in ('1', '0')",
        "flag != 'true'",
        "not flag or a <> 3 and b >= -0.5",
        "a not between 5 and 50",
        "b not in (0.5, 1)",
        "flag is not true",
        "(a is null) or (b is not null and flag = false)",
        "\"the page\" like '/c%'",
        "\"the page\" not ilike '%CART%'",
        "\"the page\" like '/a_b' or \"the page\" like '(%)'",
        "upper(\"the page\") in ('/CART', '/AXB')",
        "coalesce(\"the page\", 'none') = 'none'",
        "-a * 2 + 7 / 2 - abs(b)",
        "a / nullif(b, 0)",
        "a % 5",
        "floor(b) + ceil(a / 7)",
        "case when a > 50 then b when flag then 1 end",
        "case \"the page\" when '/cart' then 3 else 0 end",
        "if(flag, a, b)",
        "greatest(coalesce(a, 0), 10) + least(coalesce(b, 0), 0)",
        "ln(abs(a) + 1) + sqrt(abs(b))",
        "cast(flag as int) + 1",
        "seen > joined",
        "seen between '2025-01-31' and '2025-02-01 13:00'",
        "seen <= joined + interval '1 day'",
        "cast(seen as date) = '2025-02-01'",
        "cast(seen as date) - cast(joined as date)",
        "extract(month from seen) + extract(hour from seen) + extract(dow from seen)",
    ],
)
def test_an_expression_gives_what_duckdb_gives(text, engine, tmp_path):
    table = rows()
    table.write_csv(path := tmp_path / "rows.csv")
    data = {"csv": path, "polars": table, "duckdb": duckdb.from_arrow(table.to_arrow())}[engine]
    result = lk.analyze(data, metric={"y": lk.Mean(text)}, missing="drop", time="none")
    query = f"select count({text}), avg(({text})::double) from t group by variant order by variant"
    expected = duckdb.from_arrow(table.to_arrow()).query("t", query).fetchall()
    units, means = zip(*expected, strict=True)
    assert (column(result, "units"), column(result, "observed")) == ([*units], pytest.approx(means))


@pytest.mark.parametrize(
    ("where", "says"),
    [
        ("b > 0 and flg", r"at character 11: there is no column 'flg'. Did you mean 'flag'"),
        ('variant = "C"', "single quotes"),
        ("a > 1 and (b < ", "cannot be read"),
        ("variant = 'A", "never closed"),
        ("a > 'many'", "'many' is not a number"),
        ("1 < a < 5", "Join them with and"),
        ("a = null", "is null"),
        ("a in (select 1)", "no way to read"),
        ("read_text('x') = 'y'", "where text is needed"),
        ("a > 1; drop table t", "cannot be read"),
        ("seen > '2025-13-45'", "not a time"),
        ("seen > joined + interval '1 month'", "an interval is like"),
        ("seen >= '01/02/2025'", "not a time like"),
        ("seen = '2024-01-01'", "write date"),
        ("1 = 1", "names no column"),
        ("variant = 'a'", "No row meets"),
        ("(" * 3000 + "a" + ")" * 3000, "cannot be read"),
        ("a" + " / (a" * 30 + ")" * 30 + " > 1", "nested too deeply"),
        ("a > 1 or " * 3000 + "b", "the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_expression_gets_one_message(where, says):
    with pytest.raises(lk.InputError, match=says):
        lk.analyze(rows(), metric="a", missing="drop", where=where)


def test_cells_are_read_as_people_write_them(write):
    lines = [
        "group;spend;cost;region",
        *[" A ;1.200,50 €;200,5; NA", "B;90 €;10;EU", "B;50 €;1;"] * 9,
    ]
    path = write("\n".join([*lines, "", "Total;12.064,50 €;1.903,5;", "Exported on Monday;;;"]))
    result = lk.analyze(path, metric="coalesce(spend, 0) - cost", where="region in ('NA', 'EU')")
    assert column(result, "observed") == [1000, 80]
    assert "9 of them because a cell in it is empty" in message(result, "filtered")


def test_an_unreadable_cell_is_refused_unless_its_row_is_left_out(write):
    path = write("group,spend,cost,is_test\nA,5,1,no\nB,lots,2,yes\nB,7,1,no\n,,,yes\n")
    with pytest.raises(lk.InputError, match=r"'lots, 2' in 'spend - cost'.*row 3"):
        lk.analyze(path, metric="spend - cost", where="group is not null")
    result = lk.analyze(path, metric="spend - cost", where="not is_test")
    assert column(result, "observed") == [4, 6]


def test_a_column_wins_over_the_expression_that_its_name_spells():
    table = pl.DataFrame({"variant": ["A", "B"], "a-b": [7, 8], "a": [1, 1], "b": [1, 1]})
    assert column(lk.analyze(table, metric="a-b"), "observed") == [7, 8]


def test_a_filter_keeps_rows_of_totals():
    totals = pl.DataFrame(
        {
            "ad": ["A", "B"] * 2,
            "country": ["DE", "DE", "FR", "FR"],
            "clicks": [10, 20, 30, 40],
            "views": [1000] * 4,
        }
    )
    options = {"variant": "ad", "trials": "views"}
    shared = lk.analyze(totals, metric="clicks", where="country = 'FR'", **options)
    own = lk.analyze(totals, metric=lk.Rate("clicks", where="country = 'FR'"), **options)
    assert column(shared, "observed") == column(own, "observed") == [0.03, 0.04]


def shop(size=20_000, scares=0.4, costs=0.0):
    """B scares small buyers away, which raises the mean order of those who are left."""
    random = np.random.default_rng(3)
    is_b, order = np.arange(size) % 2 == 1, random.gamma(3, 20, size)
    buys = (random.random(size) < 0.3) & ~(is_b & (order < 60) & (random.random(size) < scares))
    return pl.DataFrame(
        {
            "user_id": range(size),
            "variant": np.where(is_b, "B", "A"),
            "spend": buys * order * (1 - costs * is_b),
            "country": random.choice(["DE", "FR"], size),
        }
    )


@pytest.mark.parametrize("options", [{}, {"no_worse_than": "5%"}])
@pytest.mark.parametrize("is_shared", [True, False])
def test_a_filter_on_an_outcome_proves_no_win(is_shared, options):
    where = {"where": "spend > 0"}
    metric = lk.Mean("spend", **{} if is_shared else where)
    result = lk.analyze(
        shop(), metric=metric, segment="country", **where if is_shared else {}, **options
    )
    assert column(result, "prob_best")[1] > 0.999
    assert (*verdict(result), result.verdict.reason) == ("continue", None, "filter_uneven")
    assert "probably of an outcome" in message(result, "filter_uneven")
    assert "split_mismatch" not in codes(result)
    assert not any(
        x.proven for part in (result.metrics[0], *result.metrics[0].segments) for x in part.variants
    )


def test_nor_does_an_expression_that_is_empty_for_such_rows():
    result = lk.analyze(shop(), metric="mean:nullif(spend, 0)", missing="drop")
    assert result.verdict.reason == "filter_uneven"


def test_a_metrics_filter_that_nothing_meets_is_named():
    result = lk.analyze(shop(), metric=lk.Mean("spend", where="country = 'de'"))
    assert "Nothing meets" in message(result, "filtered")


def test_harm_behind_such_a_filter_still_counts():
    orders = lk.Mean("spend", where="spend > 0", better="higher")
    assert verdict(lk.analyze(shop(costs=0.4), metric=orders)) == ("winner", "A")
    guarded = lk.analyze(shop(costs=0.4), metric="country = 'DE'", guardrail={"order": orders})
    assert guarded.verdict.reason == "guardrail_harmed"


def test_a_filter_on_what_came_before_hides_no_lost_rows():
    lossy = shop(scares=0).filter((pl.col("variant") == "A") | (pl.col("user_id") % 10 > 1))
    result = lk.analyze(lossy, metric="spend", where="country = 'DE'")
    assert (result.verdict.status, "split_mismatch" in codes(result)) == ("invalid", True)


def test_a_holdout_that_is_logged_as_the_control_can_be_left_out():
    held = shop(4000, 0).with_columns(pl.col("user_id") + 10**6, variant=pl.lit("A"), held=True)
    table = pl.concat([shop(scares=0).with_columns(held=False), held])
    assert not {"filter_uneven", "split_mismatch"} & {
        *codes(lk.analyze(table, metric="spend", where="not held"))
    }


def test_a_filter_by_date_is_judged_within_days():
    random, day = np.random.default_rng(0), np.arange(20_000) // 2000
    table = shop(scares=0).with_columns(
        date=np.datetime64("2025-03-01") + day,
        variant=np.where(random.random(20_000) < np.where(day < 5, 0.1, 0.3), "B", "A"),
    )
    result = lk.analyze(table, metric="spend", where="date >= '2025-03-06'", split="any")
    assert "filter_uneven" not in codes(result)


def test_a_filter_does_not_hide_clusters():
    random, store = np.random.default_rng(0), np.arange(12_000) % 40
    is_during = np.arange(12_000) >= 8000
    table = pl.DataFrame(
        {
            "store": store,
            "phase": np.where(is_during, "during", "before"),
            "variant": np.where(is_during, store % 2, random.integers(2, size=12_000)),
            "spend": random.normal(50, 5, 40)[store] + random.normal(size=12_000),
        }
    )
    for data in (table, duckdb.from_arrow(table.to_arrow())):
        assert "clusters_found" in codes(lk.analyze(data, metric="spend", where="phase = 'during'"))
