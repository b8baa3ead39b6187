"""The rules by which one unit gets its variant of each experiment."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from likelier.live.audience import as_text
from likelier.live.catalog import Period
from likelier.live.roster import Outcome, Roster, Served
from likelier.live.settings import Attribute
from likelier.live.store.schema import SEGMENT

CONTROL = Outcome(0)


class Assignment(msgspec.Struct):
    """A row of the store."""

    experiment: str
    unit: str
    variant: int
    period: int
    probability: float
    position: int
    assigned_at: int
    attributes: str | None


@dataclass
class Visitor:
    """A unit at one visit. If it has a list for them, it is enrolled, and its `new` rows kept."""

    roster: Roster
    unit: str
    ids: list[str]  # of its person, first the one that stands for them
    known: dict[str, Assignment]  # the person's, by experiment
    attributes: Mapping[str, object]
    time: int
    new: list[Assignment] | None = None

    def outcome(self, served: Served, shown: Period | None = None, name: str = "") -> Outcome:
        """What the unit gets. If it was `shown` a draw already, that has its period and name."""
        design, own = served.design, self.known.get(served.key)
        settings = design.settings
        if settings.overrides and not served.choice:
            for each in self.ids:
                if forced := settings.overrides.get(each):
                    return Outcome(design.variants.index(forced))
        if settings.requires and not self._has(settings.requires):
            return CONTROL
        # A variant can change an attribute, so the audience only decides who comes in.
        if not own and settings.audience and not design.audience.includes(self.attributes):
            return CONTROL
        if served.choice:
            return served.choice
        if own:
            is_out = own.position >= served.period.traffic or own.variant in served.period.stopped
            return CONTROL if is_out else Outcome(own.variant, own.probability, own.period, True)
        if shown is None and served.live.status == "paused":
            return CONTROL
        return self._drawn(served, shown or served.period, name)

    def _has(self, requires: Mapping[str, str]) -> bool:
        """Each is evaluated, whatever the others give, so that all enrol alike."""
        served = [self.roster[key] for key in requires]
        return [x.design.variants[self.outcome(x).variant] for x in served] == [*requires.values()]

    def _drawn(self, served: Served, period: Period, name: str) -> Outcome:
        drawn_as = self.ids[0]
        if period.by_segment:
            period = period.of_segment(self._segment(served))
        if len(self.ids) > 1:
            # An alias may have come since the unit was shown its variant, or put in its layer.
            if any(key in self.known for key in self.roster.layer_of(served.key)):
                return CONTROL
            names = served.design.variants
            matching = (x for x in self.ids if names[served.draw(x, period)] == name)
            drawn_as = next(matching, drawn_as)
        is_previewed = self.new is None
        position = 0 if is_previewed and served.is_for_all else served.position(drawn_as)
        if position >= period.traffic or not period.has_challenger:
            return CONTROL
        variant = served.draw(drawn_as, period)
        chance = period.shares[variant]
        if self.new is None:
            return Outcome(variant, chance, period.number)
        if name and name != served.design.variants[variant]:
            return CONTROL
        time, kept = max(self.time, period.started_at), self._kept_attributes(served)
        row = Assignment(
            served.key, self.unit, variant, period.number, chance, position, time, kept
        )
        self.known[served.key] = row
        self.new.append(row)
        return Outcome(variant, chance, period.number, True)

    def _kept_attributes(self, served: Served) -> str | None:
        settings = served.design.settings
        kept = {x: own for x in settings.segments if (own := self._attribute(x)) is not None}
        if settings.personalise_by:
            kept[SEGMENT] = self._segment(served)
        return msgspec.json.encode(kept).decode() if kept else None

    def _segment(self, served: Served) -> str:
        """What a bandit chooses by."""
        values = map(self._attribute, served.design.settings.personalise_by)
        return ", ".join("(none)" if value is None else as_text(value) for value in values)

    def _attribute(self, name: str) -> object:
        """A context is shared with other flags, so what cannot be an attribute is passed over."""
        try:
            return msgspec.convert(self.attributes.get(name), Attribute)
        except msgspec.ValidationError:
            return None
