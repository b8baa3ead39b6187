"""The table of statuses, which both a verdict and a plan go by.

It keeps two questions apart: is it safe to stop, and has a win been proven?
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from likelier.analysis.result import Reason, Status


class Standing(NamedTuple):
    """What holds of one variant; or, as arrays, of the leaders of many simulated tests."""

    is_proven_best: Any  # better than every other
    is_proven: Any  # better than the control
    is_safe: Any  # its risk is under the user's limit


class Rule(NamedTuple):
    """A status, and when a variant has earned it."""

    status: Status
    reason: Reason
    holds: Callable[[Standing], Any]
    prefers_control: bool = False  # where several have earned it; else the least expected loss


# The first rule that any variant meets gives the verdict. With none, the test goes on.
RULES = (
    Rule("winner", "proven", lambda variant: variant.is_proven_best),
    Rule("winner", "proven", lambda variant: variant.is_proven & variant.is_safe),
    Rule("leader", "proven", lambda variant: variant.is_proven),
    Rule("safe", "low_risk", lambda variant: variant.is_safe, prefers_control=True),
)
