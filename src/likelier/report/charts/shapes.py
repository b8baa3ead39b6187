"""Beta distributions, for understanding priors and approximations."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betainc, betaincinv

from likelier.analysis.priors.stated import as_belief
from likelier.errors import InputError
from likelier.report.charts.curves import draw, frame
from likelier.report.charts.style import BLUE, GREY, ORANGE, Target, canvas, finish, pens
from likelier.stats.curves import Curve, marginal
from likelier.stats.families.beta import Beta
from likelier.stats.periods.joint import JointNormal

_MOST_SHAPES = 12
_POLE = 0.01  # the width at each end in which an endless peak may leave the frame


def betas(shapes: Iterable[object], *, ax: Target = None) -> Axes:
    """Any Beta distributions, each a `Beta` or its two numbers."""
    beliefs = _beliefs(shapes)
    return _several(ax, beliefs, [*map(_name, beliefs)], "Beta distributions")


def priors(successes: int, trials: int, priors: Iterable[object], *, ax: Target = None) -> Axes:
    """The posterior of one set of counts, under each of several priors."""
    beliefs = _beliefs(priors)
    after = [belief.update(successes, trials) for belief in beliefs]
    labels = [f"From {_name(belief)}" for belief in beliefs]
    return _several(ax, after, labels, f"{successes:,} of {trials:,}, under several priors")


def normal_approximation(successes: int, trials: int, *, ax: Target = None) -> Axes:
    """A rate's posterior, against the normal curve behind its usual confidence interval."""
    belief, ax = Beta().update(successes, trials), canvas(ax)
    key = [draw(ax, _curve(belief), color=BLUE, label="Exact (Beta)")]
    label = "Rate"
    if 0 < successes < trials:
        rate = successes / trials
        normal = marginal(
            JointNormal(np.array([rate]), np.array([[rate * (1 - rate) / trials]])), 0
        )
        key.append(draw(ax, normal, False, color=ORANGE, linestyle="--", label="Normal"))
        for end in (end for end in (0, 1) if normal.values[0] < end < normal.values[-1]):
            ax.axvline(end, color=GREY, linewidth=1)
            label = "Rate. The normal curve spills past what is possible."
    else:
        label = "Rate. The normal curve has no width here."
    frame(ax, True)
    return finish(ax, f"{successes:,} of {trials:,}", label, key)


def _beliefs(shapes: Iterable[object]) -> list[Beta]:
    beliefs = [as_belief(shape, Beta()) for shape in shapes]
    if not 0 < len(beliefs) <= _MOST_SHAPES:
        raise InputError(f"Give from 1 to {_MOST_SHAPES} Beta distributions, as (2, 5).")
    return beliefs


def _several(target: Target, beliefs: list[Beta], labels: list[str], title: str) -> Axes:
    ax, shapes = canvas(target), [*map(_curve, beliefs)]
    drawn = zip(shapes, labels, pens(), strict=False)
    key = [draw(ax, curve, False, label=label, **pen) for curve, label, pen in drawn]
    frame(ax, True)
    if any(min(x.a, x.b) < 1 for x in beliefs):
        inner = round(_POLE * len(shapes[0].values))
        ax.set_ylim(0, 1.1 * max(curve.density[inner:-inner].max() for curve in shapes))
    return finish(ax, title, "Rate", key)


def _curve(belief: Beta) -> Curve:
    low, high = betaincinv(belief.a, belief.b, [1e-5, 1 - 1e-5])
    edges = np.linspace(low, high, 501)
    masses = np.diff(betainc(belief.a, belief.b, edges))
    return Curve((edges[1:] + edges[:-1]) / 2, masses / (edges[1] - edges[0]))


def _name(belief: Beta) -> str:
    return f"Beta({belief.a:g}, {belief.b:g})"
