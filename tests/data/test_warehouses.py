"""Every query runs on SQLite, and compiles for the warehouses that no test can reach."""

from datetime import UTC, date, datetime

import duckdb
import ibis
import narwhals as nw
import numpy as np
import polars as pl
import pytest
import sqlglot
import traps
from helpers import codes, counts, numbers

import likelier as lk
from likelier.data.sources import engines

# Of DuckDB and pandas, inside Ibis.
pytestmark = pytest.mark.filterwarnings("ignore:fetch_arrow_table", "ignore:.*future.infer_string")

WAREHOUSES = [
    "bigquery",
    "snowflake",
    "databricks",
    "trino",
    "athena",
    "clickhouse",
    "mysql",
    "mssql",
]


def tables():
    random = np.random.default_rng(0)
    rows, events, _ = traps.sooner(random, "mean")
    ids = pl.col("user_id").cast(str) + "f"
    rows = rows[:1500].with_columns(
        ids,
        bought=pl.Series(random.choice(["yes", "no"], 1500)),
        spend=random.gamma(1, 10, 1500).round(),
        before=random.normal(size=1500),
        visits=random.integers(1, 5, 1500),
        country=pl.Series(random.choice(["DE", "FR"], 1500)),
    )
    totals = rows.group_by("variant", "country").agg(pl.sum("visits"), n=10 * pl.len())
    return {
        "rows": pl.concat([rows, rows[:50]]),
        "events": events.with_columns(ids),
        "totals": totals,
    }


JOBS = {
    "kinds": {
        "metric": ["rate:bought", "ratio:spend/visits", "category:visits"],
        "combine": "first",
    },
    "amounts": {
        "metric": "revenue:spend",
        "covariate": "before",
        "cap": "95%",
        "segment": "country",
    },
    "many": {"metric": "revenue:spend", "cap": "95%", "by": "country"},
    "window": {"metric": ["y", "revenue:y"], "events": "events", "window": "1d"},
    "no window": {"metric": "y", "events": "events"},
    "totals": {"data": "totals", "metric": "visits", "trials": "n", "where": "n > 0"},
    "derived": {
        "metric": lk.Revenue("coalesce(spend / visits, 0)", covariates=["before", "country"]),
        "where": "visits between 1 and 3 and country in ('DE', 'FR')",
    },
    "quantile": {"metric": "median:before", "segment": "country"},
}


def run(job, load):
    given = {"data": "rows", "variant": "variant"} | JOBS[job]
    frames = {x: load(f"{x}_table", tables()[given[x]]) for x in ("data", "events") if x in given}
    return lk.analyze(**given | frames).to_dict()


@pytest.mark.parametrize("job", JOBS)
def test_sqlite_gives_the_same_result(job):
    connection = ibis.sqlite.connect()

    def load(name, frame):
        frame.to_pandas().to_sql(name, connection.con, index=False)
        return connection.table(name)

    result = run(job, load)
    assert numbers(result) == pytest.approx(numbers(run(job, lambda _, frame: frame)), abs=1e-9)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("warehouse", [*WAREHOUSES, "redshift"])
def test_each_query_compiles(job, warehouse, monkeypatch):
    """DuckDB runs what would be sent to the warehouse, so the later queries are reached too."""
    connection, collect, queries = ibis.duckdb.connect(), nw.LazyFrame.collect, []

    def load(name, frame):
        connection.con.from_arrow(frame.to_arrow()).create(name)
        return connection.table(name)

    def recorded(table, *backend):
        queries.extend([table.to_native()] * table.implementation.is_ibis())
        return collect(table, *backend)

    monkeypatch.setattr(nw.LazyFrame, "collect", recorded)
    monkeypatch.setattr(engines, "database", lambda x: warehouse * x.implementation.is_ibis())
    result = run(job, load)
    assert numbers(result) == pytest.approx(numbers(run(job, lambda _, frame: frame)), abs=1e-9)
    assert queries
    for query in queries:
        if warehouse == "redshift":  # which Ibis reaches as PostgreSQL
            sql = ibis.to_sql(query, dialect="postgres")
            sqlglot.transpile(
                sql, "postgres", "redshift", unsupported_level=sqlglot.ErrorLevel.RAISE
            )
        else:
            ibis.to_sql(query, dialect=warehouse)


@pytest.mark.parametrize("session", ["UTC", "Pacific/Auckland"])
def test_the_sessions_zone_changes_nothing(session):
    assigned = pl.DataFrame(
        {"user_id": [1, 2], "variant": ["A", "B"], "time": datetime(2026, 3, 2, 20, tzinfo=UTC)}
    )
    events = pl.DataFrame({"user_id": [1], "event": "buy", "time": date(2026, 3, 2)})
    connection = duckdb.connect()
    connection.execute(f"set TimeZone = '{session}'")
    data, events = (connection.from_arrow(x.to_arrow()) for x in (assigned, events))
    for zone, bought in [("UTC", 1), ("Asia/Tokyo", 0)]:
        assert counts(lk.analyze(data, events=events, metric="buy", time_zone=zone))["A"] == (
            bought,
            1,
        )
    with pytest.raises(lk.InputError, match="--time-zone"):
        lk.analyze(data, events=events, metric="buy")


def test_unsigned_ids_join_signed_ones_and_two_connections_do_not():
    first, second = duckdb.connect(), duckdb.connect()
    assigned = first.sql(
        "from (values (1::ubigint, 'A'), (18446744073709551615, 'B')) t(user_id, variant)"
    )
    events, options = "select 1::bigint user_id, 'buy' event", {"metric": "buy", "time": "none"}
    result = lk.analyze(assigned, events=first.sql(events), **options)
    assert (counts(result), "events_left_out" in codes(result)) == (
        {"A": (1, 1), "B": (0, 1)},
        False,
    )
    with pytest.raises(lk.InputError, match="one connection"):
        lk.analyze(assigned, events=second.sql(events), **options)
