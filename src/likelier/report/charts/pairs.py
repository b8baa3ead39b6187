"""Two variants at once: their joint posterior, the loss of choosing one, and the product."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LightSource, to_rgba_array
from matplotlib.patches import Patch

from likelier.analysis.display import chance
from likelier.analysis.result import Result
from likelier.errors import InputError
from likelier.report.charts.style import GREY, RED, SIZE, Target, canvas, finish, nothing, scaled
from likelier.report.charts.subject import Subject
from likelier.report.charts.wrapping import width_of, wrapped
from likelier.stats import curves
from likelier.stats.arrays import Array

_SIDE = 3  # inches, along which a name may run


def joint(
    result: Result,
    variant: str | None = None,
    other: str | None = None,
    *,
    metric: str | None = None,
    surface: bool = False,
    ax: Target = None,
) -> Axes:
    """The joint posterior, with the region where choosing `variant` over `other` is wrong."""
    title = "Likely pairs of values"
    return _draw(result, metric, variant, other, title, lambda density, _: density, surface, ax)


def loss_function(
    result: Result,
    variant: str | None = None,
    other: str | None = None,
    *,
    metric: str | None = None,
    surface: bool = False,
    ax: Target = None,
) -> Axes:
    """What choosing `variant` over `other` loses, at each pair of values."""
    title = "The loss at each pair of values"
    return _draw(result, metric, variant, other, title, lambda _, loss: loss, surface, ax)


def weighted_loss(
    result: Result,
    variant: str | None = None,
    other: str | None = None,
    *,
    metric: str | None = None,
    surface: bool = False,
    ax: Target = None,
) -> Axes:
    """The product of the other two, whose volume is the expected loss between the pair."""
    title = "Loss times likelihood"
    return _draw(result, metric, variant, other, title, np.multiply, surface, ax)


def _draw(
    result: Result,
    metric: str | None,
    variant: str | None,
    other: str | None,
    title: str,
    height: Callable[[Array, Array], Array],
    surface: bool,
    target: Target,
) -> Axes:
    subject = Subject(result, metric)
    if subject.posterior is None or (pair := subject.pair(variant, other)) is None:
        return nothing(target, title, subject.why_not)
    if isinstance(target, Axes) and surface != (target.name == "3d"):
        raise InputError('A surface needs axes with projection="3d", and a heat map plain ones.')
    chosen, base = (subject.names[place] for place in pair)
    labels = [subject.shown[place] for place in pair]
    x, y, density = curves.joint(subject.posterior, pair[1], pair[0])
    sign = -1 if subject.metric.lower_is_better else 1
    loss = np.maximum(sign * (x - y[:, None]), 0)
    heights, ax = height(density, loss), canvas(target, height=4.4, in_3d=surface)
    if not heights.any():
        ax.set_axis_off()
        return nothing(ax, title, f"{labels[0]} loses at no likely pair.")
    if surface:
        _surface(ax, x, y, heights, loss > 0)
    else:
        _heat_map(ax, x, y, heights, sign > 0)
    for axis in (ax.xaxis, ax.yaxis):
        scaled(axis, subject.is_rate)
    key = []
    if surface and max(width_of(label, SIZE) for label in labels) > _SIDE:
        # A slanted label has no room to wrap, so the key holds the names.
        named, labels = labels, ["the first", "the second"]
        key = [
            Patch(label=f"{x.capitalize()}: {y}", alpha=0)
            for x, y in zip(labels, named, strict=True)
        ]
    ax.set_ylabel(wrapped(labels[0], _SIDE, SIZE), color=GREY, labelpad=14 * surface + 4)
    wrong = chance(1 - result.prob_better(chosen, base, metric=subject.metric.name))
    look: Any = (
        {"color": _WRONG} if surface else {"facecolor": "none", "edgecolor": RED, "hatch": "//"}
    )
    key += [Patch(label=f"Choosing {labels[0]} is wrong: {wrong}", **look)]
    finish(
        ax,
        title + ("" if surface else " (darker is more)") + subject.caveats(),
        labels[1],
        key,
    )
    ax.xaxis.labelpad += 10 * surface
    return ax


_RIGHT, _WRONG = "#7fb8dc", "#f0a060"


def _heat_map(ax: Axes, x: Array, y: Array, heights: Array, higher_wins: bool) -> None:
    extent = x[0], x[-1], y[0], y[-1]
    ax.imshow(
        heights,
        "Blues",
        origin="lower",
        extent=extent,
        aspect="auto",
        vmin=0,
        vmax=np.quantile(heights[heights > 0], 0.997),  # pooling leaves a thin ridge of ties
        interpolation="bilinear",
    )
    # Far past the frame, so that they stay whole when an animation widens it.
    diagonal = x[0] + np.ptp([*x, *y]) * np.array([-300, 300])
    ax.plot(diagonal, diagonal, color=RED, linewidth=1.5)
    far = diagonal[0 if higher_wins else 1]
    ax.fill_between(
        diagonal, diagonal, far, facecolor="none", edgecolor=RED, hatch="/", lw=0, alpha=0.5
    )
    ax.set_facecolor(colormaps["Blues"](0))
    ax.set(xlim=extent[:2], ylim=extent[2:])


def _surface(ax: Any, x: Array, y: Array, heights: Array, is_wrong: Array) -> None:
    colours = np.where(is_wrong, _WRONG, _RIGHT)
    faces = to_rgba_array(colours.ravel()).reshape(*colours.shape, 4)
    ax.plot_surface(
        *np.meshgrid(x, y),
        heights,
        facecolors=_lit(faces, heights),
        shade=False,
        rstride=2,
        cstride=2,
        linewidth=0.2,
    )
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], zticks=[])
    ax.view_init(28, -120)
    ax.set_box_aspect((1, 1, 0.6), zoom=0.92)


def _lit(colours: Array, heights: Array) -> Array:
    """Shaded by slope, but never so darkly that the two colours run together."""
    light = LightSource(225, 55).hillshade(heights / heights.max(), vert_exag=60)
    colours[..., :3] *= 0.6 + 0.4 * light[..., None]
    return colours
