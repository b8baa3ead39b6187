"""The `likelier plan` command."""

from typing import Any

import likelier as lk
from likelier.cli.options import TextFormat, with_options_of
from likelier.cli.output import show
from likelier.cli.saving import NO_FILES, Saving


@with_options_of(lk.plan)
def plan(*, format: TextFormat = "table", saving: Saving = NO_FILES, **options: Any) -> None:
    """Tell how long a test will take, and what it will risk."""
    to_save = saving.checked()
    to_save.write(result := lk.plan(**options))
    show(result, format)
