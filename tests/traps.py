"""Experiments in which the variants are equal, and that are built to look otherwise."""

from datetime import timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

START = np.datetime64("2026-03-02", "s")


class Trap(NamedTuple):
    rows: pl.DataFrame
    events: pl.DataFrame | None = None
    window: timedelta | None = None

    def by_unit(self):
        """A row for each unit, as a tool that reads no events needs."""
        if self.events is None:
            return self.rows
        rows = self.rows.join(self.events, on="user_id", how="left")
        counts = pl.col("time_right") < pl.col("time") + (self.window or timedelta(999))
        return rows.with_columns(y=pl.when(counts).then("value").otherwise(0))


def outcome(random, kind, level):
    """A rate or an amount for each unit, about these levels."""
    if kind == "rate":
        return (random.random(len(level)) < level).astype(int)
    return (100 * level * random.lognormal(-0.32, 0.8, len(level))).round(2)


def times(days):
    return (START + (days * 86_400).astype("timedelta64[s]")).astype("datetime64[ms]")


def dates(days):
    return times(days).astype("datetime64[D]")


def frame(is_b, **columns):
    variant = np.where(is_b, "B", "A")
    return pl.DataFrame({"user_id": np.arange(len(is_b)), "variant": variant, **columns})


def clusters(random, kind, count, log_sd=0.0, units=12_000):
    sizes = random.lognormal(0, log_sd, count)
    member = np.repeat(np.arange(count), np.ceil(sizes * units / sizes.sum()).astype(int))
    is_b, level = random.permutation(count) % 2 == 1, random.beta(4, 16, count)
    return Trap(frame(is_b[member], team=member, y=outcome(random, kind, level[member])))


def sessions(random, kind):
    person = random.permutation(np.repeat(np.arange(1500), random.geometric(0.15, 1500)))
    is_b, level = random.random(1500) < 0.5, random.beta(0.5, 2.5, 1500)
    rows = frame(is_b[person], y=outcome(random, kind, level[person]))
    return Trap(rows.drop("user_id").with_columns(who=pl.Series(person).hash().cast(pl.String)))


def switchback(random, kind, days=28):
    day = np.repeat(np.arange(days), 500)
    is_b, level = random.permutation(days) % 2 == 1, 0.2 * random.lognormal(0, 0.2, days)
    seen = times(day + random.random(len(day)))
    return Trap(frame(is_b[day], timestamp=seen, y=outcome(random, kind, level[day])))


def ramp_up(random, kind, lift=0):
    day = np.repeat(np.arange(15), 1000)
    is_b = random.random(len(day)) < np.array([0.1, 0.5, 0.9])[day // 5]
    level = np.linspace(0.2, 0.08, 15)[day] * (1 + lift * is_b)
    return Trap(frame(is_b, date=dates(day), y=outcome(random, kind, level)))


def lost_rows(random, kind, share=0.3):
    """For a week, B loses some of the units that did least."""
    day, is_b = np.repeat(np.arange(21), 1000), random.random(21_000) < 0.5
    y = outcome(random, kind, np.full(len(day), 0.1))
    is_lost = is_b & (day // 7 == 1) & (y <= np.quantile(y, 0.8)) & (random.random(len(y)) < share)
    return Trap(frame(is_b, date=dates(day), y=y).filter(~is_lost))


def sooner(random, kind, window=None):
    """As many act within three days, and in B they act sooner. The export is of day six."""
    is_b, came = random.random(20_000) < 0.5, random.uniform(0, 6, 20_000)
    acted = came + random.uniform(0, np.where(is_b, 0.5, 3))
    value = np.ones(len(came)) if kind == "rate" else outcome(random, kind, np.full(len(came), 0.3))
    events = frame(is_b, event=["y"] * len(came), value=value, time=times(acted)).drop("variant")
    is_logged = (random.random(len(came)) < 0.1) & (acted < 6)
    return Trap(frame(is_b, time=times(came)), events.filter(is_logged), window)


def clean(random, kind, units=10_000, is_sorted=False, lift=0.15):
    """No trap, but ten ordinary columns more."""
    is_b, day = random.random(units) < 0.5, random.uniform(0, 14, units)
    y, product = outcome(random, kind, 0.1 * (1 + lift * is_b)), random.integers(3, size=units)
    came_back = random.exponential(1 + 4 * (y > np.median(y)) + is_b)
    rows = frame(
        is_b,
        date=dates(day),
        y=y,
        country=random.choice(["DE", "FR", "US", "JP", "BR"], units),
        city=np.char.add("city ", random.zipf(1.3, units).clip(0, 5000).astype(str)),
        device=random.choice(["phone", "desk", "tablet"], units),
        price=np.array([9.99, 19.99, 49.99])[product] + 2 * is_b,
        offer=np.array([10, 20, 50])[product] + 2 * is_b,
        last_visit=dates(day + came_back),
        label=np.where(is_b, "new page", "old page"),
        age=random.integers(18, 80, units),
        zip_code=random.integers(10_000, 99_999, units),
        seen_at=times(day),
    )
    return Trap(rows.sort("variant", "city") if is_sorted else rows)


TRAPS = {
    **{
        f"{count:,} clusters, log-sd of sizes {log_sd}": partial(
            clusters, count=count, log_sd=log_sd
        )
        for count in (12, 20, 200, 2000)
        for log_sd in (0, 1.5)
    },
    "Sessions, under an id of any name": sessions,
    "A switchback of 28 days": switchback,
    "A ramp-up with drift": ramp_up,
    "Rows lost in one variant for a week": lost_rows,
    "Acting sooner, with a window": partial(sooner, window=timedelta(3)),
    "Acting sooner, with none": sooner,
}
