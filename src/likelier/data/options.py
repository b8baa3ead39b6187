"""The options that say how a table is to be read. Those of `analyze` build on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from likelier.options import Option

Text = str | None


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What settles a file that can be read in more than one way."""

    sheet: Annotated[Text, Option("Files", "NAME", "The workbook's sheet.")] = None
    encoding: Annotated[Text, Option("Files", "NAME", "As windows-1250.")] = None
    separator: Annotated[Text, Option("Files", "SIGN|tab", "What stands between cells.")] = None
    decimal: Annotated[Text, Option("Files", "point|comma", "The decimal mark.")] = None
    dates: Annotated[
        Text, Option("Files", "ORDER", "day-first or month-first, for dates like 01/02/2025.")
    ] = None
    time_zone: Annotated[
        Text, Option("Files", "ZONE", "That of times with none, where others have one.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class TableOptions(FileOptions):
    """What the rows are."""

    variant: Annotated[Text, Option("Data", "COL", "The column that names the variant.")] = None
    where: Annotated[
        Text, Option("Data", "EXPR", "Keep the rows that meet an SQL condition, as 'not is_bot'.")
    ] = None
    table: Annotated[Text, Option("Data", "NAME", "The table, where the data is a database.")] = (
        None
    )
    sql: Annotated[Text, Option("Data", "QUERY", "Or else a query, whose rows are the data.")] = (
        None
    )
    trials: Annotated[
        Text, Option("Data", "COL", "The rows are totals, and this column counts their units.")
    ] = None
    totals: Annotated[
        Text, Option("Data", "running|separate", "What totals are, if they look cumulative.")
    ] = None
    unit: Annotated[
        Text,
        Option("Data", "COL|none", "Rows of one unit count once. By default, a plain user id."),
    ] = None
    combine: Annotated[
        Text, Option("Data", "sum|mean|first", "How one unit's rows make its mean or duration.")
    ] = None
    missing: Annotated[Text, Option("Data", "zero|drop", "What an empty outcome means.")] = None
    by: Annotated[Text, Option("Data", "COL", "The table holds many experiments, named here.")] = (
        None
    )
    time: Annotated[
        Text, Option("Data", "COL", "When each row happened; with --events, each assignment.")
    ] = None
    on_read: Annotated[
        Callable[[int], object] | None,
        Option(None, None, "Called with the number of rows so far, as they are read."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class DesignOptions(TableOptions):
    """How the units were assigned, how they are broken down, and which of their events count."""

    segment: Annotated[
        Sequence[str] | Text,
        Option(
            "Data", "COL", "Break the results down by this. Repeat it for more.", list[str] | None
        ),
    ] = None
    period: Annotated[
        Text,
        Option("Data", "COL|none", "When each unit came in, if shares changed. By default found."),
    ] = None
    probability: Annotated[
        Text, Option("Data", "COL", "With --period, each unit's chance of getting its variant.")
    ] = None
    cluster: Annotated[
        Text, Option("Data", "COL|none", "What was assigned, such as accounts. By default found.")
    ] = None
    cap: Annotated[
        float | Text,
        Option("Model", "QUANTILE", "Hold amounts to this quantile of sales, as 99.9%."),
    ] = None
    window: Annotated[
        timedelta | float | Text,
        Option("Events", "LENGTH", "How long after assignment events count, as 7d or 7d..14d."),
    ] = None
    before: Annotated[
        timedelta | float | Text,
        Option(
            "Events", "LENGTH", "Adjust each metric for its own value over so long before, as 14d."
        ),
    ] = None
    as_of: Annotated[
        date | float | Text,
        Option("Events", "TIME", "When they were exported. By default their latest time."),
    ] = None
    event_name: Annotated[Text, Option("Events", "COL", "The column of their names.")] = None
    event_value: Annotated[Text, Option("Events", "COL", "The column of their values.")] = None
    event_unit: Annotated[Text, Option("Events", "COL", "The column of their units.")] = None
    event_time: Annotated[Text, Option("Events", "COL", "The column of their times.")] = None
