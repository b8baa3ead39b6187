"""Simulated tests of each kind of metric, which are decided through the public interface."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

import likelier as lk

DAYS = 10
_STARS, _STAR_SHARES = np.arange(1, 6), np.array([0.1, 0.05, 0.15, 0.3, 0.4])


def _stars(factor):
    shares = _STAR_SHARES * factor ** (2.2 * _STARS)
    return shares / shares.sum()


def _visits(random, factor, size):
    sessions = 1 + random.poisson(2, size)
    return random.binomial(sessions, 0.1 * factor), sessions


# Each draws units whose true value is about `factor` times the control's, and knows that value.
KINDS = {
    "rate": (lambda r, f, n: r.random(n) < 0.05 * f, lambda f: 0.05 * f),
    "mean": (lambda r, f, n: r.normal(20 * f, 9, n), lambda f: 20 * f),
    "revenue": (
        lambda r, f, n: r.lognormal(3, 1, n) * (r.random(n) < 0.05 * f),
        lambda f: 0.05 * f * np.exp(3.5),
    ),
    "count": (lambda r, f, n: r.poisson(r.gamma(0.5, 6 * f, n)), lambda f: 3 * f),
    "duration": (lambda r, f, n: f * r.lognormal(3, 1, n), lambda f: f * np.exp(3.5)),
    "category": (lambda r, f, n: r.choice(_STARS, n, p=_stars(f)), lambda f: _stars(f) @ _STARS),
    "ratio": (_visits, lambda f: 0.1 * f),
}


@dataclass(frozen=True)
class Design:
    """A kind of test. In an uneven one, the control has five times the units of each other."""

    kind: str
    variants: int
    is_even: bool
    daily_units: int  # of a variant other than the control

    @property
    def sizes(self):
        return [
            self.daily_units * (1 if self.is_even else 5),
            *[self.daily_units] * (self.variants - 1),
        ]

    @property
    def noise(self):
        """The standard error of a lift over the control, on the last day."""
        return _variation(self.kind) * np.sqrt(np.sum(1 / np.array(self.sizes[:2])) / DAYS)


@cache
def _variation(kind):
    (_, mean, variance), *_ = Test(
        Design(kind, 2, True, 50_000), [1, 1], np.random.default_rng(0)
    ).moments(DAYS)
    return variance**0.5 / mean


class Test:
    """One run, with every unit that it will ever have."""

    def __init__(self, design, factors, random):
        draw, truth = KINDS[design.kind]
        self.design, self.truth = design, np.array([truth(factor) for factor in factors])
        self._units = [
            np.atleast_2d(draw(random, f, DAYS * n))
            for f, n in zip(factors, design.sizes, strict=True)
        ]

    def moments(self, day):
        """Each variant's units, mean and variance. A ratio goes by the delta method."""
        found = []
        for values, *below in self._until(day):
            scale = below[0].mean() if below else 1
            mean = values.mean() / scale
            rest = (values - mean * below[0]) / scale if below else values
            found.append((len(values), mean, rest.var(ddof=1)))
        return found

    def result(self, day, **options):
        """What likelier says on that day."""
        kind, own = self.design.kind, self._until(day)
        if kind == "ratio":
            names = np.repeat(np.arange(100, 100 + len(own)), [x.shape[1] for x in own])
            table = pl.DataFrame(
                dict(zip(["variant", "orders", "sessions"], [names, *np.hstack(own)], strict=True))
            )
            return lk.analyze(
                table, variant="variant", metric="ratio:orders/sessions", split="any", **options
            )
        if kind == "rate":
            figures = [(x.sum(), x.size) for x in own]
        elif kind == "category":
            figures = [
                dict(zip(_STARS, np.bincount(x[0], minlength=6)[1:], strict=True)) for x in own
            ]
        else:
            figures = [(units, mean, variance**0.5) for units, mean, variance in self.moments(day)]
        return lk.compare(dict(enumerate(figures)), kind=kind, split="any", **options)

    def _until(self, day):
        return [x[:, : day * size] for x, size in zip(self._units, self.design.sizes, strict=True)]
