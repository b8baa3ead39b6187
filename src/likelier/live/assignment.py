"""Which variant a unit gets, and keeps."""

from bisect import bisect
from hashlib import blake2b

import sqlalchemy as sa

from likelier.live.ledger import Ledger, Live, Period, all_units, unknown
from likelier.live.messages import Assigned, RefusalError, Visit
from likelier.live.store.schema import assignments
from likelier.live.summaries import next_shares

# A period is at least this share of all before it, so that even a billion units need few.
_GROWTH = 0.05
OF_UNITS = assignments.select().where(assignments.c.unit.in_(sa.bindparam("units", expanding=True)))


def assign(
    ledger: Ledger, visits: list[Visit], enrol: bool = True
) -> list[Assigned | RefusalError]:
    """Each visit's variant. A unit that is new to a running experiment is enrolled, if asked."""
    found = ledger.find(visit.experiment for visit in visits)
    rows = ledger.connection.execute(
        OF_UNITS, {"units": [*{str(visit.unit) for visit in visits}]}
    ).all()
    known = {
        (unit, key): (variant, period, chance) for unit, key, variant, period, chance, _ in rows
    }
    new: list[dict[str, object]] = []

    def answer(visit: Visit) -> Assigned | RefusalError:
        if (live := found.get(visit.experiment)) is None:
            return unknown(visit.experiment)
        unit, names, number = str(visit.unit), live.design.variants, visit.period or live.period
        if live.choice is not None:
            return Assigned(live.choice, 1.0, live.period, False, live.status)
        if (unit, live.key) in known:
            variant, number, chance = known[unit, live.key]
            return Assigned(names[variant], chance, number, True, live.status)
        if live.status == "paused":
            return Assigned(names[0], 1.0, live.period, False, live.status)
        if not ledger.is_open(live, number):
            return RefusalError(
                409, f"Period {number} of {live.key!r} is not open. Evaluate again."
            )
        period = ledger.period(live.key, number)
        variant = _drawn(live, unit, period)
        chance = period.shares[variant]
        if enrol:
            known[unit, live.key] = variant, number, chance
            period.units[variant] += 1
            period.is_changed = True
            row = {"unit": unit, "experiment": live.key, "variant": variant, "period": number}
            new.append(row | {"probability": chance, "assigned_at": ledger.now})
        return Assigned(names[variant], chance, number, enrol, live.status)

    answers = list(map(answer, visits))
    if new:
        ledger.connection.execute(assignments.insert(), new)
    for key in {str(row["experiment"]) for row in new}:
        _adapt(ledger, found[key])
    return answers


def _drawn(live: Live, unit: str, period: Period) -> int:
    """The same on every host, and unrelated between experiments, since each has its own salt."""
    digest = blake2b(unit.encode(), digest_size=8, key=live.salt.encode()).digest()
    return min(bisect(period.ends, int.from_bytes(digest) / 2**64), len(period.ends) - 1)


def _adapt(ledger: Ledger, live: Live) -> None:
    """Begin a period with the policy's new shares, if this one has had its units and its time."""
    if not live.design.is_adaptive:
        return
    settings, period = live.design.settings, ledger.period(live.key, live.period)
    has_units = sum(period.units) >= max(settings.period_units, _GROWTH * period.earlier_units)
    if has_units and ledger.now - period.started_at >= 1e6 * settings.period_seconds:
        periods = ledger.periods(live)
        ledger.begin_period(live, next_shares(live.design, periods), all_units(periods))
