"""The policies' regret, error rate and speed, as Markdown tables. Takes the peers' Python.

Times are of the processor, so that other work on the machine changes them little.
"""

# ruff: noqa: PLC0415
import itertools
import random
import statistics
import subprocess
import sys
import time

import numpy as np

FAR = {"A": 0.2, "B": 0.5, "C": 0.75}
SEED = 2027


def table(header, rows):
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def regrets():
    import likelier as lk

    generator = np.random.default_rng(SEED)

    def drawn(variants, base, spread, runs):
        rates = base * np.exp(spread * generator.normal(size=(runs, variants)))
        return f"{variants} of {base} · exp({spread} z)", rates, runs

    for name, rates, runs, steps in [
        ("0.2, 0.5, 0.75", [0.2, 0.5, 0.75], 1000, 2000),
        ("0.2, 0.25, 0.3", [0.2, 0.25, 0.3], 400, 100_000),
        (*drawn(4, 0.015, 0.25, 1000), 40_000),
        (*drawn(27, 0.03, 0.25, 300), 100_000),
        # The constants of pooled-thompson were not tuned on these.
        (*drawn(5, 0.08, 0.2, 4000), 30_000),
        (*drawn(25, 0.06, 0.22, 1000), 60_000),
    ]:
        policies = ["epsilon-greedy", "thompson", "pooled-thompson"]
        *_, plain, pooled = each = lk.simulate(rates, policies, steps=steps, runs=runs, seed=SEED)
        yield [
            name,
            f"{steps:,}",
            f"{runs:,}",
            *(f"{x.regret:.1f} ± {x.regret_error:.1f}" for x in each),
            f"{pooled.regret / plain.regret:.2f}",
            f"{pooled.regret_p99 / plain.regret_p99:.2f}",
        ]


def growth():
    import likelier as lk

    policies = ["epsilon-greedy", "ucb1", "thompson"]
    for each in lk.simulate(FAR, policies, steps=64_000, batch=20, runs=50, seed=SEED):
        series = each.series
        regret = np.interp([4000, 16_000, 64_000], series.steps, series.regret)
        yield [each.policy, *(f"{x:.0f}" for x in regret), f"{series.best_share[-1]:.1%}"]


def finding_the_best():
    from likelier.bandits.options import Tuning
    from likelier.bandits.policies import thompson
    from likelier.bandits.runs import ROUGH, Runs
    from likelier.bandits.scenario import Traffic, Truth

    truth, even = Truth.parse(np.linspace(0.02, 0.05, 10), None, None, 0, False), None
    for policy in ("even", "thompson", "top-two"):
        runs, units, right = (
            Runs(policy, Tuning(), truth, Traffic(10**8, 600, 1000, 0, SEED)),
            [],
            0,
        )
        for stretch in runs:
            chances = thompson(runs.seen(), Tuning()).shares(ROUGH)
            done = chances.max(axis=1) >= 0.95
            units += [stretch.end] * done.sum()
            right += (chances[:, -1] >= 0.95).sum()
            if done.all():
                break
            runs.strata.table = runs.strata.table[:, ~done]
        mean, error = np.mean(units), np.std(units) / len(units) ** 0.5
        even = even or mean
        share = f"{right / len(units):.1%}"
        yield [policy, f"{mean:,.0f} ± {error:,.0f}", f"{mean / even:.2f}", share]


def false_claims(runs=200, days=20, daily_units=10_000):
    """Two identical variants, under Thompson's shares, with a look every day."""
    import likelier as lk

    generator, proven, naive = np.random.default_rng(SEED), set(), set()
    for run in range(runs):
        bandit, summed = lk.Bandit(["A", "B"]), lk.Bandit(["A", "B"])
        for day, rate in enumerate(np.linspace(0.045, 0.055, days)):
            counts = generator.multinomial(daily_units, [*bandit.shares().values()])
            for variant, units in zip("AB", counts, strict=True):
                rewards = generator.random(units) < rate
                bandit.update(variant, rewards, period=day)
                summed.update(variant, rewards)
            if bandit.result().verdict.status == "winner":
                proven.add(run)
            if max(summed.shares().values()) > 0.95:  # they are P(best) on the summed counts
                naive.add(run)
    yield ["`Bandit.result()`, within periods", f"{len(proven) / runs:.1%}"]
    yield ["Summed counts, P(best) > 0.95", f"{len(naive) / runs:.1%}"]


def a_second(steps, work):
    """The steps a second, in the median of three passes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return steps / statistics.median(seconds)


def one_by_one(choose, update, steps=2000):
    def work():
        for _ in range(steps):
            variant = choose()
            update(variant, int(random.random() < FAR[variant]))

    return a_second(steps, work)


def in_strata():
    import likelier as lk

    bandit, steps = lk.Bandit(FAR, seed=SEED), itertools.count()

    def work():
        for step in itertools.islice(steps, 2000):
            variant = bandit.choose(segment=step % 12)
            bandit.update(variant, random.random() < FAR[variant], step // 500, segment=step % 12)

    return a_second(2000, work)


def mabwiser():
    from mabwiser.mab import MAB, LearningPolicy

    peer = MAB(list(FAR), LearningPolicy.ThompsonSampling(), seed=SEED)
    peer.fit([], [])
    return one_by_one(peer.predict, lambda variant, reward: peer.partial_fit([variant], [reward]))


def speeds(peers):
    import likelier as lk

    peer = float(subprocess.check_output([peers, "-Wignore", __file__, "--peer"]))
    found = {"MABWiser's Thompson sampling, `predict` and `partial_fit`": peer}
    for policy in ("thompson", "epsilon-greedy", "ucb1", "top-two", "pooled-thompson"):
        bandit = lk.Bandit(FAR, policy, seed=SEED)
        found[f"`choose` and `update`, {policy}"] = one_by_one(bandit.choose, bandit.update)
    found["`choose` and `update`, thompson in 12 segments and periods of 500"] = in_strata()
    found["`simulate`, thompson: 1,000 runs of 2,000 steps, `batch=1`"] = a_second(
        2_000_000, lambda: lk.simulate(FAR, "thompson", steps=2000, runs=1000, batch=1, seed=SEED)
    )
    return ([name, f"{speed:,.0f}", f"{speed / peer:.3g}"] for name, speed in found.items())


if sys.argv[1] == "--peer":
    print(mabwiser())
else:
    policies = ["epsilon-greedy", "thompson", "pooled-thompson"]
    table(["Rates", "Steps", "Runs", *policies, "Ratio", "Of 99th percentiles"], regrets())
    table(["Regret after", "4,000 steps", "16,000", "64,000", "Last share of the best"], growth())
    table(["Policy", "Units until 95% P(best)", "Of even's", "Right"], finding_the_best())
    table(["Under drift", "Runs with a false claim"], false_claims())
    table(["Three variants", "Steps a second", "Times MABWiser's"], speeds(sys.argv[1]))
