"""Sixty heads in a hundred tosses, to one who knows nothing of coins and to one who does."""

import likelier as lk

priors = {"flat": lk.Beta(1, 1), "informed": lk.Beta(51, 51)}
for name, prior in priors.items():
    belief = prior.update(60, trials=100)
    low, high = belief.interval
    print(f"From the {name} prior: {belief}, or {belief.mean:.1%} ({low:.1%} to {high:.1%})")

lk.charts.priors(60, 100, priors.values()).figure.savefig("coin.png")
