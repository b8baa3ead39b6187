"""Many experiments, worked through in batches. One that fails does not stop the rest."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from likelier.analysis.evaluation import Fitted, conclude
from likelier.analysis.result import Check, Result, Verdict
from likelier.analysis.verdict import wording
from likelier.errors import InputError
from likelier.stats.batch import decide_alike, small_rates

Done = TypeVar("Done")

_AT_ONCE = 1024


def evaluate_many(names: Iterable[str], start: Callable[[str], Fitted | Result]) -> list[Result]:
    """Each named experiment's result. `start` reads one and fits its models."""

    def begin(name: str) -> Fitted | Result:
        fitted = start(name)
        # Only what gains from a batch waits for one, so that memory and progress stay even.
        if isinstance(fitted, Result) or all(small_rates(x.posterior) for x in fitted.problems):
            return fitted
        return conclude(fitted)

    results, remaining = [], iter(names)
    while started := {name: _attempt(begin, name) for name in islice(remaining, _AT_ONCE)}:
        waiting = (each for each in started.values() if isinstance(each, Fitted))
        decisions = iter(decide_alike([problem for each in waiting for problem in each.problems]))
        for name, each in started.items():
            result = (
                each
                if isinstance(each, Result)
                else _attempt(conclude, each, [*islice(decisions, len(each.metrics))])
            )
            results.append(replace(result, name=name))
    if not any(result.metrics for result in results):  # then the fault is in the options
        raise InputError(results[0].checks[0].message)
    return results


def _attempt(step: Callable[..., Done], *given: Any) -> Done | Result:
    try:
        return step(*given)
    except (InputError, ArithmeticError) as error:
        verdict = Verdict("invalid", None, wording.UNREADABLE, reason="not_analysed")
        return Result(None, verdict, [Check("not_analysed", "error", str(error))], [])
