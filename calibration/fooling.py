"""False proofs where the design is a trap, beside tea-tasting's. Takes the peers' Python."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from traps import TRAPS, clean

RUNS, KINDS = 400, ("rate", "mean")


def made(design, kind, **options):
    return (design(np.random.default_rng([run, 1]), kind, **options) for run in range(RUNS))


def peer():
    import tea_tasting as tt  # noqa: PLC0415 - only the peers' Python has it

    experiment = tt.Experiment(y=tt.Mean("y"))

    def claims(trap):
        return experiment.analyze(trap.by_unit(), control="A")["y"].pvalue < 0.05

    return {x: [np.mean([*map(claims, made(TRAPS[x], y))]) for y in KINDS] for x in TRAPS}


def analysed(trap, kind):
    import likelier as lk  # noqa: PLC0415 - the peers' Python lacks it

    metric = "revenue:y" if trap.events is not None and kind == "mean" else "y"
    return lk.analyze(
        trap.rows, metric=metric, events=trap.events, window=trap.window, pooling="none"
    )


def figures(design, kind):
    """The shares of runs that prove something and that withhold, and the others' coverage."""
    results = [analysed(trap, kind) for trap in made(design, kind)]
    given = [x.metrics[0].variants[1] for x in results if x.verdict.status != "invalid"]
    covered = [x.lift_interval[0] < 0 < x.lift_interval[1] for x in given if x.lift_interval]
    proven = np.mean([x.verdict.reason == "proven" for x in results])
    coverage = f"{np.mean(covered):.1%}" if len(covered) > RUNS / 4 else ""
    return [f"{proven:.1%}", f"{1 - len(given) / RUNS:.1%}", coverage]


def is_misread(result):
    codes = {check.code for check in result.checks}
    return result.verdict.status == "invalid" or bool(codes & {"clusters_found", "shares_changed"})


def false_split_alarms(shares, daily_units, runs=10_000):
    from likelier.stats.design.split import split_p_value  # noqa: PLC0415

    looks = np.random.default_rng(0).multinomial(daily_units, shares, (runs, 100)).cumsum(axis=1)
    expected = np.outer(daily_units * np.arange(1, 101), shares).tolist()
    return np.mean([min(map(split_p_value, run.tolist(), expected)) < 0.002 for run in looks])


def main(peers_python):
    theirs = json.loads(subprocess.check_output([peers_python, __file__]))
    print("| Design | Metric | False proofs | No verdict | Interval covers | tea-tasting |")
    print("|---|---|--:|--:|--:|--:|")
    for name, design in TRAPS.items():
        for kind, claimed in zip(KINDS, theirs[name], strict=True):
            print("|", " | ".join([name, kind, *figures(design, kind), f"{claimed:.1%}"]), "|")
    for is_sorted in (False, True):
        runs = (analysed(x, y) for y in KINDS for x in made(clean, y, is_sorted=is_sorted))
        print(f"Clean{', sorted' * is_sorted}: misread in {np.mean([*map(is_misread, runs)]):.2%}")
    for shares, units in [([0.5, 0.5], 1000), ([0.9, 0.1], 100), ([0.2] * 5, 100_000)]:
        print(f"Split {shares}, {units:,} a look: {false_split_alarms(shares, units):.2%} alarms")


if sys.argv[1:]:
    main(sys.argv[1])
else:
    print(json.dumps(peer()))
