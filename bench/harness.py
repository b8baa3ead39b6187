"""What both sides of the benchmark share: the inputs, and how a job is timed."""

import importlib
import statistics
import sys
import time

import numpy as np

FIVE_PAGES = [(28, 1055), (45, 1057), (69, 1065), (58, 1039), (60, 1046)]


def five_pages_in_pymc():
    import pymc as pm  # noqa: PLC0415 - only the peers have it

    successes, trials = zip(*FIVE_PAGES, strict=True)
    with pm.Model() as model:
        a, b = pm.HalfFlat("a"), pm.HalfFlat("b")
        pm.Potential("prior", -2.5 * pm.math.log(a + b))
        rates = pm.Beta("rates", a, b, shape=len(trials))
        pm.Binomial("successes", trials, rates, observed=successes)
    return model


def experiments(variants, count):
    """Seeded (successes, trials) for experiments of many sizes, rates and spreads."""
    random = np.random.default_rng(variants)
    found = []
    for _ in range(count):
        trials = random.poisson(10 ** random.uniform(2.5, 6), variants)
        spread = random.choice([0, 0.05, 0.2]) * random.normal(size=variants)
        rates = 10 ** random.uniform(-2, -0.5) * np.exp(spread)
        found.append(
            list(zip(random.binomial(trials, rates).tolist(), trials.tolist(), strict=True))
        )
    return found


def samples(kind, variants):
    """Seeded values of one kind of metric, for each variant."""
    random, size = np.random.default_rng(variants), (variants, 5000)
    return {
        "mean": random.normal(20, 9, size),
        "revenue": random.lognormal(3, 1, size) * (random.random(size) < 0.05),
        "count": random.poisson(3, size),
        "duration": random.exponential(40, size),
        "category": random.choice([1, 2, 3, 4, 5], size, p=[0.1, 0.05, 0.15, 0.3, 0.4]),
    }[kind]


def twenty_metrics():
    """Each one's kind, its value and its filter, in the SQL that pandas can evaluate too."""
    values = {
        "rate": ["spend > 30", "spend > before"],
        "mean": ["spend - before / 2", "spend * bought", "before + 2 * spend"],
    }
    filters = ["before > 20", "country == 'DE'", "visits >= 3", "country != 'US' and visits < 4"]
    return [(kind, x, where) for kind, own in values.items() for x in own for where in filters]


def loaded(path, engine):
    """A Parquet file as a frame in memory. Only its own library is imported."""
    module, reader = {"PyArrow": ("pyarrow.parquet", "read_table")}.get(
        engine, (engine.lower(), "read_parquet")
    )
    return getattr(importlib.import_module(module), reader)(path)


def seconds_each(work, inputs, repeats):
    """The mean time for one input, in the median of several warm passes over them."""
    work(inputs[0])
    passes = []
    for _ in range(repeats):
        start = time.perf_counter()
        for each in inputs:
            work(each)
        passes.append((time.perf_counter() - start) / len(inputs))
    return statistics.median(passes)


def run_job(jobs):
    """Run the job named on the command line, and print its seconds."""
    name, *arguments = sys.argv[1:]
    print(jobs[name](*arguments))
