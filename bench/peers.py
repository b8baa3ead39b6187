"""The peers' side of each benchmark. Each job imports only its own peer."""

# ruff: noqa: PLC0415
import time

from harness import (
    experiments,
    five_pages_in_pymc,
    loaded,
    run_job,
    samples,
    seconds_each,
    twenty_metrics,
)


def _rates_test(pairs):
    from bayesian_testing.experiments import BinaryDataTest

    test = BinaryDataTest()
    for name, (successes, trials) in enumerate(pairs):
        test.add_variant_data_agg(str(name), trials, successes)
    return test


def rates(variants, _pooling):
    tests = [_rates_test(pairs) for pairs in experiments(int(variants), 30)]
    return seconds_each(lambda test: test.evaluate(), tests, repeats=3)


def kind(name, variants):
    from bayesian_testing import experiments as classes

    test = {
        "mean": classes.NormalDataTest(),
        "revenue": classes.DeltaLognormalDataTest(),
        "count": classes.PoissonDataTest(),
        "duration": classes.ExponentialDataTest(),
        "category": classes.DiscreteDataTest([1, 2, 3, 4, 5]),
    }[name]
    for variant, values in enumerate(samples(name, int(variants))):
        test.add_variant_data(str(variant), values.tolist())
    return seconds_each(lambda test: test.evaluate(), [test] * 10, repeats=3)


def many(path, _pooling):
    import pandas as pd

    _rates_test([(1, 2), (1, 2)]).evaluate()  # so that no import is timed
    start = time.perf_counter()
    for _, rows in pd.read_csv(path).groupby("test"):
        _rates_test(
            zip(rows["clicks"].tolist(), rows["impressions"].tolist(), strict=True)
        ).evaluate()
    return time.perf_counter() - start


def pooled(_pooling):
    """`pm.sample` with warm caches, as a new experiment would need. The draws go unused."""
    import pymc as pm

    def sample(model):
        options = {"nuts_sampler": "nutpie", "random_seed": 1, "progressbar": False}
        return pm.sample(5000, chains=4, model=model, **options)

    return seconds_each(sample, [five_pages_in_pymc()], repeats=1)


def pooled_compiled():
    """Sampling alone, from a model that was compiled beforehand."""
    import nutpie

    def sample(compiled):
        return nutpie.sample(compiled, draws=5000, chains=4, seed=1, progress_bar=False)

    return seconds_each(sample, [nutpie.compile_pymc_model(five_pages_in_pymc())], repeats=3)


def _analyze(users):
    import tea_tasting as tt

    metrics = {"bought": tt.Proportion("bought"), "spend": tt.Mean("spend", "before")}
    return tt.Experiment(metrics, variant="group").analyze(users)


def frame(path, engine, _unit):
    return seconds_each(_analyze, [loaded(path, engine)], repeats=3)


def repeated(path):
    ways = {"group": "first", "bought": "max", "spend": "sum", "before": "first"}

    def work(rows):
        return _analyze(rows.groupby("user_id").agg(ways))

    return seconds_each(work, [loaded(path, "pandas")], repeats=1)


def two_tables(users, events):
    import pandas as pd
    import tea_tasting as tt

    def work(tables):
        assigned, logged = tables
        first = assigned.sort_values("time").drop_duplicates("user_id").set_index("user_id")
        orders = logged[logged["event"] == "order"].join(first["time"].rename("since"), "user_id")
        age = orders["time"] - orders["since"]
        counted = orders[(age >= pd.Timedelta(0)) & (age < pd.Timedelta(days=7))]
        first["spend"] = counted.groupby("user_id")["value"].sum().reindex(first.index).fillna(0)
        return tt.Experiment({"spend": tt.Mean("spend")}, variant="group").analyze(first)

    return seconds_each(work, [(loaded(users, "pandas"), loaded(events, "pandas"))], repeats=1)


def file(path):
    import pandas as pd

    return _analyze(pd.read_csv(path))


def p95(path):
    """A tenth of its default resamples, and in batches, since the default asks for 37 GB."""
    import tea_tasting as tt

    quantile = tt.Quantile("spend", 0.95, n_resamples=1000, batch=50)
    experiment, users = tt.Experiment(p95=quantile, variant="group"), loaded(path, "pandas")
    start = time.perf_counter()
    experiment.analyze(users)
    return time.perf_counter() - start


def twenty(path):
    """One subset for each filter, which is quicker and smaller than one query of ratios."""
    import tea_tasting as tt

    users, results = loaded(path, "pandas"), []
    for where in dict.fromkeys(where for *_, where in twenty_metrics()):
        kept = users.query(where)
        values = [value for _, value, own in twenty_metrics() if own == where]
        derived = {f"m{place}": kept.eval(x).astype(float) for place, x in enumerate(values)}
        experiment = tt.Experiment({name: tt.Mean(name) for name in derived}, variant="group")
        results += experiment.analyze(kept[["group"]].assign(**derived))
    return len(results)


run_job(globals())
