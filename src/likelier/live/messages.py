"""What is sent to the service, and what it replies, with the limits of each."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from likelier.live.settings import Amount, Attribute, Key, Name, Settings

MOST_BYTES, MOST_EVENTS, MOST_ATTRIBUTES = 2**20, 1000, 100
SKEW = 120 * 10**6  # microseconds by which another host's clock may differ

Id = Name | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Time = Annotated[datetime, Meta(tz=True)]
Status = Literal["running", "paused", "concluded", "archived"]
Role = Literal["client", "reader", "admin"]
Attributes = Annotated[dict[Name, Attribute | None], Meta(max_length=MOST_ATTRIBUTES)]


class RefusalError(Exception):
    """A request that changes nothing, with its HTTP status and the reason."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Described(Struct):
    """An experiment as it stands."""

    key: str
    status: Status
    variants: list[str]
    metric: str
    policy: str
    choice: str | None
    period: int
    shares: dict[str, float]  # among the new units that take part
    shares_by_segment: dict[str, dict[str, float]]
    stopped: list[str]
    created_at: datetime
    settings: Settings


class Choice(Struct, forbid_unknown_fields=True):
    """The variant that everyone is to get."""

    variant: Name


class Visit(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A unit that is to be shown an experiment.

    If it has been shown a flag already, `period` and `variant` are the flag's, and `time` is when.
    """

    experiment: Key
    unit: Id
    period: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    attributes: Attributes | None = None
    variant: Name | None = None
    time: Time | None = None


class Assigned(Struct):
    """A unit's variant. One that is not `enrolled` is no part of the results."""

    variant: str
    value: Any
    probability: float
    period: int
    enrolled: bool
    status: Status


class Event(Struct, forbid_unknown_fields=True):
    """Something that a unit did. With an `id`, it counts once however often it is sent."""

    unit: Id
    metric: Name
    value: Amount | bool | None = None
    id: Id | None = None
    time: Time | None = None


class Reported(Event):
    """An event whose `time`, if it has one, is by the store's clock as a preview gave it."""


Events = Event | Annotated[list[Event], Meta(max_length=MOST_EVENTS)]


class Shown(Visit, omit_defaults=True):
    """A visit whose attributes are an OpenFeature context, which may hold anything."""

    attributes: dict[str, Any] | None = None


class Tracked(Struct):
    """How many events were new, and how many had been stored before."""

    stored: int
    duplicates: int


class Alias(Struct, forbid_unknown_fields=True):
    """Two ids of one person."""

    unit: Id
    same_as: Id


class Report(Struct, forbid_unknown_fields=True):
    """What units were shown, and then did. Sent twice, it counts once if its events have ids."""

    shown: Annotated[list[Shown], Meta(max_length=MOST_EVENTS)] = []
    aliases: Annotated[list[Alias], Meta(max_length=MOST_EVENTS)] = []
    events: Annotated[list[Reported], Meta(max_length=MOST_EVENTS)] = []


class Person(Struct):
    """How many ids the person now has."""

    ids: int


class Removed(Struct):
    """How many facts were deleted."""

    assignments: int
    events: int


class Change(Struct):
    """One entry of an experiment's history. The service's own have no token."""

    time: datetime
    token: str | None
    action: str
    details: dict[str, Any]


class Evaluation(Struct):
    """An OFREP request. Its context holds the unit as `targetingKey`, and the unit's attributes."""

    context: dict[str, Any] | None = None


class Flag(Struct):
    """An OFREP reply."""

    key: str
    value: Any
    variant: str
    reason: Literal["SPLIT", "STATIC"]
    metadata: dict[str, Any]


class Flags(Struct):
    """An OFREP bulk reply."""

    flags: list[Flag]
    metadata: dict[str, Any]


class Preview(Struct):
    """Flags, and the time by the store's clock."""

    flags: list[Flag]
    time: datetime
