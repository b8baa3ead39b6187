"""Five landing pages, simulated from known rates, with pooling and without."""

import matplotlib.pyplot as plt

import likelier as lk

truth = {"A": 0.032, "B": 0.041, "C": 0.058, "D": 0.047, "E": 0.051}
counts = {"A": (28, 1055), "B": (45, 1057), "C": (69, 1065), "D": (58, 1039), "E": (60, 1046)}
for pooling in ("none", "partial"):
    result = lk.compare(counts, pooling=pooling)
    errors = [abs(page.estimate - truth[page.name]) for page in result.metrics[0].variants]
    print(f"Pooling {pooling}: estimates are off by {100 * sum(errors) / 5:.2f} points on average")
    print(f"  P(B > A) = {result.prob_better('B', 'A'):.3f}")
    print(f"  P(E > D) = {result.prob_better('E', 'D'):.3f}")
    print(f"  P(C - A >= 0.03) = {result.prob_better('C', 'A', by=0.03):.3f}")

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
lk.charts.shrinkage(result, truth=truth, ax=axes[0, 0])
lk.charts.pooled_posterior(result, "A", truth=truth, ax=axes[0, 1])
lk.charts.difference(result, "B", "A", ax=axes[1, 0])
lk.charts.difference(result, "E", "D", ax=axes[1, 1])
figure.savefig("five_pages.png")
