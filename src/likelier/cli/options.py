"""The options that the commands share, named as the Python functions name them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

DATA, VERDICT, MODEL, OUTPUT = map(Group.create_ordered, ("Data", "Verdict", "Model", "Output"))


def option(group: Group, metavar: str | None, help: str) -> Parameter:
    """An option's place and words in the help."""
    return Parameter(group=group, metavar=metavar, help=help)


Format = Annotated[
    Literal["table", "json", "csv", "markdown"],
    option(OUTPUT, "FORMAT", "How to print the result."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Shared:
    control: Annotated[
        str | None, option(DATA, "NAME", "The variant that the others are measured against.")
    ] = None
    split: Annotated[
        str | None,
        option(DATA, "SHARES", "The planned traffic, as A=90,B=10, or any. By default equal."),
    ] = None
    threshold: Annotated[
        str | None,
        option(
            VERDICT,
            "AMOUNT",
            "The expected loss too small to care about: a share of the rate like the default, "
            "0.1%, or a difference in it like 0.0005.",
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
        option(MODEL, "none|partial", "Draw the estimates together. By default, from 3 variants."),
    ] = None
    prior: Annotated[
        str | None,
        option(
            MODEL, "A,B", "A Beta prior for each rate, as 3,97 for about 3%. Turns pooling off."
        ),
    ] = None
    classical: Annotated[
        bool, option(OUTPUT, None, "Add chi-square p-values and normal confidence intervals.")
    ] = False

    def keywords(self) -> dict[str, Any]:
        return vars(self)
