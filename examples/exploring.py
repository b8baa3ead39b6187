"""Thompson sampling tries a little-known variant as often as it may be the better one."""

import matplotlib.pyplot as plt

import likelier as lk

new = lk.Beta(4, 3)
figure, axes = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
for known, ax in zip([lk.Beta(800, 300), lk.Beta(300, 800)], axes, strict=True):
    bandit = lk.Bandit(["known", "new"], prior={"known": known, "new": new}, seed=1)
    share, chosen = bandit.shares()["new"], bandit.choose(1000).count("new")
    print(f"Beside a rate near {known.mean:.0%}, the new one gets {share:.6f}: {chosen} of 1,000")
    lk.charts.betas([known, new], ax=ax)
figure.savefig("exploring.png")
