"""The console's answer from a file: its columns, the guesses among them, and the verdict."""

import shlex
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from likelier.api.analysis import Result, Results, analyze
from likelier.data.guess import guess_columns
from likelier.data.options import TableOptions
from likelier.data.sources import Sources, column_names
from likelier.data.sources.databases import is_database
from likelier.errors import InputError, UnclearColumnsError
from likelier.live import questions
from likelier.live.analysis.answers import shown
from likelier.live.forms import DIRECTIONS, KINDS, Field, Values, controls
from likelier.live.questions import Reply
from likelier.live.wording import reworded
from likelier.metrics import KINDS as METRICS
from likelier.metrics import Metric
from likelier.metrics.parsing import Unstated

_OF_FILES = ("sheet", "encoding", "separator", "decimal", "dates")
_PLAIN = ("variant", "control", "trials", "missing", "segment", "unit", "combine", "totals", "by")
_OF_DESIGN = ("time", "period", "cluster", "cap")
_ONE_FILE = "Put all the variants in one file, with a column that names them, or a sheet for each."


def of_file(path: Path, name: str, sent: Values, is_download: bool) -> Reply:
    """The verdict or what stands in its way, with the fields for this file and their values."""
    typed = _still_meant(sent)
    values, columns, sheets, variants = dict(typed), list[str](), list[str](), list[str]()
    result, message = None, ""
    try:
        if is_database(str(path)):
            raise InputError(f"{path} is a database. Export its table as CSV first.")
        with ExitStack() as files:
            options = TableOptions(**{x: values.get(x) or None for x in _OF_FILES})  # type: ignore[arg-type]
            whole = Sources(path, replace(options, sheet=None), files).main
            sheets = [x.sheet for x in whole if x.sheet] if isinstance(whole, list) else []
            source = Sources(path, options, files).main if options.sheet else whole
            columns = column_names(source)
            if not (values.get("variant") or values.get("metric")):
                with suppress(InputError):
                    values |= _as_values(guess_columns(source, {"by"}, []).options, columns)
        result = _analysed(path, typed)
        if not isinstance(result, list):
            variants, values["control"] = (
                [x.name for x in result.metrics[0].variants],
                str(result.control),
            )
    except UnclearColumnsError as error:
        values |= _as_values(error.options, columns)
        cause = error.cause.partition(" The columns are")[0]
        message = f"{cause} Check “Variant” and “Outcome” below, and go on."
    except InputError as error:
        message = f"{error} {_ONE_FILE}" if "at least two variants" in str(error) else str(error)
    fields = questions.of_file(columns, sheets, variants, values)
    words = _words(fields, values) | {str(path): name}
    reply = shown(result, words, is_download) if result else Reply(error=reworded(message, words))
    values |= {f"was_{x}": values.get(x, "") for x in ("sheet", "variant")}
    return replace(reply, fields=fields, values=values)


def _still_meant(sent: Values) -> dict[str, str]:
    """The choices, less those that were for another sheet, or for another column's variants."""
    is_new = {
        x: sent.get(x, "") != sent.get(f"was_{x}", sent.get(x, "")) for x in ("sheet", "variant")
    }
    if is_new["sheet"]:
        return {name: sent[name] for name in _OF_FILES if name in sent}
    return {x: y for x, y in sent.items() if not (is_new["variant"] and x == "control")}


def _analysed(path: Path, typed: Values) -> Result | Results:
    """A direction or a kind that is chosen holds for an outcome that is found, too."""
    if not typed.get("metric") and (typed.get("better") or typed.get("kind")):
        found = _analysed(path, {**typed, "better": "", "kind": ""})
        metric = next(
            x for x in (found if isinstance(found, list) else [found]) if x.metrics
        ).metrics[0]
        typed = {**typed, "metric": metric.name, "kind": typed.get("kind") or metric.kind}
    result: Result | Results = analyze(path, history=True, **_options(typed))
    return result


def _as_values(options: list[str], columns: list[str]) -> dict[str, str]:
    """The guesses, as the form has them. A direction is never one."""
    words = [part for x in options for part in (x.split("=", 1) if x.startswith("--") else [x])]
    given = {x.removeprefix("--"): y for x, y in zip(words[::2], words[1::2], strict=True)}
    if given.get("metric", "").startswith("revenue:") and given["metric"] not in columns:
        given["kind"], _, given["metric"] = given["metric"].partition(":")
    return {x: y for x, y in given.items() if x == "kind" or (y in columns and "better" not in x)}


def _options(values: Values) -> dict[str, Any]:
    options: dict[str, Any] = {x: values.get(x) or None for x in (*_OF_FILES, *_PLAIN, *_OF_DESIGN)}
    return options | {
        "split": questions.split_of(values),
        "metric": _metric(values.get("metric"), values.get("kind"), values.get("better")),
        "guardrail": _metric(values.get("guardrail"), None, values.get("guardrail_better")),
    }


def _metric(column: str | None, kind: str | None, better: str | None) -> Metric | None:
    sort = METRICS[kind] if kind and kind in KINDS else Unstated
    return sort(column, better=better or None) if column else None


def _words(fields: list[Field], values: Values) -> dict[str, str]:
    words, labels = controls(fields) | questions.SPLIT_WORDS, {x.name: x.label for x in fields}
    for name, direction in (("guardrail", "guardrail_better"), ("metric", "better")):
        column = shlex.quote(values.get(name, ""))
        for way, choice in DIRECTIONS.items():
            words[f"--{way}-is-better {column}"] = f"“{labels.get(direction)}: {choice}”"
    revenue = shlex.quote(f"revenue:{values.get('metric')}")
    words[f"--metric {revenue}"] = f"“Outcome: {values.get('metric')}”"
    for column in ("COLUMN", shlex.quote(values.get("metric", ""))):
        words[f"mean:{column}"] = f"“{labels.get('kind')}: {KINDS['mean']}”"
    return words
