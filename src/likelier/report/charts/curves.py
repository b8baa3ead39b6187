"""Drawing densities."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from likelier.report.charts.style import scaled
from likelier.stats.curves import Curve


def draw(ax: Axes, curve: Curve, filled: bool = True, **pen: Any) -> Artist:
    """One density."""
    pen.setdefault("linewidth", 1.8)
    (line,) = ax.plot(*curve, **pen)
    if filled:
        ax.fill_between(*curve, color=line.get_color(), alpha=0.12, linewidth=0)
    return line


def frame(
    ax: Axes, as_percent: bool, including: Iterable[float] = (), signed: bool = False
) -> None:
    """Zoom to the curves. Their heights mean nothing to a reader, so they get no scale."""
    ends = [*ax.dataLim.intervalx, *including]
    margin = 0.02 * np.ptp(ends)
    ax.set_xlim(min(ends) - margin, max(ends) + margin)
    ax.set_ylim(0, 1.05 * ax.dataLim.y1)
    ax.set_yticks([])
    scaled(ax.xaxis, as_percent, signed)
