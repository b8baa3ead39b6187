"""What the data show of an experiment's design, and where they allow a second reading."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from likelier.analysis.result import Check
from likelier.data.groups import View


class Doubt(NamedTuple):
    """Another reading, and what to ask if it leads to another verdict."""

    question: Check
    changes: Mapping[str, object]  # to the view
    flipped: frozenset[str] = frozenset()  # metrics that it takes the other way round
    metric: str | None = None  # if it is of one alone


@dataclass
class Found:
    """Each step of reading the design adds to this."""

    view: View = field(default_factory=View)
    checks: list[Check] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    selected: set[str] = field(default_factory=set)  # metrics whose filter is of an outcome
