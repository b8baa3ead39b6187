"""Regret with segments, beside one bandit, one for each, and MABWiser. Takes the peers' Python."""

# ruff: noqa: PLC0415
import subprocess
import sys

import numpy as np
from segment_problems import MIX, drawn

RUNS, PEER_RUNS, UPDATES = 200, 40, 100
ALPHAS = (0.05, 0.1, 0.2, 0.4, 1.0)  # the peer's exploration; its default is 1
PROBLEMS = [  # variants, base rate, spread, steps
    *((4, 0.04, spread, 200_000) for spread in (0, 0.1, 0.25)),
    *((6, 0.15, spread, 60_000) for spread in (0, 0.1, 0.25)),
]


def ours(rates, steps):
    """One Thompson bandit, one for each segment, and two policies that pool the segments."""
    import likelier as lk

    def regret(rates, steps, policy="thompson", **options):
        batch = round(steps / UPDATES)
        return lk.simulate(rates, policy, steps=round(steps), batch=batch, seed=1, **options).regret

    # One bandit meets the segments' average rates, and loses also what personalising could gain.
    average = MIX @ rates
    forgone = steps * (rates.max(axis=2) @ MIX - average.max(axis=1)).mean()
    segments = dict(enumerate(MIX))
    return [
        regret(average, steps) + forgone,
        sum(regret(rates[:, segment], steps * share) for segment, share in segments.items()),
        regret(rates, steps, segments=segments),
        regret(rates, steps, "pooled-thompson", segments=segments),
    ]


def mabwiser(rates, steps, policy, seed):
    """One run's regret, with a column of ones and a column for each segment as the context."""
    from mabwiser.mab import MAB

    random, variants = np.random.default_rng(seed), rates.shape[1]
    contexts = np.c_[np.ones(len(MIX)), np.eye(len(MIX))]
    peer, lost = MAB([*range(variants)], policy, seed=seed), 0
    for update in range(UPDATES):
        segments = random.choice(len(MIX), steps // UPDATES, p=MIX)
        first = random.integers(variants, size=len(segments))
        chosen = np.array(peer.predict(contexts[segments])) if update else first
        rate = rates[segments, chosen]
        peer.partial_fit(chosen, 1 * (random.random(len(rate)) < rate), contexts[segments])
        lost += (rates.max(axis=1)[segments] - rate).sum()
    return lost


def peers(variants, base, spread, steps):
    """LinTS and LinUCB, each at its default alpha and at whichever did best on these very runs."""
    from mabwiser.mab import LearningPolicy

    problems = drawn(PEER_RUNS, variants, base, spread)
    for policy in (LearningPolicy.LinTS, LearningPolicy.LinUCB):
        regrets = {
            alpha: np.mean(
                [mabwiser(x, steps, policy(alpha), run) for run, x in enumerate(problems)]
            )
            for alpha in ALPHAS
        }
        yield from (regrets[1.0], min(regrets.values()))


def row(problem, cells):
    variants, base, spread, _ = problem
    print(f"| {variants} at {base:.0%} | {spread} | {' | '.join(cells)} |", flush=True)


if sys.argv[1] == "--peer":
    print(*peers(*PROBLEMS[int(sys.argv[2])]))
else:
    print("| Variants | Spread | One bandit | One for each | thompson | pooled-thompson |")
    print("|---|--:|--:|--:|--:|--:|")
    for problem in PROBLEMS:
        one, each, *pooled = ours(drawn(RUNS, *problem[:3]), problem[3])
        ratios = [f"{x:,.0f} ({x / min(one, each):.2f})" for x in pooled]
        row(problem, [f"{one:,.0f}", f"{each:,.0f}", *ratios])
    print("\n| Variants | Spread | LinTS | Tuned | LinUCB | Tuned | thompson | pooled-thompson |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for place, problem in enumerate(PROBLEMS[:3]):
        command = [sys.argv[1], "-Wignore", __file__, "--peer", str(place)]
        theirs = map(float, subprocess.check_output(command).split())
        pooled = ours(drawn(PEER_RUNS, *problem[:3]), problem[3])[2:]
        row(problem, [f"{x:,.0f}" for x in (*theirs, *pooled)])
