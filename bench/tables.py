"""Time frames and files beside tea-tasting, and print Markdown tables. Takes the peers' Python."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from inputs import MILLION, logs, users
from sides import COMMAND, HEADER, OURS, PEERS, both, cost, costs, job

METRICS = ["--variant", "group", "--metric", "rate:bought", "--metric", "mean:spend"]
METRICS += ["--covariate", "spend=before"]
ORDERS = ["--metric", "revenue:order", "--window", "7d"]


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
                job(
                    name,
                    "tea-tasting",
                    "frame",
                    parquet,
                    engine,
                    unit,
                    rounds=1 if rows > MILLION else 3,
                )
            own, peer = costs(analyze(csv, unit), [*PEERS, "file", csv])
            print(
                f"| CSV, {rows:,} rows{label} | {both(*own)} | pandas and tea-tasting | "
                f"{both(*peer)} | {peer[0] / own[0]:.3g} |"
            )
    pl.concat([users(2 * MILLION)] * 5).sample(fraction=1, shuffle=True, seed=1).write_parquet(
        visits := folder / "visits.parquet"
    )
    label = "pandas, five rows for each of 2 million units"
    job(label, "pandas and tea-tasting", "repeated", visits)
    paths = folder / "assigned.parquet", folder / "events.parquet"
    for frame, path in zip(logs(2 * MILLION), paths, strict=True):
        frame.write_parquet(path)
    label = "pandas, 2 million assignments and 6 million events"
    job(label, "pandas and tea-tasting", "two_tables", *paths)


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


def event_files(folder):
    print("\n| Events in | 15 million | 150 million |\n|---|--:|--:|")
    for kind in ("Parquet", "CSV"):
        files, cells = Path(tempfile.mkdtemp(dir=folder)), []
        for seed in range(10):
            for name, frame in zip(("assigned", "events"), logs(5 * MILLION, seed), strict=True):
                getattr(frame, f"write_{kind.lower()}")(files / f"{name}{seed}")
        for seeds in ("0", "*"):
            tables = files / f"assigned{seeds}", "--events", files / f"events{seeds}"
            cells.append(both(*cost(COMMAND, "analyze", *tables, *ORDERS)))
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
        shutil.rmtree(files)


with tempfile.TemporaryDirectory() as scratch:
    beside_the_peer(Path(scratch))
    an_analysts_jobs(Path(scratch))
    growth(Path(scratch))
    event_files(Path(scratch))
