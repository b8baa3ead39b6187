"""Time assignments and events inside Spark and PostgreSQL, and count the rows that come back.

PostgreSQL is timed if LIKELIER_TEST_POSTGRES is a server's URL, in a database made for the run.
"""

import os
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import ibis
import narwhals as nw
import numpy as np
import psycopg
from adbc_driver_postgresql import dbapi
from inputs import MILLION, logs
from pyspark.sql import SparkSession

import likelier as lk

SPARK = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.sql.shuffle.partitions": "8",
}


@contextmanager
def in_spark(frames):
    session = SparkSession.builder.master("local[*]").config(map=SPARK).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    try:
        with tempfile.TemporaryDirectory() as folder:
            for name, frame in frames.items():
                frame.write_parquet(Path(folder, name))
            yield [session.read.parquet(str(Path(folder, name))) for name in frames]
    finally:
        session.stop()


@contextmanager
def in_postgres(frames):
    server, database = os.environ["LIKELIER_TEST_POSTGRES"], f"bench_{uuid.uuid4().hex}"
    url = urlsplit(server)._replace(path=f"/{database}").geturl()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"create database {database}")
        try:
            with dbapi.connect(url, autocommit=True) as loader, loader.cursor() as cursor:
                for name, frame in frames.items():
                    cursor.adbc_ingest(name, frame.to_arrow())
                cursor.execute("vacuum analyze")
            connection = ibis.connect(url)
            yield [connection.table(name) for name in frames]
            connection.disconnect()
        finally:
            admin.execute(f"drop database {database} with (force)")


def figures(assigned, events):
    result = lk.analyze(assigned, events=events, metric="revenue:order", window="7d")
    return [(variant.units, variant.observed) for variant in result.metrics[0].variants]


def measure(label, tables, expected):
    """Print the time, and the size of what the engine's queries returned."""
    returned, collect = [], nw.LazyFrame.collect

    def counting(table, *arguments):
        result = collect(table, *arguments)
        if not table.implementation.is_polars():
            returned.append(len(result))
        return result

    with patch.object(nw.LazyFrame, "collect", counting):
        start = time.perf_counter()
        found = figures(*tables)
        seconds = time.perf_counter() - start
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    print(f"| {label} | {seconds:.3g} s | {len(returned)} | {sum(returned):,} |", flush=True)


frames = dict(zip(("assigned", "events"), logs(10 * MILLION // 3 + 1), strict=True))
expected = figures(*frames.values())
print("| Engine | Time | Queries | Rows returned |\n|---|--:|--:|--:|")
with in_spark(frames) as tables:
    measure("Spark, from Parquet files", tables, expected)
if "LIKELIER_TEST_POSTGRES" in os.environ:
    with in_postgres(frames) as tables:
        measure("PostgreSQL, with no index", tables, expected)
