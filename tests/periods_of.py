"""Experiments with periods, built from their summaries."""

from dataclasses import replace

import numpy as np

from likelier import Result
from likelier.analysis import evaluation
from likelier.analysis.options import VerdictOptions
from likelier.data.experiment import Experiment
from likelier.metrics import Measured
from likelier.stats.counts import Counts
from likelier.stats.summaries import Moments

_OPTIONS = dict.fromkeys(
    ["split", "threshold", "max_error", "single_look", "pooling", "prior", "assume_model"]
) | {"classical": True}


def evaluate(experiment, lower=(), guardrails=(), adapted=False, control=0, **options):
    settings = VerdictOptions(**(_OPTIONS | options))
    aims = evaluation.Aims(control, lower, guardrails, adapted=adapted)
    return Result.of(evaluation.evaluate(experiment, settings, aims))


def of_summaries(kind, whole, parts, chances=None):
    """One metric, named y, on variants named A, B, C and so on."""

    def one(summary, **more):
        names = [chr(ord("A") + i) for i in range(len(summary.units))]
        return Experiment(names, summary.units, {"y": Measured(kind, summary)}, **more)

    chances = [None] * len(parts) if chances is None else np.array(chances, float)
    periods = {str(t): one(x, probabilities=chances[t]) for t, x in enumerate(parts)}
    return one(whole, periods=periods)


def of_rates(successes, units, chances=None):
    """From tables with a row for each period."""
    successes, units = np.array(successes, float), np.array(units, float)
    whole = Counts(successes.sum(axis=0), units.sum(axis=0))
    return of_summaries("rate", whole, [*map(Counts, successes, units)], chances)


def of_rows(period, variant, value, kind="mean", **more):
    """From a value for each unit."""

    def moments(kept):
        groups = [value[kept & (variant == j)] for j in range(variant.max() + 1)]
        units, mean, variance, nonzero = np.array(
            [
                (len(x), x.mean() if len(x) else 0, x.var(ddof=1) if len(x) > 1 else 0, sum(x != 0))
                for x in groups
            ]
        ).T
        return Moments(units, mean, variance, mean, nonzero, is_ratio=kind == "ratio", **more)

    return of_summaries(kind, moments(True), [moments(period == t) for t in np.unique(period)])


def with_metric(experiment, name, other):
    """The experiment, with the other's one metric added under this name."""
    periods = {t: with_metric(x, name, other.periods[t]) for t, x in experiment.periods.items()}
    metrics = experiment.metrics | {name: other.metrics["y"]}
    return replace(experiment, metrics=metrics, periods=periods)
