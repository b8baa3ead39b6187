"""`Bandit`: a policy at work, in memory."""

import copy
import threading
from collections.abc import Hashable, Iterable
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from likelier.api.analysis import Result
from likelier.bandits import files
from likelier.bandits.allocator import Allocator
from likelier.bandits.options import Tuning, generator
from likelier.bandits.policies import policy_named
from likelier.bandits.result import analyse
from likelier.bandits.state import State
from likelier.bandits.tallies import TALLIES, Figures
from likelier.errors import InputError, count_of, listed
from likelier.files import AnyPath
from likelier.stats.arrays import Array
from likelier.validation import find_name, whole_number

_MOST_CHOICES = 10**7  # at once
_SCALARS = {int, float, bool, np.int64, np.float64, np.bool_}


class Bandit:
    """Chooses variants, and shifts traffic to the better ones as their rewards come in.

    Any number of threads may share one.

    >>> bandit = Bandit(["red", "blue"], seed=1)
    >>> bandit.update("red", [1, 1, 1, 0, 0])
    >>> bandit.update("blue", 0)
    >>> round(bandit.shares()["red"], 4)
    0.7857

    Args:
        variants: Their names. The first is the control.
        policy: even, epsilon-greedy, ucb1, thompson, top-two or pooled-thompson.
        kind: "rate" for rewards of 0 or 1, or "mean" for any amounts.
        lower_is_better: The rewards are of something bad, such as churn.
        prior: A Beta for rates, a Student for means, or a Normal with `precision`: one for all, or
            {variant: prior}. epsilon-greedy and ucb1 choose without it.
        precision: One over the variance of a reward, where that is known.
        reward_range: The least and greatest possible amount, which ucb1 needs.
        epsilon: The share of traffic that epsilon-greedy sends at random; by default 0.1.
        decay: Makes epsilon fall, to half after this many rewards and a third after twice as many.
        floor: The least share of traffic that each variant keeps.
        half_life: Makes the policy forget: a reward counts half after this many periods.
        seed: Makes the choices repeatable, also those of each copy that is loaded from a file.

    Raises:
        InputError: The options make no sense; the message says why.
    """

    def __init__(
        self,
        variants: Iterable[object],
        policy: str = "thompson",
        *,
        kind: str = "rate",
        lower_is_better: bool = False,
        prior: object = None,
        precision: float | None = None,
        reward_range: tuple[float, float] | None = None,
        epsilon: float | str | None = None,
        decay: float | None = None,
        floor: float | str = 0,
        half_life: float | None = None,
        seed: int | None = None,
    ) -> None:
        policy, kind = policy_named(policy), find_name(kind, TALLIES, "kind")
        tuning = Tuning.parse([policy], kind, epsilon, decay, floor, reward_range, half_life)
        seed = None if seed is None else whole_number(seed, "seed", least=0)
        self.__setstate__(
            State(variants, policy, kind, tuning, prior, precision, lower_is_better, seed)
        )

    @property
    def variants(self) -> list[str]:
        """The variants that can be chosen."""
        with self._lock:
            return [self._state.names[place] for place in self._state.active]

    @overload
    def choose(self, count: None = None, *, segment: object = None) -> str: ...
    @overload
    def choose(self, count: int, *, segment: object = None) -> list[str]: ...
    def choose(self, count: int | None = None, *, segment: object = None) -> str | list[str]:
        """The variant for the next unit, or a list of them for so many units.

        With a `segment`, such as "mobile", it goes by what is best for that kind of unit.
        """
        state, name = self._state, _segment_named(segment)
        if count is None:
            with self._lock:
                chosen: int = self._fitted(name).allocation(name).draw(state.random).item()
                return state.names[state.active[chosen]]
        if (count := whole_number(count, "count", least=0)) > _MOST_CHOICES:
            raise InputError(f"Choose at most {_MOST_CHOICES:,} at once, or go by shares().")
        with self._lock:
            places = state.random.choice(state.active, count, p=self._shares(name))
            return [state.names[place] for place in places.tolist()]

    def shares(self, *, segment: object = None) -> dict[str, float]:
        """Each variant's chance of being chosen next, in a segment or for all alike."""
        with self._lock:
            names = [self._state.names[place] for place in self._state.active]
            return dict(zip(names, self._shares(_segment_named(segment)).tolist(), strict=True))

    def update(
        self, variant: object, reward: ArrayLike, period: object = None, *, segment: object = None
    ) -> None:
        """Record one unit's reward, or a list of units' rewards, in any order and at any delay.

        Every unit needs its reward, also when that is 0. Its `period` is when the variant was
        chosen for it, such as the date: without periods, a change over time misleads the policy,
        and shifted traffic can prove no win. Its `segment` is the one that `choose` was given.
        """
        (units, figures), name = self._counted(reward), _segment_named(segment)
        with self._lock:
            state, allocator = self._state, self._allocator
            place, table = state.place(variant), state.strata.table
            if not units:
                return
            state.record(place, figures, None if period is None else str(period), name)
            has_new_stratum = state.strata.table is not table
            if allocator and (has_new_stratum or allocator.outgrown_by(units, place, name)):
                self._forget()

    def add(self, variant: object, prior: object = None) -> None:
        """Add a variant, or bring back a retired one with its rewards."""
        with self._lock:
            self._state.add(str(variant), prior)
            self._forget()

    def retire(self, variant: object) -> None:
        """Stop choosing a variant. It still takes late rewards, and stays in the result."""
        with self._lock:
            self._state.retire(self._state.place(variant))
            self._forget()

    def result(
        self,
        *,
        control: str | None = None,
        threshold: float | str | None = None,
        max_error: float | str | None = None,
        pooling: str | None = None,
    ) -> Result:
        """The verdict on the rewards so far. The options are those of `compare`."""
        return Result.of(analyse(self.__getstate__(), control, threshold, max_error, pooling))

    def save(self, path: AnyPath) -> None:
        """Write it as JSON. A file that is already there is replaced whole, or not at all."""
        with self._saving:  # or an older state could land after a newer one
            files.write(self.__getstate__().to_dict(), path)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a file that `save` wrote.

        A bandit with a seed goes on exactly as the saved one would have. Any other draws afresh.
        """
        bandit = cls.__new__(cls)
        bandit.__setstate__(files.read(path))
        return bandit

    def __repr__(self) -> str:
        rewards = count_of(self._state.strata.units.sum(), "reward")
        return f"<Bandit: {self._state.policy} on {listed(self.variants)}, with {rewards}>"

    def __getstate__(self) -> State:
        with self._lock:
            self._catch_up()  # as a copy will have, so that the two go on alike
            return copy.deepcopy(self._state)

    def __setstate__(self, state: State) -> None:
        self._state, self._lock, self._saving = state, threading.Lock(), threading.Lock()
        if not state.is_seeded:  # or every copy would make the same choices
            state.random = generator(None)
        self._forget()

    def _forget(self) -> None:
        self._allocator: Allocator | None = None

    def _catch_up(self) -> None:
        """Forget a fit that lacks any reward. Only single choices make do with one."""
        if self._allocator and self._allocator.growth:
            self._forget()

    def _fitted(self, segment: str | None) -> Allocator:
        self._state.chosen_since_reward = True
        self._state.chose_by_segment |= segment is not None
        self._allocator = self._allocator or Allocator(self._state)
        return self._allocator

    def _shares(self, segment: str | None) -> Array:
        self._catch_up()
        return self._fitted(segment).shares(segment)

    def _counted(self, given: Any) -> tuple[int, Figures]:
        """How many rewards these are, and their figures."""
        state = self._state
        if type(given) in _SCALARS and self._is_possible(given):  # the quick way
            return 1, state.strata.of_reward(float(given))
        rewards = _numbers(given)
        if rewards is None or not (possible := self._is_possible(rewards)).all():
            wrong = given if rewards is None else rewards[possible.argmin()].item()
            rule = f"a number from {state.tuning.least:g} to {state.tuning.greatest:g}"
            if state.kind == "rate":
                rule = '0 or 1 (for amounts, make the bandit with kind="mean")'
            raise InputError(f"A reward is {rule}, not {wrong!r:.80}. Nothing was recorded.")
        return len(rewards), state.strata.of_rewards(rewards) if len(rewards) else ()

    def _is_possible(self, reward: Any) -> Any:
        if self._state.kind == "rate":
            return (reward == 0) | (reward == 1)
        return (self._state.tuning.least <= reward) & (reward <= self._state.tuning.greatest)


def _segment_named(given: object) -> str | None:
    if given is None:
        return None
    if not (isinstance(given, Hashable) and str(given).strip()):
        raise InputError(
            f'A segment is one name, such as "mobile" or ("mobile", "DE"), not {given!r:.80}.'
        )
    # NumPy's numbers and strings print their type inside a tuple.
    return ", ".join(map(str, given)) if isinstance(given, tuple) else str(given)


def _numbers(given: Any) -> Array | None:
    """One number or a flat list of them, as an array. Text is no number, though it may parse."""
    try:
        values = np.atleast_1d(given)
        is_text = values.dtype.kind == "O" and any(isinstance(x, str | bytes) for x in values.flat)
        if values.dtype.kind not in "biufO" or values.ndim > 1 or is_text or given is None:
            return None
        return values.astype(float)
    except (TypeError, ValueError, OverflowError):
        return None
