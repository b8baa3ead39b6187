"""`learn_prior`: past experiments in, a prior for the next one out."""

from statistics import mode

import numpy as np

from likelier.analysis.checks.balance import split_fault
from likelier.analysis.design import read_design
from likelier.analysis.models import enough_data
from likelier.analysis.options import AnalyzeOptions
from likelier.analysis.priors.learnt import LearntPrior
from likelier.analysis.reading import read
from likelier.data.experiment import Experiment
from likelier.errors import InputError
from likelier.metrics.parsing import parse_metrics
from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.design.clusters import widened
from likelier.stats.pooling.spread import fit_spread
from likelier.stats.summaries import Totals

FEWEST_EXPERIMENTS = 3


def learn(data: object, options: AnalyzeOptions) -> LearntPrior:
    """The prior that the sound experiments of a table give."""
    if options.by is None or len(parse_metrics(options.metric)) > 1:
        raise InputError("A prior is learnt for one --metric, from experiments named with --by.")
    planned = options.planned_split
    with read(data, options) as (found, _):
        designs = [read_design(x, planned) for x in found.values() if not isinstance(x, InputError)]
    if not designs:
        raise next(each for each in found.values() if isinstance(each, InputError))
    # The fit takes summed figures, which shares that changed would bias.
    plain = [x.experiment for x in designs if not (x.errors or x.selected or x.experiment.periods)]
    sound = [each for each in plain if not split_fault(each, planned, single_look=True)]
    past = [values for values in map(_standardised, sound) if values is not None]
    if len(past) < FEWEST_EXPERIMENTS:
        failed = {
            "could not be read": len(found) - len(designs),
            "had shares that changed, or failed a check": len(designs) - len(plain),
            "failed the split check, which --split any turns off": len(plain) - len(sound),
            "had too little data": len(sound) - len(past),
        }
        others = "".join(f"; {count:,} {why}" for why, count in failed.items() if count)
        raise InputError(
            f"A prior needs {FEWEST_EXPERIMENTS} sound experiments, and the data has "
            f"{len(past)}{others}."
        )
    kind = mode(measured.kind for each in sound for measured in each.metrics.values())
    return LearntPrior(kind, fit_spread(past), len(past), len(found) - len(past))


def _standardised(experiment: Experiment) -> tuple[Array, Array] | None:
    """The observed values and their variances on the prior's scale, where two have enough data."""
    ((name, (_, summary)),) = experiment.metrics.items()
    if isinstance(summary, Totals):
        raise InputError(
            "A prior cannot be learnt from bare totals. Add their deviations with --sd."
        )
    enough = np.array(enough_data(summary, clusters := experiment.clusters.get(name)))
    summary = widened(summary, clusters.widening) if clusters else summary
    if enough.sum() < 2:
        return None
    units, mean, variance = (x[enough] for x in (summary.units, summary.mean, summary.variance))
    level = np.average(mean, weights=units)
    if isinstance(summary, Counts):  # a rate's own variance would favour the low ones
        variance = np.full_like(units, level * (1 - level))
    common = np.average(variance, weights=units)
    return (mean - level) / np.sqrt(common), variance / (common * units)
