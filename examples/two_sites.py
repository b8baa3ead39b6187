"""Two versions of a site: 27 sign-ups from 1,055 visitors, against 45 from 1,057."""

import matplotlib.pyplot as plt

import likelier as lk

counts = {"A": (27, 1055), "B": (45, 1057)}
print(result := lk.compare(counts, pooling="none"))  # the textbook's flat priors
print("\nBy default:", lk.compare(counts).verdict.summary)
print("\nHad this been the one planned look:", lk.compare(counts, single_look=True).verdict.status)

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
drawn = lk.charts.posteriors, lk.charts.difference, lk.charts.joint, lk.charts.weighted_loss
for chart, ax in zip(drawn, axes.flat, strict=True):
    chart(result, ax=ax)
figure.savefig("two_sites.png")
