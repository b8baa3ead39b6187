"""The verdict in plain sentences: what to do, how sure that is, what it risks, and what is next."""

import math

from likelier.analysis.assessment import Assessment
from likelier.analysis.numbers import Display, chance, signed_percent
from likelier.analysis.result import Status
from likelier.analysis.settings import Settings
from likelier.errors import count_of, listed
from likelier.stats.decision import Decision
from likelier.stats.summaries import Categories

INVALID = "Do not act on these numbers: a check failed, so the variants may not be comparable."
UNREADABLE = "This experiment could not be analysed."
_TIE = 1e-4  # chances closer than this cannot be ranked
_LEAST_ERROR = 1e-4  # the cost of a rarer mistake would be one rounding error over another


def no_comparison(deciding: Assessment) -> str:
    """The summary when there are not two variants that can be compared."""
    model = deciding.model
    if isinstance(model.summary, Categories) and model.summary.scores is None:
        return "There is no verdict, as the categories have no order. Rank them with --scores."
    if deciding.periods and not deciding.periods.effects:
        return (
            f"There is no verdict, as no variant shares a period with {_the_control(deciding)}. "
            "Run them side by side or, if they did run so, use longer periods."
        )
    if model.posterior is not None and model.has_enough != deciding.evidence.eligible:
        return (
            "There is no verdict, as totals do not show how much units differ. Give a row for "
            "each unit or the standard deviations, or use --assume-model."
        )
    more = model.units_until_enough
    wait = f" Collect at least {count_of(more, 'more unit')}." if more else ""
    return f"Keep the test running: there is not enough data to compare the variants yet.{wait}"


def only_the_control(deciding: Assessment) -> str:
    """The summary when guardrails leave nothing else."""
    others = [deciding.variants[variant] for variant in deciding.ruled_out]
    who = others[0] if len(others) == 1 else "every other variant"
    return f"Stop and keep {_the_control(deciding)}: {who} is proven to harm a guardrail."


def awaiting_guardrail(variant: str, guardrail: str | None, settings: Settings) -> str:
    """The summary when only a guardrail stands in a variant's way."""
    return (
        f"Keep the test running: {variant} would be the choice, but it may yet harm the guardrail "
        f"{guardrail} by more than {settings.guardrail_margin}."
    )


def scope(deciding: Assessment, ignores_metrics: bool, has_guardrails: bool) -> str:
    """The last sentences, where there are metrics or variants that the verdict ignores."""
    sentences = []
    if ignores_metrics:
        guardrails = "and the guardrails " if has_guardrails else ""
        sentences.append(f"This verdict is on {deciding.name} {guardrails}alone.")
    if (periods := deciding.periods) and periods.effects and periods.unlinked:
        names = listed(deciding.variants[variant] for variant in periods.unlinked)
        sentences.append(f"This leaves out {names}, which cannot be compared and may be better.")
    return " ".join(sentences)


