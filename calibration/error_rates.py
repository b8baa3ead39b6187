"""How often a test that is looked at daily makes a claim, and how a lone winner is estimated."""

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


def estimated(random, pooling, lift):
    """The first of 27 variants, or with no lift the best: its error, and whether it is covered."""
    rates = np.array([0.03 * (1 + lift)] + [0.03] * 26)
    counts = dict(enumerate((won, 14_000) for won in random.binomial(14_000, rates)))
    variants = lk.compare(counts, pooling=pooling).metrics[0].variants
    picked = variants[0] if lift else max(variants, key=lambda variant: variant.estimate)
    return picked.estimate / rates[0] - 1, picked.interval[0] < rates[0] < picked.interval[1]


print("\n| Pooling | Lone winner's bias | Its coverage | Best of equals' bias |\n|---|--:|--:|--:|")
for pooling in ("none", "partial", "robust"):
    random = np.random.default_rng(27)
    lone, equal = (
        np.mean([estimated(random, pooling, x) for _ in range(200)], 0) for x in (0.3, 0)
    )
    print(f"| {pooling} | {lone[0]:+.1%} | {lone[1]:.0%} | {equal[0]:+.1%} |", flush=True)
