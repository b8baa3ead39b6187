"""All that a bandit knows. It takes no lock and checks no reward: `Bandit` does."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any, Self

import numpy as np

from likelier.analysis.priors.stated import as_belief
from likelier.bandits.options import Tuning, generator, positive, variant_names
from likelier.bandits.policies import policy_named
from likelier.bandits.tallies import TALLIES, Figures, Tally
from likelier.errors import InputError
from likelier.metrics import LARGEST_VALUE
from likelier.stats.arrays import Array
from likelier.stats.beliefs import Normal, Student
from likelier.stats.families.beta import Beta
from likelier.validation import find_name

MOST_PERIODS = 10_000  # over a year of hours; more is likely a time given for a period
_HISTORY = ("variants_changed", "chosen_since_reward", "moved_within_period")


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
        self.tally = TALLIES[kind].empty(self.priors, 1, bool(lower_is_better), self.precision)
        self.periods: dict[str, Array] = {}  # tables like the tally's
        self.variants_changed = False
        self.chosen_since_reward = self.moved_within_period = False
        self.random = generator(seed)

    def seen(self) -> Tally:
        """The rewards of the variants that can be chosen."""
        all_active = len(self.active) == len(self.names)
        return self.tally if all_active else self.tally.of_variants(self.active)

    def place(self, variant: object) -> int:
        """Where a variant is among all of them, the retired too."""
        try:
            return self.names.index(str(variant))
        except ValueError:
            return self.names.index(find_name(variant, self.names, "variant"))

    def record(self, place: int, figures: Figures, period: str | None) -> None:
        """Add rewards to a variant's tally, and to its period's."""
        tables = [self.tally.table]
        if period is not None:
            if period not in self.periods:
                if len(self.periods) >= MOST_PERIODS or not period.strip():
                    raise InputError(
                        f"Cannot start a period {period!r}. A period has a name, such as its date, "
                        f"and a bandit keeps at most {MOST_PERIODS:,} of them."
                    )
                self.periods[period] = np.zeros_like(self.tally.table)
            elif self.chosen_since_reward:
                self.moved_within_period = True
            tables.append(self.periods[period])
        self.chosen_since_reward = False
        for table in tables:
            own = table[:, 0, place]
            own[:] = self.tally.merged(own.tolist(), figures)

    def add(self, name: str, prior: object) -> None:
        """Add a variant, or bring back a retired one."""
        self.tuning.check_floor(len(self.active) + 1)
        if name not in self.names:
            names = variant_names([*self.names, name])
            self.priors.append(self.belief(self.shared_prior if prior is None else prior))
            self.names, table = names, _widened(self.tally.table)
            self.tally = self.tally.empty(
                self.priors, 1, self.tally.lower_is_better, self.precision
            )
            self.tally.table = table
            self.periods = {period: _widened(own) for period, own in self.periods.items()}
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

        def figures(table: Array) -> dict[str, list[float]]:
            return dict(zip(self.tally.figures, table[:, 0].tolist(), strict=True))

        return {
            "policy": self.policy,
            "kind": self.kind,
            "tuning": dict(vars(self.tuning)),
            "precision": self.precision,
            "lower_is_better": self.tally.lower_is_better,
            "variants": list(self.names),
            "active": list(self.active),
            "history": {name: getattr(self, name) for name in _HISTORY},
            "shared_prior": self.shared_prior and _written(self.shared_prior),
            "priors": [*map(_written, self.priors)],
            "rewards": figures(self.tally.table),
            "periods": [{"name": name} | figures(table) for name, table in self.periods.items()],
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

        def table(figures: dict[str, list[float]]) -> Array:
            rows = [figures[name] for name in state.tally.figures]
            return np.array(rows, float).reshape(state.tally.table.shape)

        state.active = saved["active"]
        vars(state).update({name: saved["history"][name] for name in _HISTORY})
        state.shared_prior = saved["shared_prior"] and state.belief(saved["shared_prior"])
        state.tally.table = table(saved["rewards"])
        state.periods = {period["name"]: table(period) for period in saved["periods"]}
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


def _widened(table: Array) -> Array:
    return np.pad(table, [(0, 0), (0, 0), (0, 1)])


def _written(prior: Any) -> str:
    """A prior as --prior takes it. JSON has no number for an infinite deviation."""
    return ",".join(repr(float(number)) for number in astuple(prior))
