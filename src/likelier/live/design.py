"""An experiment's settings, checked and read."""

from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

import msgspec

from likelier.analysis.evaluation import Aims
from likelier.analysis.options import VerdictOptions
from likelier.bandits.options import Tuning, variant_names
from likelier.bandits.policies import policy_named
from likelier.data.cells.names import folded, name_of
from likelier.data.cells.numbers import UNNAMED
from likelier.data.cells.times import parse_window
from likelier.errors import InputError, listed
from likelier.live.messages import Settings
from likelier.metrics import KINDS, Metric, Rate
from likelier.metrics.parsing import parse_metrics
from likelier.report.exports import inert
from likelier.validation import find_name, words_of

OWN_COLUMNS = ["variant", "period", "probability", "assigned_at", "unit"]  # of an export
_EXPLORED = 0.1  # the traffic that the floors add up to, unless they are set


@dataclass(frozen=True)
class Measure:
    """One number for each unit, made from its events of one name as in a table of events."""

    event: str
    way: str  # any, count or sum
    column: str

    def after(self, before: float, value: float) -> float:
        """A unit's number after one more event."""
        if self.way == "any":
            return max(before, float(value != 0))
        return before + (1 if self.way == "count" else value)


@dataclass(frozen=True)
class Outcome:
    """A metric, and the places of its measures: one, or a ratio's two."""

    metric: Metric
    places: tuple[int, ...]


class Configuration:
    """What the settings mean."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.variants = settings, variant_names(settings.variants)
        _check_names(self.variants)
        self.policy = policy_named(settings.policy)
        self.measures: list[Measure] = []
        self.outcomes: dict[str, Outcome] = {}
        given = [settings.metric, *settings.other_metrics, *settings.guardrails]
        if len(set(given)) < len(given):
            raise InputError("A metric is named twice. Name each once.")
        names = {text: self._add(text) for text in given}
        self.guardrails = [names[text] for text in settings.guardrails]
        # A metric is meant as it was given, or by its name in the result.
        known = {name: name for name in self.outcomes} | names
        self.lower_is_better = [
            known[find_name(x, known, "metric")] for x in settings.lower_is_better
        ]
        window = parse_window(settings.window)
        if isinstance(window, float):
            raise InputError(f"The window needs a unit, as 7d or 36h, not {settings.window!r}.")
        self.window: timedelta | None = window
        self.analysis = VerdictOptions(
            threshold=settings.threshold,
            max_error=settings.max_error,
            guardrail_margin=settings.guardrail_margin,
        )
        self.first_shares, self.tuning = self._split(), self._tuning()

    @property
    def aims(self) -> Aims:
        """The control, which is the first variant, and what each metric is for."""
        return Aims(0, self.lower_is_better, self.guardrails)

    @property
    def is_adaptive(self) -> bool:
        """Whether the policy moves the shares."""
        return self.policy != "even"

    @property
    def has_ratio(self) -> bool:
        """Whether some metric is a ratio, which short periods would bias."""
        return any(len(outcome.places) > 1 for outcome in self.outcomes.values())

    def _add(self, text: str) -> str:
        (metric,) = parse_metrics(text).values()
        if metric.columns()["value"].is_label:
            raise InputError("An event's value is a number, so a metric cannot be a category.")
        if not metric.kind and ":" in text:
            raise InputError(
                f"{text!r} starts with no kind. The kinds are {listed(KINDS)}; for an event of "
                f"this name, write rate:{text}."
            )
        metric = metric if metric.kind else Rate(metric.column)
        places, columns = [], metric.columns().values()
        for column in columns:
            event, way = column.event
            if not event or event != event.strip() or (event != column.name and len(columns) == 1):
                raise InputError(
                    f"{text!r} is not a metric. Give an event's name, as revenue:order."
                )
            places.append(len(self.measures))
            self.measures.append(Measure(event, str(way), self._column(event, metric.kind)))
        name = "/".join(self.measures[place].column for place in places)
        self.outcomes[name] = Outcome(metric, tuple(places))
        return name

    def _column(self, event: str, kind: str) -> str:
        """The event's name where an export can have it as a heading, and else one made from it."""
        taken = {words_of(name) for name in (*OWN_COLUMNS, *(x.column for x in self.measures))}
        column = " ".join(event.replace("/", " ").replace(";", " ").split())
        column = column if column[:1].isalpha() else f"{kind}_{column}"
        while words_of(column) in taken:
            column = f"{column}_{kind}"
        return column

    def _split(self) -> list[float]:
        split = self.settings.split or dict.fromkeys(self.variants, 1.0)
        if split.keys() != set(self.variants):
            raise InputError("The split must give a share to each variant, and to nothing else.")
        if self.settings.split and self.is_adaptive:
            raise InputError(f"A split is for the policy even, as {self.policy} sets its own.")
        return [split[name] / sum(split.values()) for name in self.variants]

    def _tuning(self) -> Tuning:
        settings = self.settings
        if self.is_adaptive and self.has_ratio:
            raise InputError(
                "A ratio cannot be compared within a bandit's short periods. Use even."
            )
        if settings.floor and not self.is_adaptive:
            raise InputError(
                "A floor is for a policy that moves the shares. For even, set a split."
            )
        floor = settings.floor or _EXPLORED / len(self.variants)
        kind = "rate" if self.measures[0].way == "any" else "mean"
        tuning = Tuning.parse(
            [self.policy], kind, settings.epsilon, None, floor, settings.reward_range
        )
        tuning.check_floor(len(self.variants))
        return tuning


@lru_cache(maxsize=4096)
def design_of(stored: str) -> Configuration:
    """The design of settings as they are stored."""
    return Configuration(msgspec.json.decode(stored, type=Settings))


def _check_names(variants: list[str]) -> None:
    """Refuse names that would not come back whole from an export."""
    forms = [folded(str(inert(name))) for name in variants]
    for name, form in zip(variants, forms, strict=True):
        if form in UNNAMED or name != name_of(name) or forms.count(form) > 1:
            raise InputError(
                f"{name!r} cannot name a variant: it reads as an empty cell, has spaces around it, "
                "or differs from another only in letter case or spacing."
            )
