"""`compare`, `analyze` and `learn_prior`: figures or rows in, a result out."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, Protocol, overload

from likelier.analysis import result
from likelier.analysis.control import choose_control
from likelier.analysis.evaluation import Aims, evaluate
from likelier.analysis.options import AnalyzeOptions, CompareOptions, LearnOptions
from likelier.analysis.priors.learnt import LearntPrior
from likelier.api.printable import Tabular
from likelier.data.experiment import Experiment
from likelier.errors import InputError
from likelier.options import Keywords, takes, values_of

# What reads rows is imported late, since `compare` starts faster without it.
# ruff: noqa: PLC0415


class Result(Tabular, result.Result):
    """The verdict, the checks, and each metric's numbers. The first metric decides the verdict."""


class Results(Tabular, result.Results):
    """Many experiments' results, each with its name."""


class _Analyze(Protocol[Keywords]):
    """With `by`, there are many results."""

    @overload
    def __call__(self, data: object, *, by: str, **options: Any) -> Results: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, data: object, *_: Keywords.args, **options: Keywords.kwargs) -> Result: ...


def _one_or_many(function: Callable[Concatenate[Any, Keywords], Any]) -> _Analyze[Keywords]:
    return function  # type: ignore[return-value]


def _with_team_file(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("config") is None:
        return given
    from likelier.analysis.team import Team

    return Team(given["config"]).under(given)


@takes(CompareOptions)
def compare(counts: Mapping[Any, Any], options: CompareOptions) -> Result:
    """Decide a test from each variant's figures. The first is the control.

    >>> result = compare({"A": (600, 10_000), "B": (400, 10_000)})
    >>> result.verdict.status, result.verdict.choice
    ('winner', 'A')

    The figures are (successes, trials) for a rate, (units, mean, standard deviation) for a mean,
    (total, units) for a count or duration, or {category: units}. Bad input raises `InputError`.
    """
    if options.lower_is_better and options.higher_is_better:
        raise InputError("Give --lower-is-better or --higher-is-better, not both.")
    experiment = Experiment.of_one_metric(
        counts, options.kind, options.precision, options.category_scores
    )
    control, notes = choose_control(experiment.variants, options.control, user_ordered=True)
    aims = Aims(control, experiment.metrics if options.lower_is_better else ())
    return Result.of(
        evaluate(experiment, options, aims, notes), compare, counts=dict(counts), **vars(options)
    )


@_one_or_many
@takes(AnalyzeOptions, _with_team_file)
def analyze(data: object, options: AnalyzeOptions) -> Result | Results:
    """Decide a test from a table with a row for each unit, or with rows of totals.

    The data is a path, a glob, several of these, "-" for standard input, a frame of any engine,
    or a database's URL with `table` or `sql`.
    An option that can be repeated takes a list, and one written METRIC=VALUE takes a dictionary.
    With `by` the result is a list, `Results`. Bad input raises `InputError`.
    """
    from likelier.analysis.many import evaluate_many
    from likelier.analysis.reading import read
    from likelier.analysis.study import Study

    given = vars(options) | {"data": _path(data), "events": _path(options.events)}
    with read(data, options) as (experiments, notes):

        def study(name: str) -> Study:
            if isinstance(breakdown := experiments[name], InputError):
                raise breakdown
            return Study(breakdown, notes, options)

        if options.by is None:
            return Result.of(study("").result(options.history), analyze, **given)
        results = evaluate_many(options.progress([*experiments]), lambda x: study(x).fitted())
    return Results.of([*map(Result.of, results)], analyze, **given)


@takes(LearnOptions)
def learn_prior(data: object, options: LearnOptions) -> LearntPrior:
    """Fit the spread between variants to a table of past experiments, which `by` names.

    Experiments that fail a check, cannot be read or have too little data are left out.
    """
    from likelier.analysis.learning import learn

    return learn(data, AnalyzeOptions(**values_of(options, LearnOptions)))


def _path(data: object) -> object:
    """The paths, or an ellipsis for a frame, which a result must not keep alive."""
    paths = data if isinstance(data, list | tuple) else [data]
    return data if all(isinstance(x, str | os.PathLike | None) for x in paths) else ...
