import shutil
import uuid

import duckdb
import ibis
import polars as pl
import pytest
from engines import IN_ENGINE
from helpers import needs


@pytest.fixture(scope="session")
def spark():
    needs(shutil.which("java"), "Spark needs Java")
    from pyspark.sql import SparkSession  # noqa: PLC0415 - it is slow to import

    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres(postgres_url):
    connection = ibis.connect(postgres_url)
    yield connection
    connection.disconnect()


@pytest.fixture(params=["csv", "parquet", "pandas", "polars", "lazy", "pyarrow", *IN_ENGINE])
def load(request, tmp_path):
    """Puts a Polars frame into an engine."""

    def saved(frame):
        path = tmp_path / uuid.uuid4().hex
        getattr(frame, f"write_{request.param}")(path)
        return path

    def in_postgres(frame):
        connection, name = request.getfixturevalue("postgres"), f"t{uuid.uuid4().hex}"
        connection.raw_sql("SET search_path TO pg_temp").close()
        return connection.create_table(name, frame.to_arrow())

    return {
        "pandas": pl.DataFrame.to_pandas,
        "polars": lambda frame: frame,
        "lazy": pl.DataFrame.lazy,
        "pyarrow": pl.DataFrame.to_arrow,
        "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow()),
        "spark": lambda frame: request.getfixturevalue("spark").createDataFrame(frame.to_arrow()),
        "postgres": in_postgres,
    }.get(request.param, saved)
