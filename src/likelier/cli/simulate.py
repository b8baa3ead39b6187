"""The `likelier simulate` command."""

from typing import Any

from rich.console import Console
from rich.progress import Progress

import likelier as lk
from likelier.cli.options import Format, with_options_of
from likelier.cli.output import show
from likelier.cli.saving import NO_FILES, Saving


@with_options_of(lk.simulate)
def simulate(*, format: Format = "table", saving: Saving = NO_FILES, **options: Any) -> None:
    """See what each bandit policy would earn on your traffic."""
    to_save, console = saving.checked(), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Simulating")
        result = lk.simulate(
            **options,
            progress=lambda name, done: bar.update(task, description=name, completed=100 * done),
        )
    first = result[0] if isinstance(result, list) else result
    to_save.write(result, None if "seed" in options else first.seed)
    show(result, format)
