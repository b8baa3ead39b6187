"""An experiment's settings, checked and read."""

import re
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from typing import Any

import msgspec

from likelier.analysis.options import VerdictOptions
from likelier.analysis.team import defined_metric
from likelier.bandits.options import Tuning, variant_names
from likelier.bandits.policies import policy_named
from likelier.data.cells.names import folded, name_of
from likelier.data.cells.times import parse_span, parse_window
from likelier.data.words import UNNAMED
from likelier.errors import InputError, listed
from likelier.live.audience import Audience
from likelier.live.rollout import slots_of
from likelier.live.settings import Definition, Settings
from likelier.live.values import values_of
from likelier.metrics import KINDS, Duration, Metric, Rate
from likelier.metrics.parsing import kind_named, parse_metrics
from likelier.report.exports import inert
from likelier.validation import find_name, words_of

OWN_COLUMNS = ["variant", "period", "probability", "assigned_at", "unit"]  # of an export
EVENT_COLUMNS = ["event", "value", "time"]
VERDICT_SETTINGS = ("threshold", "max_error", "no_worse_than", "guardrail_margin")

_EXPLORED = 0.1  # the traffic that the floors add up to, unless they are set
_EXPRESSION = re.compile(r"[<>=*(]| [-+/] ")
# An event with no value of its own is worth 1, so a mean is a reward. No time taken is not zero.
_COMBINED = {"mean": "sum", "duration": "mean"}


