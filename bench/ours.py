"""The product's side of each benchmark."""

import time
from collections import Counter

from harness import FIVE_PAGES, experiments, loaded, run_job, samples, seconds_each, twenty_metrics

import likelier as lk


def whole_result(pooling):
    return lambda pairs: lk.compare(dict(enumerate(pairs)), pooling=pooling).to_dict()


def rates(variants, pooling):
    return seconds_each(whole_result(pooling), experiments(int(variants), 30), repeats=9)


def pooled(pooling):
    return seconds_each(whole_result(pooling), [FIVE_PAGES], repeats=25)


def thousand(pooling):
    """The slowest of several experiments."""
    return max(seconds_each(whole_result(pooling), [x], repeats=1) for x in experiments(1000, 6))


def kind(name, variants):
    """From totals, unpooled, and for counts and durations by the same model as the peer's."""
    figures = {
        "category": lambda values: Counter(values.tolist()),
        "count": lambda values: (values.sum(), len(values)),
        "duration": lambda values: (values.sum(), len(values)),
    }.get(name, lambda values: (len(values), values.mean(), values.std(ddof=1)))

    def work(totals):
        return lk.compare(totals, kind=name, pooling="none", assume_model=True).to_dict()

    totals = dict(enumerate(map(figures, samples(name, int(variants)))))
    return seconds_each(work, [totals] * 10, repeats=9)


def many(path, pooling):
    options = {"by": "test", "variant": "variant", "metric": "clicks", "trials": "impressions"}
    lk.analyze(path, **options, pooling="none")  # so that no import is timed
    start = time.perf_counter()
    lk.analyze(path, **options, pooling=None if pooling == "default" else pooling)
    return time.perf_counter() - start


def _analyze(users, unit, **options):
    metrics = {"bought": lk.Rate("bought"), "spend": lk.Mean("spend", covariate="before")}
    return lk.analyze(users, variant="group", metrics=metrics, unit=unit, **options).to_dict()


def frame(path, engine, unit):
    return seconds_each(lambda users: _analyze(users, unit), [loaded(path, engine)], repeats=5)


def repeated(path):
    def work(rows):
        return _analyze(rows, "user_id", combine="sum")

    return seconds_each(work, [loaded(path, "pandas")], repeats=1)


def two_tables(users, events):
    def work(tables):
        return lk.analyze(tables[0], events=tables[1], metric="revenue:order", window="7d")

    return seconds_each(work, [(loaded(users, "pandas"), loaded(events, "pandas"))], repeats=1)


def p95(path):
    def work(users):
        return lk.analyze(users, variant="group", metric="p95:spend")

    return seconds_each(work, [loaded(path, "pandas")], repeats=3)


def twenty(path):
    kinds = {"rate": lk.Rate, "mean": lk.Mean}
    metrics = {f"m{i}": kinds[x](y, where=z) for i, (x, y, z) in enumerate(twenty_metrics())}
    return lk.analyze(path, variant="group", metrics=metrics).verdict.status


run_job(globals())
