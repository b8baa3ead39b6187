"""Time the commands that have no peer, from start to exit, at two sizes. Prints a Markdown table.

Takes the peers' Python and, optionally, the folder that holds hillstrom.csv.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sides import COMMAND, both, costs

random = np.random.default_rng(8)


def users(path, rows):
    frame = pl.DataFrame(
        {
            "user_id": random.permutation(rows),
            "date": np.datetime64("2025-03-01") + random.integers(28, size=rows),
            "group": random.choice(["control", "blue", "green"], rows),
            "device": random.choice(["phone", "desktop", "tablet"], rows),
            "bought": random.random(rows) < 0.05,
            "spend": random.gamma(2, 10, rows).round(2),
        }
    )
    {".csv": frame.write_csv, ".xlsx": frame.write_excel, ".jsonl": frame.write_ndjson}[
        path.suffix
    ](path)
    return path


def past_tests(path, tests):
    rates = 0.03 * np.exp(0.2 * random.normal(size=4 * tests))
    columns = {"test": np.arange(4 * tests) // 4, "variant": list("ABCD") * tests, "views": 5000}
    pl.DataFrame(columns | {"clicks": random.binomial(5000, rates)}).write_csv(path)
    return path


def counts(variants):
    return [f"{won}/10000" for won in random.binomial(10_000, 0.03, variants)]


def jobs(folder):
    """Each job's label and size, and its arguments at any size."""
    report, gif = ["--report", folder / "report.html"], ["--output", folder / "moving.gif"]

    def analyze(suffix, *options):
        return lambda rows: ["analyze", users(folder / f"{rows}{suffix}", rows), *options]

    def learn(tests):
        return [
            "learn-prior",
            past_tests(folder / f"past{tests}.csv", tests),
            "--by",
            "test",
            "--output",
            folder / "prior.json",
        ]

    return [
        ("`compare`, pooled", 5, "variants", lambda x: ["compare", *counts(x)]),
        ("`compare --report`", 5, "variants", lambda x: ["compare", *counts(x), *report]),
        ("`analyze`, Excel", 10_000, "rows", analyze(".xlsx")),
        ("`analyze`, JSON Lines", 100_000, "rows", analyze(".jsonl")),
        ("`analyze --segment`", 100_000, "rows", analyze(".csv", "--segment", "device")),
        ("`analyze --period`", 100_000, "rows", analyze(".csv", "--period", "date")),
        ("`analyze --report`, with dates", 100_000, "rows", analyze(".csv", *report)),
        ("`learn-prior`", 200, "tests", learn),
        (
            "`plan`",
            2,
            "variants",
            lambda x: [
                "plan",
                "--baseline=3%",
                "--lift=10%",
                f"--daily-units={1000 * x}",
                f"--variants={x}",
            ],
        ),
        (
            "`simulate`, six policies",
            10_000,
            "steps",
            lambda x: ["simulate", "--rates=0.2,0.25,0.3", f"--steps={x}"],
        ),
        (
            "`chart thompson`",
            6,
            "frames",
            lambda x: ["chart", "thompson", "0.2,0.3", f"frames={x}", *gif],
        ),
    ]


print("| Command | Size | Cost | At ten times the size |\n|---|--:|--:|--:|")
with tempfile.TemporaryDirectory() as scratch:
    for label, size, unit, arguments in jobs(Path(scratch)):
        small, large = costs(*([COMMAND, *arguments(x)] for x in (size, 10 * size)), rounds=1)
        print(f"| {label} | {size:,} {unit} | {both(*small)} | {both(*large)} |", flush=True)
    for data in sys.argv[2:]:
        page, metrics = Path(scratch, "report.html"), ["visit", "conversion", "revenue:spend"]
        options = ["--variant=segment", "--control=No E-Mail", *(f"--metric={x}" for x in metrics)]
        (cost,) = costs(
            [COMMAND, "analyze", Path(data, "hillstrom.csv"), *options, "--report", page]
        )
        size = f"{page.stat().st_size / 1000:.0f} kB"
        print(
            f"| Hillstrom's report with three metrics, of {size} | 64,000 rows | {both(*cost)} | |"
        )
