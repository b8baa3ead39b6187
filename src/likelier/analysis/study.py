"""One experiment of a table, from its sums to its result under every reading that they allow."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date

from likelier.analysis.control import choose_control
from likelier.analysis.design import read_design
from likelier.analysis.design.found import Doubt
from likelier.analysis.design.outcomes import undirected
from likelier.analysis.evaluation import Evaluation
from likelier.analysis.metric_checks import covariate_differs
from likelier.analysis.result import NO_DATES, Check, Result, SegmentVariant, VariantResult
from likelier.analysis.row_checks import row_checks
from likelier.analysis.settings import Settings
from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Experiment, Note
from likelier.errors import InputError
from likelier.stats.population import QUICK, Effort

_MOST_LOOKS = 20


class Study:
    """An experiment with its design read."""

    def __init__(
        self, breakdown: Breakdown, notes: list[Note], control: str | None, settings: Settings
    ) -> None:
        self._breakdown, self._request, self._settings = breakdown, breakdown.request, settings
        self._design = design = read_design(breakdown, settings.split)
        self._control, chosen = choose_control(breakdown.variants, control, user_ordered=False)
        read = replace(design.experiment, notes=[*notes, *design.experiment.notes])
        self._checks = [*design.checks, *row_checks(read, self._request.missing), *chosen]

    def evaluation(self, effort: Effort = QUICK) -> Evaluation | Result:
        """The fitted models or, where other readings had to be tried, the result."""
        shown = self._evaluate(self._design.experiment, self._checks, effort)
        doubts = [*self._design.doubts, *_covariate_doubts(shown)]
        guesses = [note for note in self._design.experiment.notes if note.blocks_a_choice]
        if not (doubts or guesses):
            return shown
        result, questions = shown.result(), list[Check]()
        for doubt in doubts:
            other = self._under(doubt)
            if _differs(result, other, doubt) and not _is_asked(doubt, questions):
                questions.append(doubt.question)
            elif not (doubt.flipped or (other and other.verdict.status == "invalid")):
                _keep_shared_proofs(result, other, doubt.metric)
        if result.verdict.choice:
            questions += [Check(x.code, "error", x.message, ((),)) for x in guesses]
        if not questions:
            return result
        asked = {check.code for check in questions}
        checks = [x for x in self._checks if x.level != "note" or x.code not in asked]
        return self._evaluate(self._design.experiment, [*questions, *checks], effort).result()

    def result(self, effort: Effort) -> Result:
        """The verdict, the checks and the numbers."""
        found = self.evaluation(effort)
        return found if isinstance(found, Result) else found.result()

    def history(self, final: Result) -> dict[date, Result]:
        """The experiment as it stood on some of its days. What fails it now failed it then."""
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
        numbers = days.numbers[(days.units - days.waiting).any(axis=1)].tolist()
        for day in numbers[:: -math.ceil(len(numbers) / _MOST_LOOKS) or 1][::-1]:
            with suppress(InputError):  # as for a ratio with no denominator yet
                look = self._breakdown.experiment(
                    replace(self._design.view, until=day, with_segments=False)
                )
                result = self._evaluate(look, errors, QUICK, checks_split=False).result()
                looks[date.fromisoformat(days.label(day))] = result
        if len(looks) < 2:
            raise InputError("The rows that count are all of one date.")
        return looks

    def _under(self, doubt: Doubt) -> Result | None:
        """The result of another reading, if it can have one."""
        view = replace(self._design.view, **doubt.changes)  # type: ignore[arg-type]
        with suppress(InputError):
            experiment, checks_split = self._breakdown.experiment(view), "cluster" in doubt.changes
            return self._evaluate(experiment, [], QUICK, doubt.flipped, checks_split).result()
        return None

    def _evaluate(
        self,
        experiment: Experiment,
        checks: list[Check],
        effort: Effort,
        flipped: frozenset[str] = frozenset(),
        checks_split: bool = True,
    ) -> Evaluation:
        request = self._request
        return Evaluation(
            experiment,
            self._control,
            self._settings if checks_split else replace(self._settings, split=None),
            checks,
            flipped.symmetric_difference(request.lower_is_better),
            request.guardrails,
            effort,
            undirected=undirected(request),
        )


def _covariate_doubts(evaluation: Evaluation) -> Iterator[Doubt]:
    for each in filter(covariate_differs, evaluation.assessments):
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


def _keep_shared_proofs(shown: Result, other: Result | None, metric: str | None) -> None:
    """A proof on another metric, or in a segment, stands only under both readings."""
    theirs = {place for place, variant in _places(other) if variant.proven} if other else set()
    for place, variant in _places(shown):
        variant.proven &= place in theirs or metric not in (None, place[0])


def _places(result: Result) -> Iterator[tuple[tuple[str, ...], VariantResult | SegmentVariant]]:
    for metric in result.metrics:
        yield from (((metric.name, x.name), x) for x in metric.variants)
        for segment in metric.segments:
            yield from (((metric.name, x.name, segment.name), x) for x in segment.variants)
