"""Simulated policies, traffic shares and plans."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, DateFormatter, date2num
from matplotlib.ticker import NullFormatter

from likelier.analysis.plan.result import Plan
from likelier.bandits.simulation import Simulation
from likelier.errors import InputError
from likelier.report.charts import style
from likelier.report.charts.style import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    PALE,
    RED,
    Target,
    canvas,
    finish,
)
from likelier.report.page import printable
from likelier.stats.arrays import Array
from likelier.validation import find_name

Simulated = Simulation | Sequence[Simulation]


def regret(simulated: Simulated, *, ax: Target = None) -> Axes:
    """The reward that each policy has lost so far, on average."""
    ax, key = _by_policy(ax, simulated, lambda each: np.array(each.series.regret))
    ax.set(xlim=(0, None), ylim=(0, ax.get_ylim()[1] or 1))
    _scales(ax, as_percent=False)
    return finish(ax, "Regret: reward lost to learning", "Steps", key)


def best_share(simulated: Simulated, *, ax: Target = None) -> Axes:
    """The share of traffic that each policy sends to the best variant."""
    ax, key = _by_policy(ax, simulated, lambda each: np.array(each.series.best_share))
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    _scales(ax, as_percent=True)
    return finish(ax, "Traffic to the best variant", "Steps", key)


def reward(simulated: Simulated, *, ax: Target = None) -> Axes:
    """Each policy's average reward so far, with a line at each variant's true value."""

    def so_far(each: Simulation) -> Array:
        steps = np.array(each.series.steps)
        average: Array = np.cumsum(np.diff(steps, prepend=0) * each.series.reward) / steps
        return average

    (ax, key), first = _by_policy(ax, simulated, so_far), _each(simulated)[0]
    label = f"True {first.kind}s{' at the start' if first.drift else ''}"
    pen = {"color": GREY, "linewidth": 0.6, "zorder": 1, "label": label}
    key += [ax.axhline(variant.value, **pen) for variant in first.variants][:1]  # type: ignore[arg-type]
    ax.set_xscale("log")
    ax.grid(visible=False)
    ax.xaxis.set_minor_formatter(NullFormatter())
    style.label_ticks(ax.xaxis, "{:,.0f}".format)
    style.scaled(ax.yaxis, first.kind == "rate")
    return finish(ax, "Average reward so far", "Steps, on a log scale", key)


def shares(simulated: Simulated, policy: str | None = None, *, ax: Target = None) -> Axes:
    """How one policy divides the traffic over time; by default the one of least regret."""
    each = {x.policy: x for x in sorted(_each(simulated), key=lambda x: x.regret)}
    chosen = each[find_name(policy or next(iter(each)), each, "policy")]
    ax, names = canvas(ax), [variant.name for variant in chosen.variants]
    key = _stack(ax, [0, *chosen.series.steps], names, np.array(chosen.series.shares))
    style.scaled(ax.xaxis, False)
    return finish(ax, f"Traffic under {chosen.policy}", "Steps", key)


def traffic(times: list[datetime], names: list[str], shares: Array, *, ax: Target = None) -> Axes:
    """A live experiment's shares, (variants, periods), between the times that bound its periods."""
    ax, locator = canvas(ax), AutoDateLocator(minticks=2, maxticks=4)
    key = _stack(ax, [*date2num(times)], names, shares, has_control=True)
    ax.xaxis.set_major_locator(locator)
    is_short = times[-1] - times[0] < timedelta(hours=4)
    ax.xaxis.set_major_formatter(DateFormatter("%H:%M:%S" if is_short else "%d %b\n%H:%M"))
    return finish(ax, "Traffic over time", "UTC", key)


def _stack(
    ax: Axes, edges: Sequence[float], names: list[str], shares: Array, has_control: bool = False
) -> list[Artist]:
    """Each variant's share between each two edges. Past six, the lesser variants are one band."""
    named = np.sort(np.argsort(-shares.sum(axis=1), kind="stable")[: len(COLOURS)])
    labels, bands = [printable(names[place]) for place in named], shares[named]
    colours = [GREY, *COLOURS] if has_control and named[0] == 0 else COLOURS
    if len(named) < len(names):
        labels.append(f"{len(names) - len(named)} others")
        bands = np.vstack([bands, np.delete(shares, named, axis=0).sum(axis=0)])
    look = {
        "colors": [*colours[: len(named)], PALE],
        "step": "post",
        "edgecolor": "white",
        "linewidth": 0.4,
    }
    key = ax.stackplot(edges, np.c_[bands, bands[:, -1]], labels=labels, **look)  # type: ignore[arg-type]
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 1))
    style.scaled(ax.yaxis, True)
    return [*key]


def verdict_days(plan: Plan, *, ax: Target = None) -> Axes:
    """The chance of having each verdict by each day."""
    if not isinstance(plan, Plan):
        raise InputError("This chart is of a result from plan.")
    last = next((day.day for day in plan.by_day if day.proof >= 0.99), len(plan.by_day))
    ax, table = canvas(ax), [(x.day, x.safe, x.proof, x.wrong) for x in plan.by_day[:last]]
    days, safe, proof, wrong = np.array([(0, 0, 0, 0), *table]).T
    key = ax.plot(days, safe, color=BLUE, label="A safe choice")
    key += ax.plot(days, proof, color=ORANGE, linestyle="--", label="Proof")
    key += ax.plot(days, wrong, color=RED, linestyle=":", label="A wrong choice")
    ax.set(xlim=(0, max(last, 6)), ylim=(0, 1.02))
    _scales(ax, as_percent=True)
    return finish(ax, "The chance of a verdict by each day", "Day", key)


def _each(simulated: Simulated) -> Sequence[Simulation]:
    each = simulated if isinstance(simulated, Sequence) else [simulated]
    if not (each and all(isinstance(x, Simulation) for x in each)):
        raise InputError("This chart is of a result from simulate.")
    return each


def _by_policy(
    target: Target, simulated: Simulated, series: Callable[[Simulation], Array]
) -> tuple[Axes, list[Artist]]:
    drawn, ax = zip(_each(simulated), style.pens(), strict=False), canvas(target)
    return ax, [ax.plot(x.series.steps, series(x), label=x.policy, **pen)[0] for x, pen in drawn]


def _scales(ax: Axes, as_percent: bool) -> None:
    ax.grid(axis="y", color=PALE, linewidth=0.6)
    style.scaled(ax.xaxis, False)
    style.scaled(ax.yaxis, as_percent)
