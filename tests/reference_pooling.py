"""Robust and plain pooling by brute force: expected values, and the check against them.

Populations lie on a dense grid. Given one, each variant is a mixture of two parts, whose masses
are summed over small cells of the value itself.
"""

import numpy as np
from pytest import approx
from scipy import special, stats

PART_CHANCES = [0.95, 0.05]


def assert_matches(posterior, grid):
    """Hold a posterior's numbers to the bounds in docs/methods.md."""
    decision = posterior.decide(0)
    best, losses = grid.best()
    width = np.ptp(decision.interval[1])
    chance, figure, end = (2e-3, 1e-2, 2e-2) if grid.robust else (1e-4, 1e-4, 5e-3)
    assert decision.prob_best == approx(best, abs=chance)
    assert decision.estimate == approx(grid.mean, abs=figure * width)
    assert decision.expected_loss == approx(losses, abs=figure * width)
    assert decision.prob_beats_control[1] == approx(grid.prob_above(1, 0), abs=chance)
    margin = posterior.prob_exceeds(1, 0, width / 10, relative=False)
    assert margin == approx(grid.prob_above(1, 0, margin=width / 10), abs=2 * chance)
    above = [grid.prob_above(1, 0, factor=1 + lift) for lift in decision.lift[1]]
    assert above == approx([0.975, 0.5, 0.025], abs=1e-2 if grid.robust else 1e-3)
    around_ends = np.add.outer([-end * width, end * width], decision.interval[1])
    below, beyond = grid.cdf(1, around_ends.ravel()).reshape(2, 2)
    assert (below < [0.025, 0.975]).all()
    assert (beyond > [0.025, 0.975]).all()


def extrapolated(method):
    """A sum over cells errs as their width squared, so two widths cancel it (Richardson)."""

    def cancel(self, *arguments, **options):
        answers = []
        for cells in (self.cells, 2 * self.cells):
            self.scores = 2 * np.sinh(np.linspace(-2.6, 2.6, cells + 1))
            answers.append(np.array(method(self, *arguments, **options)))
        return (4 * answers[1] - answers[0]) / 3

    return cancel


class Dense:
    """A mixture over populations, given the model's two methods, `_model` and `_log_density`."""

    limits = (-np.inf, np.inf)
    cells = 30  # for each part

    def __init__(self, robust, errors, window, step=0.3, most=17):
        """`window` gives a spread's locations: the lowest, the highest and their spacing."""
        self.robust, chances = robust, PART_CHANCES if robust else [1.0]
        least_spread = (errors**-2).sum() ** -0.5
        typical = np.median(errors) if len(errors) > 2 else np.hypot(*errors) / 2**0.5
        prior = stats.lognorm(1.2, scale=0.7 * typical)
        rows = []
        for t in np.arange(-2.4, most, step):
            spread = least_spread * np.exp(t - np.exp(-t))
            low, high, spacing = window(spread)
            log_prior, *parts = self._model(np.arange(low, high, spacing)[:, None], spread)
            parts = np.array([np.broadcast_arrays(*part) for part in parts[: len(chances)]])
            joint = parts[:, 0] + np.log(chances)[:, None, None]
            total = special.logsumexp(joint, axis=0)
            parts[:, 0] = np.exp(joint - total)
            cell = np.log(spacing * spread * (1 + np.exp(-t))) + robust * prior.logpdf(spread)
            rows.append((log_prior + total.sum(axis=1) + cell, parts))
        weights = special.softmax(np.concatenate([row[0] for row in rows]))
        order = np.argsort(weights)
        kept = order[weights[order].cumsum() > 3e-7]
        self.weights = weights[kept] / weights[kept].sum()
        # (parts, what, populations, variants): a share, a mean, a deviation, and any more.
        self.parts = np.concatenate([row[1] for row in rows], axis=2)[:, :, kept]
        self.mean = self.weights @ (self.parts[:, 0] * self.parts[:, 1]).sum(axis=0)

    def _cells(self, variants, factors, margins, cuts=()):
        """Blocks of weights, cells' middles, and the masses of each factor * value + margin."""
        moves = list(zip(variants, factors, margins, strict=True))
        for start in range(0, len(self.weights), 50):
            weights, parts = self.weights[start : start + 50], self.parts[:, :, start : start + 50]
            edges = [
                np.clip(mean[:, [j]] + deviation[:, [j]] * self.scores, *self.limits) * factor
                + margin
                for j, factor, margin in moves
                for _, mean, deviation, *_ in parts
            ]
            edges = np.sort(np.hstack([*edges, np.tile(cuts, (len(weights), 1))]))
            middles, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
            points = middles + widths / 12**0.5 * np.array([-1, 1])[:, None, None]
            masses = np.zeros((len(moves), *middles.shape))
            for mass, (j, factor, margin) in zip(masses, moves, strict=True):
                for share, *shape in parts[..., [j]]:
                    log_density = self._log_density((points - margin) / factor, *shape)
                    part = np.exp(np.maximum(log_density, -99)).sum(axis=0) * widths
                    mass[:] += share * part / part.sum(axis=1, keepdims=True)
            yield weights, middles, masses

    @extrapolated
    def best(self):
        """Each variant's P(best) and expected loss."""
        count = len(self.mean)
        best = highest = 0
        for weights, middles, masses in self._cells(range(count), [1] * count, [0] * count):
            below = masses.cumsum(axis=-1) - masses / 2 + 1e-30
            wins = masses * below.prod(axis=0) / below
            wins /= wins.sum(axis=(0, 2), keepdims=True)
            best += wins.sum(axis=-1) @ weights
            highest += weights @ (wins * middles).sum(axis=(0, 2))
        return best, highest - self.mean

    @extrapolated
    def prob_above(self, variant, base, margin=0.0, factor=1.0):
        return sum(
            weights @ (ahead * (behind.cumsum(axis=1) - behind / 2)).sum(axis=1)
            for weights, _, (ahead, behind) in self._cells(
                [variant, base], [1, factor], [0, margin]
            )
        )

    @extrapolated
    def cdf(self, variant, values):
        return sum(
            (mass * (middles < np.reshape(values, (-1, 1, 1)))).sum(axis=-1) @ weights
            for weights, middles, (mass,) in self._cells([variant], [1], [0], values)
        )


