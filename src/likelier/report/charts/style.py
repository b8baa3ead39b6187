"""The one look of every chart. It is set on the axes, and leaves Matplotlib's settings alone."""

import io
import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator
from rich.cells import cell_len, chop_cells

from likelier.report.page import printable

Target = (
    Axes | Figure | SubFigure | None
)  # an empty figure is given axes, and the height that they need

INK, GREY, PALE = "#222222", "#666666", "#d0d0d0"
# Okabe and Ito's colours, which stay apart in each kind of colour blindness.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
COLOURS = [BLUE, ORANGE, GREEN, PINK, RED, SKY]
_DASHES: list[Any] = ["-", (0, (5, 1.5)), (0, (1.5, 1.2)), (0, (5, 1.2, 1.2, 1.2))]  # for print

WIDTH, _HEIGHT, _ROW, _SPARE, _LINE = 6.0, 3.0, 0.26, 0.1, 0.2  # inches
MOST_ROWS = 40
_SIZE = 10  # points
_OTHER_SCRIPTS = ["Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"]
_OTHER_SCRIPTS += ["Arial Unicode MS", "WenQuanYi Zen Hei"]


def canvas(target: Target, rows: int = 0, height: float = _HEIGHT, in_3d: bool = False) -> Axes:
    """Axes to draw on, tall enough for so many rows if they are new."""
    if isinstance(target, SubFigure):
        target = target.add_subplot(projection="3d" if in_3d else None)
    elif not isinstance(target, Axes):
        if target is None:
            from matplotlib import pyplot  # noqa: PLC0415 - only a figure to show needs a backend

            target = pyplot.figure(figsize=(WIDTH, height))
        target.set_layout_engine("constrained")
        target.set_figheight(
            1.1 + _ROW * max(rows, 1.5) + _SPARE * min(rows, 6) if rows else height
        )
        target = target.add_subplot(projection="3d" if in_3d else None)
        target.set_gid("own")
    if not in_3d:
        target.spines[["top", "right", "left"]].set_visible(False)
        target.spines["bottom"].set_color(GREY)
        target.tick_params(axis="y", length=0)
    target.tick_params(color=GREY, labelcolor=INK, labelsize=_SIZE)
    return target


