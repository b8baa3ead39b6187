"""Time the product beside its peers, and print a Markdown table.

Takes the peers' Python and, optionally, the folder that holds upworthy.csv.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent
OURS, PEERS = [sys.executable, HERE / "ours.py"], [sys.argv[1], "-Wignore", HERE / "peers.py"]
COMMAND = Path(sys.executable).with_name("likelier")


def reported(*command):
    """The seconds that a job reports of itself."""
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def start_to_exit(*command):
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def side_by_side(label, peer_name, measure, ours, theirs, rounds=3):
    """Take turns, so that a busy moment on the machine does not favour one side."""
    times = [(measure(*ours), measure(*theirs)) for _ in range(rounds)]
    own, peer = map(statistics.median, zip(*times, strict=True))
    print(
        f"| {label} | {shown(own)} | {peer_name} | {shown(peer)} | {peer / own:.3g} |", flush=True
    )


def job(label, peer_name, *arguments, rounds=3):
    side_by_side(label, peer_name, reported, [*OURS, *arguments], [*PEERS, *arguments], rounds)


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def thousand_variants(pooling):
    with subprocess.Popen([*OURS, "thousand", pooling], stdout=subprocess.PIPE) as process:
        seconds, peak = float(process.stdout.read()), os.wait4(process.pid, 0)[2].ru_maxrss
    print(f"| 1,000 variants, pooling {pooling} | {shown(seconds)}, {peak / 1024:.0f} MB | | | |")


def write_users(path, rows):
    random = np.random.default_rng(rows)
    columns = {
        "user_id": random.permutation(rows),
        "group": np.array(["control", "new"])[random.integers(2, size=rows)],
        "bought": random.binomial(1, 0.05, rows),
        "minutes": random.exponential(9, rows).round(1),
    }
    pl.DataFrame(columns).write_csv(path)


print("| Job | likelier | Peer | Peer's time | Times as fast |\n|---|--:|---|--:|--:|")
for variants in ("2", "5", "27"):
    job(f"Unpooled result, {variants} variants", "bayesian-testing", "unpooled", variants)
job("Five pages, pooling partial", "PyMC with nutpie, warm", "pooled", "partial")
side_by_side(
    "The same",
    "nutpie, compiled beforehand",
    reported,
    [*OURS, "pooled", "partial"],
    [*PEERS, "pooled_compiled"],
)
print(f"| Five pages, pooling robust | {shown(reported(*OURS, 'pooled', 'robust'))} | | | |")
for pooling in ("none", "partial", "robust"):
    thousand_variants(pooling)
for kind in ("mean", "revenue", "count", "duration", "category"):
    for variants in ("2", "5"):
        job(f"A {kind}, {variants} variants", "bayesian-testing", "kind", kind, variants)
for folder in sys.argv[2:]:
    for pooling in ("none", "default"):
        arguments = ("many", Path(folder, "upworthy.csv"), pooling)
        label = f"`--by` on Upworthy's 2,433 tests, pooling {pooling}"
        job(label, "a loop over bayesian-testing", *arguments, rounds=3 if pooling == "none" else 1)
side_by_side(
    "`likelier compare`, start to exit",
    "importing NumPy and `scipy.special`",
    start_to_exit,
    [COMMAND, "compare", "A=27/1055", "B=45/1057"],
    [sys.executable, "-c", "import numpy, scipy.special"],
    rounds=15,
)
with tempfile.TemporaryDirectory() as folder:
    for rows in (10_000, 5_000_000):
        write_users(path := Path(folder, "users.csv"), rows)
        job(f"pandas frame, {rows:,} rows", "tea-tasting", "frame", path)
        analyze = [COMMAND, "analyze", path, "--variant", "group", "--metric", "bought"]
        for label, options in [("", ["--unit", "none"]), (" with ids checked", [])]:
            side_by_side(
                f"CSV of {rows:,} rows{label}, start to exit",
                "pandas and tea-tasting",
                start_to_exit,
                [*analyze, *options],
                [*PEERS, "file", path],
            )
