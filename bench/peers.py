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


def _hierarchical_model():
    import pymc as pm

    successes, trials = zip(*FIVE_PAGES, strict=True)
    with pm.Model() as model:
        a, b = pm.HalfFlat("a"), pm.HalfFlat("b")
        pm.Potential("prior", -2.5 * pm.math.log(a + b))
        rates = pm.Beta("rates", a, b, shape=len(trials))
        pm.Binomial("successes", trials, rates, observed=successes)
    return model


def pooled():
    """`pm.sample` with warm caches, as a new experiment would need. The draws go unused."""
    import pymc as pm

    def sample(model):
        options = {"nuts_sampler": "nutpie", "random_seed": 1, "progressbar": False}
        return pm.sample(5000, chains=4, model=model, **options)

    return seconds_each(sample, [_hierarchical_model()], repeats=1)


def pooled_compiled():
    """Sampling alone, from a model that was compiled beforehand."""
    import nutpie

    def sample(compiled):
        return nutpie.sample(compiled, draws=5000, chains=4, seed=1, progress_bar=False)

    return seconds_each(sample, [nutpie.compile_pymc_model(_hierarchical_model())], repeats=3)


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
