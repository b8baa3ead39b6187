"""`mcmc`: counts in, and out come the answers of Markov chains beside the exact ones."""

# What only MCMC needs is imported late, so that `compare` starts no slower.
# ruff: noqa: PLC0415

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from likelier.analysis.api import compare
from likelier.analysis.models import Choices, rate_pooling
from likelier.analysis.priors import as_belief
from likelier.data.experiment import Experiment
from likelier.errors import InputError
from likelier.stats.beta import Beta
from likelier.stats.counts import Counts

if TYPE_CHECKING:
    from likelier.analysis.mcmc.result import McmcResult


def mcmc(
    counts: Mapping[str, Sequence[float]],
    *,
    pooling: str | None = None,
    prior: Beta | tuple[float, float] | str | None = None,
    control: str | None = None,
    lower_is_better: bool = False,
    pairs: Sequence[tuple[str, str]] | None = None,
    chains: int = 64,
    draws: int = 500,
    burn_in: int = 100,
    thin: int = 1,
    seed: int | None = None,
) -> "McmcResult":
    """Check `compare` by sampling the same model. This needs the extra `mcmc`.

    Args:
        counts: Each variant's (successes, trials), by name.
        pooling: "none" or "partial"; by default partial from three variants up.
        prior: A Beta prior for each rate, as (a, b). It turns pooling off.
        control: The variant that the others are measured against; by default the first.
        lower_is_better: The rate is of something bad, such as churn.
        pairs: The differences to report, as [("C", "E")] for C - E; by default each variant's
            from the control.
        chains: The number of chains. They move together, so many cost little more than a few.
        draws: The draws that each chain keeps.
        burn_in: The steps that each chain drops first, while its proposals are tuned.
        thin: Keep one step in this many.
        seed: Makes the run repeatable. By default one is drawn, and the result has it.

    Raises:
        InputError: The counts or options make no sense, the run is too large, or arviz-stats
            is missing; the message says which.
    """
    given = dict(locals())
    from likelier.analysis.mcmc.checks import mcmc_checks
    from likelier.analysis.mcmc.figures import Figures
    from likelier.analysis.mcmc.result import McmcResult
    from likelier.analysis.mcmc.settings import Run, parse_pairs
    from likelier.stats.metropolis import sample
    from likelier.stats.mixing import load_arviz
    from likelier.stats.rate_density import Pooled, Unpooled

    if pooling not in (None, "none", "partial"):
        raise InputError(f"For MCMC, --pooling is none or partial, not {pooling!r}.")
    summary = Experiment.of_one_metric(counts, "rate", None, None).metrics["rate"].summary
    assert isinstance(summary, Counts)
    names, belief = list(map(str, counts)), as_belief(prior, Beta())
    run = Run.parse(chains, draws, burn_in, thin, seed, len(names))
    load_arviz()  # to fail before the work, and not after it

    # The chains do not cover robust pooling, so the plain model stands in for the default.
    pools = rate_pooling(summary, Choices(0, pooling, prior)) != "none"
    exact = compare(
        counts,
        pooling="partial" if pools else "none",
        prior=None if prior is None else belief,
        control=control,
        lower_is_better=lower_is_better,
    )
    control = str(exact.control)
    wanted = parse_pairs(pairs, names, control)
    model = Pooled(summary) if pools else Unpooled(summary, belief)
    random = np.random.default_rng(run.seed)
    figures = Figures(sample(model, run.chains, run.draws, run.burn_in, run.thin, random), exact)
    rates = [figures.rate(index) for index in range(len(names))]
    differences = [figures.difference(*pair) for pair in wanted]
    return McmcResult(
        control=control,
        pooling="partial" if pools else "none",
        lower_is_better=bool(lower_is_better),
        run=run,
        checks=list(mcmc_checks(rates + differences, run, pooling == "partial" and not pools)),
        rates=rates,
        differences=differences,
        _figures=figures,
    )._made_by(mcmc, given | {"seed": run.seed})
