"""The engines that a table can be in."""

import pytest

IN_ENGINE = ["duckdb", "spark", "postgres"]
ENGINES_WARN = pytest.mark.filterwarnings(
    # The engines' own, about one another's versions and about sockets that Spark leaves open.
    "ignore::FutureWarning:pyspark",
    "ignore::DeprecationWarning:ibis",
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
)
