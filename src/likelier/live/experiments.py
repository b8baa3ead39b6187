"""Creating experiments, changing them, and ending them."""

import secrets
from typing import Any

import msgspec

from likelier.errors import InputError
from likelier.live import counts, gaps, harms, history, relations
from likelier.live.catalog import Catalog, Live, Split, as_datetime
from likelier.live.design import Configuration
from likelier.live.messages import Described, RefusalError, Status
from likelier.live.settings import Settings, edited
from likelier.validation import find_name

MOST_EXPERIMENTS, MOST_PERIODS = 1000, 1000  # not archived; after which shares change no more

_SHARES = {"variants", "policy", "split", "floor", "epsilon", "personalise_by"}
_FINAL = _SHARES | {"traffic", "layer"}  # once it is concluded


def put(catalog: Catalog, key: str, edits: dict[str, Any], token: str | None) -> Described:
    """Create an experiment, or change one as far as its data allows."""
    if (live := catalog.find([key]).get(key)) is None:
        if catalog.count() >= MOST_EXPERIMENTS:
            raise RefusalError(409, f"The limit is {MOST_EXPERIMENTS:,} experiments. Archive some.")
        live = Live(
            key, edited(None, edits), "running", None, secrets.token_hex(16), 0, catalog.now
        )
        relations.settle(catalog, live)
        catalog.add(live)
        catalog.begin_period(live, Split(live.design.first_shares), [])
        history.record(catalog, key, token, "created", settings=_told(live.design.settings))
        return described(catalog, live)
    if edits.get("requires", live.design.settings.requires) != live.design.settings.requires:
        gaps.close_requirements(catalog, live)
    old, live.settings = live.design, edited(live.settings, edits)
    before, after = old.settings, live.design.settings
    if changed := [
        x for x in Settings.__struct_fields__ if _encoded(before, x) != _encoded(after, x)
    ]:
        _change(catalog, live, old, {*changed})
        ends = {
            x: {"from": getattr(_told(before), x), "to": getattr(_told(after), x)} for x in changed
        }
        history.record(catalog, key, token, "changed", **ends)
    return described(catalog, live)


def _encoded(settings: Settings, name: str) -> bytes:
    """As JSON, in which true is not 1."""
    return msgspec.json.encode(getattr(settings, name), order="sorted")


def _told(settings: Settings) -> Settings:
    """For the history, which names no unit."""
    overrides = {f"unit {x}": own for x, own in enumerate(settings.overrides.values(), 1)}
    return msgspec.structs.replace(settings, overrides=overrides)


def _change(catalog: Catalog, live: Live, old: Configuration, changed: set[str]) -> None:
    design, period = live.design, catalog.current(live)
    has_units = bool(counts.by_period(catalog.transaction, live.key).total())
    if live.choice is not None and (final := changed & _FINAL):
        reason = f"its {min(final)} cannot change"
        raise RefusalError(409, f"{live.key!r} is {live.status}, so {reason}. Use a new key.")
    are_replaced = design.variants[: len(old.variants)] != old.variants
    if has_units and live.choice is None:
        _check_with_units(live, old, are_replaced)
    if "values" not in changed and not are_replaced and design.values[0] != old.values[0]:
        raise InputError(
            "The values false and true would become text. Give values for all variants."
        )
    if "layer" in changed:
        live.reserved = "[]"
    relations.settle(catalog, live)
    if are_replaced or "layer" in changed:
        catalog.clear_periods(live)
    is_redefined = has_units and old.criterion != design.criterion
    if is_redefined:
        live.redefined_at = catalog.now
    stopped = [] if are_replaced else period.stopped
    # A policy starts from equal shares, and has learnt again after one period.
    if changed & _SHARES or (is_redefined and design.is_adaptive and live.choice is None):
        if live.period >= MOST_PERIODS:
            reason = "as it has too many periods"
            raise RefusalError(409, f"The shares of {live.key!r} cannot change, {reason}.")
        begin_period(catalog, live, Split(design.first_shares), stopped)
    elif design.traffic != old.traffic or "layer" in changed:
        catalog.begin_period(live, period.split, stopped)
    catalog.save(live)


