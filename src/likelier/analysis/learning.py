"""`learn_prior`: past experiments in, a prior for the next one out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from likelier.analysis.checks import split_checks
from likelier.analysis.learnt import LearntPrior
from likelier.analysis.metrics import describe_metrics
from likelier.analysis.models import enough_data
from likelier.analysis.settings import Split, parse_split
from likelier.data.experiment import Experiment
from likelier.data.metrics import Metrics, parse_metrics
from likelier.data.request import Request, Spelling
from likelier.errors import InputError
from likelier.stats.counts import Counts
from likelier.stats.posterior import Array
from likelier.stats.spread import fit_spread
from likelier.stats.summaries import Totals

FEWEST_EXPERIMENTS = 10


def learn_prior(
    data: object,
    *,
    by: str | None = None,
    variant: str | None = None,
    metric: Metrics | None = None,
    trials: str | None = None,
    sd: Mapping[str, str] | Sequence[str] | None = None,
    unit: str | None = None,
    combine: str | None = None,
    missing: str | None = None,
    split: Split | None = None,
    totals: str | None = None,
    time: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    time_zone: str | None = None,
    on_read: Callable[[int], object] | None = None,
) -> LearntPrior:
    """Fit the spread between variants to a table of past experiments. Options are `analyze`'s.

    Experiments that fail the split check, cannot be read or have too little data are left out.
    """
    from likelier.analysis.reading import read  # noqa: PLC0415 - `compare` starts faster without

    if by is None or len(parse_metrics(metric)) > 1:
        raise InputError("A prior is learnt for one --metric, from experiments named with --by.")
    planned = parse_split(split)
    request = Request(
        variant=variant,
        trials=trials,
        totals=totals,
        unit=unit,
        by=by,
        time=time,
        missing=missing,
        combine=combine,
        spelling=Spelling(sheet, encoding, separator, decimal, dates, time_zone),
        on_read=on_read,
    )
    found = read(
        data, None, request, metric, partial(describe_metrics, extras={"sd": sd})
    ).experiments
    readable = [each for each in found.values() if isinstance(each, Experiment)]
    if not readable:
        raise next(each for each in found.values() if isinstance(each, InputError))
    sound = (each for each in readable if not any(split_checks(each, planned)))
    past = [values for values in map(_standardised, sound) if values is not None]
    if len(past) < FEWEST_EXPERIMENTS:
        raise InputError(
            f"A prior needs {FEWEST_EXPERIMENTS} experiments that pass the split check and have "
            f"enough data, and there are {len(past)} of {len(found)}. If their splits were not "
            "meant to be equal, use --split any."
        )
    (measured,) = readable[0].metrics.values()
    return LearntPrior(measured.kind, fit_spread(past), len(past), len(found) - len(past))


def _standardised(experiment: Experiment) -> tuple[Array, Array] | None:
    """The observed values and their variances on the prior's scale, where two have enough data."""
    ((_, summary),) = experiment.metrics.values()
    if isinstance(summary, Totals):
        raise InputError(
            "A prior cannot be learnt from bare totals. Add their deviations with --sd."
        )
    enough = np.array(enough_data(summary))
    if enough.sum() < 2:
        return None
    units, mean, variance = (x[enough] for x in (summary.units, summary.mean, summary.variance))
    level = np.average(mean, weights=units)
    if isinstance(summary, Counts):  # a rate's own variance would favour the low ones
        variance = np.full_like(units, level * (1 - level))
    common = np.average(variance, weights=units)
    return (mean - level) / np.sqrt(common), variance / (common * units)
