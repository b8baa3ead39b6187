"""The verdict in plain sentences: what to do, how sure that is, what it risks, and what is next."""

import math
import re

from likelier.analysis.assessment import Assessment
from likelier.analysis.display import Display, chance, margin_in_words, signed_percent
from likelier.analysis.options import VerdictOptions
from likelier.analysis.result import Check, Status, Verdict
from likelier.analysis.verdict.guardrails import uncleared
from likelier.errors import count_of, listed
from likelier.stats.decision import Decision
from likelier.stats.summaries import Categories
from likelier.validation import Amount

UNREADABLE = "This experiment could not be analysed."


def invalid(errors: list[Check]) -> Verdict:
    """The verdict where a check failed, or has a question."""
    if all(check.answers for check in errors):
        summary = "There is no verdict yet: it depends on something that the data cannot settle."
        return Verdict(
            "invalid", None, f"{summary} Answer the check's question.", reason="question"
        )
    summary = "Do not act on these numbers: a check failed, so the variants may not be comparable."
    return Verdict("invalid", None, summary, reason="check_failed")


def no_comparison(deciding: Assessment, options: VerdictOptions) -> Verdict:
    """The verdict when there are not two variants that can be compared."""
    model = deciding.model
    if isinstance(model.summary, Categories) and model.summary.scores is None:
        summary = "There is no verdict, as the categories have no order. Rank them with --scores."
        return Verdict("continue", None, summary, reason="no_order")
    if deciding.periods and not deciding.periods.effects:
        summary = (
            f"There is no verdict, as no variant shares a period with {_the_control(deciding)}. "
            "Run them side by side or, if they did run so, use longer periods."
        )
        return Verdict("continue", None, summary, reason="no_shared_period")
    if model.posterior is not None and model.has_enough != deciding.evidence.eligible:
        summary = (
            "There is no verdict, as totals do not show how much units differ. Give a row for "
            "each unit or the standard deviations, or use --assume-model."
        )
        return Verdict("continue", None, summary, reason="no_spread")
    more = model.units_until_enough
    summary = f"{_go_on(options)}: there is not enough data to compare the variants yet."
    if more:
        needs = "A new test would need" if options.single_look else "Collect"
        summary += f" {needs} at least {count_of(more, 'more unit')}."
    return Verdict("continue", None, summary, more, reason="too_little_data")


def selected(deciding: Assessment) -> Verdict:
    """The verdict where the deciding metric's filter is of an outcome."""
    summary = (
        f"There is no verdict, as the filter on {deciding.name} leaves different sorts of unit in "
        "different variants. Filter on what was settled before assignment, or decide on a metric "
        "of all units."
    )
    return Verdict("continue", None, summary, reason="filter_uneven")


def only_the_control(deciding: Assessment) -> str:
    """The summary when guardrails leave nothing else."""
    return f"Stop and keep {_the_control(deciding)}: nothing else passes the guardrails."


def awaiting_guardrail(variant: str, guardrail: Assessment, options: VerdictOptions) -> str:
    """The summary when only a guardrail stands in a variant's way."""
    return (
        f"{_go_on(options)}: {variant} would be the choice, but it may yet harm the guardrail "
        f"{guardrail.name} by more than {margin_in_words(guardrail.margin, guardrail.kind)}."
    )


def guardrail_fates(
    guardrails: list[Assessment],
    deciding: Assessment,
    verdict: Verdict,
) -> str:
    """What became of each guardrail: whom it ruled out, and whether the leader has cleared it."""
    names, decision = deciding.variants, deciding.decision
    rivals = [x for x in deciding.candidates if x != deciding.control]
    leader = max(rivals, key=decision.prob_best.__getitem__, default=None) if decision else None
    if verdict.choice not in (None, names[deciding.control]):
        leader = names.index(str(verdict.choice))
    sentences = []
    for each in guardrails:
        way, margin = "lower" if each.sign > 0 else "raise", margin_in_words(each.margin, each.kind)
        if out := [names[variant] for variant in sorted(each.proven_worse)]:
            who = f"{out[0]} is" if len(out) == 1 else f"{', '.join(out[:-1])} and {out[-1]} are"
            sentences.append(f"{who} proven to {way} {each.name}, and so ruled out.")
        if leader is None:
            continue
        if not uncleared([each], leader):
            sentences.append(f"{names[leader]} is unlikely to {way} {each.name} by over {margin}.")
        elif verdict.reason != "guardrail_pending" or len(guardrails) > 1:
            sentences.append(f"{names[leader]} may yet {way} {each.name} by over {margin}.")
    return " ".join(sentences)


def scope(deciding: Assessment, ignores_metrics: bool, has_guardrails: bool) -> str:
    """The last sentences, where there are metrics or variants that the verdict ignores."""
    sentences = []
    if ignores_metrics:
        guardrails = "and the guardrails " if has_guardrails else ""
        sentences.append(f"This verdict is on {deciding.name} {guardrails}alone.")
    if deciding.decision and deciding.left_out:
        names = listed(deciding.variants[variant] for variant in deciding.left_out)
        sentences.append(f"This leaves out {names}, which cannot be compared and may be better.")
    return " ".join(sentences)


