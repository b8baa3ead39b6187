"""`mcmc`: counts in, and out come the answers of Markov chains beside the exact ones."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from likelier.analysis.mcmc import result
from likelier.analysis.mcmc.checks import mcmc_checks
from likelier.analysis.mcmc.quantities import Quantities
from likelier.analysis.mcmc.settings import Run, parse_pairs
from likelier.analysis.models import Choices, rate_pooling
from likelier.analysis.options import POOLINGS, PoolingOption
from likelier.analysis.priors.stated import as_belief
from likelier.api.analysis import compare
from likelier.api.printable import Printable
from likelier.data.experiment import Experiment
from likelier.options import Option, documented
from likelier.stats.counts import Counts
from likelier.stats.families.beta import Beta
from likelier.stats.families.blend import OUTLIER_CHANCE
from likelier.stats.pooling.rates import WIDER_LOGIT, default_spread
from likelier.stats.sampling.metropolis import sample
from likelier.stats.sampling.mixing import load_arviz
from likelier.stats.sampling.rate_density import Model, Pooled, Robust, Unpooled
from likelier.validation import check_choice


class McmcResult(Printable, result.McmcResult):
    """The chains' answers and diagnostics, beside the exact answers."""


@documented
def mcmc(
    counts: Mapping[str, Sequence[float]],
    *,
    pooling: PoolingOption = None,
    prior: Annotated[
        Beta | tuple[float, float] | str | None,
        Option("Model", "A,B", "A Beta prior for each rate. Turns pooling off."),
    ] = None,
    control: Annotated[
        str | None, Option("Model", "NAME", "The variant that the others are measured against.")
    ] = None,
    lower_is_better: Annotated[
        bool, Option("Model", None, "The rate is of something bad, such as churn.")
    ] = False,
    pairs: Annotated[
        Sequence[tuple[str, str]] | None,
        Option(
            "Output",
            "NAME NAME",
            "A difference to report. Repeat it for more. By default, each from the control.",
            list[tuple[str, str]] | None,
            flag="--pair",
        ),
    ] = None,
    chains: Annotated[int, Option("Chains", "N", "The number of chains. By default 64.")] = 64,
    draws: Annotated[
        int, Option("Chains", "N", "The draws that each keeps. By default 500.")
    ] = 500,
    burn_in: Annotated[
        int, Option("Chains", "N", "The steps dropped first. By default 100.")
    ] = 100,
    thin: Annotated[int, Option("Chains", "N", "Keep one step in this many. By default 1.")] = 1,
    seed: Annotated[int | None, Option("Chains", "N", "Makes the run repeatable.")] = None,
) -> McmcResult:
    """Check `compare` on each variant's (successes, trials), by sampling the same model.

    This needs the extra `mcmc`. The chains move together, so many cost little more than a few.
    """
    given = dict(locals())
    check_choice("--pooling", pooling, *POOLINGS)
    summary = Experiment.of_one_metric(counts, "rate", None, None).metrics["rate"].summary
    assert isinstance(summary, Counts)
    names, belief = list(map(str, counts)), as_belief(prior, Beta())
    run = Run.parse(chains, draws, burn_in, thin, seed, len(names))
    load_arviz()  # to fail before the work, and not after it

    used = rate_pooling(summary, Choices(0, pooling, prior))
    exact = compare(
        counts,
        pooling=used,
        prior=None if prior is None else belief,
        control=control,
        lower_is_better=lower_is_better,
    )
    control = str(exact.control)
    wanted = parse_pairs(pairs, names, control)
    model = _model(used, summary, belief)
    random = np.random.default_rng(run.seed)
    quantities = Quantities(
        sample(model, run.chains, run.draws, run.burn_in, run.thin, random), exact
    )
    rates = [quantities.rate(index) for index in range(len(names))]
    differences = [quantities.difference(*pair) for pair in wanted]
    found = result.McmcResult(
        control=control,
        pooling=used,
        lower_is_better=bool(lower_is_better),
        run=run,
        checks=list(mcmc_checks(rates + differences, run, pooling not in (None, used))),
        rates=rates,
        differences=differences,
        _quantities=quantities,
    )
    return McmcResult.of(found, mcmc, **given | {"seed": run.seed})


def _model(pooling: str, counts: Counts, prior: Beta) -> Model:
    if pooling == "robust":
        return Robust(counts, default_spread(counts), WIDER_LOGIT, OUTLIER_CHANCE)
    return Pooled(counts) if pooling == "partial" else Unpooled(counts, prior)
