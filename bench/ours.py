"""The product's side of each benchmark."""

from harness import FIVE_PAGES, experiments, run_job, seconds_each

import likelier as lk


def whole_result(pooling):
    return lambda pairs: lk.compare(dict(enumerate(pairs)), pooling=pooling).to_dict()


def unpooled(variants):
    return seconds_each(whole_result("none"), experiments(int(variants), 30), repeats=9)


def pooled():
    return seconds_each(whole_result("partial"), [FIVE_PAGES], repeats=25)


def thousand(pooling):
    """The slowest of several experiments."""
    return max(seconds_each(whole_result(pooling), [x], repeats=1) for x in experiments(1000, 6))


def frame(path):
    import pandas as pd  # noqa: PLC0415 - it would add to the other jobs' memory

    def work(users):
        return lk.analyze(users, variant="group", metric="bought", unit="none").to_dict()

    return seconds_each(work, [pd.read_csv(path)], repeats=5)


run_job(globals())