class DenseMeans(Dense):
    def __init__(self, means, errors, robust, wider=None, spacing=1.0, **options):
        self.means, self.errors = np.array(means, float), np.array(errors, float)
        self.wider = wider or 6 * np.median(errors)

        def window(spread):
            reach = 5 * np.hypot(spread, self.wider)
            error = (1 / (self.errors**2 + spread**2)).sum() ** -0.5
            return min(means) - reach, max(means) + reach, spacing * error

        super().__init__(robust, self.errors, window, **options)

    def _model(self, location, spread):
        def part(spread):
            precision = spread**-2 + self.errors**-2
            mean = (location / spread**2 + self.means / self.errors**2) / precision
            fit = stats.norm.logpdf(self.means, location, np.hypot(spread, self.errors))
            return fit, mean, precision**-0.5

        return 0, part(spread), part(np.hypot(spread, self.wider))

    def _log_density(self, value, mean, deviation):
        return -(((value - mean) / deviation) ** 2) / 2


class DenseRates(Dense):
    limits = (0, 1)

    def __init__(self, pairs, robust, spacing=1.0, most=14, **options):
        self.won, self.units = np.array(pairs, float).T
        logits, rate = special.logit(self.won / self.units), self.won.sum() / self.units.sum()

        def window(spread):
            variances = (1 / self.units + spread**2) / (rate * (1 - rate))
            reach = min(2 + 8 * variances.min() ** 0.5, 9)
            error = min((1 / variances).sum() ** -0.5, 0.3)
            return logits.min() - reach, logits.max() + reach, spacing * error

        super().__init__(robust, self.units**-0.5, window, most=most, **options)

    def _model(self, logit, spread):
        rate, lost = special.expit(logit), self.units - self.won

        def part(size):
            # Past this size the likelihood is the binomial's, and betaln only adds noise.
            held = np.minimum(size, 1e4 * self.units.sum())
            a, b = rate * held, (1 - rate) * held
            fit = special.betaln(a + self.won, b + lost) - special.betaln(a, b)
            total = size + self.units
            mean = (rate * size + self.won) / total
            return fit, mean, np.sqrt(mean * (1 - mean) / (total + 1)), total

        wider = spread**2 + 0.3**2 * rate * (1 - rate)
        return np.log(rate * (1 - rate))[:, 0], part(spread**-2), part(1 / wider)

    def _log_density(self, value, mean, deviation, total):
        inside = (value > 1e-12) & (value < 1 - 1e-12)
        gap = np.where(inside, value - mean, 0)
        a, b = mean * total, (1 - mean) * total
        log_density = (a - 1) * np.log1p(gap / mean) + (b - 1) * np.log1p(-gap / (1 - mean))
        return np.where(inside, log_density, -np.inf)
