"""Many experiments, worked through in batches. One that fails does not stop the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import TypeVar

import numpy as np

from likelier.analysis import wording
from likelier.analysis.assessment import Assessment
from likelier.analysis.evaluation import Evaluation
from likelier.analysis.result import Check, Result, Results, Verdict
from likelier.errors import InputError
from likelier.stats.batch import MOST_ROWS, MOST_VARIANTS, decide_each
from likelier.stats.beta import Betas

Given = TypeVar("Given")
Done = TypeVar("Done")

_AT_ONCE = 1024


def evaluate_many(names: Iterable[str], start: Callable[[str], Evaluation | Result]) -> Results:
    """Each named experiment's result. `start` reads one and fits its models."""

    def begin(name: str) -> Evaluation | Result:
        evaluation = start(name)
        if isinstance(evaluation, Result):
            return evaluation
        # Only what gains from a batch waits for one, so that memory and progress stay even.
        waits = all(map(_small_rates, evaluation.assessments))
        return evaluation if waits else evaluation.result()

    results, remaining = Results(), iter(names)
    while started := {name: _attempt(begin, name) for name in islice(remaining, _AT_ONCE)}:
        sound = [each for each in started.values() if isinstance(each, Evaluation)]
        _decide_together(assessment for each in sound for assessment in each.assessments)
        for name, each in started.items():
            results.append(
                _attempt(Evaluation.result, each) if isinstance(each, Evaluation) else each
            )
            results[-1].name = name
    if not any(result.metrics for result in results):  # then the fault is in the options
        raise InputError(results[0].checks[0].message)
    return results


def _attempt(step: Callable[[Given], Done], given: Given) -> Done | Result:
    try:
        return step(given)
    except (InputError, ArithmeticError) as error:
        failure = Check("not_analysed", "error", str(error))
        return Result(
            None, Verdict("invalid", None, wording.UNREADABLE, reason="not_analysed"), [failure], []
        )


def _small_rates(assessment: Assessment) -> Betas | None:
    """The posterior's family, if it is of a few unpooled rates."""
    family = assessment.model.posterior and assessment.model.posterior.family
    if isinstance(family, Betas) and family.shape[0] == 1 and family.shape[1] <= MOST_VARIANTS:
        return family
    return None


def _decide_together(assessments: Iterable[Assessment]) -> None:
    """Integrate alike experiments in batches."""
    alike = defaultdict(list)
    for each in assessments:
        if family := _small_rates(each):
            alike[family.shape[1], each.control, each.sign].append((each, family))
    for (_, control, sign), members in alike.items():
        for first in range(0, len(members), MOST_ROWS):
            batch = members[first : first + MOST_ROWS]
            stacked = Betas(np.vstack([x.a for _, x in batch]), np.vstack([x.b for _, x in batch]))
            with suppress(ArithmeticError):  # each is then decided alone, and fails alone
                decisions = decide_each(stacked, control, sign)
                for (each, _), decision in zip(batch, decisions, strict=True):
                    each.decided = decision
