"""Charts with a row for each name. A short name stands beside its row, and a long one over it."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from likelier.report.charts.style import INK, LINE, PALE, PAPER, SIZE, WIDTH, Target, canvas
from likelier.report.charts.wrapping import width_of, wrapped
from likelier.stats.arrays import Array

_ROW, _FRAME, _SPARE, _EDGES = 0.26, 1.1, 0.1, 0.45  # inches
_BESIDE = 0.35  # the share of a chart's width that names may take


def named_rows(
    target: Target,
    names: Sequence[str],
    figures: Sequence[str] = (),
    headings: Collection[int] = (),
) -> tuple[Axes, Array]:
    """Axes with named rows from the top down and a figure right of each, and each row's place."""
    ax, rows = canvas(target), range(len(names))
    page: Figure = ax.get_figure(root=True)  # type: ignore[assignment]
    is_own = ax.get_gid() == "own"  # on the user's axes there may be no room over a row
    width = page.get_figwidth() if is_own else WIDTH
    beside = [wrapped(names[row], _BESIDE * width, SIZE, row in headings) for row in rows]
    if is_own and any("\n" in name for name in beside):
        room = width - _EDGES - max((width_of(figure, SIZE) for figure in figures), default=0)
        places = _names_over(
            ax, [wrapped(names[x], room, SIZE, x in headings) for x in rows], headings
        )
    else:
        places = np.arange(len(names), dtype=float)
        ax.set_yticks(places, beside)
        for row in headings:
            ax.get_yticklabels()[row].set_fontweight("bold")
    ax.set_ylim(places[-1] + 0.6, -0.6)
    for place, figure in zip(places, figures, strict=False):
        where = ("axes fraction", "data")
        ax.annotate(
            figure, (1, place), (6, 0), where, "offset points", va="center", size=SIZE, color=INK
        )
    if is_own:
        page.set_figheight(_FRAME + _ROW * max(places[-1] + 1, 1.5) + _SPARE * min(len(names), 6))
    return ax, places


def _names_over(ax: Axes, names: list[str], headings: Collection[int]) -> Array:
    places, top = [], -0.4
    for row, name in enumerate(names):
        label = ax.text(0, top, name, transform=ax.get_yaxis_transform(), va="top", size=SIZE)
        label.set(color=INK, in_layout=False, fontweight="bold" if row in headings else "normal")
        label.set_bbox({"facecolor": PAPER, "linewidth": 0, "pad": 1})  # hides lines behind it
        if row and row - 1 not in headings:  # a rule shows which row a name belongs to
            ax.axhline(top - 0.2, color=PALE, linewidth=0.6, zorder=0)
        top += len(name.splitlines()) * LINE / _ROW
        places.append(top + 0.4)
        top += 0.3 if row in headings else 1.25
    ax.set_yticks(places, [""] * len(places))
    return np.array(places)
