"""What is sent to the service, and what it replies, with the limits of each."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

MOST_BYTES, MOST_EVENTS, MOST_VARIANTS, LARGEST_VALUE = 2**20, 1000, 100, 1e12

MOST_ATTRIBUTES = 100
SKEW = 120 * 10**6  # microseconds by which another host's clock may differ

# Databases and spreadsheets each mistreat some control character.
_TEXT = r"^[^\x00-\x1f\x7f]+$(?!\n)"
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=_TEXT)]
Id = Name | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Key = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$(?!\n)")]
Amount = Annotated[float, Meta(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]
Share = Annotated[float, Meta(ge=0.001, le=1)]
Names = Annotated[list[Name], Meta(max_length=10)]
Directed = Annotated[list[Name], Meta(max_length=21)]
Status = Literal["running", "paused", "concluded", "archived"]
Role = Literal["client", "reader", "admin"]
Attribute = Annotated[str, Meta(max_length=200)] | int | Amount | bool | None
Attributes = Annotated[dict[Name, Attribute], Meta(max_length=MOST_ATTRIBUTES)]
Expression = Annotated[str, Meta(min_length=1, max_length=2000)]
Combine = Literal["sum", "mean", "first"]


class RefusalError(Exception):
    """A request that changes nothing, with its HTTP status and the reason."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Definition(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A metric, with the keys of a team's file."""

    kind: Name | None = None
    event: Name | None = None
    value: Expression | None = None
    denominator: Name | None = None
    where: Expression | None = None
    better: Literal["higher", "lower"] | None = None
    window: Name | None = None
    cap: Name | Amount | None = None
    covariates: Names = []
    missing: Literal["zero", "drop"] | None = None
    combine: Combine | None = None
    margin: Name | Amount | None = None


class Settings(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An experiment as it is asked for. The first variant is the control."""

    variants: Annotated[list[Name], Meta(min_length=2, max_length=MOST_VARIANTS)]
    metric: Name
    policy: Name = "even"
    other_metrics: Names = []
    guardrails: Names = []
    metrics: Annotated[dict[Name, Definition], Meta(max_length=100)] = {}
    lower_is_better: Directed = []
    higher_is_better: Directed = []
    window: Name | None = None
    before: Name | None = None
    cap: Name | Amount | None = None
    segments: Names = []
    split: dict[Name, Annotated[float, Meta(ge=0.001, le=1000)]] | None = None
    floor: Share | None = None
    epsilon: Share | None = None
    reward_range: tuple[Amount, Amount] | None = None
    period_units: Annotated[int, Meta(ge=10, le=10**9)] = 200
    period_seconds: Annotated[int, Meta(ge=0, le=10**7)] = 0
    threshold: Name | Amount | None = None
    max_error: Name | Amount | None = None
    no_worse_than: Name | Amount | None = None
    guardrail_margin: Name | Amount | None = None


class Described(Struct):
    """An experiment as it stands."""

    key: str
    status: Status
    variants: list[str]
    metric: str
    policy: str
    choice: str | None
    period: int
    shares: dict[str, float]
    created_at: datetime
    settings: Settings


class Choice(Struct, forbid_unknown_fields=True):
    """The variant that everyone is to get."""

    variant: Name


class Visit(Struct, forbid_unknown_fields=True):
    """A unit that is shown an experiment: in the `period` of a bulk evaluation, or else now."""

    experiment: Key
    unit: Id
    period: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    attributes: Attributes | None = None


class Assigned(Struct):
    """A unit's variant. One that is not `enrolled` is no part of the results."""

    variant: str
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
    time: Annotated[datetime, Meta(tz=True)] | None = None


Events = Event | Annotated[list[Event], Meta(max_length=MOST_EVENTS)]


class Tracked(Struct):
    """How many events were new, and how many had been stored before."""

    stored: int
    duplicates: int


class Alias(Struct, forbid_unknown_fields=True):
    """Two ids of one person."""

    unit: Id
    same_as: Id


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
    value: str
    variant: str
    reason: Literal["SPLIT", "STATIC"]
    metadata: dict[str, Any]


class Flags(Struct):
    """An OFREP bulk reply."""

    flags: list[Flag]


def as_settings(message: str) -> str:
    """A message that names options, with the settings that stand for them."""
    return re.sub(r"(?<![\w'-])--([a-z-]+)", lambda option: option[1].replace("-", "_"), message)
