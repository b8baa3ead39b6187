"""What differs between the engines in which a table may stay."""

from typing import Any
from uuid import uuid4

import narwhals as nw
import polars as pl

from likelier.errors import InputError

Table = nw.LazyFrame[Any]

_WITHOUT_PATTERNS = ("mssql", "mysql")
# Ibis writes \v and \f into TRIM, which Spark takes for the letters v and f (Ibis issue 11894).
_WRONG_TRIM = ("databricks", "pyspark")


def database(table: Table) -> str:
    """The name of the database behind an Ibis table, and else nothing."""
    return str(table.to_native().get_backend().name) if table.implementation.is_ibis() else ""


def has_patterns(table: Table) -> bool:
    """Whether the engine can match regular expressions."""
    return database(table) not in _WITHOUT_PATTERNS


def stripped(name: str, table: Table) -> nw.Expr:
    """A column as text, with no space around it."""
    text = nw.col(name).cast(nw.String)
    if database(table) in _WRONG_TRIM:
        return text.str.replace_all("^[ \t\r\n]+|[ \t\r\n]+$", "")
    return text.str.strip_chars()


def wrong_type(column: str, dtype: object) -> InputError:
    """The error for a column that holds neither names nor numbers."""
    return InputError(f"The column {column!r} holds {dtype}. Cast it to text or numbers.")


def as_float(number: nw.Expr) -> nw.Expr:
    """A number that may be made of constants alone, which PostgreSQL would take for decimals."""
    return number * nw.lit(1).cast(nw.Float64)


def without_nan(number: nw.Expr) -> nw.Expr:
    """Null for NaN, which some engines lack and some take for the largest number."""
    return nw.when((number <= 0) | (number * -1 <= 0)).then(number)


def variance(name: str, table: Table) -> nw.Expr:
    """A column's sample variance. That of one value is an error in Ibis on SQLite."""
    column = nw.col(name)
    if database(table) != "sqlite":
        return column.var()
    return column.var(ddof=0) * column.count() / (column.count() - 1).clip(1)


def whole_part(column: nw.Expr) -> nw.Expr:
    """A number rounded down: null where that would not fit an engine's integers."""
    number = column.cast(nw.Float64)
    return nw.when(number.abs() < 1e18).then(number).floor()


def in_days(time: nw.Expr, table: Table) -> nw.Expr:
    """A time as the days since 1970."""
    if table.implementation.is_polars():
        return time.cast(nw.Datetime).dt.timestamp("ms") / 86_400_000
    # No other way to subtract times runs on every engine.
    year, day, hour, minute, second = (
        getattr(time.dt, part)().cast(nw.Float64)
        for part in ("year", "ordinal_day", "hour", "minute", "second")
    )
    days: nw.Expr = (year - 1970) * 365 + ((year - 1969) / 4).floor() + day - 1
    hours: nw.Expr = hour + (minute + second / 60) / 60
    return days + hours / 24


def staged(table: Table) -> Table:
    """A step that has a name in the query, for SQLite, whose parser takes few nested ones."""
    if database(table) != "sqlite":
        return table
    named: Table = nw.from_native(table.to_native().alias(f"step_{uuid4().hex}"))
    return named


def joinable(table: Table) -> Table:
    """SQLite works out a computed key afresh for each pair of rows, unless a limit stops that."""
    return staged(table.head(2**62)) if database(table) == "sqlite" else table


def held(table: Table) -> Table:
    """A table that several queries will read: worked out once, if it is in memory anyway."""
    return nw.from_native(collected(table).lazy()) if table.implementation.is_polars() else table


def sampled(table: Table, share: float) -> Table:
    """About this share of the rows. Narwhals has no word for that."""
    if share >= 1:
        return table
    native, is_duckdb = table.to_native(), table.implementation.is_duckdb()
    sample: Table = nw.from_native(
        native.filter(f"random() < {share}") if is_duckdb else native.sample(share)
    )
    return sample


def on_clock(table: Table, zone: str) -> Table:
    """The table with its zoned `time` as the clocks of a zone show it."""
    native = table.to_native()
    if table.implementation.is_duckdb():
        import duckdb  # noqa: PLC0415 - it is the user's

        parts = duckdb.ConstantExpression(zone), duckdb.ColumnExpression("time")
        local = duckdb.FunctionExpression("timezone", *parts).alias("time")
        native = native.select(duckdb.StarExpression(exclude=["time"]), local)
    elif table.implementation.is_spark_like():
        from pyspark.sql import functions  # noqa: PLC0415 - likewise

        wall = functions.col("time").cast("timestamp_ntz")
        native = native.withColumn(
            "time", functions.convert_timezone(None, functions.lit(zone), wall)
        )
    else:
        raise InputError(
            "One table's times have a zone and the other's have none, and Ibis cannot convert "
            "them. Convert them to one type in the database."
        )
    converted: Table = nw.from_native(native)
    return converted


def check_together(first: Table, second: Table) -> None:
    """Refuse two tables that no one query can join."""
    mend = "The assignments and the events must be in the same engine, on one connection."
    if first.implementation != second.implementation:
        raise InputError(mend)
    try:
        nw.concat([table.select(nw.len()) for table in (first, second)])
    except Exception as error:
        raise InputError(mend) from error


def collected(table: Table) -> pl.DataFrame:
    """A query's result."""
    try:
        result: pl.DataFrame = table.collect("polars").to_native()
    except Exception as error:
        if table.implementation.is_polars():
            raise
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
        raise InputError(
            f"The engine could not run the query: {cause}. If it lacks something, give the rows "
            "as a data frame."
        ) from error
    return result
