"""`simulate`: what each policy would earn on a problem whose truth is known."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any

from likelier.api.printable import Printable
from likelier.bandits import simulation
from likelier.bandits.options import Tuning
from likelier.bandits.policies import POLICIES, policy_named
from likelier.bandits.runs import Runs
from likelier.bandits.scenario import Traffic, Truth
from likelier.bandits.simulation import gather
from likelier.errors import InputError
from likelier.options import Option, documented


class Simulation(Printable, simulation.Simulation):
    """What one policy earned. Regret is the expected reward lost, against the best variant."""


class Simulations(Printable, simulation.Simulations):
    """Several policies on the same problem."""


@documented
def simulate(
    rates: Annotated[
        Any, Option("Variants", "RATES", "The true rates, as 0.02,0.03 or old=2%,new=3%.")
    ] = None,
    policy: Annotated[
        str | Sequence[str] | None,
        Option(
            "Policies",
            "NAME",
            f"One of {', '.join(POLICIES)}. Repeat it for more. By default, all.",
            list[str] | None,
        ),
    ] = None,
    *,
    means: Annotated[
        Any, Option("Variants", "MEANS", "Or the true means of normal rewards.", is_signed=True)
    ] = None,
    sd: Annotated[
        float | Sequence[float] | str | None,
        Option("Variants", "SD", "Their standard deviation: one for all, or one for each."),
    ] = None,
    segments: Annotated[
        Any,
        Option(
            "Variants",
            "SHARES",
            "Kinds of unit and their traffic, as mobile=70%,desk=30%. Then give the rates or means "
            "of each in turn, as 2%,3%/4%,3%.",
        ),
    ] = None,
    lower_is_better: Annotated[
        bool, Option("Variants", None, "The rewards are of something bad, such as churn.")
    ] = False,
    drift: Annotated[
        float | str,
        Option(
            "Variants",
            "AMOUNT",
            "How far all move during a run: as 0.01, or relative as 20%.",
            is_signed=True,
        ),
    ] = 0,
    steps: Annotated[int, Option("Runs", "N", "The units in one run. By default 10,000.")] = 10_000,
    runs: Annotated[int | None, Option("Runs", "N", "How often to run. By default 200.")] = None,
    batch: Annotated[
        int | None, Option("Runs", "N", "The steps between updates. By default, 200 updates a run.")
    ] = None,
    delay: Annotated[int, Option("Runs", "N", "The steps until a reward is known.")] = 0,
    periods: Annotated[
        int, Option("Runs", "N", "Cuts a run into periods, within which policies compare.")
    ] = 1,
    half_life: Annotated[
        float | None, Option("Policies", "N", "Makes a reward count half after so many periods.")
    ] = None,
    epsilon: Annotated[
        float | str | None,
        Option("Policies", "SHARE", "What epsilon-greedy sends at random. By default 10%."),
    ] = None,
    decay: Annotated[
        float | None, Option("Policies", "N", "Makes epsilon fall, to half after so many rewards.")
    ] = None,
    floor: Annotated[
        float | str, Option("Policies", "SHARE", "The least traffic for each variant.")
    ] = 0,
    reward_range: Annotated[
        tuple[float, float] | str | None,
        Option(
            "Policies",
            "LOW,HIGH",
            "The range of rewards, which ucb1 needs for means.",
            is_signed=True,
        ),
    ] = None,
    seed: Annotated[int | None, Option("Runs", "N", "Makes the simulation repeatable.")] = None,
    progress: Annotated[
        Callable[[str, float], object],
        Option(None, None, "Called with a policy's name and the share of its work done."),
    ] = lambda policy, done: None,
) -> Simulation | Simulations:
    """Run policies many times over on variants whose true rates or means are given.

    >>> round(simulate([0.2, 0.3], policy="even", steps=1000, seed=1).regret)
    50

    The rates or means are a list, {name: rate}, or a table with a row for each run. With segments
    they are {segment: rates}. One policy's name gives a `Simulation`, and otherwise there is a
    list of them, `Simulations`.
    """
    given = dict(locals())
    truth = Truth.parse(rates, means, sd, drift, lower_is_better, segments)
    traffic = Traffic.parse(steps, runs, batch, delay, seed, periods, truth)
    if half_life is not None and traffic.periods == 1:
        raise InputError("--half-life is counted in periods. Give --periods too, such as 20.")
    if policy is None:
        has_range = truth.kind == "rate" or reward_range is not None
        policy = [name for name in POLICIES if has_range or name != "ucb1"]
    wanted = policy if isinstance(policy, Iterable) and not isinstance(policy, str) else [policy]
    if not (names := dict.fromkeys(map(policy_named, wanted))):
        raise InputError("The list of policies is empty. Name one, or leave it out to run all.")
    tuning = Tuning.parse(names, truth.kind, epsilon, decay, floor, reward_range, half_life)
    tuning.check_floor(len(truth.names))
    results = [
        gather(Runs(name, tuning, truth, traffic), partial(progress, name)) for name in names
    ]
    given["seed"] = traffic.seed
    if isinstance(policy, str):
        return Simulation.of(results[0], simulate, **given)
    return Simulations.of([*map(Simulation.of, results)], simulate, **given)
