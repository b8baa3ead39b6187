"""How often a test that is looked at daily makes a claim, by proof and by P(B > A) > 0.95."""

import numpy as np

import likelier as lk

DAYS, DAILY_UNITS = 14, 1000


def claims(random, rates):
    """Whether one run ever has a proof, and ever a variant past 95%."""
    proof = naive = False
    totals = random.binomial(DAILY_UNITS, rates, (DAYS, len(rates))).cumsum(axis=0)
    for day, successes in enumerate(totals, 1):
        counts = {name: (won, day * DAILY_UNITS) for name, won in enumerate(successes)}
        result = lk.compare(counts, pooling="none")  # proof does not depend on pooling
        others = result.metrics[0].variants[1:]
        proof |= result.verdict.status == "winner" or any(each.proven for each in others)
        naive |= any(each.prob_beats_control > 0.95 for each in others)
    return proof, naive


print("| Truth | Runs | Proven | P(B > A) > 0.95 |\n|---|--:|--:|--:|")
for label, rates, runs in [
    ("2 identical variants", [0.03] * 2, 4000),
    ("27 identical variants", [0.03] * 27, 1000),
    ("2 variants, a lift of 30%", [0.03, 0.039], 4000),
]:
    random = np.random.default_rng(runs + len(rates))
    proof, naive = np.mean([claims(random, rates) for _ in range(runs)], axis=0)
    print(f"| {label} | {runs:,} | {proof:.1%} | {naive:.1%} |", flush=True)
