"""A verdict in a few words, for the top of a page or a row of a list."""

from likelier.analysis.result import WAITING, Result
from likelier.report.page import printable

_ACTIONS = {"winner": "Ship", "leader": "Switch to", "safe": "Choose"}


def headline(result: Result) -> str:
    """What to do, such as "Ship B"."""
    verdict = result.verdict
    if verdict.choice is not None:
        if verdict.choice == result.control:
            name = "the control" if verdict.choice.lower() == "control" else verdict.choice
            return f"Keep {printable(name)}"
        action = "Ship" if verdict.reason == "no_worse" else _ACTIONS[verdict.status]
        return f"{action} {printable(verdict.choice)}"
    if verdict.reason == "question":
        return "A question comes first"
    if verdict.reason == "segments_differ":
        return "Keep choosing by segment"
    if verdict.status == "invalid":
        return "Do not act on this test"
    return "Keep the test running" if verdict.reason in WAITING else "There is no verdict"
