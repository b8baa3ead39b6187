"""Creating experiments, changing them, and ending them."""

import secrets

import msgspec

from likelier.live import counts, history
from likelier.live.catalog import Catalog, Live, as_datetime
from likelier.live.design import Configuration
from likelier.live.messages import Described, RefusalError, Settings, Status
from likelier.live.store.schema import experiments
from likelier.validation import find_name

MOST_EXPERIMENTS, MOST_PERIODS = 1000, 1000  # not archived; after which settings begin no more

_TRAFFIC = {"variants", "policy", "split", "floor", "epsilon"}


def put(catalog: Catalog, key: str, settings: Settings, token: str) -> Described:
    """Create an experiment, or change one as far as its data allows."""
    stored = msgspec.json.encode(settings).decode()
    live = catalog.find([key]).get(key)
    if live is None:
        if catalog.count() >= MOST_EXPERIMENTS:
            raise RefusalError(409, f"The limit is {MOST_EXPERIMENTS:,} experiments. Archive some.")
        live = Live(key, stored, "running", None, secrets.token_hex(16), 0, catalog.now)
        catalog.connection.execute(experiments.insert(), vars(live))
        catalog.begin_period(live, live.design.first_shares)
        history.record(catalog, key, token, "created", settings=settings)
    elif settings != (old := live.design).settings:
        live.settings = stored
        changed = {
            name: {"from": getattr(old.settings, name), "to": getattr(settings, name)}
            for name in Settings.__struct_fields__
            if getattr(old.settings, name) != getattr(settings, name)
        }
        _change(catalog, live, old, {*changed})
        history.record(catalog, key, token, "changed", **changed)
    return described(catalog, live)


def _change(catalog: Catalog, live: Live, old: Configuration, changed: set[str]) -> None:
    design, units = live.design, counts.by_period(catalog.transaction, live.key).total()
    if live.choice is not None and changed & _TRAFFIC:
        raise RefusalError(
            409, f"{live.key!r} is {live.status}, so its traffic cannot change. Use a new key."
        )
    if "variants" in changed:
        if units:
            reason = "variants cannot change once units have been assigned among them"
            raise RefusalError(409, f"{live.key!r}: {reason}. Use a new key.")
        catalog.clear_periods(live)
    is_redefined = bool(units) and old.criterion != design.criterion
    if is_redefined:
        live.redefined_at = catalog.now
    # A policy starts from equal shares, and has learnt again after one period.
    if changed & _TRAFFIC or (is_redefined and design.is_adaptive and live.choice is None):
        if live.period >= MOST_PERIODS:
            raise RefusalError(
                409, f"The shares of {live.key!r} cannot change, as it has too many periods."
            )
        catalog.begin_period(live, design.first_shares)
    catalog.save(live)


def move(catalog: Catalog, key: str, status: Status, choice: str | None, token: str) -> Described:
    """Pause, resume, conclude or archive. An archived experiment goes on serving its choice."""
    live = catalog.experiment(key)
    before = live.status, live.choice
    if live.choice is not None and status in ("running", "paused"):
        reason = "its units have all been shown one variant since"
        raise RefusalError(409, f"{key!r} is {live.status}, and {reason}. Use a new key.")
    if status == "concluded":
        live.choice = find_name(choice, live.design.variants, "variant")
    elif status == "archived":
        live.choice = live.choice or live.design.variants[0]
    if live.choice is not None:
        live.concluded_at = live.concluded_at or catalog.now
    live.status = "archived" if live.status == "archived" else status
    if before != (live.status, live.choice):
        catalog.save(live)
        chosen = {"variant": live.choice} if live.choice else {}
        history.record(catalog, key, token, "resumed" if status == "running" else status, **chosen)
    return described(catalog, live)


def described(catalog: Catalog, live: Live) -> Described:
    """An experiment as the service tells of it."""
    design, shares = live.design, catalog.current(live).shares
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
        created_at=as_datetime(live.created_at),
        settings=design.settings,
    )
