"""The verdict in plain sentences: what to do, how sure that is, what it risks, and what is next."""

from likelier.analysis.numbers import chance, least_loss, points, signed_percent
from likelier.analysis.rates import Assessment
from likelier.analysis.result import Status
from likelier.analysis.settings import Settings
from likelier.errors import count_of

INVALID = "Do not act on these numbers: a check failed, so the variants may not be comparable."
_TIE = 1e-4  # chances closer than this cannot be ranked
_LEAST_ERROR = 1e-4  # the cost of a rarer mistake would be one rounding error over another


def too_early(more_units: int | None) -> str:
    """The summary when fewer than two variants have enough data."""
    wait = f" Collect at least {count_of(more_units, 'more unit')}." if more_units else ""
    return f"Keep the test running: there is not enough data to compare the variants yet.{wait}"


def judged_on(metric: str) -> str:
    """The last sentence, where there are several metrics."""
    return f"This verdict is on {metric} alone."


class Wording:
    """The sentences about one variant: the choice or, while there is none, the front runner."""

    def __init__(
        self,
        assessment: Assessment,
        choice: int,
        control: int,
        settings: Settings,
        limit: float,
        more_units: int | None,
    ) -> None:
        variants = assessment.metric.variants
        self.choice, self.control = variants[choice], variants[control]
        self.others = variants[:choice] + variants[choice + 1 :]
        self.rival = max(self.others, key=lambda variant: variant.prob_best)
        self.everyone_counts = all(assessment.has_enough)
        self.least_loss = least_loss(each.interval for each in variants)
        self.beats_all = assessment.proven_best == choice
        self.settings, self.limit, self.more_units = settings, limit, more_units

    def summary(self, status: Status) -> str:
        """The whole verdict."""
        write = {"winner": self._winner, "leader": self._leader, "safe": self._safe}
        return " ".join(filter(None, write.get(status, self._undecided)()))

    def _winner(self) -> list[str]:
        if self.beats_all and len(self.others) > 1:
            beaten = "every other variant"
        else:
            beaten = self.rival.name if self.choice is self.control else self._the_control()
        return [
            f"{'Keep' if self.choice is self.control else 'Ship'} {self.choice.name}: "
            f"it is proven better than {beaten}.",
            self._lift(),
            self._risk(side=None),
            "You can stop the test.",
        ]

    def _leader(self) -> list[str]:
        return [
            f"Switch to {self.choice.name} now: it is proven better than {self._the_control()}.",
            self._lift(),
            f"{self.rival.name} may be better still.",
            self._risk("above"),
            self._next("Go on only to find the very best, which would take"),
        ]

    def _safe(self) -> list[str]:
        keep = self.choice is self.control
        action = f"keep {self._the_control()}," if keep else f"ship {self.choice.name},"
        return [
            f"It is safe to stop and {action} but claim no win: none is proven.",
            self._risk("under"),
            self._next("Proving a win, if there is one, would take"),
        ]

    def _undecided(self) -> list[str]:
        action = "The test is undecided" if self.settings.single_look else "Keep the test running"
        tied = abs(self.rival.prob_best - self.choice.prob_best) < _TIE
        field = "" if self.everyone_counts else ", of the variants with enough data"
        return [
            f"{action}: no choice is safe yet.",
            f"{self.choice.name} is {'tied for the lead' if tied else 'ahead so far'}{field}.",
            self._risk("above"),
            self._next("A safe choice should take"),
        ]

    def _the_control(self) -> str:
        name = self.control.name
        return "the control" if name.lower() == "control" else f"the control, {name}"

    def _lift(self) -> str:
        lift, interval = self.choice.lift, self.choice.lift_interval
        if lift is None or interval is None:
            return ""
        ends = (interval[0], lift, interval[1])
        low, middle, high = (_said(signed_percent(end, interval)) for end in ends)
        return f"Its estimated lift is {middle} (95% likely {low} to {high})."

    def _risk(self, side: str | None) -> str:
        """How sure the choice is and what a mistake costs, on this side of the user's limit."""
        loss, error = self.choice.expected_loss, 1 - self.choice.prob_best
        shown = _said(points(loss, self.least_loss))
        text = f"The chance that {self.choice.name} is the best is {_said(chance(1 - error))}"
        if error > _LEAST_ERROR and loss > self.least_loss:
            text += f". If it is not, choosing it costs about {points(loss / error)} percentage"
            text += f" points, which makes an expected loss of {shown} points"
        else:
            text += f", and its expected loss is {shown} percentage points"
        if side is None:
            return f"{text}."
        if self.settings.max_error is None:
            return f"{text}: {side} your threshold of {points(self.limit)}."
        return f"{text}. The chance of a mistake is {side} your limit of {100 * self.limit:g}%."

    def _next(self, lead_in: str) -> str:
        if self.more_units is None:
            return f"{lead_in} more units than can be forecast at these shares."
        caveat = ", judged without --single-look" if self.settings.single_look else ""
        return f"{lead_in} about {count_of(self.more_units, 'more unit')} in all{caveat}."


def _said(figure: str) -> str:
    return figure.replace(">", "over ").replace("<", "under ")
