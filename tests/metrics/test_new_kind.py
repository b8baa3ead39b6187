"""A kind of metric that is defined outside the package."""

from dataclasses import dataclass

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import column

import likelier as lk
from likelier.metrics import Column
from likelier.stats.summaries import Moments


@dataclass(frozen=True)
class LogMean(lk.Metric):
    kind = "logmean"

    def columns(self):
        return {"value": Column(self.column, "a number from 1 up", least=1, combine="sum")}

    def quantities(self, unit):
        return [unit["value"].log()]

    def summary(self, sums):
        mean, variance = sums.means[:, 0], sums.covariances[:, 0, 0]
        return Moments(sums.units, mean, variance, mean, sums.nonzero)


@pytest.mark.parametrize("engine", ["file", "duckdb"])
def test_a_new_kind_is_analysed_like_any_other(engine, tmp_path):
    seconds = 1 + np.random.default_rng(0).lognormal([[3], [3.4]], 1, (2, 1000))
    rows = pl.DataFrame({"user_id": np.arange(2000) // 2, "seconds": seconds.ravel()})
    rows.with_columns(variant=pl.col("user_id") // 500).write_csv(path := tmp_path / "rows.csv")
    result = lk.analyze(
        path if engine == "file" else duckdb.read_csv(path), metric="logmean:seconds"
    )
    by_unit = np.log(seconds.reshape(2, 500, 2).sum(axis=2))
    assert column(result, "observed") == pytest.approx(by_unit.mean(axis=1))
    assert (result.metrics[0].kind, result.verdict.choice) == ("logmean", "1")


def test_a_kind_that_says_nothing_of_its_summary_is_refused():
    class Unfinished(lk.Metric):
        def columns(self):
            return {"value": Column(self.column)}

    with pytest.raises(TypeError, match="summary"):
        Unfinished("seconds")
