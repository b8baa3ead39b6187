"""The peers' side of each benchmark. Each job imports only its own peer."""

# ruff: noqa: PLC0415
from harness import FIVE_PAGES, experiments, run_job, seconds_each


def unpooled(variants):
    from bayesian_testing.experiments import BinaryDataTest

    def build(pairs):
        test = BinaryDataTest()
        for name, (successes, trials) in enumerate(pairs):
            test.add_variant_data_agg(str(name), trials, successes)
        return test

    tests = [build(pairs) for pairs in experiments(int(variants), 30)]
    return seconds_each(BinaryDataTest.evaluate, tests, repeats=3)


def pooled():
    """Sampling alone: the model is compiled beforehand, and nothing is made of the draws."""
    import nutpie
    import pymc as pm

    successes, trials = zip(*FIVE_PAGES, strict=True)
    with pm.Model() as model:
        a, b = pm.HalfFlat("a"), pm.HalfFlat("b")
        pm.Potential("prior", -2.5 * pm.math.log(a + b))
        rates = pm.Beta("rates", a, b, shape=len(trials))
        pm.Binomial("successes", trials, rates, observed=successes)

    def sample(compiled):
        return nutpie.sample(compiled, draws=5000, chains=4, seed=1, progress_bar=False)

    return seconds_each(sample, [nutpie.compile_pymc_model(model)], repeats=1)


def _analyze(users):
    import tea_tasting as tt

    return tt.Experiment({"bought": tt.Proportion("bought")}, variant="group").analyze(users)


def frame(path):
    import pandas as pd

    return seconds_each(_analyze, [pd.read_csv(path)], repeats=5)


def file(path):
    import pandas as pd

    return _analyze(pd.read_csv(path))


run_job(globals())
