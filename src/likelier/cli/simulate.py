"""The `likelier simulate` command."""

from typing import Annotated

from cyclopts import Group
from rich.console import Console
from rich.progress import Progress

from likelier.bandits.simulator import simulate as run_policies
from likelier.cli.options import SIGNED, Format, option
from likelier.cli.output import show
from likelier.cli.saving import NO_FILES, Saving

_TRUTH, _POLICY, _RUNS = map(Group.create_ordered, ("Variants", "Policies", "Runs"))
Text = str | None


def simulate(
    *,
    rates: Annotated[
        Text, option(_TRUTH, "RATES", "The true rates, as 0.02,0.03 or old=2%,new=3%.")
    ] = None,
    means: Annotated[
        Text, option(_TRUTH, "MEANS", "Or the true means of normal rewards."), SIGNED
    ] = None,
    sd: Annotated[
        Text, option(_TRUTH, "SD", "Their standard deviation: one for all, or one for each.")
    ] = None,
    drift: Annotated[
        str,
        option(_TRUTH, "AMOUNT", "How far all move during a run: as 0.01, or relative as 20%."),
        SIGNED,
    ] = "0",
    lower_is_better: Annotated[
        bool, option(_TRUTH, None, "The rewards are of something bad, such as churn.")
    ] = False,
    policy: Annotated[
        list[str] | None,
        option(
            _POLICY,
            "NAME",
            "even, epsilon-greedy, ucb1, thompson, top-two or pooled-thompson. Repeat it for more. "
            "By default, all.",
        ),
    ] = None,
    epsilon: Annotated[
        Text, option(_POLICY, "SHARE", "What epsilon-greedy sends at random. By default 10%.")
    ] = None,
    decay: Annotated[
        float | None, option(_POLICY, "N", "Makes epsilon fall, to half after so many rewards.")
    ] = None,
    floor: Annotated[str, option(_POLICY, "SHARE", "The least traffic for each variant.")] = "0",
    reward_range: Annotated[
        Text,
        option(_POLICY, "LOW,HIGH", "The range of rewards, which ucb1 needs for means."),
        SIGNED,
    ] = None,
    steps: Annotated[int, option(_RUNS, "N", "The units in one run. By default 10,000.")] = 10_000,
    runs: Annotated[int | None, option(_RUNS, "N", "How often to run. By default 200.")] = None,
    batch: Annotated[
        int | None, option(_RUNS, "N", "The steps between updates. By default, 200 updates a run.")
    ] = None,
    delay: Annotated[int, option(_RUNS, "N", "The steps until a reward is known.")] = 0,
    seed: Annotated[int | None, option(_RUNS, "N", "Makes the simulation repeatable.")] = None,
    format: Format = "table",
    saving: Saving = NO_FILES,
) -> None:
    """See what each bandit policy would earn on your traffic."""
    to_save = saving.checked()
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Simulating")
        result = run_policies(
            rates,
            policy,
            means=means,
            sd=sd,
            lower_is_better=lower_is_better,
            drift=drift,
            steps=steps,
            runs=runs,
            batch=batch,
            delay=delay,
            epsilon=epsilon,
            decay=decay,
            floor=floor,
            reward_range=reward_range,
            seed=seed,
            progress=lambda name, done: bar.update(task, description=name, completed=100 * done),
        )
    to_save.write(
        result,
        None if seed is not None else (result[0] if isinstance(result, list) else result).seed,
    )
    show(result, format)
