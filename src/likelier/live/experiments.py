"""Creating experiments, changing them, and ending them."""

import secrets

import msgspec

from likelier.analysis.evaluation import evaluate
from likelier.live.design import Configuration
from likelier.live.ledger import Ledger, Live, all_units, as_datetime
from likelier.live.messages import Described, RefusalError, Settings, Status
from likelier.live.store.schema import experiments
from likelier.live.summaries import next_shares, summarised
from likelier.validation import find_name

MOST_EXPERIMENTS, MOST_PERIODS = 1000, 1000  # not archived; after which settings begin no more

_SPOILS = {
    "variants": "units were assigned among the old ones",
    "metric": "earlier events were not counted for the new one",
    "other_metrics": "earlier events were not counted for the new ones",
    "guardrails": "earlier events were not counted for the new ones",
    "window": "earlier events were counted by the old one",
    "lower_is_better": "its results so far would turn upside down",
}
_TRAFFIC = ("policy", "split", "floor", "epsilon", "reward_range")


def put(ledger: Ledger, key: str, settings: Settings) -> Described:
    """Create an experiment, or change one as far as its data allows."""
    design, stored = Configuration(settings), msgspec.json.encode(settings).decode()
    # Some settings are found wrong only by an analysis.
    evaluate(summarised(design, []), design.analysis, design.aims)
    live = ledger.find([key]).get(key)
    if live is None:
        if len(ledger.listed()) >= MOST_EXPERIMENTS:
            raise RefusalError(409, f"The limit is {MOST_EXPERIMENTS:,} experiments. Archive some.")
        live = Live(key, stored, "running", None, secrets.token_hex(16), 0, ledger.now)
        ledger.connection.execute(experiments.insert(), vars(live))
        ledger.begin_period(live, design.first_shares, 0)
    elif settings != live.design.settings:
        _change(ledger, live, design, stored)
    return described(ledger, live)


def _change(ledger: Ledger, live: Live, design: Configuration, stored: str) -> None:
    old, new = live.design.settings, design.settings
    if live.choice is not None:
        raise RefusalError(
            409, f"{live.key!r} is {live.status}, so it cannot change. Use a new key."
        )
    past = ledger.periods(live)
    units, live.settings = all_units(past), stored
    changed = [
        name for name in Settings.__struct_fields__ if getattr(old, name) != getattr(new, name)
    ]
    spoiling = [name for name in changed if name in _SPOILS]
    if spoiling and units:
        reason = f"{spoiling[0]} cannot change once there are units, as {_SPOILS[spoiling[0]]}"
        raise RefusalError(409, f"{live.key!r}: {reason}. Use a new key.")
    if spoiling:
        ledger.clear_periods(live)
    if spoiling or any(name in _TRAFFIC for name in changed):
        if (units and design.has_ratio) or live.period >= MOST_PERIODS:
            reason = (
                "its ratio cannot be compared within periods"
                if units and design.has_ratio
                else "it has too many periods"
            )
            raise RefusalError(409, f"The shares of {live.key!r} cannot change, as {reason}.")
        is_learnt = design.is_adaptive and units
        ledger.begin_period(
            live, next_shares(design, past) if is_learnt else design.first_shares, units
        )
    ledger.save_experiment(live)


def move(ledger: Ledger, key: str, status: Status, choice: str | None = None) -> Described:
    """Pause, resume, conclude or archive. An archived experiment goes on serving its choice."""
    live = ledger.experiment(key)
    if live.choice is not None and status in ("running", "paused"):
        reason = "its units have all been shown one variant since"
        raise RefusalError(409, f"{key!r} is {live.status}, and {reason}. Use a new key.")
    if status == "concluded":
        live.choice = find_name(choice, live.design.variants, "variant")
    elif status == "archived":
        live.choice = live.choice or live.design.variants[0]
    live.status = "archived" if live.status == "archived" else status
    ledger.save_experiment(live)
    return described(ledger, live)


def described(ledger: Ledger, live: Live) -> Described:
    """An experiment as the service tells of it."""
    design, shares = live.design, ledger.period(live.key, live.period).shares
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
