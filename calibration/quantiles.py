"""Whether a quantile's intervals cover, and how often daily looks prove what is not so."""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import numpy as np
import polars as pl
from scipy.special import ndtri

import likelier as lk

RUNS, PEEKED_RUNS, LOOKS = int(sys.argv[1]) if sys.argv[1:] else 2000, 400, 14
UNITS, MEDIAN, SPREAD = 5000, 200, 0.6
SHARED = 0.5  # of the variance of a log, where a unit has many values


def values(seed, runs, is_whole, has_many):
    """Identical variants, in many experiments."""
    random, units = np.random.default_rng(seed), 2 * UNITS * runs
    unit = np.arange(units).repeat(random.geometric(1 / 3, units) if has_many else 1)
    own, noise = random.normal(size=units)[unit], random.normal(size=len(unit))
    time = MEDIAN * np.exp(SPREAD * (SHARED**0.5 * own + (1 - SHARED) ** 0.5 * noise))
    return pl.DataFrame(
        {
            "test": unit // (2 * UNITS),
            "user_id": unit,
            "variant": unit % 2,
            "x": time.round() if is_whole else time,
        }
    )


def analysed(rows, quantile):
    metric = lk.Quantile("x", quantile)
    return lk.analyze(rows, metric=metric, by="test", pooling="none", cluster="none")


def row(case):
    quantile, is_whole, has_many = case
    truth = MEDIAN * np.exp(SPREAD * ndtri(quantile))
    variants = [
        result.metrics[0].variants[1]
        for seed in range(RUNS // 100)
        for result in analysed(values(seed, 100, is_whole, has_many), quantile)
    ]
    variants = [x for x in variants if x.lift_interval]
    own = np.mean([x.interval[0] < truth < x.interval[1] for x in variants])
    lift = np.mean([x.lift_interval[0] < 0 < x.lift_interval[1] for x in variants])
    proven = []
    for seed in range(PEEKED_RUNS // 100):
        rows = values(1000 + seed, 100, is_whole, has_many)
        day = pl.col("user_id") % (2 * UNITS) * LOOKS // (2 * UNITS)
        looks = (analysed(rows.filter(day <= today), quantile) for today in range(LOOKS))
        proven += [*np.any([[x.verdict.reason == "proven" for x in look] for look in looks], 0)]
    kind = f"{'Whole ms' if is_whole else 'Lognormal'}, {'many' if has_many else 'one'} a unit"
    return f"| p{100 * quantile:g} | {kind} | {own:.1%} | {lift:.1%} | {np.mean(proven):.1%} |"


if __name__ == "__main__":
    print("| Quantile | Values | Its interval covers | The lift's covers | False proofs |")
    print("|---|---|--:|--:|--:|")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for line in pool.map(row, product([0.5, 0.95, 0.99], [False, True], [False, True])):
            print(line, flush=True)
