"""When a bandit's period is over, and how the next begins."""

from likelier.live import notices
from likelier.live.catalog import Catalog, Split
from likelier.live.harms import Harm
from likelier.live.snapshot import Snapshot

_GROWTH = 0.05  # a period is at least this share of all before it, so that a billion units need few


def is_due(snapshot: Snapshot) -> bool:
    """Whether the period has had its units and its time."""
    settings, period = snapshot.design.settings, snapshot.periods[-1]
    units = snapshot.units[period.number]
    has_units = units >= max(settings.period_units, _GROWTH * (snapshot.units.total() - units))
    return has_units and period.age(snapshot.now) >= 1e6 * settings.period_seconds


def begin_period(snapshot: Snapshot, split: Split, harms: list[Harm], catalog: Catalog) -> None:
    """Unless another worker, or a person, has changed the experiment meanwhile."""
    if (live := catalog.experiment(snapshot.live.key)) == snapshot.live and live.design.is_adaptive:
        catalog.begin_period(live, split, snapshot.periods[-1].stopped)
        notices.act_on_harm(catalog, live, harms)
