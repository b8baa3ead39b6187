"""Slow answers by methods that share nothing with the product's: the tests' expected values."""

from itertools import pairwise

import numpy as np
from scipy import integrate, optimize, special, stats

TAILS = special.ndtr(np.arange(-7.0, 0.1, 1.0))


def cdf(a, b, logit):
    """The Beta distribution function at a logit, from whichever end is nearer."""
    logit = np.asarray(logit, float)
    a, b = np.where(logit < 0, a, b), np.where(logit < 0, b, a)
    near = -np.abs(logit)
    leading_term = np.exp(a * np.minimum(near, -600) - np.log(a) - special.betaln(a, b))
    tail = np.where(near < -600, leading_term, special.betainc(a, b, special.expit(near)))
    return np.where(logit < 0, tail, 1 - tail)


def lower_logit(a, b, chance):
    """The logit of a Beta quantile."""
    leading_term = (np.log(chance) + np.log(a) + special.betaln(a, b)) / a
    trailing_term = -(np.log1p(-chance) + np.log(b) + special.betaln(a, b)) / b
    if leading_term < -60 - np.log(a + b):
        return leading_term
    if trailing_term > 60 + np.log(a + b):
        return trailing_term
    return np.log(special.betaincinv(a, b, chance)) - np.log(special.betainccinv(b, a, chance))


def landmarks(shapes):
    """Logits that mark out every distribution's mass."""
    return np.array(
        [lower_logit(a, b, tail) for a, b in shapes for tail in TAILS]
        + [-lower_logit(b, a, tail) for a, b in shapes for tail in TAILS]
    )


def adaptive(function, points, tolerance=1e-13):
    pieces = pairwise(np.unique(points))
    return sum(
        integrate.quad(function, *piece, epsabs=tolerance, epsrel=0, full_output=True)[0]
        for piece in pieces
    )


def expectation(shape, function, marks, tolerance=1e-13):
    """E[function(logit)] under one Beta, integrated over its quantiles."""
    chances = np.concatenate([[0, 1], TAILS, 1 - TAILS, cdf(*shape, marks)])
    return adaptive(
        lambda chance: function(lower_logit(*shape, np.clip(chance, 1e-300, 1 - 1e-16))),
        chances,
        tolerance,
    )


def prob_best(shapes, variant):
    others = np.delete(np.array(shapes), variant, axis=0)
    return expectation(shapes[variant], lambda x: cdf(*others.T, x).prod(), landmarks(others[:4]))


def expected_losses(shapes):
    """From E[max] = ∫ (1 - ∏ F) over the rates."""
    a, b = np.array(shapes).T
    points = np.concatenate([[0, 1], special.expit(landmarks(shapes[:5]))])
    return adaptive(lambda x: 1 - special.betainc(a, b, x).prod(), points) - a / (a + b)


def prob_ratio_above(variant, base, log_ratio, tolerance=1e-13):
    def scaled(logit, log_factor):
        log_rate = np.minimum(special.log_expit(logit) + log_factor, -1e-300)
        return np.where(log_rate < -1e-300, log_rate - np.log(-np.expm1(log_rate)), np.inf)

    marks = scaled(landmarks([variant]), -log_ratio)
    return expectation(base, lambda x: 1 - cdf(*variant, scaled(x, log_ratio)), marks, tolerance)


def prob_difference_above(variant, base, margin):
    marks = special.logit(np.clip(special.expit(landmarks([variant])) - margin, 1e-300, 1 - 1e-16))
    return expectation(
        base,
        lambda x: special.betaincc(*variant, np.clip(special.expit(x) + margin, 0, 1)),
        marks,
    )


def lift_is_within(variant, base, chance, lift, distance):
    """Whether the true lift quantile lies within `distance` of `lift`."""
    below, above = (
        1 - prob_ratio_above(variant, base, np.log1p(end), 1e-9) if end > -1 else 0
        for end in (lift - distance, lift + distance)
    )
    return below <= chance <= above


