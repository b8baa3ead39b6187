"""Results to standard output, and progress and stray checks to standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

import likelier as lk
from likelier.api.printable import Printable
from likelier.cli.command import again, typed_words
from likelier.report import page_of
from likelier.report.page import printable
from likelier.report.terminal import check_text, print_page

Tracker = Callable[[Sequence[str]], Iterable[str]]


@contextmanager
def reading_progress() -> Iterator[tuple[Callable[[int], None] | None, Tracker]]:
    """On a terminal, a line that counts the rows as they are read, and then the experiments."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield None, iter
        return
    from rich import progress  # noqa: PLC0415 - only a terminal needs it

    columns = "{task.description}", progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Reading", total=None)

        def track(names: Sequence[str]) -> Iterable[str]:
            bar.update(task, description=f"{len(names):,} experiments")
            return bar.track(names, task_id=task)

        yield lambda rows: bar.update(task, description=f"Read {rows:,} rows"), track


def show(result: Printable, format: str) -> None:
    if format == "table":
        print_page(page_of(result), Console())
        if isinstance(result, lk.Result):
            _print_answers(result)
        return
    print(result.render(format), flush=True)
    if format == "csv" and isinstance(result, lk.Result | lk.Results):
        # The one format with no place for the checks.
        errors = Console(stderr=True)
        for each in result if isinstance(result, lk.Results) else [result]:
            for check in each.checks:
                name = "" if each.name is None else f"{printable(each.name)}: "
                errors.print(Text(name) + check_text(check), soft_wrap=True)


def _print_answers(result: lk.Result) -> None:
    """The command again with each answer to the first question, on lines that can be copied."""
    answers = next((check.answers for check in result.checks if any(check.answers)), ())
    if answers:
        Console().out("\nTo answer, run" + " one of" * (len(answers) > 1) + ":\n", highlight=False)
    for options in answers:
        words = typed_words()
        if "--split" in options and "--split" in words:
            del words[words.index("--split") : words.index("--split") + 2]
        Console().out(f"  {printable(again([*words, *options]))}", highlight=False)
