"""What the console asks for an answer with no set-up, and what comes back."""

from dataclasses import dataclass, field

from likelier.analysis.result import Check
from likelier.errors import InputError
from likelier.live.forms import DIRECTIONS, KINDS, Field, Values
from likelier.report.page import Cover

MOST_ROWS = 30
ROW = ("name", "visitors", "conversions")


@dataclass
class Reply:
    """An answer, or the `error` in its way. For a file, it has the fields to ask with too."""

    html: str = ""
    cover: Cover | None = None
    error: str = ""
    question: str = ""  # that holds up the verdict
    cautions: list[Check] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    values: Values = field(default_factory=dict)


_SPLITS = {"": "Equally", "stated": "In the shares given", "any": "Unevenly, on purpose"}
_SPLIT = [
    Field("split", "Traffic was split", choices=_SPLITS),
    Field("shares", "Shares", "If you know them, as A=90, B=10."),
]
SPLIT_WORDS = {"--split NAME=SHARE,...": "“Traffic was split: In the shares given”"}
_BETTER = Field("better", "Direction", choices=DIRECTIONS)

OF_COUNTS = [
    _BETTER,
    Field("impact", "Future visitors", "Optional: says what the choice is worth over so many."),
    *_SPLIT,
]
OF_PLAN = [
    Field(
        "baseline", "Today's rate, in %", "The share of visitors who convert now.", is_required=True
    ),
    Field("lift", "Smallest change that matters, in %", "10 takes 3% to 3.3%.", is_required=True),
    Field("daily_units", "Visitors a day", "New ones, over all variants.", is_required=True),
    Field("variants", "Variants", "With the control.", is_required=True),
    _BETTER,
]
FIRST_OF_FILE = ("sheet", "variant", "metric", "kind", "better", "control")


def rows_of(values: Values) -> int:
    """How many variants' rows the form of counts has."""
    return max(sum(f"name{row}" in values for row in range(MOST_ROWS)), 2)


def split_of(values: Values) -> str | None:
    """The planned split, as the analysis takes it."""
    shares = ",".join(
        x.strip() for x in values.get("shares", "").replace("%", "").split(",")
    ).strip()
    if values.get("split") == "stated" and not shares:
        raise InputError("Give the “Shares”, as A=90, B=10.")
    return "any" if values.get("split") == "any" else shares or None


def of_file(
    columns: list[str], sheets: list[str], variants: list[str], values: Values
) -> list[Field]:
    """The choices that a file with these columns leaves."""

    def among(name: str, label: str, first: str, names: list[str] = columns, **more: str) -> Field:
        chosen = [own] if (own := values.get(name)) and not names else []
        return Field(name, label, choices={"": first} | {x: x for x in [*names, *chosen]} | more)

    def either(
        name: str, label: str, choices: dict[str, str], first: str = "Ask if it matters"
    ) -> Field:
        return Field(name, label, choices={"": first} | choices)

    found, nothing = "As the data suggests", "None"
    of_text = [among("sheet", "Sheet", found, sheets)] if sheets or values.get("sheet") else []
    of_text += [
        either("decimal", "Decimal mark", {"point": "Point", "comma": "Comma"}),
        either("dates", "Dates", {"day-first": "Day first", "month-first": "Month first"}),
        Field("encoding", "Encoding", "If letters look wrong, as windows-1250."),
        Field("separator", "Separator", "What stands between cells, if it is unusual."),
    ]
    if not columns:
        return of_text
    combinations = {"sum": "Add them", "mean": "Average them", "first": "Take the first"}
    return [
        among(
            "variant",
            "Variant",
            found,
            columns,
            **({"sheet": "Each sheet is one"} if sheets else {}),
        ),
        among("metric", "Outcome", found),
        either("kind", "It measures", KINDS, found),
        either("better", "Direction", DIRECTIONS),
        among("control", "Control", found, variants),
        either("missing", "Empty cells", {"zero": "Count as zero", "drop": "Leave out"}),
        *_SPLIT,
        among("guardrail", "Guardrail", nothing),
        either("guardrail_better", "Guardrail's direction", DIRECTIONS),
        among("segment", "Segments", nothing),
        among("trials", "Visitors in each row", "One"),
        either("totals", "Totals", {"separate": "Each row's own", "running": "Running totals"}),
        among("unit", "Visitor's id", found, none="Each row is a visitor"),
        either("combine", "A visitor's several rows", combinations),
        among("time", "Date", found),
        among("period", "Compare within", found, none="The whole test"),
        among("cluster", "Assigned together", found, none="No, one by one"),
        among("by", "Experiment", "The file holds one"),
        either("cap", "Largest amounts", {"99.9%": "Hold to the top 0.1%"}, "As they are"),
        *of_text,
    ]
