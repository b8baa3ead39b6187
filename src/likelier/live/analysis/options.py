"""An experiment's settings, as the options of `analyze`: in Python, in TOML and as a command."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import tomli_w

from likelier.analysis.options import AnalyzeOptions
from likelier.analysis.reading import read
from likelier.analysis.study import Study
from likelier.data.breakdown import Breakdown
from likelier.data.request import Declared
from likelier.errors import InputError
from likelier.live.analysis.cutting import STRATA, cut, interruptions
from likelier.live.analysis.facts import Facts
from likelier.live.catalog import as_datetime
from likelier.live.snapshot import Snapshot
from likelier.metrics import Metric
from likelier.report.exports import inert

_OF_EVENTS = {
    "unit": "unit",
    "time": "assigned_at",
    "event_name": "event",
    "event_value": "value",
    "event_time": "time",
}


def options_of(snapshot: Snapshot) -> dict[str, Any]:
    """Those for its tables of assignments and events."""
    design, settings, metrics = snapshot.design, snapshot.design.settings, _metrics(snapshot)
    return {
        **_of_any_table(snapshot),
        **_OF_EVENTS,
        "as_of": as_datetime(snapshot.end).isoformat(),
        "metric": {x: own for x, own in metrics.items() if x not in design.guardrails},
        "guardrail": {name: metrics[name] for name in design.guardrails},
        "window": settings.window,
        "before": settings.before,
    }


def _metrics(snapshot: Snapshot) -> dict[str, Metric]:
    """Each with a filter for the units whose window was cut short, if there can be such."""
    metrics = dict(snapshot.design.metrics)
    for name, column in interruptions(snapshot).items():
        own = f"({metrics[name].where}) and " if metrics[name].where else ""
        metrics[name] = replace(metrics[name], where=f"{own}{column} = 0")
    return metrics


@contextmanager
def studied(snapshot: Snapshot, facts: Facts, **options: object) -> Iterator[Study]:
    """The experiment with its design read, less what its gaps cut."""
    given = options_of(snapshot) | options
    with broken_down(snapshot, cut(snapshot, facts), given) as (breakdown, parsed):
        yield Study(breakdown, [], parsed)


@contextmanager
def broken_down(
    snapshot: Snapshot, facts: Facts, options: dict[str, Any]
) -> Iterator[tuple[Breakdown, AnalyzeOptions]]:
    """The facts' sums."""
    parsed = AnalyzeOptions(**options, events=facts.events)
    with read(
        facts.assigned, parsed, Declared(snapshot.design.variants, snapshot.design.events)
    ) as found:
        if isinstance(breakdown := found.experiments[""], InputError):
            raise breakdown
        yield breakdown, parsed


def team_file(snapshot: Snapshot) -> str:
    """The options for an export's tables, as TOML."""
    options = _as_exported(options_of(snapshot))
    metrics = {name: _keys(own) for name, own in _metrics(snapshot).items()}
    options |= {key: [*options[key]] for key in ("metric", "guardrail")}
    return tomli_w.dumps(
        {x: y for x, y in options.items() if y not in (None, [])} | {"metrics": metrics}
    )


def command(snapshot: Snapshot, segments: list[str]) -> str:
    """The command that gives the result from an export: of units alone, where those say enough."""
    design, key = snapshot.design, snapshot.live.key
    options: dict[str, Any] = {"events": f"{key}-events.csv", "config": f"{key}.toml"}
    # The units' file has no values for open windows, in which harm counts.
    is_open = design.settings.window and design.guardrails
    is_plain = not (design.settings.metrics or design.settings.before or is_open)
    if is_plain and all(metric.kind != "quantile" for metric in design.metrics.values()):
        spelled = {name: f"{own.kind}:{name}" for name, own in design.metrics.items()}
        options = _as_exported(_of_any_table(snapshot)) | {
            "unit": "none",
            "missing": "drop",
            "metric": [x for name, x in spelled.items() if name not in design.guardrails],
            "guardrail": [spelled[name] for name in design.guardrails],
        }
    words = (
        f"--{option.replace('_', '-')}={value}"
        for option, given in (options | {"segment": segments}).items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None
    )
    return shlex.join(["likelier", "analyze", f"{key}.csv", *words])


def _of_any_table(snapshot: Snapshot) -> dict[str, Any]:
    design, split = snapshot.design, snapshot.split
    traffic: dict[str, Any] = {"period": "period", "probability": "probability"}
    if snapshot.has_own_strata:
        traffic = STRATA
    elif split:
        traffic = {"period": "none", "split": dict(zip(design.variants, split, strict=True))}
    return {
        "variant": "variant",
        "control": design.variants[0],
        "cluster": "none",
        **traffic,
        "lower_is_better": design.lower_is_better,
        "higher_is_better": design.higher_is_better,
        "cap": design.settings.cap,
        **design.verdict,
    }


def _as_exported(options: dict[str, Any]) -> dict[str, Any]:
    """With the variants' names as an export writes them, and the split as text."""
    shares = options.get("split", {})
    split = ",".join(f"{inert(name)}={share:.12g}" for name, share in shares.items())
    if split.count(",") >= len(shares) > 0:  # a name with a comma cannot be written in a split
        split = "any"
    is_equal = len(set(shares.values())) < 2
    return options | {"control": inert(options["control"]), "split": None if is_equal else split}


def _keys(metric: Metric) -> dict[str, Any]:
    stated = {x.name: getattr(metric, x.name) for x in fields(metric)}
    return {"kind": metric.kind} | {key: value for key, value in stated.items() if value}
