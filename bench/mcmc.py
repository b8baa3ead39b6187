"""Effective draws a second on the five pages, as Markdown rows. Takes the peers' Python.

A run's effective size is that of its worst rate. Each figure is a median over warm, seeded runs.
"""

# ruff: noqa: PLC0415
import json
import statistics
import subprocess
import sys
import time

from harness import FIVE_PAGES, five_pages_in_pymc

SEEDS = range(1, 6)


def ours():
    """The whole call is timed, with its diagnostics and exact answers."""
    import likelier as lk

    pages = dict(zip("ABCDE", FIVE_PAGES, strict=True))
    return lambda seed: lk.mcmc(pages, pooling="partial", seed=seed).draws


def pymc():
    import pymc as pm

    options = {
        "chains": 4,
        "model": five_pages_in_pymc(),
        "nuts_sampler": "nutpie",
        "progressbar": False,
    }
    return lambda seed: pm.sample(5000, random_seed=seed, **options).posterior["rates"].values


def compiled():
    import nutpie

    model = nutpie.compile_pymc_model(five_pages_in_pymc())
    options = {"draws": 5000, "chains": 4, "progress_bar": False}
    return lambda seed: nutpie.sample(model, seed=seed, **options).posterior["rates"].values


def timed_runs(sample):
    """Each run's seconds and draws, by chain, draw and variant."""
    sample(0)
    for seed in SEEDS:
        start = time.perf_counter()
        draws = sample(seed)
        yield time.perf_counter() - start, draws.tolist()


def measure(python, job):
    """Seconds, effective size and their ratio. One estimator judges every sampler's draws."""
    import numpy as np
    from arviz_stats.base import array_stats

    command = [python, "-Wignore", __file__, "--job", job.__name__]
    rows = []
    for seconds, draws in json.loads(subprocess.check_output(command)):
        size = array_stats.ess(np.array(draws), chain_axis=0, draw_axis=1, method="mean").min()
        rows.append((seconds, size, size / seconds))
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def compare_with(peers):
    results = {
        "likelier": measure(sys.executable, ours),
        "PyMC with nutpie, warm": measure(peers, pymc),
        "nutpie, compiled beforehand": measure(peers, compiled),
    }
    print("| Sampler | Time | Effective size | A second | likelier's is, in times |")
    print("|---|--:|--:|--:|--:|")
    for name, (seconds, size, speed) in results.items():
        ratio = results["likelier"][2] / speed
        print(f"| {name} | {seconds:.2f} s | {size:,.0f} | {speed:,.0f} | {ratio:.3g} |")


if sys.argv[1] == "--job":
    print(json.dumps(list(timed_runs(globals()[sys.argv[2]]()))))
else:
    compare_with(sys.argv[1])