class Configuration:
    """What the settings mean."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.variants = settings, variant_names(settings.variants)
        _check_names(self.variants)
        self.policy = policy_named(settings.policy)
        self.metrics: dict[str, Metric] = {}  # by their names in a result; the first decides
        self.columns: dict[tuple[str, str], str] = {}  # of an export, by metric and role
        self.events: list[str] = []
        given = [settings.metric, *settings.other_metrics, *settings.guardrails]
        if len(set(given)) < len(given):
            raise InputError("A metric is named twice. Name each once.")
        self._check_attributes()
        for name, definition in settings.metrics.items():
            _defined(name, definition)
        self.names = names = {text: self._add(text) for text in given}
        self.guardrails = [names[text] for text in settings.guardrails]
        # A metric is meant as it was given, or by its name in the result.
        known = {name: name for name in self.metrics} | names
        self.lower_is_better, self.higher_is_better = (
            [known[find_name(x, known, "metric")] for x in own]
            for own in (settings.lower_is_better, settings.higher_is_better)
        )
        self.verdict: dict[str, Any] = {x: getattr(settings, x) for x in VERDICT_SETTINGS}
        VerdictOptions(**self.verdict)
        lengths = [*map(self.window_of, self.metrics), parse_window(settings.before, "--before")]
        if any(isinstance(length, float) for length in lengths):
            raise InputError("A window needs a unit, as 7d or 36h.")
        self.first_shares, self.tuning = self._split(), self._tuning()
        self.traffic, self.audience = slots_of(settings.traffic), Audience(settings.audience)
        self.values = values_of(self.variants, settings.values)
        if unknown := [x for x in settings.overrides.values() if x not in self.variants]:
            raise InputError(
                f"overrides names {unknown[0]!r}, and the variants are {listed(self.variants)}."
            )

    @property
    def deciding(self) -> str:
        """The name of the metric that decides."""
        return next(iter(self.metrics))

    @property
    def criterion(self) -> tuple[object, ...]:
        """All that says which variant is the better."""
        metric, settings = self.metrics[self.deciding], self.settings
        can_cap = any(column.can_cap for column in metric.columns().values())
        own = replace(
            metric,
            better=None,
            window=metric.window or settings.window,
            cap=metric.cap or (settings.cap if can_cap else None),
        )
        return own, self.is_lower_better(self.deciding)

    def is_lower_better(self, name: str) -> bool:
        """Of a metric."""
        is_defined_so = self.metrics[name].better == "lower" and name not in self.higher_is_better
        return name in self.lower_is_better or is_defined_so

    @property
    def is_adaptive(self) -> bool:
        """Whether the policy moves the shares."""
        return self.policy != "even"

    @property
    def durations(self) -> set[str]:
        """The events that are lengths of time."""
        metrics = self.metrics.values()
        return {x.column for x in metrics if isinstance(x, Duration) and not (x.event and x.value)}

    def window_of(self, name: str) -> timedelta | float | None:
        """When a metric's window ends."""
        window = self.metrics[name].window or self.settings.window
        return None if window == "none" else parse_span(window)[1]

    def _add(self, text: str) -> str:
        definition = self.settings.metrics.get(text)
        metric = _defined(text, definition) if definition is not None else _spelled(text)
        metric = metric if metric.kind else metric.as_kind(Rate)
        metric = replace(metric, combine=metric.combine or _COMBINED.get(metric.kind))
        if metric.columns()["value"].is_label:
            raise InputError("An event's value is a number, so a metric cannot be a category.")
        columns: dict[str, str] = {}
        for role, column in metric.columns().items():
            event = metric.event if role == "value" and metric.event else column.event[0]
            is_bare = event == column.name or metric.event or len(metric.columns()) > 1
            if not (event and event == event.strip() and is_bare):
                raise InputError(
                    f"{text!r} is not a metric. Give an event's name, as revenue:order."
                )
            if definition is not None and _EXPRESSION.search(event):
                raise InputError(
                    f'{text!r} needs an event, whose number is `value`: "event": "order", "value": '
                    '"value > 100".'
                )
            self.events += [] if event in self.events else [event]
            base = text if definition is not None and role == "value" else event
            columns[role] = self._column(base, metric.kind, [*columns.values()])
        name = text if definition is not None else "/".join(columns.values())
        if name in self.metrics:
            raise InputError(f"Two metrics are named {name!r}. Give each its own name.")
        self.metrics[name] = metric
        self.columns |= {(name, role): column for role, column in columns.items()}
        return name

    def _column(self, event: str, kind: str, others: list[str]) -> str:
        """The event's name where an export can have it as a heading, and else one made from it."""
        taken = {
            *map(words_of, (*OWN_COLUMNS, *self.settings.segments, *self.columns.values(), *others))
        }
        column = " ".join(event.replace("/", " ").replace(";", " ").split())
        column = column if column[:1].isalpha() else f"{kind}_{column}"
        while words_of(column) in taken:
            column = f"{column}_{kind}"
        return column

    def _check_attributes(self) -> None:
        taken = [*map(words_of, (*OWN_COLUMNS, *EVENT_COLUMNS))]
        for name in self.settings.segments:
            if words_of(name) in taken or not name[0].isalpha():
                raise InputError(
                    f"{name!r} cannot name a segment: it must begin with a letter, and be none of "
                    f"{listed(taken)}."
                )
            taken.append(words_of(name))

    def _split(self) -> list[float]:
        split = self.settings.split or dict.fromkeys(self.variants, 1.0)
        if split.keys() != set(self.variants):
            raise InputError("The split must give a share to each variant, and to nothing else.")
        if self.settings.split and self.is_adaptive:
            raise InputError(
                f"A split is for the policy even, as {self.policy} sets its own. Set it to null."
            )
        return [split[name] / sum(split.values()) for name in self.variants]

    def _tuning(self) -> Tuning:
        settings = self.settings
        uneven = [x.kind for x in self.metrics.values() if not x.adds_up]
        if self.is_adaptive and uneven:
            raise InputError(
                f"A {uneven[0]} cannot be compared within a bandit's short periods. Use even."
            )
        if settings.floor and not self.is_adaptive:
            raise InputError(
                "A floor is for a policy that moves the shares. For even, set it to null."
            )
        for name in ("personalise_by", "half_life"):
            if getattr(settings, name) and not self.is_adaptive:
                raise InputError(f"{name} is for a policy that moves the shares, such as thompson.")
        if isinstance(half_life := parse_window(settings.half_life, "half_life"), float):
            raise InputError("half_life needs a unit, as 7d or 36h.")
        floor = settings.floor or _EXPLORED / len(self.variants)
        kind = "rate" if self.metrics[self.deciding].kind == "rate" else "mean"
        tuning = Tuning.parse(
            [self.policy],
            kind,
            settings.epsilon,
            None,
            floor,
            settings.reward_range,
            half_life.total_seconds() if half_life else None,
        )
        tuning.check_floor(len(self.variants))
        return tuning


@lru_cache(maxsize=4096)
def design_of(stored: str) -> Configuration:
    """The design of settings as they are stored."""
    return Configuration(msgspec.json.decode(stored, type=Settings))


def _spelled(text: str) -> Metric:
    (metric,) = parse_metrics(text).values()
    if ":" in text and not kind_named(text.partition(":")[0]):
        raise InputError(
            f"{text!r} starts with no kind. The kinds are {listed(KINDS)}; for an event of this "
            f"name, write rate:{text}."
        )
    return metric


def _defined(name: str, definition: Definition) -> Metric:
    try:
        return defined_metric(name, msgspec.to_builtins(definition))
    except InputError as error:
        raise InputError(f"In the metric {name!r}: {error}") from None


def _check_names(variants: list[str]) -> None:
    """Refuse names that would not come back whole from an export."""
    forms = [folded(str(inert(name))) for name in variants]
    for name, form in zip(variants, forms, strict=True):
        if form in UNNAMED or name != name_of(name) or forms.count(form) > 1:
            raise InputError(
                f"{name!r} cannot name a variant: it reads as an empty cell, has spaces around it, "
                "or differs from another only in letter case or spacing."
            )
