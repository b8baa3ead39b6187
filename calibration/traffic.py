"""How often the service stops a harmless variant, or tells identical ones apart."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from anyio.from_thread import start_blocking_portal

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from serving import TOKENS, InProcess

from likelier.live import tokens
from likelier.live.store import Store
from likelier.stats.counts import Counts
from likelier.stats.evidence import Evidence

RULE_RUNS, LOOKS, SERVED_RUNS = 1000, 1000, 200
STEPS = ["5%", "50%", "0%", "50%", "variants/B/stop", "variants/B/start"]


def is_ever_proven_worse(random, shares, rate):
    """The rule that the service applies, at each look, with 200 new units between looks."""
    units = random.multinomial(200, shares, LOOKS)
    errors, units = random.binomial(units, rate).cumsum(axis=0), units.cumsum(axis=0)
    for seen, total in zip(errors, units, strict=True):
        enough = [*(total * seen.sum() / total.sum() >= 5)]
        if Evidence(Counts(seen, total), enough, single_look=False).proves(1, 0, 1):
            return True
    return False


def happen(api, key, metric, chances, random):
    units = np.flatnonzero(random.random(len(chances)) < chances)
    api.track_many([{"unit": f"{key}-{x}", "metric": metric} for x in units])


def is_stopped_under_a_bandit(api, key, random):
    """B earns more clicks. Errors are alike in both, and swing over time."""
    api.put(key, metric="click", guardrails=["error"], lower_is_better=["error"], policy="thompson")
    for turn in range(12):
        shown = api.assign_many([f"{key}-{x}" for x in range(300 * turn, 300 * turn + 300)], key)
        earlier, is_b = np.zeros(300 * turn), np.array([*shown.values()]) == "B"
        happen(api, key, "click", np.r_[earlier, 0.2 + 0.04 * is_b], random)
        happen(api, key, "error", np.r_[earlier, np.full(300, 0.02 + 0.01 * turn)], random)
    return bool(api.move("archive", key=key)["stopped"])


def is_proven_through_the_steps(api, key, random):
    """Units return and buy at rates of their own, new ones come, and the base rate swings."""
    keenness, is_proven = random.beta(1, 4, 1000 * len(STEPS)), False
    api.put(key, variants=[*"ABC"], metric="count:order", traffic="0%")
    for number, step in enumerate(STEPS, 1):
        if step.endswith("%"):
            api.call("PUT", f"/api/experiments/{key}", {"traffic": step})
        else:
            api.move(step, key=key)
        api.assign_many([f"{key}-{x}" for x in range(1000 * number)], key)
        happen(api, key, "order", keenness[: 1000 * number] * (0.4, 1)[number % 2], random)
        result = api.results(key)
        is_proven |= result["verdict"]["reason"] == "proven"
        is_proven |= any(variant["proven"] for variant in result["metrics"][0]["variants"])
    return is_proven


def row(label, outcomes):
    print(f"| {label} | {len(outcomes):,} | {np.mean(outcomes):.1%} |", flush=True)


def main():
    random = np.random.default_rng(1)
    print("| Case | Runs | Wrong |\n|---|--:|--:|")
    for split, shares in {"50/50": [0.5, 0.5], "95/5": [0.95, 0.05]}.items():
        outcomes = [is_ever_proven_worse(random, shares, 0.02) for _ in range(RULE_RUNS)]
        row(f"A harmless variant is stopped in {LOOKS:,} looks, at {split}", outcomes)
    os.environ.update(TOKENS)
    with tempfile.TemporaryDirectory() as folder, start_blocking_portal() as portal:
        (store := Store(f"{folder}/store.db")).migrate()
        with store.writing() as transaction:
            tokens.settle(transaction)
        with InProcess(store, portal) as api:
            runs = range(SERVED_RUNS)
            label = "A harmless variant is stopped under `thompson`, as errors rise"
            row(label, [is_stopped_under_a_bandit(api, f"bandit{x}", random) for x in runs])
            label = "Identical variants are proven different, through a ramp, a stop and a start"
            row(label, [is_proven_through_the_steps(api, f"ramp{x}", random) for x in runs])


if __name__ == "__main__":
    main()
