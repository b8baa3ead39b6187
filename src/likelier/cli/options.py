"""The options that the commands share, named as the Python functions name them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

DATA, VERDICT, MODEL, EVENTS, FILES = map(
    Group.create_ordered, ("Data", "Verdict", "Model", "Events", "Files")
)
OUTPUT = Group("Output")  # with no order, so that it comes last in every command


def option(group: Group, metavar: str | None, help: str) -> Parameter:
    """An option's place and words in the help."""
    return Parameter(group=group, metavar=metavar, help=help)


SIGNED = Parameter(allow_leading_hyphen=True)  # or -1,2 would be read as an option
Format = Annotated[
    Literal["table", "json", "csv", "markdown"],
    option(OUTPUT, "FORMAT", "How to print the result."),
]


Split = Annotated[
    str | None,
    option(DATA, "SHARES", "The planned traffic, as A=90,B=10, or any. By default equal."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Shared:
    control: Annotated[
        str | None, option(DATA, "NAME", "The variant that the others are measured against.")
    ] = None
    split: Split = None
    threshold: Annotated[
        str | None,
        option(
            VERDICT,
            "AMOUNT",
            "The expected loss too small to care about: relative like the default, "
            "0.1%, or a difference in the metric like 0.0005.",
        ),
    ] = None
    max_error: Annotated[
        str | None,
        option(
            VERDICT, "CHANCE", "Stop instead when the chance of a mistake is under this, as 1%."
        ),
    ] = None
    single_look: Annotated[
        bool, option(VERDICT, None, "The size was fixed beforehand, and this is the only look.")
    ] = False
    pooling: Annotated[
        str | None,
        option(MODEL, "HOW", "none, partial, or robust, which is the default from 3 variants up."),
    ] = None
    prior: Annotated[
        list[str] | None,
        option(
            MODEL,
            "PRIOR",
            "A file from learn-prior; or [METRIC=]NUMBERS, as 3,97 for a rate near 3%, which "
            "turns pooling off.",
        ),
    ] = None
    scores: Annotated[
        str | None, option(MODEL, "SCORES", "The categories' scores, as poor=1,fair=2,good=3.")
    ] = None
    assume_model: Annotated[
        bool, option(MODEL, None, "Trust that bare totals are Poisson counts or exponential times.")
    ] = False
    classical: Annotated[
        bool, option(OUTPUT, None, "Add classical p-values and normal confidence intervals.")
    ] = False


Column = str | None
Repeated = list[str] | None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    variant: Annotated[Column, option(DATA, "COL", "The column that names the variant.")] = None
    metric: Annotated[
        Repeated,
        option(
            DATA,
            "[KIND:]COL",
            "An outcome: a rate, mean, revenue, count, duration, category or ratio:NUM/DEN. "
            "Repeat it for more; the first decides the verdict.",
        ),
    ] = None
    trials: Annotated[
        Column, option(DATA, "COL", "The rows are totals, and this column counts their units.")
    ] = None
    sd: Annotated[
        Repeated, option(DATA, "[METRIC=]COL", "The standard deviations of totals that are means.")
    ] = None
    unit: Annotated[
        Column,
        option(DATA, "COL|none", "Rows of one unit count once. By default, a plain user id."),
    ] = None
    combine: Annotated[
        str | None, option(DATA, "sum|mean|first", "How one unit's rows make its mean or duration.")
    ] = None
    missing: Annotated[str | None, option(DATA, "zero|drop", "What an empty outcome means.")] = None
    by: Annotated[Column, option(DATA, "COL", "The table holds many experiments, named here.")] = (
        None
    )
    totals: Annotated[
        str | None, option(DATA, "running|separate", "What totals are, if they look cumulative.")
    ] = None
    time: Annotated[
        Column, option(DATA, "COL", "When each row happened; with --events, each assignment.")
    ] = None
    sheet: Annotated[str | None, option(FILES, "NAME", "The workbook's sheet.")] = None
    encoding: Annotated[str | None, option(FILES, "NAME", "As windows-1250.")] = None
    separator: Annotated[str | None, option(FILES, "SIGN|tab", "What stands between cells.")] = None
    decimal: Annotated[str | None, option(FILES, "point|comma", "The decimal mark.")] = None
    dates: Annotated[
        str | None, option(FILES, "ORDER", "day-first or month-first, for dates like 01/02/2025.")
    ] = None
    time_zone: Annotated[
        str | None, option(FILES, "ZONE", "That of times with none, where others have one.")
    ] = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Logged:
    events: Annotated[
        Repeated,
        option(
            EVENTS,
            "FILE",
            "What units did. FILE then holds assignments, and a metric names an event.",
        ),
    ] = None
    window: Annotated[
        str | None, option(EVENTS, "LENGTH", "How long after assignment events count, as 7d.")
    ] = None
    as_of: Annotated[
        str | None, option(EVENTS, "TIME", "When they were exported. By default their latest time.")
    ] = None
    event_name: Annotated[Column, option(EVENTS, "COL", "The column of their names.")] = None
    event_value: Annotated[Column, option(EVENTS, "COL", "The column of their values.")] = None
    event_unit: Annotated[Column, option(EVENTS, "COL", "The column of their units.")] = None
    event_time: Annotated[Column, option(EVENTS, "COL", "The column of their times.")] = None
