"""From what a user gives `analyze` to the experiments in it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from likelier.analysis.metric_options import describe_metrics
from likelier.analysis.options import AnalyzeOptions
from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Note
from likelier.data.guess import Guess, guess_columns, pooled_experiments
from likelier.data.layouts import in_rows
from likelier.data.request import Declared, Request
from likelier.data.sources import Source, Sources
from likelier.data.tables import break_down
from likelier.errors import InputError
from likelier.metrics.parsing import Metrics, parse_metrics


class Reading(NamedTuple):
    """What a table holds."""

    experiments: dict[str, Breakdown | InputError]
    notes: list[Note]  # on all of them


@contextmanager
def read(
    data: object, options: AnalyzeOptions, declared: Declared | None = None
) -> Iterator[Reading]:
    """Open the data, settle its columns, and summarise it. A quantile may query it again."""
    if options.metric is not None and options.metrics is not None:
        raise InputError("Give metric or metrics, not both.")
    metrics, events = options.metric if options.metrics is None else options.metrics, options.events
    stated = [*parse_metrics(metrics).values(), *parse_metrics(options.guardrail).values()]
    has_events = events is not None or any(metric.events is not None for metric in stated)
    request = replace(Request.of(options, has_events), declared=declared)
    if events is not None and not metrics:
        raise InputError("Say which event is the outcome, with --metric.")
    with ExitStack() as files:
        sources = Sources(data, request, files)
        source, request, layout = in_rows(sources.main, request, stated)
        metrics = metrics or layout.metric
        guess = None if request.variant and metrics else _guessed(source, request, metrics)
        taken: Any = dict(guess.taken) if guess else {}
        metrics = metrics or taken.pop("metric")
        settled = describe_metrics(replace(request, **taken), metrics, options)
        logs = {
            name: sources.events(own)
            for name, metric in settled.metrics.items()
            if (own := events if metric.events is None else metric.events) is not None
        }
        experiments = break_down(source, settled, logs, options.history)
        if guess and "by" in taken:
            if len(experiments) > 1:
                raise guess.refusal(f"The column {taken['by']!r} names several experiments.")
            experiments = {"": experiments.popitem()[1]}
        notes = [*layout.notes, *([guess.note] if guess else [])]
        if not settled.by:
            notes += pooled_experiments(
                source, [settled.variant, *settled.segments, settled.period]
            )
        yield Reading(experiments, notes)


def _guessed(source: Source, request: Request, metrics: Metrics | None) -> Guess:
    options = ("variant", "trials", "unit", "by", "period")
    named = {key: column for key in options if (column := getattr(request, key))}
    stated = parse_metrics(metrics).values()
    outcomes = [x.name for metric in stated for x in metric.columns().values()]
    outcomes += [*request.segments, *(x for metric in stated for x in metric.covariates)]
    return guess_columns(
        source, {*named, *["metric"] * bool(metrics)}, [*named.values(), *outcomes]
    )
