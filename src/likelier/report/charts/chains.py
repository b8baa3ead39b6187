"""Markov chains: of one variant's rate, or with `other` of the difference between two.

With neither named, a chart is of the result's first pair.
"""

from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from likelier.analysis.mcmc.quantities import Quantity
from likelier.analysis.mcmc.result import McmcResult
from likelier.errors import InputError
from likelier.report.charts.curves import frame
from likelier.report.charts.style import (
    BLUE,
    COLOURS,
    INK,
    Target,
    canvas,
    finish,
    nothing,
    scaled,
)
from likelier.report.page import printable
from likelier.stats.arrays import Array
from likelier.validation import find_name

_MOST_CHAINS, _MOST_DRAWS = 3, 2000


def trace(
    result: McmcResult, variant: str | None = None, other: str | None = None, *, ax: Target = None
) -> Axes:
    """The first few chains, draw by draw."""
    (quantity, draws, name), ax = _chosen(result, variant, other), canvas(ax)
    for chain, colour in zip(draws[:_MOST_CHAINS, :_MOST_DRAWS], COLOURS, strict=False):
        ax.plot(chain, color=colour, linewidth=0.6, alpha=0.7)
    key = _marks(ax.axhline, quantity)
    ax.margins(x=0)
    scaled(ax.xaxis, False)
    scaled(ax.yaxis, True, signed=quantity.other is not None)
    chains = f"Draw, in {min(len(draws), _MOST_CHAINS)} of {len(draws):,} chains"
    return finish(ax, f"Trace of {name}", chains, key)


def autocorrelation(
    result: McmcResult, variant: str | None = None, other: str | None = None, *, ax: Target = None
) -> Axes:
    """How like each draw is to those before it, on average over the chains."""
    quantity, _, name = _chosen(result, variant, other)
    if quantity.mixing.autocorrelation is None:
        return nothing(ax, f"Autocorrelation of {name}", "The chains never moved.")
    ax = canvas(ax)
    ax.bar(
        range(len(quantity.mixing.autocorrelation)),
        quantity.mixing.autocorrelation,
        0.6,
        color=BLUE,
    )
    ax.axhline(0, color=INK, linewidth=1)
    ax.locator_params(axis="x", integer=True, nbins=5)
    return finish(ax, f"Autocorrelation of {name}", "Draws apart")


def histogram(
    result: McmcResult, variant: str | None = None, other: str | None = None, *, ax: Target = None
) -> Axes:
    """All the draws, with their mean and interval."""
    (quantity, draws, name), ax = _chosen(result, variant, other), canvas(ax)
    ax.stairs(*np.histogram(draws, 60, density=True), fill=True, color=BLUE, alpha=0.5)
    key = _marks(ax.axvline, quantity)
    is_rate = quantity.other is None
    frame(ax, True, signed=not is_rate)
    return finish(ax, f"Draws of {name}", "Rate" if is_rate else "Percentage points", key)


def _chosen(
    result: McmcResult, variant: str | None, other: str | None
) -> tuple[Quantity, Array, str]:
    if not isinstance(result, McmcResult):
        raise InputError("This chart is of a result from mcmc.")
    names = [rate.variant for rate in result.rates]
    if variant is None and other is None and result.differences:
        variant, other = result.differences[0].variant, result.differences[0].other
    name = find_name(variant or result.control, names, "variant")
    draws = result.draws[..., names.index(name)]
    if other is None:
        return result.rates[names.index(name)], draws, printable(name)
    draws = draws - result.draws[..., names.index(find_name(other, names, "variant"))]
    return result.difference(name, other), draws, printable(f"{name} minus {other}")


def _marks(line: Callable[..., Artist], quantity: Quantity) -> list[Artist]:
    mean = line(quantity.sampled.estimate, color=INK, linewidth=1.5, label="Mean")
    ends = [
        line(x, color=INK, linewidth=1, linestyle="--", label="95% interval")
        for x in quantity.sampled.interval or ()
    ]
    return [mean, ends[0]]
