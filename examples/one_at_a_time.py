"""A die and a Gaussian, learnt one outcome at a time. Each belief is only a few numbers."""

import matplotlib.pyplot as plt
import numpy as np

import likelier as lk

random, faces = np.random.default_rng(1), [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]
throws, values = random.choice(6, 300, p=faces).tolist(), random.normal(5, 2, 300).tolist()

dice, means = [lk.Dirichlet(dict.fromkeys(range(6), 1))], [lk.Student()]
for throw, value in zip(throws, values, strict=True):
    dice.append(dice[-1].update(throw))
    means.append(means[-1].update(value))
print("One at a time:", dice[-1], f"and a mean of {means[-1].mean:.6f}")
print("All at once:  ", dice[0].update(throws), f"and a mean of {means[0].update(values).mean:.6f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
left.plot([[*die.mean.values()] for die in dice], color="#0072b2", linewidth=1)
left.set(title="Each face's chance, for a die loaded to 50%", xlabel="Throws")
seen = range(5, len(means))
right.plot(seen, [means[count].mean for count in seen], color="#0072b2")
right.fill_between(seen, *np.transpose([means[count].interval for count in seen]), alpha=0.2)
right.set(title="A mean of 5, with its 95% interval", xlabel="Values")
figure.savefig("one_at_a_time.png")
