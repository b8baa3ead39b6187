"""`--report` and `--chart`: files beside the printed result."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from likelier.api.printable import Printable
from likelier.cli.command import again, typed_words
from likelier.cli.options import described
from likelier.errors import InputError
from likelier.files import check_writable
from likelier.options import Option

if TYPE_CHECKING:
    from likelier.cli.pictures import Picture


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Saving:
    report: Annotated[
        Path | None,
        described(Option("Output", "FILE.html", "Also write one page to forward, with charts.")),
    ] = None
    chart: Annotated[
        list[tuple[str, Path]] | None,
        described(
            Option("Output", "NAME FILE", "Also write a chart, as: --chart lifts lifts.png.")
        ),
    ] = None

    def checked(self) -> "Files":
        """The files to write, once it is known that they can be."""
        if self.report:
            check_writable(self.report, ".html", ".htm")
        if not self.chart:
            return Files(self.report, [])
        from likelier.cli.pictures import Picture  # noqa: PLC0415 - Matplotlib takes half a second

        try:
            words = [(shlex.split(name), path) for name, path in self.chart]
        except ValueError as error:
            raise InputError(f"--chart cannot read its name and arguments: {error}.") from None
        return Files(self.report, [Picture(*each, of_result=True) for each in words])


@dataclass
class Files:
    """A report and charts."""

    report: Path | None
    pictures: "list[Picture]"

    @property
    def need_history(self) -> bool:
        return bool(self.report) or any(picture.needs_history for picture in self.pictures)

    def write(self, result: Printable, drawn_seed: int | None = None) -> None:
        """Write them all. This comes before printing, which a closed pipe would cut short."""
        seed = [] if drawn_seed is None else ["--seed", str(drawn_seed)]
        if self.report:
            result.report(self.report, again([*typed_words(), *seed]))
        for picture in self.pictures:
            picture.write(result)


NO_FILES = Saving()
