"""Time the product beside its peers, and print a Markdown table.

Takes the peers' Python and, optionally, the folder that holds upworthy.csv.
"""

import os
import subprocess
import sys
from pathlib import Path

from sides import COMMAND, HEADER, OURS, PEERS, job, reported, shown, side_by_side, start_to_exit


def thousand_variants(pooling):
    with subprocess.Popen([*OURS, "thousand", pooling], stdout=subprocess.PIPE) as process:
        seconds, peak = float(process.stdout.read()), os.wait4(process.pid, 0)[2].ru_maxrss
    print(f"| 1,000 variants, pooling {pooling} | {shown(seconds)}, {peak / 1024:.0f} MB | | | |")


print(HEADER)
for label, pooling in (("Default", "robust"), ("Unpooled", "none")):
    for variants in ("2", "5", "27"):
        job(f"{label} result, {variants} variants", "bayesian-testing", "rates", variants, pooling)
job("Five pages, pooling partial", "PyMC with nutpie, warm", "pooled", "partial")
side_by_side(
    "The same",
    "nutpie, compiled beforehand",
    reported,
    [*OURS, "pooled", "partial"],
    [*PEERS, "pooled_compiled"],
)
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