def finish(ax: Axes, title: str, xlabel: str = "", key: Iterable[Artist] = ()) -> Axes:
    """Add the words, and a key under the axes. No text is read as mathematics."""
    figure: Any = ax.get_figure(root=True)
    # From the figure's edge, since long names push the axes far to the right.
    if ax.get_gid() == "own":
        figure.suptitle(title, x=0.01, ha="left", size=_SIZE + 1, weight="bold", wrap=False)
    else:
        ax.set_title(title, loc="left", size=_SIZE + 1, weight="bold")
    ax.set_xlabel(xlabel, size=_SIZE, color=GREY)
    if handles := list(key):
        labels = [str(handle.get_label()) for handle in handles]
        columns = min(
            max(int(figure.get_figwidth() * 11 // (max(map(cell_len, labels)) + 7)), 1), 4
        )
        layout = {"ncols": columns, "frameon": False, "fontsize": _SIZE, "columnspacing": 1.2}
        # Given as labels, names that start with an underscore would be left out.
        blanks = ["."] * len(labels)
        if ax.get_gid() == "own":
            figure.legends.clear()
            legend = figure.legend(handles, blanks, loc="outside lower left", **layout)
            figure.set_figheight(figure.get_figheight() + _LINE * math.ceil(len(labels) / columns))
        else:  # the user's figure may have no room outside the axes
            legend = ax.legend(handles, blanks, fontsize=_SIZE - 1, framealpha=0.85, edgecolor=PALE)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
    for text in (figure if ax.get_gid() == "own" else ax).findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=_fonts())
    return ax


def nothing(target: Target, title: str, reason: str) -> Axes:
    """A chart with nothing to draw, which says why."""
    ax = canvas(target, rows=1)
    ax.set_axis_off()
    ax.annotate(reason, (0.5, 0.5), xycoords="axes fraction", ha="center", color=GREY, size=_SIZE)
    return finish(ax, title)


def pens() -> Iterable[dict[str, Any]]:
    """Lines that differ in both colour and dash."""
    return ({"color": x, "linestyle": y} for x, y in zip(cycle(COLOURS), cycle(_DASHES)))


def short(name: str, width: int = 22) -> str:
    """A name that fits, with both its ends, since long names often differ only at one."""
    text = printable(name)
    if cell_len(text) <= width:
        return text
    return f"{chop_cells(text, width // 2)[0]}…{chop_cells(text[::-1], width // 2 - 1)[0][::-1]}"


def shortened(names: list[str]) -> list[str]:
    """Names that fit, and can still be told apart."""
    if len({*map(short, names)}) == len(names):
        return [*map(short, names)]
    long = [name for name in names if short(name) != printable(name)]
    start, end = (len(os.path.commonprefix(x)) for x in (long, [name[::-1] for name in long]))  # noqa: RUF071
    middles = [
        short(f"…{name[start : len(name) - end]}…" if name in long else name) for name in names
    ]
    are_apart = len(set(middles)) == len(names)
    return (
        middles
        if are_apart
        else [f"{short(name, 17)} #{place}" for place, name in enumerate(names, 1)]
    )


def label_rows(ax: Axes, names: Sequence[str], figures: Sequence[str] = ()) -> None:
    """Rows from the top down, with a name on the left and a figure on the right."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    for row, figure in enumerate(figures):
        where = ("axes fraction", "data")
        ax.annotate(figure, (1, row), (6, 0), where, "offset points", va="center", size=_SIZE)


def scaled(axis: Axis, as_percent: bool, signed: bool = False) -> None:
    """Ticks in plain digits, as many as fit."""
    ticks = _Ticks(100 if as_percent else 1, "+" if signed else "-")
    axis.set_major_locator(ticks)
    label_ticks(axis, ticks.label)


class _Ticks(Locator):
    """Round ticks whose labels cannot touch, however many digits they need."""

    def __init__(self, factor: int, sign: str) -> None:
        self._factor, self._sign, self._decimals = factor, sign, 0

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        is_flat = axis.axes.name != "3d"
        room = axis.axes.bbox.width / axis.figure.dpi * 72 * (1 if is_flat else 0.5)  # points
        for bins in range(6, 1, -1):
            ticks = MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)
            step = ticks[1] - ticks[0]
            self._decimals = max(-math.floor(math.log10(step * self._factor) + 1e-3), 0)
            width = (max(len(self.label(tick)) for tick in ticks) + 1.5) * 0.64 * _SIZE
            if is_flat and axis.axis_name == "y":
                return [*ticks]
            if width < room * step / (high - low):
                # The layout has no room for a label that hangs over the figure's right edge.
                beside = (axis.figure.bbox.x1 - axis.axes.bbox.x1) / axis.figure.dpi * 72
                last = high + (beside - 0.42 * width) / room * (high - low)
                return [*ticks[ticks <= last]] if is_flat else [*ticks]
        return [ticks[len(ticks) // 2]]

    def label(self, value: float) -> str:
        number, unit = value * self._factor, "%" * (self._factor > 1)
        if not round(number, self._decimals):
            return "0"
        is_tiny = abs(number) < 1e-5
        return f"{number:{self._sign}{'.2g' if is_tiny else f',.{self._decimals}f'}}{unit}"


def label_ticks(axis: Axis, label: Callable[[float], str]) -> None:
    """Label each tick by a function of its value."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))


def image(figure: Figure, format: str) -> bytes:
    """A figure as PNG or SVG. An SVG keeps its text, for the reader's own fonts to draw."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "likelier"}
    content, dated = io.BytesIO(), {"Date": None} if format == "svg" else {}
    with mpl.rc_context(settings), warnings.catch_warnings():
        if format == "svg":
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(content, format=format, dpi=150, facecolor="white", metadata=dated)
    return content.getvalue()


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed), "sans-serif"]
