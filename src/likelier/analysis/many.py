"""Many experiments, worked through in batches. One that fails does not stop the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable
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

_AT_ONCE = 256


def evaluate_many(names: Iterable[str], start: Callable[[str], Evaluation]) -> Results:
    """Each named experiment's result. `start` reads one and fits its models."""
    results, remaining = Results(), iter(names)
    while started := {name: _attempt(start, name) for name in islice(remaining, _AT_ONCE)}:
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
        return Result(None, Verdict("invalid", None, wording.UNREADABLE), [failure], [])


def _decide_together(assessments: Iterable[Assessment]) -> None:
    """Integrate the small unpooled rates in batches. The others will integrate themselves."""
    alike = defaultdict(list)
    for each in assessments:
        family = each.model.posterior and each.model.posterior.family
        if isinstance(family, Betas) and family.shape[0] == 1 and family.shape[1] <= MOST_VARIANTS:
            alike[family.shape[1], each.control, each.sign].append((each, family))
    for (_, control, sign), members in alike.items():
        for first in range(0, len(members), MOST_ROWS):
            batch = members[first : first + MOST_ROWS]
            stacked = Betas(np.vstack([x.a for _, x in batch]), np.vstack([x.b for _, x in batch]))
            for (each, _), decision in zip(batch, decide_each(stacked, control, sign), strict=True):
                each.decided = decision
