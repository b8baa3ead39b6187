"""Twenty tests of two identical pages, each looked at daily for four weeks."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import PercentFormatter

import likelier as lk

TESTS, DAYS, DAILY_VISITORS, RATE = 20, np.arange(1, 29), 1000, 0.03

daily = np.random.default_rng(1).binomial(DAILY_VISITORS, RATE, (TESTS, len(DAYS), 2))
figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
fooled = proven = 0
for conversions in daily.cumsum(axis=1):
    looks = [
        lk.compare({"A": (a, visitors), "B": (b, visitors)}, pooling="none")
        for (a, b), visitors in zip(conversions, DAYS * DAILY_VISITORS, strict=True)
    ]
    chances = np.array([look.prob_better("B", "A") for look in looks])
    proven += any(look.verdict.reason == "proven" for look in looks)
    if len(passed := np.flatnonzero(chances > 0.95)):
        fooled += 1
        ax.plot(DAYS, chances, "o-", color="#d55e00", markevery=[passed[0]], zorder=3)
    else:
        ax.plot(DAYS, chances, color="0.8", linewidth=1)
print(f"B passed a 95% chance in {fooled} of {TESTS} tests. likelier proved a winner in {proven}.")

ax.axhline(0.95, color="black", linestyle="--", linewidth=1)
ax.set_title("The chance that B beats an identical A", loc="left", fontweight="bold")
ax.set(xlabel="Day", ylim=(0, 1.02), yticks=[0, 0.25, 0.5, 0.75, 0.95])
ax.yaxis.set_major_formatter(PercentFormatter(1))
ax.spines[["top", "right"]].set_visible(False)
figure.savefig("peeking.png")
