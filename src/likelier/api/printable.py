"""What the results that users get can do beyond being records: print, and write a report."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from likelier.analysis.records import Record
from likelier.files import AnyPath

if TYPE_CHECKING:
    import polars as pl

# Layouts are imported when they are needed, so that a result that is only read never waits.
# ruff: noqa: PLC0415


class Printable(Record):
    """To be named before a record's class, whose fields it keeps."""

    _call: tuple[Callable[..., object], Mapping[str, object]] | None = None

    @classmethod
    def of(
        cls, record: Any, function: Callable[..., object] | None = None, /, **arguments: object
    ) -> Self:
        """The record, which remembers the call that made it, so that a report can show that."""
        result = cls(record) if isinstance(record, list) else cls(**vars(record))  # type: ignore[call-arg]
        if function:
            kept = {name: value for name, value in arguments.items() if not callable(value)}
            vars(result)["_call"] = function, kept
        return result

    def render(self, format: str = "table") -> str:
        """As text: a table, json, markdown or, for an analysis, csv."""
        from likelier.report import render

        return render(self, format)

    def report(self, path: AnyPath, command: str | None = None) -> None:
        """Write one HTML file to forward. A `command` is shown as the way to reproduce it."""
        from likelier.report import write_report
        from likelier.report.recipes import in_python

        write_report(self, path, command or (in_python(*self._call) if self._call else None))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from likelier.report import to_html

        return to_html(self)


class Tabular(Printable):
    """An analysis, which is also a table with the rows and columns of its CSV."""

    def to_polars(self) -> "pl.DataFrame":
        """As a Polars frame."""
        import polars as pl

        from likelier.report.exports import columns_of

        frame = pl.DataFrame(columns_of(self), strict=False)  # type: ignore[arg-type]
        # A column keeps its type when it is empty throughout.
        names = pl.selectors.by_name("control", "choice", require_all=False)
        return frame.cast({names: pl.String}).cast({pl.Null: pl.Float64})

    def to_pandas(self) -> Any:
        """As a pandas frame, which needs pandas."""
        return self.to_polars().to_pandas()
