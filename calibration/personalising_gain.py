"""The gain that a bandit's result claims for personalising, beside what its choices truly gain."""

import sys

import numpy as np
from segment_problems import MIX, drawn

import likelier as lk

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 200
PERIODS, UNITS = 10, 20_000


def run(random, rates, policy):
    """The claimed gain, the true one, that at face value, and what the interval says."""
    bandit = lk.Bandit(range(rates.shape[1]), policy)
    won, units = np.zeros((2, *rates.shape))
    for period in range(PERIODS):
        shares = [[*bandit.shares(segment=segment).values()] for segment in range(len(MIX))]
        given = random.multinomial(random.multinomial(UNITS, MIX), shares)
        for cell, count in np.ndenumerate(given):
            rewards = random.random(count) < rates[cell]
            bandit.update(cell[1], rewards, period, segment=cell[0])
            won[cell], units[cell] = won[cell] + rewards.sum(), units[cell] + count
    claim, observed = bandit.result().personalising, won / np.maximum(units, 1)
    true = sum(
        x.share * (rates[int(x.segment), int(x.variant)] - rates[int(x.segment), int(claim.single)])
        for x in claim.choices
    )
    low, high = claim.interval
    at_face_value = MIX @ observed.max(axis=1) - (MIX @ observed).max()
    return claim.gain, true, at_face_value, low <= true <= high, low > 0


print("| Policy | Spread | True gain | Claimed | At face value | Interval covers | Called clear |")
print("|---|--:|--:|--:|--:|--:|--:|")
for policy in ("even", "thompson"):
    for spread in (0, 0.1, 0.25):
        random = np.random.default_rng(1)
        runs = [run(random, rates, policy) for rates in drawn(RUNS, 4, 0.04, spread)]
        claimed, true, at_face_value, covers, clear = np.mean(runs, axis=0)
        points = " | ".join(f"{100 * x:.3f}" for x in (true, claimed, at_face_value))
        print(f"| {policy} | {spread} | {points} | {covers:.1%} | {clear:.1%} |", flush=True)