class Wording:
    """The sentences about one variant: the choice or, while there is none, the front runner."""

    def __init__(
        self,
        deciding: Assessment,
        decision: Decision,
        choice: int,
        settings: Settings,
        limit: float,
        more_units: int | None,
    ) -> None:
        self.deciding, self.decision, self.choice = deciding, decision, choice
        self.name, self.is_control = deciding.variants[choice], choice == deciding.control
        self.others = [variant for variant in deciding.candidates if variant != choice]
        self.rival = max(self.others, key=decision.prob_best.__getitem__)
        self.display = Display(deciding.kind, decision.interval)
        self.settings, self.limit, self.more_units = settings, limit, more_units

    def summary(self, status: Status) -> str:
        """The whole verdict."""
        write = {"winner": self._winner, "leader": self._leader, "safe": self._safe}
        return " ".join(filter(None, write.get(status, self._undecided)()))

    def _winner(self) -> list[str]:
        beaten = _the_control(self.deciding)
        if len(self.others) > 1 and self.deciding.is_proven_best(self.choice):
            everyone = len(self.others) + 1 == len(self.deciding.variants)
            beaten = "every other variant" + ("" if everyone else " left")
        elif self.is_control:
            beaten = self.deciding.variants[self.rival]
        return [
            f"{'Keep' if self.is_control else 'Ship'} {self.name}:",
            f"it is proven better than {beaten}.",
            self._lift(),
            self._risk(side=None),
            "You can stop the test.",
        ]

    def _leader(self) -> list[str]:
        return [
            f"Switch to {self.name} now: it is proven better than {_the_control(self.deciding)}.",
            self._lift(),
            f"{self.deciding.variants[self.rival]} may be better still.",
            self._risk("above"),
            self._next("Go on only to find the very best, which would take"),
        ]

    def _safe(self) -> list[str]:
        action = f"keep {_the_control(self.deciding)}" if self.is_control else f"ship {self.name}"
        return [
            f"It is safe to stop and {action}, but claim no win: none is proven.",
            self._risk("under"),
            self._next("Proving a win, if there is one, would take")
            if self.deciding.evidence.can_prove
            else "More units would prove none, as the traffic shifted and has no periods.",
        ]

    def _undecided(self) -> list[str]:
        action = "The test is undecided" if self.settings.single_look else "Keep the test running"
        tied = (
            abs(self.decision.prob_best[self.rival] - self.decision.prob_best[self.choice]) < _TIE
        )
        field = "" if all(self.deciding.model.has_enough) else ", of the variants with enough data"
        return [
            f"{action}: no choice is safe yet.",
            f"{self.name} is {'tied for the lead' if tied else 'ahead so far'}{field}.",
            self._risk("above"),
            self._next("A safe choice should take"),
        ]

    def _lift(self) -> str:
        ends = self.decision.lift[self.choice]
        if not (self.deciding.model.has_lift and math.isfinite(ends[2])):
            return ""
        low, middle, high = (_said(signed_percent(end, (ends[0], ends[2]))) for end in ends)
        return f"Its estimated lift is {middle} (95% likely {low} to {high})."

    def _risk(self, side: str | None) -> str:
        """How sure the choice is and what a mistake costs, on this side of the user's limit."""
        loss, error = (
            self.decision.expected_loss[self.choice],
            1 - self.decision.prob_best[self.choice],
        )
        shown, metric = _said(self.display.loss(loss)), self.deciding.name
        if self.display.is_rate:
            units, short = " percentage points", " points"
        else:
            units, short = f" in {'the mean' if metric == self.deciding.kind else metric}", ""
        text = f"The chance that {self.name} is the best is {_said(chance(1 - error))}"
        if error > _LEAST_ERROR and loss > self.display.least_loss:
            text += (
                f". If it is not, choosing it costs about {self.display.difference(loss / error)}"
            )
            text += f"{units}, which makes an expected loss of {shown}{short}"
        else:
            text += f", and its expected loss is {shown}{units}"
        if side is None:
            return f"{text}."
        if self.settings.max_error is None:
            return f"{text}: {side} your threshold of {self.display.difference(self.limit)}."
        return f"{text}. The chance of a mistake is {side} your limit of {100 * self.limit:g}%."

    def _next(self, lead_in: str) -> str:
        if self.more_units is None:
            return f"{lead_in} more units than can be forecast at these shares."
        caveat = ", judged without --single-look" if self.settings.single_look else ""
        if self.deciding.periods:
            caveat = f" at the test's average shares{caveat}"
        return f"{lead_in} about {count_of(self.more_units, 'more unit')} in all{caveat}."


def _the_control(deciding: Assessment) -> str:
    name = deciding.variants[deciding.control]
    return "the control" if name.lower() == "control" else f"the control, {name}"


def _said(figure: str) -> str:
    return figure.replace(">", "over ").replace("<", "under ")
