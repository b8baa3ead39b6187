"""One experiment of a table, from its sums to its result under every reading that they allow."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TypeVar

from likelier.analysis.checks.metrics import covariate_differs
from likelier.analysis.checks.rows import row_checks
from likelier.analysis.control import choose_control
from likelier.analysis.design import read_design
from likelier.analysis.design.found import Doubt
from likelier.analysis.design.outcomes import doubted_guardrails, undirected
from likelier.analysis.evaluation import Aims, Fitted, conclude, fit
from likelier.analysis.options import VerdictOptions
from likelier.analysis.result import (
    NO_DATES,
    Check,
    MetricResult,
    Result,
    SegmentVariant,
    VariantResult,
)
from likelier.analysis.verdict.dates import main_span
from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Experiment, Note
from likelier.errors import InputError

Variant = TypeVar("Variant", VariantResult, SegmentVariant)

_MOST_LOOKS = 20


class Study:
    """An experiment with its design read."""

    def __init__(self, breakdown: Breakdown, notes: list[Note], options: VerdictOptions) -> None:
        self._breakdown, self._request, self._options = breakdown, breakdown.request, options
        self._design = design = read_design(breakdown, options.planned_split)
        self._control, chosen = choose_control(
            breakdown.variants, options.control, user_ordered=False
        )
        read = replace(design.experiment, notes=[*notes, *design.experiment.notes])
        self._checks = [*design.checks, *row_checks(read), *chosen]

    def fitted(self) -> Fitted | Result:
        """The fitted models or, where other readings had to be tried, the result."""
        shown = self._fit(self._design.experiment, self._checks)
        doubts = [*self._design.doubts, *_covariate_doubts(shown)]
        guesses = [note for note in self._design.experiment.notes if note.blocks_a_choice]
        if not (doubts or guesses):
            return shown
        result, questions = conclude(shown), list[Check]()
        for doubt in doubts:
            other = self._under(doubt)
            if _differs(result, other, doubt) and not _is_asked(doubt, questions):
                questions.append(doubt.question)
            elif not (doubt.flipped or (other and other.verdict.status == "invalid")):
                result = _with_shared_proofs(result, other, doubt.metric)
        if result.verdict.choice:
            questions += [Check(x.code, "error", x.message, ((),)) for x in guesses]
        if not questions:
            return result
        asked = {check.code for check in questions}
        checks = [x for x in self._checks if x.level != "note" or x.code not in asked]
        return conclude(self._fit(self._design.experiment, [*questions, *checks]))

    def result(self, with_history: bool) -> Result:
        """The verdict, the checks and the numbers."""
        found = self.fitted()
        result = found if isinstance(found, Result) else conclude(found)
        try:
            return self._with_history(result) if with_history else result
        except InputError as error:
            return replace(result, no_history=str(error))

    def harms(self) -> list[tuple[int, str, bool]]:
        """Each variant that is proven worse on a guardrail, whatever else is wrong with the test.

        With it come the guardrail, and whether its direction is known. If not, either way counts.
        """
        doubted, found = frozenset(doubted_guardrails(self._request)), []
        for flipped in {frozenset[str](), doubted}:
            fitted = self._fit(self._design.experiment, [], flipped, checks_split=False)
            for metric in (x for x in fitted.metrics if x.is_guardrail):
                found += [(x, metric.name, metric.name not in doubted) for x in metric.proven_worse]
        return sorted(set(found))

    def _with_history(self, final: Result) -> Result:
        """With the experiment as it stood on some days. What fails it now failed it then."""
        days, looks = self._breakdown.days, {}
        if days is None:
            raise InputError(NO_DATES)
        if days.undated:
            raise InputError("Not every row has a date.")
        if not days.are_dates:
            raise InputError(
                f"{days.dating.column!r} does not hold plain dates. For ones like 01/02/2025, add "
                "--dates day-first or --dates month-first."
            )
        errors = [check for check in final.checks if check.level == "error"]
        closed = (days.units - days.waiting).sum(axis=1)
        every = days.numbers[closed > 0].tolist()
        first, last = main_span(days.numbers, closed) if every else (0, 0)
        numbers = [day for day in every if first <= day <= last]
        for day in numbers[:: -math.ceil(len(numbers) / _MOST_LOOKS) or 1][::-1]:
            with suppress(InputError):  # as for a ratio with no denominator yet
                look = self._breakdown.experiment(
                    replace(self._design.view, until=day, with_segments=False)
                )
                result = conclude(self._fit(look, errors, checks_split=False))
                looks[date.fromisoformat(days.label(day))] = result
        if len(looks) < 2:
            raise InputError("The rows that count are all of one date.")
        strays = [days.label(day) for day in every if not first <= day <= last]
        return replace(final, history=looks, stray_dates=strays)

    def _under(self, doubt: Doubt) -> Result | None:
        """The result of another reading, if it can have one."""
        view = replace(self._design.view, **doubt.changes)  # type: ignore[arg-type]
        with suppress(InputError):
            experiment, checks_split = self._breakdown.experiment(view), "cluster" in doubt.changes
            return conclude(self._fit(experiment, [], doubt.flipped, checks_split))
        return None

    def _fit(
        self,
        experiment: Experiment,
        checks: list[Check],
        flipped: frozenset[str] = frozenset(),
        checks_split: bool = True,
    ) -> Fitted:
        request = self._request
        lower = flipped.symmetric_difference(request.lower_is_better)
        aims = Aims(
            self._control,
            lower,
            request.guardrails,
            undirected(request),
            selected=self._design.selected,
            margins={name: x.margin for name, x in request.metrics.items() if x.margin is not None},
        )
        options = self._options if checks_split else replace(self._options, split="any")
        return fit(experiment, options, aims, checks)


def _covariate_doubts(fitted: Fitted) -> Iterator[Doubt]:
    for each in filter(covariate_differs, fitted.metrics):
        message = (
            f"The verdict depends on the covariate of {each.name}, which assignment cannot have "
            "left so uneven. Analyse without it, and look for a fault in assignment."
        )
        yield Doubt(
            Check("covariate_differs", "error", message), {"adjusted": False}, metric=each.name
        )


def _differs(shown: Result, other: Result | None, doubt: Doubt) -> bool:
    """Whether the other reading calls for another choice, or proves what this one does not."""
    status = shown.verdict.status
    if status == "invalid":  # clusters may explain an uneven split
        return "cluster" in doubt.changes and bool(other and other.verdict.status != "invalid")
    if other is None:
        return status != "continue"
    if other.verdict.status == "invalid":  # which speaks against it
        return False
    if "until" in doubt.changes and status == "continue":  # fewer units can only mislead more
        return False
    if (status, other.verdict.status) == ("continue", "safe") and not doubt.flipped:
        return False
    return _conclusion(shown) != _conclusion(other)


def _conclusion(result: Result) -> tuple[str | None, bool]:
    return result.verdict.choice, result.verdict.reason == "proven"


def _is_asked(doubt: Doubt, questions: list[Check]) -> bool:
    """Whether a doubt about several directions adds nothing to those about each."""
    return len(doubt.flipped) > 1 and any(x.code == doubt.question.code for x in questions)


def _with_shared_proofs(shown: Result, other: Result | None, doubted: str | None) -> Result:
    """A proof on another metric, or in a segment, stands only under both readings."""
    theirs = {metric.name: metric for metric in other.metrics} if other else {}

    def shared(own: list[Variant], others: list[Variant]) -> list[Variant]:
        proven = {variant.name for variant in others if variant.proven}
        return [replace(x, proven=x.proven and x.name in proven) for x in own]

    def confirmed(metric: MetricResult) -> MetricResult:
        twin = theirs.get(metric.name)
        parts = {(x.column, x.name): x.variants for x in twin.segments} if twin else {}
        segments = [
            replace(x, variants=shared(x.variants, parts.get((x.column, x.name), [])))
            for x in metric.segments
        ]
        return replace(
            metric,
            variants=shared(metric.variants, twin.variants if twin else []),
            segments=segments,
        )

    return replace(
        shown, metrics=[confirmed(x) if doubted in (None, x.name) else x for x in shown.metrics]
    )
