"""`simulate`: what each policy would earn on a problem whose truth is known."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from likelier.bandits.options import Tuning
from likelier.bandits.policies import POLICIES, policy_named
from likelier.bandits.runs import Runs
from likelier.bandits.scenario import Traffic, Truth
from likelier.bandits.simulation import Simulation, Simulations, gather
from likelier.errors import InputError


def simulate(
    rates: Any = None,
    policy: str | Sequence[str] | None = None,
    *,
    means: Any = None,
    sd: float | Sequence[float] | str | None = None,
    lower_is_better: bool = False,
    drift: float | str = 0,
    steps: int = 10_000,
    runs: int | None = None,
    batch: int | None = None,
    delay: int = 0,
    epsilon: float | str | None = None,
    decay: float | None = None,
    floor: float | str = 0,
    reward_range: tuple[float, float] | str | None = None,
    seed: int | None = None,
    progress: Callable[[str, float], object] = lambda policy, done: None,
) -> Simulation | Simulations:
    """Run policies many times over on variants whose true rates or means are given.

    >>> round(simulate([0.2, 0.3], policy="even", steps=1000, seed=1).regret)
    50

    `epsilon`, `decay`, `floor`, `reward_range` and `lower_is_better` are those of `Bandit`.

    Args:
        rates: The true rates: a list, {name: rate}, or a table with a row for each run.
        policy: One policy's name, or a list of them; by default all that can run.
        means: In place of `rates`, the means of normal rewards.
        sd: Their standard deviation: one for all variants, or one for each.
        drift: How far every rate or mean moves from the first step to the last: a difference like
            0.01, or relative like "20%".
        steps: The units in one run.
        runs: How often to repeat it; by default 200 times.
        batch: The steps between updates of a policy; by default, enough for 200 updates a run.
        delay: The steps until a reward is known.
        seed: Makes the simulation repeatable.
        progress: Called now and then with a policy's name and the share of its work done.

    Returns:
        A `Simulation` for one name, or else a list of them: `Simulations`.

    Raises:
        InputError: The options make no sense, or ask too much; the message says why.
    """
    given = dict(locals())
    truth = Truth.parse(rates, means, sd, drift, lower_is_better)
    traffic = Traffic.parse(steps, runs, batch, delay, seed, truth)
    if policy is None:
        has_range = truth.kind == "rate" or reward_range is not None
        policy = [name for name in POLICIES if has_range or name != "ucb1"]
    wanted = policy if isinstance(policy, Iterable) and not isinstance(policy, str) else [policy]
    if not (names := dict.fromkeys(map(policy_named, wanted))):
        raise InputError("The list of policies is empty. Name one, or leave it out to run all.")
    tuning = Tuning.parse(names, truth.kind, epsilon, decay, floor, reward_range)
    tuning.check_floor(len(truth.names))
    results = [
        gather(Runs(name, tuning, truth, traffic), partial(progress, name)) for name in names
    ]
    result = results[0] if isinstance(policy, str) else Simulations(results)
    return result._made_by(simulate, given | {"seed": traffic.seed})
