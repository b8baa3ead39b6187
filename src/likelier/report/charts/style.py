"""The one look of every chart. It is set on the axes, and leaves Matplotlib's settings alone."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from likelier.report.charts.wrapping import MISSING_GLYPHS, fonts, width_of, wrapped

# An empty figure is given axes, and the height that they need.
Target = Axes | Figure | SubFigure | None

PAPER, INK, GREY, PALE = "#ffffff", "#1c2330", "#5a6474", "#d3d8e0"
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

WIDTH, LINE, _HEIGHT, _EDGES = 6.0, 0.17, 3.0, 0.2  # inches
_KEY_MARK, _KEY_GAP = 0.7, 0.07  # the room that an entry takes beside its words, and under them
MOST_ROWS = 40
SIZE = 10  # points
_SPACING = 1.2  # of lines


def canvas(target: Target, height: float = _HEIGHT, in_3d: bool = False) -> Axes:
    """Axes to draw on, of this height if they are new."""
    if isinstance(target, SubFigure):
        target = target.add_subplot(projection="3d" if in_3d else None)
    elif not isinstance(target, Axes):
        if target is None:
            from matplotlib import pyplot  # noqa: PLC0415 - only a figure to show needs a backend

            target = pyplot.figure(figsize=(WIDTH, height))
        target.set_layout_engine("constrained")
        target.set_figheight(height)
        target = target.add_subplot(projection="3d" if in_3d else None)
        target.set_gid("own")
    if not in_3d:
        target.spines[["top", "right", "left"]].set_visible(False)
        target.spines["bottom"].set_color(GREY)
        target.tick_params(axis="y", length=0)
    target.tick_params(color=GREY, labelcolor=INK, labelsize=SIZE)
    return target


def finish(ax: Axes, title: str, xlabel: str = "", key: Iterable[Artist] = ()) -> Axes:
    """Add the words, and a key under the axes. No text is read as mathematics."""
    figure: Any = ax.get_figure(root=True)
    is_own, handles = ax.get_gid() == "own", list(key)
    width = figure.get_figwidth() * (1 if is_own else ax.get_position().width) - _EDGES
    title = wrapped(title, width, SIZE + 1, bold=True)
    # This one is centred under the axes, which names and figures push aside.
    xlabel = wrapped(xlabel, width - _beside(ax) * is_own, SIZE)
    ax.set_xlabel(xlabel, size=SIZE, color=GREY)
    look: dict[str, Any] = {"size": SIZE + 1, "weight": "bold", "color": INK}
    if is_own:
        figure.suptitle(title, x=0.01, ha="left", wrap=False, **look)
        grow(figure, LINE * (1.1 * title.count("\n") + xlabel.count("\n")))
    else:
        ax.set_title(title, loc="left", **look)
    if handles:
        _add_key(ax, handles, width)
    for text in (figure if is_own else ax).findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=fonts(), linespacing=_SPACING)
    return ax


def grow(figure: Any, inches: float) -> None:
    """Make a figure taller, for more lines of text."""
    figure.set_figheight(figure.get_figheight() + inches)


def _beside(ax: Axes) -> float:
    """By how much the words on the left and the figures on the right narrow the axes, in inches."""

    def widest(texts: Iterable[str]) -> float:
        lines = (line for text in texts for line in text.splitlines())
        return max((width_of(line, SIZE, bold=True) for line in lines), default=0)

    names = ax.yaxis.get_major_formatter().format_ticks([*ax.get_yticks()])
    figures = (text.get_text() for text in ax.texts if isinstance(text, Annotation))
    return widest(names) + widest(figures) + LINE * len(ax.get_ylabel().splitlines())


def _add_key(ax: Axes, handles: list[Artist], width: float) -> None:
    figure: Any = ax.get_figure(root=True)
    names = [str(handle.get_label()) for handle in handles]
    labels = [wrapped(name, width - _KEY_MARK, SIZE) for name in names]
    # Given as labels, names that start with an underscore would be left out.
    blanks = ["."] * len(labels)
    if ax.get_gid() == "own":
        widest = max(width_of(name, SIZE) for name in names) + _KEY_MARK
        columns = min(max(int((width + _EDGES) / widest), 1), 4)
        layout = {"ncols": columns, "frameon": False, "fontsize": SIZE, "columnspacing": 1.2}
        figure.legends.clear()
        legend = figure.legend(handles, blanks, loc="outside lower left", **layout)
        rows, more = math.ceil(len(labels) / columns), sum(x.count("\n") for x in labels)
        grow(figure, (LINE + _KEY_GAP) * rows + LINE * more)
    else:  # the user's figure may have no room outside the axes
        legend = ax.legend(handles, blanks, fontsize=SIZE - 1, framealpha=0.85, edgecolor=PALE)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, color=INK)


def nothing(target: Target, title: str, reason: str) -> Axes:
    """A chart with nothing to draw, which says why."""
    ax = canvas(target, height=1.3)
    figure: Any = ax.get_figure(root=True)
    reason = wrapped(reason, figure.get_figwidth() - 2 * _EDGES, SIZE)
    ax.set_axis_off()
    ax.text(0, 0.5, reason, transform=ax.transAxes, va="center", color=GREY, size=SIZE)
    if ax.get_gid() == "own":
        grow(figure, LINE * reason.count("\n"))
    return finish(ax, title)


def pens() -> Iterable[dict[str, Any]]:
    """Lines that differ in both colour and dash."""
    return ({"color": x, "linestyle": y} for x, y in zip(cycle(COLOURS), cycle(_DASHES)))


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
            width = (max(len(self.label(tick)) for tick in ticks) + 1.5) * 0.64 * SIZE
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
            warnings.filterwarnings("ignore", MISSING_GLYPHS)
        figure.savefig(content, format=format, dpi=150, facecolor=PAPER, metadata=dated)
    return content.getvalue()
