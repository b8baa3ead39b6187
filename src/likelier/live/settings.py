"""An experiment as it is asked for, with the limits of each setting."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

MOST_VARIANTS, LARGEST_VALUE = 100, 1e12

# Databases and spreadsheets each mistreat some control character.
_TEXT = r"^[^\x00-\x1f\x7f]+$(?!\n)"
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=_TEXT)]
Key = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$(?!\n)")]
Amount = Annotated[float, Meta(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]
Share = Annotated[float, Meta(ge=0.001, le=1)]
Names = Annotated[list[Name], Meta(max_length=10)]
Directed = Annotated[list[Name], Meta(max_length=21)]
Expression = Annotated[str, Meta(min_length=1, max_length=2000)]
Attribute = Annotated[str, Meta(max_length=200)] | int | Amount | bool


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
    combine: Literal["sum", "mean", "first"] | None = None
    margin: Name | Amount | None = None


class Range(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The numbers from `min` to `max`, with both."""

    min: Amount | None = None
    max: Amount | None = None


Condition = Attribute | Annotated[list[Attribute], Meta(min_length=1, max_length=1000)] | Range


class Settings(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An experiment as it is asked for. The first variant is the control."""

    variants: Annotated[list[Name], Meta(min_length=2, max_length=MOST_VARIANTS)]
    metric: Name
    hypothesis: Annotated[str, Meta(max_length=2000)] | None = None
    planned_days: Annotated[int, Meta(ge=1, le=1000)] | None = None
    values: dict[Name, Any] = {}

    traffic: Name | int | Amount = "100%"
    audience: Annotated[dict[Name, Condition], Meta(max_length=20)] = {}
    layer: Key | None = None
    requires: Annotated[dict[Key, Name], Meta(max_length=5)] = {}
    overrides: Annotated[dict[Name, Name], Meta(max_length=1000)] = {}
    on_harm: Literal["stop", "alert"] = "stop"

    policy: Name = "even"
    split: dict[Name, Annotated[float, Meta(ge=0.001, le=1000)]] | None = None
    floor: Share | None = None
    epsilon: Share | None = None
    personalise_by: Annotated[list[Name], Meta(max_length=5)] = []
    half_life: Name | None = None
    reward_range: tuple[Amount, Amount] | None = None
    period_units: Annotated[int, Meta(ge=10, le=10**9)] = 200
    period_seconds: Annotated[int, Meta(ge=0, le=10**7)] = 0

    other_metrics: Names = []
    guardrails: Names = []
    metrics: Annotated[dict[Name, Definition], Meta(max_length=100)] = {}
    lower_is_better: Directed = []
    higher_is_better: Directed = []
    window: Name | None = None
    before: Name | None = None
    cap: Name | Amount | None = None
    segments: Names = []
    threshold: Name | Amount | None = None
    max_error: Name | Amount | None = None
    no_worse_than: Name | Amount | None = None
    guardrail_margin: Name | Amount | None = None


# Any of the settings. One that is left out stays as it is, and null resets one.
Edits = msgspec.defstruct(
    "Edits",
    [(x.name, x.type | None | UnsetType, UNSET) for x in msgspec.structs.fields(Settings)],
    forbid_unknown_fields=True,
)


def edited(stored: str | None, edits: dict[str, Any]) -> str:
    """Settings as they are stored, after some edits."""
    merged = msgspec.json.decode(stored or "{}") | edits
    given = {name: value for name, value in merged.items() if value is not None}
    return msgspec.json.encode(msgspec.convert(given, Settings)).decode()
