"""Databases, and tables that have no column of variants."""

import sqlite3
import sys
import traceback
import uuid
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest
import xlsxwriter
from commands import run
from engines import ENGINES_WARN
from helpers import column, counts, numbers

import likelier as lk

pytestmark = ENGINES_WARN
PASSWORD = "tr0ub/4dor@3"
TABLES = """
create table users (user_id integer, variant text, assigned_at timestamp);
insert into users values (1, 'A', '2025-03-01 10:00:00'), (2, 'A', '2025-03-01 10:00:00'),
    (3, 'B', '2025-03-01 10:00:00'), (4, 'B', '2025-03-01 10:00:00'),
    (5, 'C', '2025-03-01 10:00:00');
create table log (user_id integer, event_name text, revenue real, value real, timestamp timestamp);
insert into log values
    (1, 'buy', 20, null, '2025-03-01 11:00:00'), (1, 'buy', 7, null, '2025-03-02 10:00:00'),
    (3, 'buy', 30, null, '2025-03-01 10:00:00'), (4, 'buy', 50, null, '2025-03-02 09:59:59'),
    (4, 'load', null, 120, '2025-03-01 12:00:00'), (2, 'load', 0, 80, '2025-03-01 12:00:00');
"""


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request, tmp_path):
    """The URL of a database with those tables, and what their names begin with."""
    path = tmp_path / "shop.db"
    if request.param == "postgres":
        url, schema = request.getfixturevalue("postgres_url"), f"test_{uuid.uuid4().hex}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"create schema {schema}; set search_path to {schema}; {TABLES}")
            yield url.replace("@", f":{PASSWORD}@"), f"{schema}."
            connection.execute(f"drop schema {schema} cascade")
        return
    with closing((sqlite3 if request.param == "sqlite" else duckdb).connect(path)) as connection:
        getattr(connection, "executescript", connection.execute)(TABLES)
    yield f"{request.param}://{path}", ""


def test_a_vendors_log_in_a_database_needs_no_column_options(database):
    url, schema = database
    options = {"metric": ["revenue:buy", "median:load"], "window": "1d", "as_of": "2025-03-09"}
    by_name = lk.analyze(
        url, table=f"{schema}users", events=f"{schema}log", where="variant < 'C'", **options
    )
    query = f"select * from {schema}users where variant < 'C'; -- the rest are held out"
    by_query = lk.analyze(url, sql=query, events=f"select * from {schema}log", **options)
    for result in (by_name, by_query):
        assert (column(result, "observed"), column(result, "observed", 1)) == ([10, 40], [80, 120])


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"table": "{}usrs"}, "Did you mean 'users'"),
        ({"sql": "delete from {}users"}, "one SELECT"),
        (
            {"sql": "with gone as (delete from {}users returning *) select * from gone"},
            "one SELECT",
        ),
        ({"sql": "select nothing_here from {}users"}, "Cannot run the query.*nothing_here"),
    ],
)
def test_a_wrong_table_or_query(database, options, says):
    url, schema = database
    with pytest.raises(lk.InputError, match=says) as caught:
        lk.analyze(url, metric="user_id", **{x: y.format(schema) for x, y in options.items()})
    assert "4dor" not in str(caught.value)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_no_password_reaches_a_report_a_message_or_a_command(database, tmp_path):
    url, schema = database
    given = ["analyze", url, "--table", f"{schema}users", "--events", f"{schema}log"]
    (team := tmp_path / "team.toml").write_text('[metrics.errors]\nevent = "buy"')
    asking = run([*given, "--config", team, "--report", tmp_path / "command.html"])
    unclear = run(given[:4])
    absent = run(["analyze", f"{url}_absent?sslpassword=4dor", "--table", "users"])
    lk.analyze(url, table=f"{schema}users", events=f"{schema}log", metric="buy").report(
        tmp_path / "call.html"
    )
    with pytest.raises(lk.InputError) as caught:
        lk.analyze(f"{url}_absent", table="users")
    said = [
        asking.stdout,
        unclear.stderr,
        absent.stderr,
        "".join(traceback.format_exception(caught.value)),
    ]
    for text in [*said, *(x.read_text(encoding="utf-8") for x in tmp_path.glob("*.html"))]:
        assert ":***@" in text
        assert "4dor" not in text


