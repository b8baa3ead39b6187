"""Twenty-seven ads that are all the same. Testing each against the first finds a winner."""

import matplotlib.pyplot as plt
import numpy as np

import likelier as lk

# The first seed on which the naive test goes wrong.
clicks = np.random.default_rng(4).binomial(10_000, 0.03, size=27)
counts = {f"Ad {number}": (won, 10_000) for number, won in enumerate(clicks, 1)}

first, *others = lk.compare(counts, pooling="none", classical=True).metrics[0].variants
for ad in others:
    if ad.p_value < 0.05 and ad.observed > first.observed:
        print(f"The naive test crowns {ad.name}: a lift of {ad.lift:+.0%}, p = {ad.p_value:.3f}")
result = lk.compare(counts)
print("likelier proves", sum(ad.proven for ad in result.metrics[0].variants), "of them better.")
print(result.verdict.summary)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 6), layout="constrained")
lk.charts.shrinkage(result, ax=left)
lk.charts.false_winners(26, ax=right)
figure.savefig("identical_ads.png")
