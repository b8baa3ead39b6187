"""Animations: the charts, drawn once for each frame of a GIF."""

import base64
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from likelier.analysis.result import Result
from likelier.api.analysis import compare
from likelier.api.bandit import Bandit
from likelier.errors import InputError
from likelier.files import AnyPath, check_writable, write_whole
from likelier.report.charts import pairs
from likelier.report.charts.deciding import posteriors
from likelier.report.charts.shapes import normal_approximation
from likelier.report.charts.style import RED, WIDTH, scaled
from likelier.validation import whole_number

Rates = Sequence[float] | Mapping[str, float]

_MOST_FRAMES, _MOST_STEPS = 300, 10**7


class Animation:
    """Frames that show in a notebook, and save as a GIF."""

    def __init__(
        self,
        about: str,
        draw: Callable[[Any, Figure], object],
        states: Iterable[Any],
        pause: int = 200,
    ) -> None:
        self.about, self._draw, self._states, self._pause = about, draw, list(states), pause

    def figures(self) -> Iterator[Figure]:
        """Each frame, laid out as the last one is, so that the axes hold still."""
        last = self._drawn(self._states[-1])
        last.draw_without_rendering()
        for state in self._states:
            figure = self._drawn(state)
            figure.set(layout_engine="none", figheight=last.get_figheight())
            figure.axes[0].set_position(last.axes[0].get_position(original=True))
            yield figure

    @cached_property
    def gif(self) -> bytes:
        """The file's content."""
        frames = []
        for figure in self.figures():
            figure.savefig(frame := io.BytesIO(), format="png", pil_kwargs={"compress_level": 0})
            frames.append(Image.open(frame).convert("RGB").quantize())
        content = io.BytesIO()
        frames[0].save(
            content, "GIF", save_all=True, append_images=frames[1:], duration=self._pause, loop=0
        )
        return content.getvalue()

    def save(self, path: AnyPath) -> None:
        """Write it as a GIF."""
        check_writable(path, ".gif")
        write_whole(path, self.gif)

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{base64.b64encode(self.gif).decode()}"
        return f'<img alt="{escape(self.about)}" src="{source}">'

    def _drawn(self, state: Any) -> Figure:
        self._draw(state, figure := Figure((WIDTH, WIDTH), dpi=100))
        return figure


def thompson(
    rates: Rates, *, steps: int = 2000, frames: int = 30, seed: int | None = None
) -> Animation:
    """Posteriors sharpening as Thompson sampling plays variants with these true rates."""
    named = _named(rates)

    def draw(result: Result, figure: Figure) -> None:
        ax = posteriors(result, ax=figure)
        ax.plot([*named.values()], [0] * len(named), "^", color=RED, clip_on=False, zorder=4)
        ax.set_xlim(_window(named))
        scaled(ax.xaxis, True)
        ax.set_xlabel("Rate, with each true one marked")
        _retitle(figure, result)

    return Animation(
        "Posteriors under Thompson sampling", draw, _played(named, steps, frames, seed)
    )


def thompson_joint(
    rates: Rates, *, steps: int = 2000, frames: int = 30, seed: int | None = None
) -> Animation:
    """The joint posterior of two variants, sharpening in the same way."""
    if len(named := _named(rates)) != 2:
        raise InputError(f"A joint posterior is of two variants, and there are {len(named)}.")

    def draw(result: Result, figure: Figure) -> None:
        ax = pairs.joint(result, ax=figure)
        ax.plot(*named.values(), "+", color=RED, markersize=10, markeredgewidth=2)
        ax.set(xlim=_window(named), ylim=_window(named))
        for axis in (ax.xaxis, ax.yaxis):
            scaled(axis, True)
        _retitle(figure, result)

    return Animation(
        "A joint posterior under Thompson sampling", draw, _played(named, steps, frames, seed)
    )


def normal_closing(rate: float = 0.1, *, steps: int = 2000, frames: int = 30) -> Animation:
    """The normal approximation closing on the Beta, as trials at one rate mount up."""

    def draw(trials: int, figure: Figure) -> None:
        normal_approximation(round(rate * trials), trials, ax=figure)

    if not 1e-5 <= rate <= 1 - 1e-5:
        raise InputError(f"The rate is from 0.00001 to 0.99999, not {rate!r}.")
    first = round(1 / min(rate, 1 - rate))
    return Animation(
        "The normal approximation closing on the Beta", draw, _sizes(first, steps, frames)
    )


def turning(
    result: Result,
    variant: str | None = None,
    other: str | None = None,
    *,
    chart: Callable[..., Any] = pairs.joint,
    metric: str | None = None,
    frames: int = 36,
) -> Animation:
    """The surface of `joint`, `loss_function` or `weighted_loss`, turning once round."""

    def draw(angle: float, figure: Figure) -> None:
        ax = chart(result, variant, other, metric=metric, surface=True, ax=figure)
        if ax.name == "3d":
            ax.view_init(28, angle - 120)

    return Animation(
        "A surface, turning",
        draw,
        np.linspace(0, 360, whole_number(frames, "frames", 2, _MOST_FRAMES), False),
        120,
    )


def _named(rates: Rates) -> dict[str, float]:
    named = dict(rates if isinstance(rates, Mapping) else zip("ABCDEFG", rates, strict=False))
    if len(rates) > 7 or not all(
        isinstance(x, int | float) and 0 <= x <= 1 for x in named.values()
    ):
        raise InputError(f"Give up to seven rates from 0 to 1, not {rates!r}.")
    return {str(name): rate for name, rate in named.items()}


def _sizes(first: int, steps: int, frames: int) -> list[int]:
    """Counts that grow by equal factors, since learning slows down."""
    steps = whole_number(steps, "steps", first + 1, _MOST_STEPS)
    return sorted(
        {
            *np.geomspace(first, steps, whole_number(frames, "frames", 2, _MOST_FRAMES))
            .round()
            .astype(int)
            .tolist()
        }
    )


def _played(rates: dict[str, float], steps: int, frames: int, seed: int | None) -> Iterator[Result]:
    bandit, random, done = Bandit(rates, seed=seed), np.random.default_rng(seed), 0
    counts = {name: np.zeros(2, int) for name in rates}
    for size in _sizes(len(rates), steps, frames):
        given = random.multinomial(size - done, np.array([*bandit.shares().values()]) * (1 - 1e-9))
        for (name, rate), units in zip(rates.items(), given, strict=True):
            rewards = random.random(units) < rate
            bandit.update(name, rewards)
            counts[name] += rewards.sum(), units
        done = size
        yield compare(counts, pooling="none", split="any")


def _window(rates: dict[str, float]) -> tuple[float, float]:
    """The true rates, with room for early doubt."""
    return max(1 - 2.5 * (1 - min(rates.values())) - 1e-9, 0), min(
        2.5 * max(rates.values()) + 1e-9, 1
    )


def _retitle(figure: Figure, result: Result) -> None:
    steps = sum(variant.units for variant in result.metrics[0].variants)
    figure.texts[0].set_text(f"Thompson sampling, after {steps:,} steps")
