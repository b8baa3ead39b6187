"""Each variant's mean with the timing taken out, and the units that this is worth."""

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.strata.two_way import (
    Equations,
    ratio,
    solve,
    summed,
    usual_variance,
    within_strata,
)
from likelier.stats.values import Values


def without_timing(cells: Values, memory: Array, is_rate: bool) -> Values:
    """From (..., periods, variants) in order of time to (..., variants).

    `memory` is how much each period still counts. Steady shares give the plain sums.
    """
    periods, memory = summed(cells, -1), memory[:, None]
    # A period of one unit shows no spread, so that of all the periods stands for it.
    noise = np.where(periods.units > 1, periods.variance, summed(periods, -2).variance)
    usual = usual_variance(memory * periods.units, noise)
    # A rate's effect is on the log odds, so a period with no successes yet tells nothing.
    slope = ratio(noise, usual) if is_rate else np.ones_like(periods.mean)
    level = summed(periods._replace(units=memory * periods.units), -2).mean
    information, score = _between_neighbours(cells, periods, memory, usual, is_rate)

    def fit(slope: Array) -> tuple[Array, Array]:
        own = within_strata(memory * slope * cells.units, ratio(cells.mean - periods.mean, slope))
        effects = solve(Equations(own.information + information, own.score + score, own.weight))
        return effects.effect, np.where(own.weight > 0, 1 / effects.variance, 0)

    effect, units = fit(slope)
    if is_rate:  # A period's rate is higher also for showing better variants, which must not count.
        from_mix = ratio(cells.units, periods.units) @ effect[..., None]
        effect, units = fit(slope / np.exp(ratio(from_mix * (1 - 2 * level), usual).clip(-1, 1)))
    return Values(units, level[..., 0] + effect, _spread(cells) * np.maximum(units - 1, 0))


def _between_neighbours(
    cells: Values, periods: Values, memory: Array, usual: Array, is_rate: bool
) -> tuple[Array, Array]:
    """What the step in the mean from each period to the next tells, where the shares changed.

    Without it, a policy that shows one variant at a time would never learn. The step may be the
    base level's own, so its square counts as noise, and no step is worth over one standard error.
    """
    earlier = Values(*(x[..., :-1, :] for x in periods))
    later = Values(*(x[..., 1:, :] for x in periods))
    pair, step = earlier + later, later.mean - earlier.mean
    variance = pair.variance if is_rate else usual
    # Half of the units that a difference is worth, since each period is in two steps.
    units = ratio(earlier.units * later.units, 2 * pair.units)
    units = memory[:-1] * ratio(units * variance, variance + units * step**2)
    shift = np.diff(ratio(cells.units, periods.units), axis=-2)
    information = (units * ratio(variance, usual) * shift).mT @ shift
    return information, (units * step * shift).sum(axis=-2)


def _spread(cells: Values) -> Array:
    """Each variant's variance within periods. That across them counts as one unit more."""
    freedom = np.maximum(cells.units - 1, 0).sum(axis=-2)
    across = summed(cells, -2).variance[..., 0, :]
    spread: Array = (cells.squares.sum(axis=-2) + across) / (freedom + 1)
    return spread
