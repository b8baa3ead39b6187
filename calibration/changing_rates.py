"""A bandit's regret when rates change or rewards are late, on summed counts and within periods."""

import sys

import numpy as np

from likelier.bandits.options import Tuning
from likelier.bandits.personalising import Stratum, shares_of
from likelier.stats.counts import Counts

PERIODS, UNITS, VARIANTS = 40, 5000, 5
RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 200
TIME = np.linspace(0, 1, PERIODS)[:, None]
IS_LATER = TIME > 0.5


def regret(random, rates, policy, within, half_life=None, added=False, late=0):
    """A unit counts at once, and its success only `late` periods afterwards."""
    won, units = np.zeros((2, PERIODS, VARIANTS))
    tuning, lost = Tuning(half_life=half_life), 0
    for now in range(PERIODS):
        among = [*range(VARIANTS - (added and not IS_LATER[now, 0]))]
        known = won * (np.arange(PERIODS) < now - late)[:, None]
        strata = [Stratum("", 0, Counts(known.sum(axis=0), units.sum(axis=0)))]
        if within and now:
            strata = [Stratum("", then, Counts(known[then], units[then])) for then in range(now)]
        given = random.multinomial(
            UNITS, shares_of(policy, tuning, strata, among=among).new_segment
        )
        won[now], units[now] = random.binomial(given, rates[now]), given
        lost += given @ (rates[now, among].max() - rates[now])
    return lost


POLICIES = {
    "thompson, summed": {"policy": "thompson", "within": False},
    "thompson": {"policy": "thompson", "within": True},
    "pooled-thompson": {"policy": "pooled-thompson", "within": True},
    "thompson, half-life 5": {"policy": "thompson", "within": True, "half_life": 5},
}
print(f"| What happens | {' | '.join(POLICIES)} |\n|---|{'--:|' * len(POLICIES)}")
for label, change, options in [
    ("Nothing", lambda rates: rates + 0 * TIME, {}),
    ("Rates halve steadily, and a variant is added", lambda x: x * 0.5**TIME, {"added": True}),
    ("They double steadily, and one is added", lambda x: x * 2**TIME, {"added": True}),
    ("They halve just as one is added", lambda x: x * 0.5**IS_LATER, {"added": True}),
    ("They double just as one is added", lambda x: x * 2**IS_LATER, {"added": True}),
    ("Successes are a tenth of the run late", lambda x: x + 0 * TIME, {"late": PERIODS // 10}),
    ("The variants trade rates", lambda x: np.where(IS_LATER, np.roll(x, 1), x), {}),
]:
    problems = 0.05 * np.exp(0.15 * np.random.default_rng(2027).normal(size=(RUNS, VARIANTS)))
    cells, summed = [], None
    for policy in POLICIES.values():
        random = np.random.default_rng(1)
        regrets = np.array([regret(random, change(x), **policy, **options) for x in problems])
        mean, error = regrets.mean(), regrets.std() / RUNS**0.5
        cells.append(f"{mean:.0f} ± {error:.0f}" + (f" ({mean / summed:.2f})" if summed else ""))
        summed = summed or mean
    print(f"| {label} | {' | '.join(cells)} |", flush=True)
