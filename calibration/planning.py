"""The planner's time, its distance from the real rule, and the verdict's forecast beside it."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from real_rule import by_both_rules, forecast_over_plan

import likelier as lk


def plan_of(line):
    baseline, lift, daily_units, variants, *sd = line.split()
    return lk.plan(baseline, lift, int(daily_units), variants=int(variants), sd=(*sd, None)[0])


def label(line):
    baseline, lift, daily_units, variants, *sd = line.split()
    spread = f" ± {sd[0]}" if sd else ""
    return f"| {baseline}{spread}, +{lift}, {int(daily_units):,} a day, {variants} variants "


def seconds(line):
    """The processor time of the whole command."""
    names = ["--baseline", "--lift", "--daily-units", "--variants", "--sd"]
    options = [x for pair in zip(names, line.split(), strict=False) for x in pair]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "likelier", "plan", *options]
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


print("| Test | The command takes |\n|---|--:|")
for line in ["3% 10% 2000 2", "20 5% 1000 2 60", "3% 10% 2000 5", "3% 10% 20000 27"]:
    print(f"{label(line)}| {seconds(line):.1f} s |", flush=True)

print("\n| Test | Until | Runs | Plan: median, 90% | Real rule | Mean days, on the same data |")
print("|---|---|--:|--:|--:|--:|")
for line, goal, runs in [
    ("3% 10% 4000 2", "safe", 400),
    ("3% 30% 2000 2", "proof", 400),
    ("20 10% 1000 2 60", "safe", 400),
    ("3% 20% 12000 5", "safe", 40),
]:
    plan = plan_of(line)
    days = getattr(plan, f"days_to_{goal}")
    (real, quick), _ = by_both_rules(plan.design, runs, until_proof=goal == "proof")
    median, p90 = np.quantile(real, [0.5, 0.9], method="inverted_cdf")
    print(
        f"{label(line)}| {goal} | {runs} | {days.median}, {days.p90} | {median:.0f}, {p90:.0f} "
        f"| {quick.mean() / real.mean() - 1:+.1%} |",
        flush=True,
    )

print("\n| Test | Safe, a quarter of the way | Half way | At the median | Proof, at the median |")
print("|---|--:|--:|--:|--:|")
moments = [("safe", 0.25), ("safe", 0.5), ("safe", 1), ("proof", 1)]
for line, runs in [("3% 10% 2000 2", 400), ("20 10% 200 2 60", 400), ("3% 20% 3000 5", 40)]:
    plan = plan_of(line)
    ratios = (f"| {forecast_over_plan(plan, *moment, runs):.2f} " for moment in moments)
    print(f"{label(line)}{''.join(ratios)}|", flush=True)
