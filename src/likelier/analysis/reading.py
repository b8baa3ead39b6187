"""From what a user gives `analyze` to the experiments in it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Note
from likelier.data.guess import Guess, guess_columns, pooled_experiments
from likelier.data.request import Request
from likelier.data.sources import Source, opened
from likelier.data.tables import break_down
from likelier.errors import InputError
from likelier.metrics.parsing import Metrics, parse_metrics


class Reading(NamedTuple):
    """What a table holds."""

    request: Request  # with its columns settled and its metrics described
    experiments: dict[str, Breakdown | InputError]
    notes: list[Note]  # on all of them


def read(
    data: object,
    events: object,
    request: Request,
    metrics: Metrics | None,
    describe: Callable[[Request, Metrics], Request],
    with_history: bool = False,
) -> Reading:
    """Open the data, settle its columns, and summarise it."""
    if events is not None and not metrics:
        raise InputError("Say which event is the outcome, with --metric.")
    with ExitStack() as files:
        source = files.enter_context(
            opened(data, replace(request.spelling, heading=request.variant))
        )
        logged = None if events is None else files.enter_context(opened(events, request.spelling))
        guess = None if request.variant and metrics else _guessed(source, request, metrics)
        taken: Any = dict(guess.taken) if guess else {}
        metrics = metrics or taken.pop("metric")
        settled = describe(replace(request, **taken), metrics)
        experiments = break_down(source, settled, logged, with_history)
        if guess and "by" in taken:
            if len(experiments) > 1:
                raise guess.refusal(f"The column {taken['by']!r} names several experiments.")
            experiments = {"": experiments.popitem()[1]}
        notes = [guess.note] if guess else []
        if not settled.by:
            notes += pooled_experiments(source, [settled.variant, settled.segment, settled.period])
    return Reading(settled, experiments, notes)


def _guessed(source: Source, request: Request, metrics: Metrics | None) -> Guess:
    options = ("variant", "trials", "unit", "by", "segment", "period")
    named = {key: column for key in options if (column := getattr(request, key))}
    outcomes = [
        x.name for metric in parse_metrics(metrics).values() for x in metric.columns().values()
    ]
    return guess_columns(
        source, {*named, *["metric"] * bool(metrics)}, [*named.values(), *outcomes]
    )
