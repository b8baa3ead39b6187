"""The analysis names options of the command line. The service's users have other controls."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from likelier.analysis.result import Result, Results
from likelier.live.settings import Settings

_OPTION = re.compile(r"(?<![\w'\"“-])--([a-z]+(?:-[a-z]+)*)")
# A split that is broken in the service cannot be explained by stating another.
_SETTINGS = {f"--{x.replace('_', '-')}": x for x in Settings.__struct_fields__ if x != "split"}


def reworded(message: str, controls: Mapping[str, str]) -> str:
    """A message with the controls that stand for its options, less the advice that none can follow.

    >>> reworded("It is empty. Add --missing zero. Or use --sd.", {"--missing zero": "“Zero”"})
    'It is empty. Choose “Zero”.'
    """
    for option in sorted(controls, key=len, reverse=True):
        if option in message:
            pattern = rf"(?<![\w“-]){re.escape(option)}(?![\w-])"
            message = re.sub(pattern, controls[option].replace("\\", r"\\"), message)
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z])", message.replace("” “", "” and “"))
    kept = [_OPTION.sub(r"\1", first), *(x for x in others if not _OPTION.search(x))]
    text = re.sub(r"\b(add|use|write)(?= “)", "choose", " ".join(kept))
    return re.sub(r"\b(Add|Use)(?= “)", "Choose", text)


def as_settings(message: str) -> str:
    """A message for the API, which has settings."""
    return reworded(message, _SETTINGS)


def in_words(record: Any, reword: Callable[[str], str]) -> Any:
    """A result, or several, with every message reworded."""
    if isinstance(record, Results):
        return type(record)([in_words(each, reword) for each in record])
    if not isinstance(record, Result):
        return record
    return replace(
        record,
        verdict=replace(record.verdict, summary=reword(record.verdict.summary)),
        checks=[replace(x, message=reword(x.message)) for x in record.checks],
        no_history=reword(record.no_history),
    )
