"""Seeded tables for the benchmarks of frames, files and engines."""

from datetime import datetime

import numpy as np
import polars as pl

MILLION = 1_000_000


def users(rows, seed=0):
    random = np.random.default_rng([rows, seed])
    before = random.gamma(2, 10, rows).round(2)
    return pl.DataFrame(
        {
            "user_id": random.permutation(rows) + seed * rows,
            "group": pl.Series(["control", "new"]).gather(random.integers(2, size=rows)),
            "bought": random.binomial(1, 0.05, rows),
            "spend": (before / 2 + random.gamma(2, 5, rows)).round(2),
            "before": before,
        }
    )


def logs(rows, seed=0):
    """Assignments, and three events for each. Each seed has its own users."""
    random = np.random.default_rng(rows + seed)

    def times(count):
        return pl.Series(random.integers(14 * 86_400, size=count) * 10**6).cast(pl.Duration("us"))

    start = datetime(2025, 3, 1)
    events = {
        "user_id": random.integers(rows, size=3 * rows) + seed * rows,
        "event": pl.Series(["view", "view", "order"]).gather(random.integers(3, size=3 * rows)),
        "value": random.gamma(2, 10, 3 * rows),
        "time": times(3 * rows) + start,
    }
    assigned = users(rows, seed).select("user_id", "group", time=times(rows) + start)
    return assigned, pl.DataFrame(events)
