"""All that a bandit knows. It takes no lock and checks no reward: `Bandit` does."""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any, Self

import numpy as np

from likelier.analysis.priors.stated import as_belief
from likelier.bandits.options import Tuning, check_strata, generator, positive, variant_names
from likelier.bandits.policies import policy_named
from likelier.bandits.strata import memory_of
from likelier.bandits.tallies import TALLIES, Figures
from likelier.errors import InputError
from likelier.metrics import LARGEST_VALUE
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Normal, Student
from likelier.stats.families.beta import Beta
from likelier.validation import find_name

_HISTORY = ("variants_changed", "chosen_since_reward", "moved_within_period", "chose_by_segment")
_NUMBER_OR_DATE = re.compile(r"\d{1,30}(\.\d)?$|\d{4}-[W\d]")


class State:
    """A bandit's options, variants, rewards and random numbers."""

    def __init__(
        self,
        variants: Iterable[object],
        policy: str,
        kind: str,
        tuning: Tuning,
        prior: object,
        precision: float | None,
        lower_is_better: bool,
        seed: int | None,
    ) -> None:
        if precision is not None and kind == "rate":
            raise InputError('A precision is for kind="mean". Give that too, or drop it.')
        self.policy, self.kind, self.tuning = policy, kind, tuning
        self.precision = None if precision is None else positive(precision, "precision")
        self.names = variant_names(variants)
        self.active = list(range(len(self.names)))
        tuning.check_floor(len(self.active))
        own: dict[str, object] = {}
        if isinstance(prior, Mapping):
            own = {find_name(name, self.names, "variant"): each for name, each in prior.items()}
            prior = None
        self.shared_prior = None if prior is None else self.belief(prior)
        self.priors = [self.belief(own.get(name, prior)) for name in self.names]
        self.strata = TALLIES[kind].empty(
            self.priors, (1, 1, 1), bool(lower_is_better), self.precision
        )
        # Each one's place in the strata. Rewards that were given none are under None.
        self.segments: dict[str | None, int] = {}
        self.periods: dict[str | None, int] = {}
        self.variants_changed = self.chose_by_segment = False
        self.chosen_since_reward = self.moved_within_period = False
        self.random, self.is_seeded = generator(seed), seed is not None

    @property
    def memory(self) -> Array:
        """How much each period still counts."""
        return memory_of(self.strata.table.shape[3], self.tuning.half_life)

    def place(self, variant: object) -> int:
        """Where a variant is among all of them, the retired too."""
        try:
            return self.names.index(str(variant))
        except ValueError:
            return self.names.index(find_name(variant, self.names, "variant"))

    def record(self, place: int, figures: Figures, period: str | None, segment: str | None) -> None:
        """Add rewards to a variant's tally in their stratum."""
        is_known_period = period in self.periods
        if not (is_known_period and segment in self.segments):
            self._start(period, segment)
        if is_known_period and period is not None and self.chosen_since_reward:
            self.moved_within_period = True
        self.chosen_since_reward = False
        own = self.strata.table[:, 0, self.segments[segment], self.periods[period], place]
        own[:] = self.strata.merged(own.tolist(), figures)

    def _start(self, period: str | None, segment: str | None) -> None:
        """Make room for a new period or segment. The table has it already for the first of each."""
        if period is None and self.tuning.half_life:
            raise InputError(
                "A half-life is counted in periods, so give each reward its period, such as the "
                "date. Nothing was recorded."
            )
        if period is not None and not period.strip():
            raise InputError("A period has a name, such as its date. Nothing was recorded.")
        named_periods = len({*self.periods, period} - {None})
        check_strata(len({*self.segments, segment}), named_periods, len(self.names))
        if segment not in self.segments:
            if self.segments:
                self.strata.table = np.insert(self.strata.table, len(self.segments), 0, axis=2)
            self.segments[segment] = len(self.segments)
        if period not in self.periods:
            names = [*self.periods]
            place = bisect(names, time_of(period), key=time_of)
            if names:
                self.strata.table = np.insert(self.strata.table, place, 0, axis=3)
            self.periods = _places([*names[:place], period, *names[place:]])

    def add(self, name: str, prior: object) -> None:
        """Add a variant, or bring back a retired one."""
        self.tuning.check_floor(len(self.active) + 1)
        if name not in self.names:
            names = variant_names([*self.names, name])
            check_strata(len(self.segments), len(self.periods.keys() - {None}), len(names))
            self.priors.append(self.belief(self.shared_prior if prior is None else prior))
            self.names, table = names, np.insert(self.strata.table, len(self.names), 0, axis=-1)
            self.strata = self.strata.empty(
                self.priors, (1, 1, 1), self.strata.lower_is_better, self.precision
            )
            self.strata.table = table
        elif self.place(name) in self.active:
            raise InputError(f"There is already a variant {name!r}. Give the new one another name.")
        elif prior is not None:
            raise InputError(f"{name!r} comes back with the prior that it had. Drop the new one.")
        self.active = sorted([*self.active, self.place(name)])
        self.variants_changed = True

    def retire(self, place: int) -> None:
        """Stop choosing a variant."""
        if self.active == [place]:
            raise InputError(f"{self.names[place]!r} is the last variant. Add another first.")
        self.active = [each for each in self.active if each != place]
        self.variants_changed = True

    def to_dict(self) -> dict[str, Any]:
        """As plain data, from which `from_dict` goes on exactly."""
        random: Any = self.random.bit_generator.state
        return {
            "policy": self.policy,
            "kind": self.kind,
            "tuning": dict(vars(self.tuning)),
            "precision": self.precision,
            "lower_is_better": self.strata.lower_is_better,
            "variants": list(self.names),
            "active": list(self.active),
            "history": {name: getattr(self, name) for name in _HISTORY},
            "shared_prior": self.shared_prior and _written(self.shared_prior),
            "priors": [*map(_written, self.priors)],
            "segments": [*self.segments],
            "periods": [*self.periods],
            "rewards": dict(
                zip(self.strata.figures, self.strata.table[:, 0].tolist(), strict=True)
            ),
            "is_seeded": self.is_seeded,
            # As text, since many readers of JSON would round numbers of 128 bits.
            "random": random | {"state": {key: hex(x) for key, x in random["state"].items()}},
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Read what `to_dict` gave."""
        state = cls(
            saved["variants"],
            policy_named(saved["policy"]),
            saved["kind"],
            Tuning(**saved["tuning"]),
            dict(zip(saved["variants"], saved["priors"], strict=True)),
            saved["precision"],
            saved["lower_is_better"],
            seed=0,
        )
        state.is_seeded = saved["is_seeded"]
        state.active = saved["active"]
        vars(state).update({name: saved["history"][name] for name in _HISTORY})
        state.shared_prior = saved["shared_prior"] and state.belief(saved["shared_prior"])
        state.segments, state.periods = _places(saved["segments"]), _places(saved["periods"])
        shape = (1, len(state.segments) or 1, len(state.periods) or 1, len(state.names))
        rows = [saved["rewards"][name] for name in state.strata.figures]
        state.strata.table = np.array(rows, float).reshape(len(rows), *shape)
        words = {key: int(text, 16) for key, text in saved["random"]["state"].items()}
        state.random.bit_generator.state = saved["random"] | {"state": words}
        return state

    def belief(self, given: object) -> Any:
        """A prior of the family that suits the rewards; for None, the default."""
        if self.kind == "rate":
            return as_belief(given, Beta())
        default: Any = Student() if self.precision is None else Normal()
        belief = as_belief(given, default)
        is_too_sure = isinstance(belief, Normal) and belief.sd < 1 / LARGEST_VALUE
        if is_too_sure or any(LARGEST_VALUE < abs(x) < np.inf for x in astuple(belief)):
            raise InputError(f"The numbers of {belief} are too extreme. Use another unit.")
        return belief


def time_of(period: str | None) -> list[int]:
    """What sorts periods. Those that are no number or date tie, and so stay as they came."""
    is_dated = period is not None and _NUMBER_OR_DATE.match(period)
    return [*map(int, re.findall(r"\d{1,30}", str(period)))] if is_dated else []


def _places(names: list[str | None]) -> dict[str | None, int]:
    return {name: place for place, name in enumerate(names)}


def _written(prior: Any) -> str:
    """A prior as --prior takes it. JSON has no number for an infinite deviation."""
    return ",".join(repr(float(number)) for number in astuple(prior))
