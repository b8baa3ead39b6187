"""Time frames and files beside tea-tasting, and print Markdown tables. Takes the peers' Python."""

import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from sides import COMMAND, HEADER, OURS, PEERS, both, costs, job

MILLION = 1_000_000
METRICS = ["--variant", "group", "--metric", "rate:bought", "--metric", "mean:spend"]
METRICS += ["--covariate", "spend=before"]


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


def logs(rows):
    """Assignments, and three events for each."""
    random = np.random.default_rng(rows)

    def times(count):
        return pl.Series(random.integers(14 * 86_400, size=count) * 10**6).cast(pl.Duration("us"))

    start = datetime(2025, 3, 1)
    events = {
        "user_id": random.integers(rows, size=3 * rows),
        "event": pl.Series(["view", "view", "order"]).gather(random.integers(3, size=3 * rows)),
        "value": random.gamma(2, 10, 3 * rows),
        "time": times(3 * rows) + start,
    }
    return users(rows).select("user_id", "group", time=times(rows) + start), pl.DataFrame(events)


def analyze(path, unit):
    return [COMMAND, "analyze", path, *METRICS, "--unit", unit]


def beside_the_peer(folder):
    print(HEADER)
    for rows in (10_000, 10 * MILLION):
        parquet, csv = folder / f"{rows}.parquet", folder / f"{rows}.csv"
        users(rows).write_parquet(parquet)
        users(rows).write_csv(csv)
        units = {"": "none", ", ids checked": "user_id"} if rows > MILLION else {"": "user_id"}
        for label, unit in units.items():
            for engine in ("pandas", "PyArrow", "Polars"):
                name = f"{engine}, {rows:,} rows{label}"
                job(name, "tea-tasting", "frame", parquet, engine, unit, rounds=1)
            own, peer = costs(analyze(csv, unit), [*PEERS, "file", csv])
            print(
                f"| CSV, {rows:,} rows{label} | {both(*own)} | pandas and tea-tasting | "
                f"{both(*peer)} | {peer[0] / own[0]:.3g} |"
            )
    pl.concat([users(2 * MILLION)] * 5).sample(fraction=1, shuffle=True, seed=1).write_parquet(
        visits := folder / "visits.parquet"
    )
    label = "pandas, five rows for each of 2 million units"
    job(label, "pandas and tea-tasting", "repeated", visits, rounds=1)
    paths = folder / "assigned.parquet", folder / "events.parquet"
    for frame, path in zip(logs(2 * MILLION), paths, strict=True):
        frame.write_parquet(path)
    label = "pandas, 2 million assignments and 6 million events"
    job(label, "pandas and tea-tasting", "two_tables", *paths, rounds=1)


def an_analysts_jobs(folder):
    users(MILLION).write_parquet(path := folder / "quantile.parquet")
    job("pandas, p95 of 1 million rows", "tea-tasting", "p95", path, rounds=1)
    random, rows = np.random.default_rng(0), 10 * MILLION
    country = pl.Series(["DE", "FR", "US"]).gather(random.integers(3, size=rows))
    users(rows).with_columns(country=country, visits=random.integers(1, 6, rows)).write_parquet(
        path
    )
    own, peer = costs([*OURS, "twenty", path], [*PEERS, "twenty", path])
    print(
        f"| Parquet, twenty filtered and derived metrics on {rows:,} rows | {both(*own)} | "
        f"pandas and tea-tasting | {both(*peer)} | {peer[0] / own[0]:.3g} |"
    )


def growth(folder):
    print("\n| File | Rows | Cost | At ten times the rows | Times as long |\n|---|--:|--:|--:|--:|")
    users(MILLION).write_csv(folder / f"{MILLION}.csv")
    parts = [users(10 * MILLION, seed).lazy() for seed in range(10)]
    pl.concat(parts).sink_parquet(folder / f"{100 * MILLION}.parquet")
    for kind, rows in (("CSV", MILLION), ("Parquet", 10 * MILLION)):
        for label, unit in (("", "none"), (", ids checked", "user_id")):
            paths = (folder / f"{size}.{kind.lower()}" for size in (rows, 10 * rows))
            small, large = costs(*(analyze(path, unit) for path in paths), rounds=1)
            cells = kind + label, f"{rows:,}", both(*small), both(*large)
            print(f"| {' | '.join(cells)} | {large[0] / small[0]:.2g} |")


with tempfile.TemporaryDirectory() as scratch:
    beside_the_peer(Path(scratch))
    an_analysts_jobs(Path(scratch))
    growth(Path(scratch))
