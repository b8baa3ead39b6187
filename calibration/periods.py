"""False claims, power and coverage when the base rate drifts while the traffic's shares change."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from periods_of import evaluate, of_rates

from likelier.analysis.periods import Periods

DAYS, DAILY_UNITS, FLOOR = 20, 5000, 0.01
BASE = np.linspace(0.045, 0.055, DAYS)
RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 300


def thompson(random, won, units, day):
    variants = len(won)
    best = random.beta(1 + won, 1 + units - won, (500, variants)).argmax(axis=1)
    return FLOOR + (1 - variants * FLOOR) * np.bincount(best, minlength=variants) / len(best)


def ramp_up(random, won, units, day):
    share = [0.02, 0.1, 0.5, 0.9][4 * day // DAYS]
    return [1 - share, share]


def run(random, shares, lifts):
    """Whether a daily look ever claims a win by each rule, and the last look's lift."""
    won, units = np.zeros((2, DAYS, len(lifts)), int)
    for day in range(DAYS):
        units[day] = random.multinomial(DAILY_UNITS, shares(random, won.sum(0), units.sum(0), day))
        won[day] = random.binomial(units[day], BASE[day] * (1 + np.array(lifts)))
    experiment, proven = of_rates(won, units), False
    for day in range(1, DAYS + 1):
        # Only the evidence, and in both directions: the integrals would take most of the time.
        so_far = replace(experiment, periods=dict([*experiment.periods.items()][:day]))
        periods = Periods(so_far, "y", 0)
        evidence = periods.evidence(periods.enough_data(), single_look=False)
        proven |= any(evidence.proves(x, 0, sign) for x in range(1, len(lifts)) for sign in (1, -1))
    rate = won.cumsum(0) / units.cumsum(0).clip(1)
    variance = rate * (1 - rate) / units.cumsum(0).clip(1)
    naive = (rate[:, 1:] - rate[:, :1] > 1.645 * np.sqrt(variance[:, 1:] + variance[:, :1])).any()
    figures = [proven, naive]
    for each in (experiment, replace(experiment, periods={})):
        last = evaluate(each, split="any", pooling="none", classical=False).metrics[0].variants[-1]
        low, high = last.lift_interval or (-np.inf, np.inf)
        figures += [low < lifts[-1] < high, np.nan if last.lift is None else last.lift]
    return figures


print(
    "| Shares | Variants | True lift | Proven | Summed, P > 0.95 | Interval covers | Median lift "
    "| Summed: covers | Summed: lift |\n|---|" + "--:|" * 8
)
for label, shares, lifts in [
    ("Thompson", thompson, [0, 0]),
    ("Thompson", thompson, [0] * 5),
    ("Thompson", thompson, [0, 0.2]),
    ("Ramp-up", ramp_up, [0, 0]),
    ("Ramp-up", ramp_up, [0, 0.2]),
]:
    random = np.random.default_rng(5)
    runs = np.array([run(random, shares, lifts) for _ in range(RUNS)])
    proven, naive, covers, _, summed_covers, _ = runs.mean(axis=0)
    lift, summed_lift = np.nanmedian(runs[:, [3, 5]], axis=0)
    print(
        f"| {label} | {len(lifts)} | {lifts[-1]:.0%} | {proven:.1%} | {naive:.0%} | {covers:.0%} "
        f"| {lift:+.1%} | {summed_covers:.0%} | {summed_lift:+.1%} |",
        flush=True,
    )
