"""From what a user gives `analyze` to the experiments in it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from likelier.data.experiment import Experiment
from likelier.data.guess import guess_columns, pooled_experiments
from likelier.data.metrics import Metrics, parse_metrics
from likelier.data.request import Request
from likelier.data.sources import opened
from likelier.data.tables import summarise
from likelier.errors import InputError


def read(
    data: object,
    events: object,
    request: Request,
    metrics: Metrics | None,
    describe: Callable[[Request, Metrics], Request],
) -> tuple[Request, dict[str, Experiment | InputError]]:
    """The request with its columns settled and its metrics described, and each experiment."""
    with ExitStack() as files:
        source = files.enter_context(
            opened(data, replace(request.spelling, heading=request.variant))
        )
        logged = None if events is None else files.enter_context(opened(events, request.spelling))
        if request.variant and metrics:
            request = describe(request, metrics)
            found = summarise(source, request, logged)
            labels = [request.variant, request.by, request.segment, request.period]
            for each in (x for x in found.values() if isinstance(x, Experiment)):
                each.notes.extend([] if request.by else pooled_experiments(source, labels))
            return request, found
        if events is not None and not metrics:
            raise InputError("Say which event is the outcome, with --metric.")
        options = {
            x: getattr(request, x) for x in ("variant", "trials", "unit", "by", "segment", "period")
        }
        named = {key: column for key, column in options.items() if column}
        outcomes = [
            x for metric in parse_metrics(metrics).values() for x in metric.roles().values()
        ]
        guess = guess_columns(
            source, {*named, *["metric"] * bool(metrics)}, [*named.values(), *outcomes]
        )
        taken = {key: column for key, column in guess.taken.items() if key != "metric"}
        settled = describe(replace(request, **taken), metrics or guess.taken["metric"])  # type: ignore[arg-type]
        experiments = summarise(source, settled, logged)
    if "by" in taken:
        if len(experiments) > 1:
            raise guess.refusal(f"The column {taken['by']!r} names several experiments.")
        experiments = {"": experiments.popitem()[1]}
    return settled, {
        name: replace(x, notes=[guess.note, *x.notes]) if isinstance(x, Experiment) else x
        for name, x in experiments.items()
    }