def test_a_missing_driver_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ibis", None)
    with pytest.raises(lk.InputError, match=r"pip install 'ibis-framework\[snowflake\]'"):
        lk.analyze("snowflake://user:word@account/shop", table="users")


def test_a_database_is_never_made_by_looking_for_it(tmp_path):
    with pytest.raises(lk.InputError, match="no database at"):
        lk.analyze(f"sqlite://{tmp_path}/absent.db", table="users")
    assert not [*tmp_path.iterdir()]


def groups():
    random = np.random.default_rng(0)
    return {
        name: pl.DataFrame(
            {"user_id": np.arange(size) + start, "spend": random.gamma(2, 9, size).round(2)}
        )
        for name, size, start in (("control", 300, 0), ("new", 280, 1000))
    }


@pytest.mark.parametrize(
    "layout", ["files", "folders", "sheets", "columns", "frame", "engine", "one a row"]
)
def test_each_layout_gives_the_result_of_a_column_of_variants(layout, tmp_path):
    long = pl.concat(x.with_columns(variant=pl.lit(name)) for name, x in groups().items())
    wide = pl.concat(
        [x.select(pl.col("spend").alias(name)) for name, x in groups().items()],
        how="horizontal_extend",
    )
    data = {"frame": wide, "engine": duckdb.from_arrow(wide.to_arrow())}.get(
        layout, tmp_path / "data"
    )
    if layout in ("files", "folders"):
        data = [
            tmp_path / (f"{x}.csv" if layout == "files" else f"{x}/users.csv") for x in groups()
        ]
        for path, table in zip(data, groups().values(), strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"{table.write_csv()}\nExported by the shop\n")
    elif layout == "sheets":
        with xlsxwriter.Workbook(data) as book:
            for name, table in groups().items():
                table.write_excel(book, worksheet=name)
    elif layout in ("columns", "one a row"):
        (wide if layout == "columns" else long.pivot("variant", values="spend")).write_csv(data)
    result, expected = (lk.analyze(x, metric="revenue:spend").to_dict() for x in (data, long))
    assert numbers(result) == pytest.approx(numbers(expected))


def test_files_that_may_be_days_are_variants_only_when_asked(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("monday", "tuesday")]
    for path, table in zip(paths, groups().values(), strict=True):
        table.write_csv(path)
    with pytest.raises(lk.InputError, match="--variant file"):
        lk.analyze(paths, metric="spend")
    assert column(lk.analyze(paths, metric="spend", variant="file"), "name") == [
        "monday",
        "tuesday",
    ]


@pytest.mark.parametrize(
    "text",
    [
        'metric,A,B\nVisitors,"1,000",900\nConversions,50,85\n',
        "date,A users,A orders,B users,B orders\n"
        "2025-03-01,600,20,500,45\n2025-03-02,400,30,400,40\n",
        "visitors_A,visitors_B,orders_A,orders_B\n1000,900,50,85\n",
    ],
)
def test_totals_with_a_column_for_each_variant(text, write):
    assert counts(lk.analyze(write(text))) == {"A": (50, 1000), "B": (85, 900)}


def test_a_blank_between_a_columns_values_is_an_empty_outcome(write):
    path = write("red,blue\n5,1\n,2\n7,\n")
    with pytest.raises(lk.InputError, match="--missing"):
        lk.analyze(path, variant="red,blue")
    assert counts(lk.analyze(path, variant="red,blue", missing="zero")) == {
        "blue": (3, 2),
        "red": (12, 3),
    }


def test_files_of_one_column_whose_names_have_dots(write):
    paths = [write("bought\n1\n0\n\n", "9.99.csv"), write("bought\nyes\n\nno\nyes\n", "9.49.csv")]
    with pytest.raises(lk.InputError, match="--missing"):
        lk.analyze(paths, variant="file")
    assert counts(lk.analyze(paths, variant="file", missing="zero")) == {
        "9.49": (2, 4),
        "9.99": (1, 2),
    }


def test_a_total_under_a_column_for_each_variant_is_no_unit(write):
    assert counts(lk.analyze(write("user_id,A,B\n1,5,1\n2,7,2\nTotal,12,3\n"))) == {
        "A": (12, 2),
        "B": (3, 2),
    }


def test_a_connection_string_is_not_quoted():
    with pytest.raises(lk.InputError, match="as a URL") as caught:
        lk.analyze("host=db password=4dor", table="users")
    assert "4dor" not in str(caught.value)