def _check_with_units(live: Live, old: Configuration, are_replaced: bool) -> None:
    """Refuse what would move units that are in."""
    before, after = old.settings, live.design.settings
    refused = {
        "variants cannot change, but for new ones at the end of the list,": are_replaced,
        "layer cannot change": after.layer != before.layer,
        "requires cannot grow": not after.requires.items() <= before.requires.items(),
    }
    for reason in filter(refused.get, refused):
        raise RefusalError(409, f"{live.key!r}: {reason} once it has units. Use a new key.")


def move(
    catalog: Catalog, key: str, status: Status, choice: str | None, token: str | None
) -> Described:
    """Pause, resume, conclude or archive. An archived experiment goes on serving its choice."""
    live = catalog.experiment(key)
    before = live.status, live.choice
    if status in ("running", "paused"):
        _check_open(live)
        if status == "paused":
            relations.check_unneeded(catalog, live, "Pausing", "new units")
    elif status == "concluded":
        live.choice = find_name(choice, live.design.variants, "variant")
    elif live.choice is None:
        relations.check_unneeded(catalog, live, "Archiving", "everyone")
        live.choice = live.design.variants[0]
    if live.choice is not None:
        live.concluded_at = live.concluded_at or catalog.now
    live.status = "archived" if live.status == "archived" else status
    if before != (live.status, live.choice):
        catalog.save(live)
        chosen = {"variant": live.choice} if live.choice else {}
        history.record(catalog, key, token, "resumed" if status == "running" else status, **chosen)
    return described(catalog, live)


def switch(
    catalog: Catalog, key: str, name: str, is_on: bool, token: str | None, **details: object
) -> Described:
    """Stop a variant, or start it again."""
    live = catalog.experiment(key)
    design, period = live.design, catalog.current(live)
    _check_open(live)
    variant = design.variants.index(name := find_name(name, design.variants, "variant"))
    if variant == 0 and not is_on:
        raise RefusalError(
            409, f"{name!r} is the control, which the units of stopped variants get."
        )
    if is_on == (variant in period.stopped):
        stopped = sorted({variant}.symmetric_difference(period.stopped))
        begin_period(catalog, live, Split(design.first_shares) if is_on else period.split, stopped)
        action = "variant started" if is_on else "variant stopped"
        history.record(catalog, key, token, action, variant=name, **details)
    return described(catalog, live)


def begin_period(catalog: Catalog, live: Live, split: Split, stopped: list[int]) -> None:
    """Begin a period, in which a policy gives a harmful variant no more than its floor."""
    if live.design.is_adaptive:
        split = split.held_to(live.design.tuning.floor, harms.standing(catalog, live))
    catalog.begin_period(live, split.held_to(0, stopped), stopped)


def _check_open(live: Live) -> None:
    if live.choice is not None:
        reason = "its units have all been shown one variant since"
        raise RefusalError(409, f"{live.key!r} is {live.status}, and {reason}. Use a new key.")


def described(catalog: Catalog, live: Live) -> Described:
    """An experiment as the service tells of it."""
    design, period = live.design, catalog.current(live)
    shares = period.shares
    if live.status != "running":
        shares = [float(name == (live.choice or design.variants[0])) for name in design.variants]
    return Described(
        key=live.key,
        status=live.status,
        variants=design.variants,
        metric=design.settings.metric,
        policy=design.policy,
        choice=live.choice,
        period=live.period,
        shares=dict(zip(design.variants, shares, strict=True)),
        shares_by_segment={
            segment: dict(zip(design.variants, own, strict=True))
            for segment, own in period.by_segment.items()
            if live.status == "running"
        },
        stopped=[design.variants[variant] for variant in period.stopped],
        created_at=as_datetime(live.created_at),
        settings=design.settings,
    )
