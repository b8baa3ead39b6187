"""The unbounded axes on which posteriors are integrated. Each is a `Scale`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from likelier.stats.arrays import Array

_LARGEST_LOG = 709.0  # of a float


class _Positive:
    """A scale of positive values. Its contrast is the log ratio."""

    # An interval wider than this, as a prior below 1 leaves with no successes, has lifts that
    # bend too sharply for a table.
    widest = 6.2

    def log_value(self, position: Array) -> Array:
        return position

    def contrasts(self, table: Array, variant_index: Array, control_index: Array) -> Array:
        logs = self.log_value(table)
        log_ratios: Array = logs[1:].take(variant_index, -1) - logs[0].take(control_index, -1)
        return log_ratios

    def lift(self, contrast: Array) -> Array:
        return np.expm1(np.where(contrast < _LARGEST_LOG, contrast, np.inf))


class Log(_Positive):
    """The scale of positive means: position = log(value)."""

    def value(self, position: Array) -> Array:
        value: Array = np.exp(position)
        return value

    def plus(self, position: Array, amount: Array) -> Array:
        with np.errstate(divide="ignore"):
            moved: Array = np.log(np.maximum(np.exp(position) + amount, 0))
        return moved

    def lifted(self, position: Array, log_factor: Array) -> Array:
        return position + log_factor


class Logit(_Positive):
    """The scale of rates: position = log(rate / (1 - rate))."""

    def value(self, position: Array) -> Array:
        return expit(position)

    def plus(self, position: Array, amount: Array) -> Array:
        rate, rest = expit(position) + amount, expit(-position) - amount
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(rate, 0)) - np.log(np.maximum(rest, 0))

    def lifted(self, position: Array, log_factor: Array) -> Array:
        log_rate = log_expit(position) + log_factor
        with np.errstate(divide="ignore"):
            moved = log_rate - np.log(-np.expm1(np.minimum(log_rate, 0)))
        # A rate within 1e-308 of one has a log of exactly zero, and would lose its position.
        return np.where(log_factor == 0, position, moved)

    def log_value(self, position: Array) -> Array:
        return log_expit(position)


@dataclass(frozen=True)
class Linear:
    """The scale of means: position = (value - origin) / unit. Its contrast is asinh(lift).

    With the origin among the means, an offset of a billion costs the integrals no digits.
    """

    origin: float
    unit: float
    widest = np.inf

    def value(self, position: Array) -> Array:
        return self.origin + self.unit * position

    def plus(self, position: Array, amount: Array) -> Array:
        return position + amount / self.unit

    def lifted(self, position: Array, log_factor: Array) -> Array:
        moved: Array = position + np.abs(position + self.origin / self.unit) * np.expm1(log_factor)
        return moved

    def contrasts(self, table: Array, variant_index: Array, control_index: Array) -> Array:
        # A lift means something only where the control keeps one sign, so its far tail is held
        # to that side of zero.
        values = table + self.origin / self.unit
        medians = values[..., table.shape[-1] // 2].mean(axis=1)
        least = 1e-3 * abs(medians[0]) + 1e-100
        sign = 1 if medians[0] >= 0 else -1
        size = np.maximum(sign * values[0], least)
        control = np.where(size > least, table[0], sign * least - self.origin / self.unit)
        # A lift falls as the control rises, unless the variant lies across zero from it.
        index = np.where(
            (sign * medians[1:] < 0)[:, None, None],
            table.shape[-1] - 1 - control_index,
            control_index,
        )
        control, size = (x.take(index, -1).swapaxes(0, 1) for x in (control, size))
        contrasts: Array = np.arcsinh((table[1:].take(variant_index, -1) - control) / size)
        return contrasts

    def lift(self, contrast: Array) -> Array:
        return np.sinh(contrast)
