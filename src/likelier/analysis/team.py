"""A team's file: the options of `analyze`, and metrics that are defined once."""

import inspect
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import fields
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from likelier.analysis.metric_options import metrics_meant
from likelier.analysis.options import AnalyzeOptions, VerdictOptions, per_metric, per_metric_pairs
from likelier.data.cells.times import parse_span
from likelier.data.request import Request, cap_quantile
from likelier.errors import InputError
from likelier.files import AnyPath
from likelier.metrics import KINDS, Metric
from likelier.metrics.parsing import Unstated, kind_named, parse_metrics
from likelier.options import option_of
from likelier.validation import check_choice, find_name, words_of

_MOST_BYTES = 2**20
_RIVALS = ({"threshold", "max_error"}, {"table", "sql"}, {"metric", "metrics"})
_OF_THE_COMMAND = {"format": str, "report": str}
_PLAIN = {bool: "true or false", int: "a whole number", str: "text in quotes"}
_TEXTS = (
    "value",
    "event",
    "where",
    "better",
    "denominator",
    "sd",
    "covariate",
    "missing",
    "combine",
)


class Team:
    """The file's `options`, and the `metrics` that it defines."""

    def __init__(self, path: AnyPath) -> None:
        self._path = Path(path).expanduser()
        try:
            with self._path.open(encoding="utf-8-sig") as file:
                self._text = file.read(_MOST_BYTES + 1)
            if len(self._text) > _MOST_BYTES:
                raise InputError("it is over 1 MB, which is the limit")
            content = tomllib.loads(self._text)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"Cannot read {path} as TOML in UTF-8: {error}.") from None
        defined = content.pop("metrics", {})
        with self._at("metrics"):
            if not (
                isinstance(defined, dict) and all(isinstance(x, dict) for x in defined.values())
            ):
                raise InputError(
                    "Each metric is a table, as [metrics.name]. To choose some, use metric."
                )
        self.options = dict(self._option(key, value) for key, value in content.items())
        self.metrics = {name: self._metric(name, own) for name, own in defined.items()}
        for key in ("metric", "guardrail"):
            with self._at(key):
                self._chosen(self.options.get(key))

    def under(self, given: dict[str, Any]) -> dict[str, Any]:
        """The file's options where none is given, with its metrics in place of their names."""
        given = {key: value for key, value in given.items() if value is not None}
        overridden = {x for rivals in _RIVALS if rivals & given.keys() for x in rivals}
        options = {
            x: y for x, y in self.options.items() if x not in {*overridden, *_OF_THE_COMMAND}
        }
        options |= given
        guardrails = self._chosen(options.pop("guardrail", None))
        metrics = self._chosen(options.pop("metrics", None) or options.pop("metric", None))
        metrics = metrics or {x: own for x, own in self.metrics.items() if x not in guardrails}
        if "guardrail" not in given and overridden & {"metric"}:
            guardrails.pop(next(iter(metrics), ""), None)
        if metrics and given.keys() & {"metric", "metrics", "guardrail"}:
            first = next(iter(self._chosen(self.options.get("metric")) or self.metrics or metrics))
            for key in (x for x in _PER_METRIC if x in options and x not in given):
                options[key] = _of_those_in_use(key, options[key], metrics | guardrails, first)
        return options | {"metric": metrics or None, "guardrail": guardrails or None}

    def _chosen(self, wanted: Any) -> dict[str, Metric]:
        """Metrics by name. One that the file does not define is a column, or an event."""
        chosen = {}
        for name, metric in parse_metrics(wanted).items():
            defined = None if metric.kind else self._defined_as(metric.column)
            own = defined if defined and name == metric.name else name
            chosen[own] = self.metrics[defined] if defined else metric
        return chosen

    def _defined_as(self, wanted: str) -> str | None:
        forms: dict[str, str] = {words_of(name): name for name in self.metrics} | {
            x: x for x in self.metrics
        }
        if found := forms.get(wanted) or forms.get(words_of(wanted)):
            return found
        if near := get_close_matches(wanted, self.metrics, 1, 0.9):
            raise InputError(
                f"There is no metric {wanted!r}. Did you mean {near[0]!r}? For a column or an "
                f"event of that name, give its kind, as rate:{wanted}."
            )
        return None

    def _option(self, written: str, value: Any) -> tuple[str, Any]:
        with self._at(written):
            key = find_name(written, [*_OPTIONS], "option")
            _check_type(key, value, _OPTIONS[key])
            if key in ("events", "report", "prior"):
                value = self._beside(value)
            if key == "format":
                check_choice(key, value, "table", "json", "csv", "markdown")
            elif key in ("where", "window", "cap"):
                _check_setting(key, value)
            elif key in {each.name for each in fields(VerdictOptions)}:
                VerdictOptions(**{key: value})
            elif key in ("missing", "combine", "decimal", "dates", "separator", "encoding"):
                Request(**{key: value})
        return key, Path(value) if key == "report" else value

    def _metric(self, name: str, written: dict[str, Any]) -> Metric:
        located = {x: self._beside(own) if x == "events" else own for x, own in written.items()}
        return defined_metric(name, located, partial(self._at, metric=name))

    def _beside(self, value: Any) -> Any:
        """A path counts from the file's own folder. Beside a database, it may be a table's name."""
        if isinstance(value, list):
            return [*map(self._beside, value)]
        if not isinstance(value, str) or not re.search(
            r"\.(?=[a-z])(csv|tsv|txt|gz|parquet|json\w*|ndjson|xls\w*|html?)$|/$",
            value,
            re.IGNORECASE,
        ):
            return value
        return os.fspath(self._path.parent / Path(value).expanduser())

    @contextmanager
    def _at(self, key: str | None, metric: str | None = None) -> Iterator[None]:
        """Say where in the file a fault is."""
        try:
            yield
        except InputError as error:
            start = 0
            for word in filter(
                None,
                (
                    metric and rf"metrics\.[\"']?{re.escape(metric)}\b",
                    key and rf"^\W*{re.escape(key)}\W*=",
                ),
            ):
                match = re.compile(word, re.MULTILINE).search(self._text, start)
                start = match.end() if match else start
            line, of = (
                self._text.count("\n", 0, start) + 1,
                f", in the metric {metric!r}" if metric else "",
            )
            raise InputError(f"{self._path}, line {line}{of}: {error}") from None


