"""`compare` and `analyze`: figures or rows in, a result out."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any, overload

from likelier.analysis.control import choose_control
from likelier.analysis.evaluation import Evaluation
from likelier.analysis.many import evaluate_many
from likelier.analysis.metrics import describe_metrics, parse_scores
from likelier.analysis.result import Result, Results
from likelier.analysis.settings import Amount, Settings, Split
from likelier.data.experiment import Experiment
from likelier.data.request import EventColumns, Request, Spelling
from likelier.errors import InputError
from likelier.metrics.parsing import Metrics
from likelier.stats.population import CAREFUL


def compare(
    counts: Mapping[Any, Any],
    *,
    kind: str | None = None,
    precision: float | None = None,
    scores: Mapping[str, float] | str | None = None,
    control: str | None = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    split: Split | None = None,
    threshold: float | str | None = None,
    max_error: float | str | None = None,
    single_look: bool = False,
    pooling: str | None = None,
    prior: object = None,
    assume_model: bool = False,
    classical: bool = False,
) -> Result:
    """Decide a test from each variant's figures.

    >>> result = compare({"A": (600, 10_000), "B": (400, 10_000)})
    >>> result.verdict.status, result.verdict.choice
    ('winner', 'A')

    Args:
        counts: By variant, (successes, trials) for a rate, (units, mean, standard deviation) for
            a mean, (total, units) for a count or duration, or {category: units}.
        kind: The metric's kind, where it is not the rate, mean or category that the figures imply.
        precision: One over the variance of a unit's value, where that is known.
        scores: Each category's score, unless the categories are numbers.
        control: The variant that the others are measured against; by default the first.
        lower_is_better: The metric is of something bad, such as churn.
        higher_is_better: It is of something good, which is the default.
        split: The planned traffic, as {"A": 90, "B": 10}, or "any"; by default equal.
        threshold: The expected loss too small to care about: relative like the default, "0.1%",
            or a difference in the metric like 0.0005.
        max_error: Stop when the chance of a wrong choice is under this, in place of `threshold`.
        single_look: The size was fixed beforehand, and this is the only look at the data.
        pooling: "none", "partial" or "robust"; by default robust from three variants up.
        prior: A prior for each variant, such as Beta(3, 97) or its numbers, which turns pooling
            off; or one from `learn_prior`, or the path of its file.
        assume_model: Give a verdict on bare totals, trusting that counts are Poisson or durations
            exponential.
        classical: Add classical p-values and normal confidence intervals.

    Raises:
        InputError: The figures or options make no sense; the message says why.
    """
    given = dict(locals())
    settings = Settings.parse(
        split, threshold, max_error, single_look, pooling, prior, assume_model, classical
    )
    if lower_is_better and higher_is_better:
        raise InputError("Give --lower-is-better or --higher-is-better, not both.")
    experiment = Experiment.of_one_metric(counts, kind, precision, parse_scores(scores))
    base, notes = choose_control(experiment.variants, control, user_ordered=True)
    lower = experiment.metrics if lower_is_better else ()
    result = Evaluation(experiment, base, settings, notes, lower).result()
    return result._made_by(compare, given | {"counts": dict(counts)})


@overload
def analyze(data: object, *, by: None = None, **options: Any) -> Result: ...
@overload
def analyze(data: object, *, by: str, **options: Any) -> Results: ...
def analyze(  # type: ignore[misc]  # the overloads leave the other options to this signature
    data: object,
    *,
    variant: str | None = None,
    metric: Metrics | None = None,
    metrics: Metrics | None = None,
    guardrail: Metrics | None = None,
    guardrail_margin: float | str | None = None,
    covariate: Mapping[str, str] | Sequence[str] | None = None,
    sd: Mapping[str, str] | Sequence[str] | None = None,
    precision: Mapping[str, float] | Sequence[str] | float | None = None,
    scores: Mapping[str, float] | str | None = None,
    trials: str | None = None,
    totals: str | None = None,
    unit: str | None = None,
    combine: str | None = None,
    missing: str | None = None,
    cap: float | str | None = None,
    segment: str | None = None,
    period: str | None = None,
    probability: str | None = None,
    cluster: str | None = None,
    by: str | None = None,
    time: str | None = None,
    events: object = None,
    window: timedelta | str | float | None = None,
    as_of: date | str | float | None = None,
    event_name: str | None = None,
    event_value: str | None = None,
    event_unit: str | None = None,
    event_time: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    time_zone: str | None = None,
    history: bool = False,
    on_read: Callable[[int], object] | None = None,
    progress: Callable[[Sequence[str]], Iterable[str]] = iter,
    control: str | None = None,
    lower_is_better: bool | str | Collection[str] = False,
    higher_is_better: bool | str | Collection[str] = False,
    split: Split | None = None,
    threshold: float | str | None = None,
    max_error: float | str | None = None,
    single_look: bool = False,
    pooling: str | None = None,
    prior: object = None,
    assume_model: bool = False,
    classical: bool = False,
) -> Result | Results:
    """Decide a test from a table with a row for each unit, or with rows of totals.

    The options from `split` on are those of `compare`. `covariate`, `sd`, `precision` and `prior`
    take {metric: value}, or a plain value for the first metric.

    Args:
        data: A path, a glob, several of these, "-" for standard input, or a frame of any engine.
        variant: The column that names each row's variant; by default one plainly named so.
        metric: An outcome as "[KIND:]COLUMN", or a list of them. The first decides the verdict.
            By default, the one column that is plainly an outcome.
        metrics: The same with names of your own, as {"bought": Rate("has_order")}.
        guardrail: Metrics that must not get worse.
        guardrail_margin: The harm to a guardrail that can be borne; by default "5%".
        covariate: A column from before the experiment, which narrows a mean's posterior.
        sd: The column of standard deviations, where rows are totals with means.
        precision: One over the variance of a unit's value, where that is known.
        scores: Each category's score, for metrics of that kind.
        trials: The column that counts each row's units, where the rows are totals.
        totals: "running" or "separate", for rows of totals that look cumulative.
        unit: The column by which rows of one unit are combined, or "none"; by default one that
            is plainly a user's id.
        combine: "sum", "mean" or "first", for kinds that do not say how a unit's rows combine.
        missing: What an empty outcome means: "zero" or "drop". By default it is an error.
        cap: A quantile of the amounts other than zero, such as "99.9%", which none may pass.
        segment: A column by which to break the results down.
        period: The column that says when each unit came in, where traffic shares changed. By
            default the dates show that; "none" adds all dates together.
        probability: With `period`, the column of each unit's chance of getting its variant.
        cluster: The column of what was assigned, such as accounts, or "none"; by default found
            from the data.
        by: The column that names each row's experiment, where the table holds many.
        time: The column that orders a unit's rows; with `events`, the time of assignment.
        events: A second table, of what units did. `data` then holds their assignments, and a
            metric is the name of an event.
        window: How long after its first assignment a unit's events count, such as "7d".
        as_of: When the events were exported; by default the latest time in the data.
        event_name, event_value, event_unit, event_time: The events' columns, if not plain.
        sheet: A workbook's sheet, where several hold tables.
        encoding, separator: A text file's, where they are not told rightly.
        decimal: "point" or "comma", where a file does not show what 1,234 means.
        dates: "day-first" or "month-first", where a file does not show what 01/02 means.
        time_zone: That of times with none, where others have one.
        history: Also decide the test as it stood on up to 20 dates, for charts over time.
        on_read: Called with the number of rows so far, as a file or frame is read.
        progress: Wraps the experiments' names as they are worked through, as tqdm does.
        control: The variant that the others are measured against; by default one with a word like
            "control" in its name, or else the first in sorted order.
        lower_is_better: The metrics that measure something bad, or True for all.
        higher_is_better: Likewise, those that measure something good, where that is in doubt.

    Returns:
        A `Result` or, with `by`, a list of them: `Results`.

    Raises:
        InputError: The data or options make no sense; the message says why.
    """
    given = locals() | {"data": _path(data), "events": _path(events)}
    from likelier.analysis.reading import read  # noqa: PLC0415 - `compare` starts faster without
    from likelier.analysis.study import Study  # noqa: PLC0415

    settings = Settings.parse(
        split,
        threshold,
        max_error,
        single_look,
        pooling,
        prior,
        assume_model,
        classical,
        guardrail_margin,
    )
    if metric is not None and metrics is not None:
        raise InputError("Give metric or metrics, not both.")
    logged = EventColumns(event_name, event_value, event_unit, event_time, window, as_of)
    if events is None and logged != EventColumns():
        raise InputError("--window, --as-of and the --event options are for a table of --events.")
    request = Request(
        variant=variant,
        trials=trials,
        totals=totals,
        unit=unit,
        by=by,
        segment=segment,
        period=None if period == "none" else period,
        adds_dates=period == "none",
        cluster=cluster,
        probability=probability,
        time=time,
        missing=missing,
        combine=combine,
        cap=None if cap is None else Amount.parse(cap, "--cap").value,
        events=None if events is None else logged,
        spelling=Spelling(sheet, encoding, separator, decimal, dates, time_zone),
        on_read=on_read,
    )
    describe = partial(
        describe_metrics,
        extras={"covariate": covariate, "sd": sd, "precision": precision},
        guardrails=guardrail,
        lower_is_better=lower_is_better,
        higher_is_better=higher_is_better,
        scores=parse_scores(scores),
    )
    wanted = metric if metrics is None else metrics
    _, experiments, notes = read(data, events, request, wanted, describe, history)

    def study(name: str) -> Study:
        if isinstance(breakdown := experiments[name], InputError):
            raise breakdown
        return Study(breakdown, notes, control, settings)

    if by is not None:
        results = evaluate_many(progress(list(experiments)), lambda name: study(name).evaluation())
        return results._made_by(analyze, given)
    only = study("")
    result = only.result(CAREFUL)
    if history:
        try:
            result._history = only.history(result)
        except InputError as error:
            result._no_history = str(error)
    return result._made_by(analyze, given)


def _path(data: object) -> object:
    """The paths, or an ellipsis for a frame, which a result must not keep alive."""
    paths = data if isinstance(data, list | tuple) else [data]
    return data if all(isinstance(x, str | os.PathLike | None) for x in paths) else ...