class Wording:
    """The sentences about one variant: the choice or, while there is none, the front runner."""

    def __init__(
        self,
        deciding: Assessment,
        decision: Decision,
        choice: int,
        options: VerdictOptions,
        limit: float,
        more_units: int | None,
    ) -> None:
        self.deciding, self.decision, self.choice = deciding, decision, choice
        self.name, self.is_control = deciding.variants[choice], choice == deciding.control
        self.others = [variant for variant in deciding.candidates if variant != choice]
        self.rival = max(self.others, key=decision.prob_best.__getitem__)
        self.display = Display(deciding.kind, decision.interval)
        self.options, self.limit, self.more_units = options, limit, more_units

    def summary(self, status: Status) -> str:
        """What to do, what to expect, and what is risked."""
        action, side = {
            "winner": (self._winner, None),
            "leader": (self._leader, "above"),
            "safe": (self._safe, "under"),
        }.get(status, (self._undecided, "above"))
        is_proven = status in ("winner", "leader")
        return f"{action()} {self._lift('{}s' if is_proven else 'seems to {}')} {self._risk(side)}"

    def within(self, margin: Amount) -> str:
        """The summary where the choice is proven to do no harm past the margin."""
        proof = f"it is proven to be no more than {self._worse(margin)}"
        return f"Ship {self.name}: {proof}. {self._lift('seems to {}')} {self._risk(None)}"

    def beyond(self, margin: Amount) -> str:
        """Where the control stays, as the others are proven to."""
        rival = self.deciding.variants[self.rival]
        who = rival if len(self.others) == 1 else "every variant left"
        proof = f"{who} is proven to be over {self._worse(margin)}"
        return f"Keep {self.name}: {proof}. {self._lift('{}s')} {self._risk(None)}"

    def may_be_beyond(self, margin: Amount) -> str:
        """And where that is still open."""
        doubt = f"It may yet be over {self._worse(margin)}."
        return f"{self._undecided()} {self._lift('seems to {}')} {doubt}"

    def _worse(self, margin: Amount) -> str:
        size = margin_in_words(margin, "rate" if self.display.is_rate else "")
        return f"{size} worse than {_the_control(self.deciding)}"

    def _winner(self) -> str:
        beaten = _the_control(self.deciding)
        if len(self.others) > 1 and self.deciding.is_proven_best(self.choice):
            everyone = len(self.others) + 1 == len(self.deciding.variants)
            beaten = "every other variant" + ("" if everyone else " left")
        elif self.is_control:
            beaten = self.deciding.variants[self.rival]
        action = "Keep" if self.is_control else "Ship"
        return f"{action} {self.name}: it is proven better than {beaten}."

    def _leader(self) -> str:
        rival, control = self.deciding.variants[self.rival], _the_control(self.deciding)
        doubt = f"{self._more} would show whether {rival} is" if self._more else f"{rival} may be"
        return f"Switch to {self.name} now: it is proven better than {control}; {doubt} better yet."

    def _safe(self) -> str:
        action = f"keep {_the_control(self.deciding)}" if self.is_control else f"ship {self.name}"
        why = f"proof would take {self._more}" if self._more else "none is proven"
        if not self.deciding.evidence.can_prove:
            why = "traffic that shifted, with no periods, can prove none"
        return f"It is safe to stop and {action}, but claim no win: {why}."

    def _undecided(self) -> str:
        if self.options.single_look:
            return "The test is undecided, and going on would void its single look."
        if not self._more:
            return "Keep the test running, though no end can be forecast at these shares."
        return f"Keep the test running for {self._more}."

    @property
    def _more(self) -> str:
        if self.options.single_look or self.more_units is None:
            return ""
        where = " in new clusters" if self.deciding.evidence.clusters else ""
        return f"about {count_of(self.more_units, 'more unit')}{where}"

    def _lift(self, verb: str) -> str:
        """How the choice moves the metric or, if that is the control, how its rival does."""
        deciding, estimate = self.deciding, self.decision.estimate
        variant = self.rival if self.is_control else self.choice
        name, metric = deciding.variants[variant], deciding.name
        metric = f"the {metric}" if metric == deciding.kind != "revenue" else metric
        ends = self.decision.lift[variant]
        if not (deciding.model.has_lift and math.isfinite(ends[2])):
            rises = estimate[variant] >= estimate[deciding.control]
            return f"{name} {verb.format('raise' if rises else 'lower')} {metric}."
        low, middle, high = (signed_percent(end, (ends[0], ends[2])) for end in ends)
        likely = f"(95% likely {_said(low)} to {_said(high)})."
        if middle == "+0%":
            return f"{name} seems not to move {metric} {likely}"
        size = _said(re.sub("[+-]", "", middle.replace("<", ">")))
        return (
            f"{name} {verb.format('raise' if ends[1] > 0 else 'lower')} {metric} by {size} {likely}"
        )

    def _risk(self, side: str | None) -> str:
        """How likely the choice is to be wrong and what that costs, beside the user's limit."""
        loss, error = (
            self.decision.expected_loss[self.choice],
            1 - self.decision.prob_best[self.choice],
        )
        # A loss must not read as the threshold that it is said to pass.
        show, metric = self.display.difference, self.deciding.name
        digits = next(
            (x for x in range(2, 6) if not side or show(loss, x) != show(self.limit, x)), 6
        )
        units = f"in {'the mean' if metric == self.deciding.kind else metric}"
        units = "percentage points" if self.display.is_rate else units
        mistake, cost = _said(chance(error)), f"{_said(self.display.loss(loss, digits))} {units}"
        if side and self.options.error_limit is None:
            cost += f", {side} your threshold of {show(self.limit, digits)}"
        elif side:
            mistake += f", {side} your limit of {100 * self.limit:g}%"
        wrong = f"The chance that {self.name} is not the best is {mistake}"
        return f"{wrong}, and its expected loss is {cost}."


def _go_on(options: VerdictOptions) -> str:
    return "The test is undecided" if options.single_look else "Keep the test running"


def _the_control(deciding: Assessment) -> str:
    name = deciding.variants[deciding.control]
    return "the control" if name.lower() == "control" else f"the control, {name}"


def _said(figure: str) -> str:
    return figure.replace(">", "over ").replace("<", "under ")