def defined_metric(
    name: str,
    written: Mapping[str, Any],
    at: Callable[[str | None], AbstractContextManager[object]] = nullcontext,
) -> Metric:
    """The metric of one table of keys. `at` may add a key's place to an error."""
    with at("kind"):
        word = str(written.get("kind", "")).strip().lower()
        found = kind_named(word) if word else (Unstated, {})
        kind, implied = found or (KINDS[find_name(word, KINDS, "kind")], {})
    settings = {}
    for key, value in written.items():
        with at(key):
            own = find_name(key, ["kind", *inspect.signature(kind).parameters], "key")
            _check_type(own, value, str if own in _TEXTS else object)
            _check_setting(own, value)
            settings[own] = value
    settings.pop("kind", None)
    with at(None):
        value = settings.pop("value", "" if settings.keys() & {"event", "events"} else name)
        return kind.parse(value, **implied | settings)


def _declared_types() -> dict[str, object]:
    """Each option's type, where that is one plain type."""
    types: dict[str, object] = {}
    for name, parameter in inspect.signature(AnalyzeOptions).parameters.items():
        if (option := option_of(parameter)) and option.group and name != "config":
            declared = get_args(parameter.annotation)[0]
            own = [x for x in get_args(declared) or [declared] if x is not NoneType]
            types[name] = own[0] if len(own) == 1 else object
    return types | _OF_THE_COMMAND


_OPTIONS = _declared_types()
_PER_METRIC = ("lower_is_better", "higher_is_better", "covariate", "sd", "precision")


def _check_type(key: str, value: object, wanted: object) -> None:
    if wanted in _PLAIN and type(value) is not wanted:
        raise InputError(f"{key} takes {_PLAIN[wanted]}, not {value!r}.")
    is_name = key in ("metric", "guardrail", "segment", "covariates", "events")
    if (
        is_name
        or key in ("covariate", "sd")
        or (key.endswith("better") and type(value) is not bool)
    ):
        each = [*value.values()] if isinstance(value, dict) and not is_name else [value]
        names = (x for own in each for x in (own if isinstance(own, list) else [own]))
        if not all(isinstance(name, str) for name in names):
            raise InputError(f'{key} takes a name, or a list like ["a", "b"], not {value!r}.')


def _check_setting(key: str, value: Any) -> None:
    """What would be refused later is refused here, where its line is known."""
    if key == "where":
        from likelier.data.expressions.parsing import parse  # noqa: PLC0415 - it is slow to import

        parse(value)
    elif key == "window" and value != "none":
        parse_span(value)
    elif key == "cap":
        cap_quantile(value)
    elif key == "margin":
        VerdictOptions().margin_of(value)


def _of_those_in_use(key: str, given: Any, metrics: dict[str, Metric], first: str) -> Any:
    """What the file says of the metrics that are in use. What names none is of its `first`."""

    def is_used(name: str) -> bool:
        with suppress(InputError):
            return bool(metrics_meant(metrics, name))
        return False

    if isinstance(given, bool):
        return given
    if key.endswith("is_better"):
        return [*filter(is_used, [given] if isinstance(given, str) else given)]
    pairs = per_metric_pairs(given) if key == "covariate" else per_metric(given).items()
    return [f"{name or first}={value}" for name, value in pairs if is_used(name or first)]