class DenseGrid:
    """The hierarchical model, by brute force over logit(mean) and log(a + b)."""

    def __init__(self, counts, log_sizes=(-8, 34), step=0.7, width=35):
        self.successes, units = np.array(counts, float).T
        self.failures = units - self.successes
        rows = [self._row(size, width) for size in np.exp(np.arange(*log_sizes, step))]
        a, b, log_weights = np.concatenate(rows, axis=1)
        weights = special.softmax(log_weights)
        kept = weights > 1e-9
        self.weights = weights[kept]
        self.a, self.b = a[kept, None] + self.successes, b[kept, None] + self.failures

    def _log_posterior(self, logit, size):
        a, b = size * special.expit(logit), size * special.expit(-logit)
        # Sums of logs, where differences of log Gamma functions would cancel.
        return (
            np.log(a * b)
            - 2.5 * np.log(size)
            + _log_rising(a, self.successes)
            + _log_rising(b, self.failures)
            - _log_rising(np.array([size]), self.successes + self.failures)
        )

    def _row(self, size, width):
        def at(logit):
            return self._log_posterior(np.array([logit]), size)[0]

        peak = optimize.minimize_scalar(lambda x: -at(x), bounds=(-25, 25)).x
        ends = (optimize.brentq(lambda x: at(x) - at(peak) + 18, peak, end) for end in (-60, 60))
        logit, spacing = np.linspace(*ends, width, retstep=True)
        log_weights = self._log_posterior(logit, size) + np.log(spacing)
        return size * special.expit(logit), size * special.expit(-logit), log_weights

    @property
    def mean(self):
        return self.weights @ (self.a / (self.a + self.b))

    def interval(self, variant):
        def below(rate):
            return self.weights @ self._cdf(variant, np.full((len(self.weights), 1), rate))[:, 0]

        return [optimize.brentq(lambda x, p=p: below(x) - p, 0, 1) for p in (0.025, 0.975)]

    def _beta(self, variant):
        """The Beta's parameters, and where it is as good as normal and far quicker taken so."""
        a, b = self.a[:, [variant]], self.b[:, [variant]]
        mean, exact = a / (a + b), np.minimum(a, b) < 1e5
        deviation = np.sqrt(mean * (1 - mean) / (a + b + 1))
        return np.where(exact, a, 1), np.where(exact, b, 1), mean, deviation, exact

    def _cdf(self, variant, rates):
        a, b, mean, deviation, exact = self._beta(variant)
        return np.where(
            exact, special.betainc(a, b, rates), special.ndtr((rates - mean) / deviation)
        )

    def _quantile_rule(self, variant):
        """One variant's rate at evenly spaced normal scores, and each point's weight."""
        scores, step = np.linspace(-5, 5, 27, retstep=True)
        a, b, mean, deviation, exact = self._beta(variant)
        rates = np.where(
            exact, special.betaincinv(a, b, special.ndtr(scores)), mean + deviation * scores
        )
        return rates, self.weights[:, None] * stats.norm.pdf(scores) * step

    def prob_best(self, variant):
        """P(best), and the variant's part of E[max]."""
        rates, weights = self._quantile_rule(variant)
        for other in set(range(self.a.shape[1])) - {variant}:
            weights = weights * self._cdf(other, rates)
        return weights.sum(), (weights * rates).sum()

    def prob_above(self, variant, base, margin=0.0, factor=1.0):
        rates, weights = self._quantile_rule(base)
        return 1 - (weights * self._cdf(variant, np.clip(rates * factor + margin, 0, 1))).sum()


def _log_rising(start, counts):
    """Σ over the counts of log(start (start + 1) ... (start + count - 1))."""
    steps = np.arange(counts.max())
    repeats = len(counts) - np.searchsorted(np.sort(counts), steps, side="right")
    return np.log(start[:, None] + steps) @ repeats
