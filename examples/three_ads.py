"""Three ads, with click rates of 20%, 25% and 30%, under each policy."""

import matplotlib.pyplot as plt

import likelier as lk

print(simulated := lk.simulate([0.2, 0.25, 0.3], steps=10_000, runs=100, seed=1))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
lk.charts.reward(simulated, ax=left)
lk.charts.shares(simulated, "thompson", ax=right)
figure.savefig("three_ads.png")
