"""The policies. Each is a function from a tally of rewards to an allocation of traffic."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from likelier.bandits.allocations import Allocation, LargestDraw, Mixed, Weighted, largest
from likelier.bandits.options import Tuning
from likelier.bandits.tallies import Tally, placed
from likelier.errors import InputError, listed
from likelier.stats.arrays import Array
from likelier.stats.families.student import Normals

# Found by simulation. Less of either earns a little more on average, and makes bad runs worse.
_OPTIMISM, _NARROWING = 0.8, 0.2
_POOLING_ROUNDS = 5  # more change little


def even(seen: Tally, tuning: Tuning) -> Allocation:
    """A fixed, equal split."""
    return Weighted(np.ones(seen.table.shape[1:]))


def epsilon_greedy(seen: Tally, tuning: Tuning) -> Allocation:
    """With chance epsilon a variant at random, else the best mean."""
    units, epsilon = seen.units, tuning.epsilon
    chance = epsilon / (1 + units.sum(axis=-1) / tuning.decay) if tuning.decay else epsilon
    return Mixed(largest(np.where(units > 0, seen.mean, np.inf)), even(seen, tuning), chance)


def ucb1(seen: Tally, tuning: Tuning) -> Allocation:
    """The largest upper bound (Auer, Cesa-Bianchi and Fischer, 2002)."""
    return largest(upper_bounds(seen, tuning.greatest - tuning.least))


def upper_bounds(seen: Tally, span: float) -> Array:
    """Mean + √(2 ln N / n) for rewards with a span of one, and infinite with no rewards."""
    units = seen.units
    total = np.maximum(units.sum(axis=-1, keepdims=True), 1)
    reach = span * np.sqrt(2 * np.log(total) / np.maximum(units, 1))
    return np.where(units > 0, seen.mean + reach, np.inf)


def thompson(seen: Tally, tuning: Tuning) -> Allocation:
    """The largest draw from each posterior (Thompson, 1933)."""
    return LargestDraw(seen.posterior())


def top_two(seen: Tally, tuning: Tuning) -> Allocation:
    """Thompson's leader or, half the time, the best if that one is not (Russo, 2016)."""
    units, mean, variance, _ = seen.estimates()
    doubt, top = variance / np.maximum(units, 1), mean.argmax(axis=-1, keepdims=True)
    gap = mean - np.take_along_axis(mean, top, -1)
    # The odds of beating the best mean stand in for P(best), whose far tail no integral resolves.
    chance = ndtr(gap / np.sqrt(doubt + np.take_along_axis(doubt, top, -1)))
    odds = np.maximum(chance / (1 - chance), 1e-300)
    challenger = odds * _of_others(odds / _of_others(odds))
    return Mixed(thompson(seen, tuning), Weighted(challenger), 0.5)


def _of_others(terms: Array) -> Array:
    """For each variant, the sum of the others' terms. Taking its own from the total loses them."""
    sums = np.zeros_like(terms)
    sums[:, 1:] += terms[:, :-1].cumsum(axis=-1)
    sums[:, :-1] += terms[:, :0:-1].cumsum(axis=-1)[:, ::-1]
    return sums


def pooled_thompson(seen: Tally, tuning: Tuning) -> Allocation:
    """Narrow draws around pooled estimates, raised for variants that have had little traffic."""
    units, mean, variance, usual_spread = seen.estimates()
    variants, spread = units.shape[-1], usual_spread
    for _ in range(_POOLING_ROUNDS):  # EM for a normal population, with the guess as one member
        doubt = 1 / (units / variance + 1 / spread)
        trust = doubt * units / variance
        typical = np.vecdot(trust, mean) / np.maximum(trust.sum(axis=-1), 1e-300)
        lead = trust * (mean - typical[:, None])
        spread = (usual_spread + (lead**2 + doubt).sum(axis=-1, keepdims=True)) / (variants + 1)
    # The rise grows without end while a variant is passed over, so none is dropped for good.
    neglect = (units.sum(axis=-1, keepdims=True) + 1) / (2 * (units + 1))
    rise = np.sqrt(_OPTIMISM * doubt * np.log(np.maximum(neglect, 1)))
    error = np.sqrt(doubt)
    hopeful = LargestDraw(Normals(*placed(lead + rise, _NARROWING * error)))
    # Narrow draws can give one variant a whole period, where it would be compared with none.
    return Mixed(hopeful, largest(lead - error), 0.5) if seen.has_periods else hopeful


POLICIES: dict[str, Callable[[Tally, Tuning], Allocation]] = {
    "even": even,
    "epsilon-greedy": epsilon_greedy,
    "ucb1": ucb1,
    "thompson": thompson,
    "top-two": top_two,
    "pooled-thompson": pooled_thompson,
}
# These show one variant until they are told more, so they cannot compare within a period.
WITHOUT_CHANCE = {"ucb1"}


def allocate(policy: str, seen: Tally, tuning: Tuning) -> Allocation:
    """How a policy divides the traffic, given these rewards, with each variant's floor kept."""
    variants = seen.table.shape[-1]
    allocation = (POLICIES[policy] if variants > 1 else even)(seen, tuning)
    if not tuning.floor:
        return allocation
    return Mixed(allocation, even(seen, tuning), variants * tuning.floor)


def policy_named(given: object) -> str:
    """The name of the policy that is meant."""
    name = str(given).strip().lower().replace("_", "-")
    if name not in POLICIES:
        raise InputError(f"There is no policy {given!r}. The policies are {listed(POLICIES)}.")
    return name
