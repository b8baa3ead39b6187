"""The Python that gives a result again."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from datetime import timedelta
from typing import Any

from likelier.analysis.priors.learnt import LearntPrior
from likelier.metrics import Metric
from likelier.passwords import without_secrets
from likelier.report.page import printable


def in_python(function: Callable[..., object], arguments: Mapping[str, object]) -> str:
    """The call, less the arguments that were left as they are."""
    lines = [
        printable(f"    {name}={_literal(given)},")
        for name, parameter in inspect.signature(function).parameters.items()
        if (given := arguments.get(name, parameter.default)) is not parameter.default
    ]
    return "\n".join([f"lk.{function.__name__}(", *lines, ")"])


def _literal(given: Any) -> str:
    """Python that gives the value again."""
    if isinstance(given, os.PathLike) or hasattr(given, "tolist"):
        return _literal(os.fspath(given) if isinstance(given, os.PathLike) else given.tolist())
    if isinstance(given, Mapping):
        return "{" + ", ".join(f"{_literal(x)}: {_literal(y)}" for x, y in given.items()) + "}"
    if isinstance(given, list | tuple):
        inside = ", ".join(map(_literal, given))
        return f"({inside})" if isinstance(given, tuple) and len(given) > 1 else f"[{inside}]"
    if isinstance(given, str):
        return repr(without_secrets(given))
    if isinstance(given, Metric):
        return _metric(given)
    if isinstance(given, timedelta):
        return repr(f"{given.total_seconds():f}s")
    if isinstance(given, LearntPrior):
        return "your_learnt_prior"
    is_ours = type(given).__module__.startswith("likelier")
    return "your_table" if given is ... else f"{'lk.' * is_ours}{given!r}"


def _metric(metric: Metric) -> str:
    stated = []
    for each in fields(metric):
        own = getattr(metric, each.name)
        if each.name == "events" and not isinstance(own, str | os.PathLike | list | None):
            own = ...
        if own != each.default:
            stated.append(f"{each.name}={_literal(own)}")
    return f"lk.{type(metric).__name__}({', '.join(stated)})"
