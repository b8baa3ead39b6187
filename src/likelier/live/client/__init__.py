"""The service's client for Python applications. It needs none of the server's packages."""

import json
import math
import os
import uuid
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from numbers import Real
from typing import Any, Self, TypeVar

import msgspec
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider import AbstractProvider, Metadata

from likelier.errors import InputError
from likelier.live.client.link import Link, log_failure
from likelier.live.messages import Alias, Flag, Reported, Shown

Default = TypeVar("Default")
Message = TypeVar("Message")

MOST_KNOWN = 100_000  # pairs of experiment and unit, that are remembered for an outage


class Client(AbstractProvider):
    """Gives units their variants, and tracks their events. It is an OpenFeature provider too.

    Once it is made, no call raises, and none but `close` waits for over `timeout` seconds.
    """

    def __init__(self, url: str, token: str, timeout: float = 0.2) -> None:
        if not (url.startswith(("http://", "https://")) and token and timeout > 0):
            raise InputError("Give a URL like http://host:8000, a token, and a timeout above 0.")
        super().__init__()
        self._own_link = Link(url.rstrip("/"), token.strip(), timeout, shipped={})
        self._known: OrderedDict[tuple[str, str], Flag] = OrderedDict()

    def variant(
        self,
        experiment: str,
        unit: object,
        default: Default,
        attributes: Mapping[str, Any] | None = None,
    ) -> str | Default:
        """The name of the unit's variant. A unit that gets the `default` is not enrolled."""
        flag = self._shown(experiment, unit, attributes)
        return flag.variant if flag else default

    def value(
        self,
        experiment: str,
        unit: object,
        default: Any,
        attributes: Mapping[str, Any] | None = None,
    ) -> Any:
        """The same, but the variant's value."""
        flag = self._shown(experiment, unit, attributes)
        return _copied(flag.value) if flag else default

    def track(self, unit: Any, metric: Any = None, value: Any = 1, id: object = None) -> None:
        """Queue an event. One with an `id` counts once, however often it is tracked."""
        try:
            if isinstance(metric, EvaluationContext):  # as OpenFeature calls it
                unit, metric, value = metric.targeting_key, unit, getattr(value, "value", None)
            amount = 1.0 if value is None else float(value)
            label = uuid.uuid4().hex if id is None else str(id)
            event = {"unit": _id(unit), "metric": metric, "value": amount, "id": label}
            self._link.send(_checked(event, Reported))
        except Exception as error:
            log_failure("An event was not tracked", error)

    def alias(self, unit: object, same_as: object) -> None:
        """Take two ids as one unit, as at a login."""
        try:
            self._link.send(_checked({"unit": _id(unit), "same_as": _id(same_as)}, Alias))
            self._link.wait_until_sent()  # so that the new id's next variant is the old one's
        except Exception as error:
            log_failure("An alias was not sent", error)

    def close(self, wait: float = 5) -> int:
        """Send what is queued, for at most so many seconds, and return how many calls are lost."""
        return self._link.close(wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _link(self) -> Link:
        """A forked process gets its own connections and thread, and leaves its parent's queue."""
        if self._own_link.process != os.getpid():
            self._own_link = self._own_link.forked()
        return self._own_link

    def _shown(
        self,
        experiment: str,
        unit: object,
        attributes: Mapping[str, Any] | None,
        is_usable: Callable[[Flag], bool] = lambda _: True,
    ) -> Flag | None:
        """The flag to show. It is reported afterwards, so a late answer enrols nobody."""
        try:
            plain = {x: y for x, y in (attributes or {}).items() if _is_attribute(y)}
            asked = {"experiment": experiment, "unit": _id(unit), "attributes": plain}
            link, visit = self._link, _checked(asked, Shown)
            if (seen := link.preview(visit)) is None:
                return link.shipped.get(experiment) or self._known.get(
                    (experiment, str(visit.unit))
                )
            if not is_usable(seen.flags[-1]):
                return seen.flags[-1]
            return [self._reported(flag, visit, seen.time) for flag in seen.flags][-1]
        except Exception as error:
            log_failure(f"{experiment!r} gave its default", error)
            return None

    def _reported(self, flag: Flag, visit: Shown, time: datetime) -> Flag:
        """A draw that was shown stands until the service has it, though a later one may differ."""
        key = flag.key, str(visit.unit)
        if _is_unreported(flag):
            flag = known if (known := self._known.get(key)) and _is_unreported(known) else flag
            self._link.send(
                Shown(*key, flag.metadata["period"], visit.attributes, flag.variant, time)
            )
        self._known[key] = flag
        with suppress(KeyError):  # another thread was quicker
            self._known.move_to_end(key)
        if len(self._known) > MOST_KNOWN:
            self._known.popitem(last=False)
        return flag

    # The rest is OpenFeature's interface for a provider.

    def get_metadata(self) -> Metadata:
        return Metadata("likelier")

    def shutdown(self) -> None:
        self.close()

    def _resolve(
        self, flag_key: str, default_value: Any, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[Any]:
        context = evaluation_context or EvaluationContext()

        def is_usable(flag: Flag) -> bool:
            """Where the variants' types differ, the default is what one of them looks like."""
            return _typed(flag.value, default_value) is not None or "mixed" in flag.metadata

        code = ErrorCode.TARGETING_KEY_MISSING
        if context.targeting_key:
            flag = self._shown(flag_key, context.targeting_key, context.attributes, is_usable)
            if flag and (value := _typed(flag.value, default_value)) is not None:
                return FlagResolutionDetails(
                    value, reason=flag.reason, variant=flag.variant, flag_metadata=flag.metadata
                )
            code = ErrorCode.TYPE_MISMATCH if flag else ErrorCode.GENERAL
        return FlagResolutionDetails(default_value, code, reason=Reason.ERROR)

    resolve_boolean_details = resolve_string_details = resolve_object_details = _resolve
    resolve_integer_details = resolve_float_details = _resolve


def _is_attribute(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value))


def _id(unit: object) -> str:
    """An id as text. Units with none must not all become one that is named None."""
    if unit is None:
        raise InputError("the unit is None")
    return str(unit)


def _checked(fields: dict[str, Any], kind: type[Message]) -> Message:
    """A message of plain values, which is known to encode, so that it can never block the queue."""
    return msgspec.json.decode(json.dumps(fields, default=float, allow_nan=False), type=kind)


def _is_unreported(flag: Flag) -> bool:
    return bool(flag.metadata["period"] and not flag.metadata["enrolled"])


def _copied(value: Any) -> Any:
    """So that no caller can change what later ones get."""
    return msgspec.to_builtins(value)


def _typed(value: Any, default: Any) -> Any:
    """The value, if it is of the default's type."""
    if type(default) is float and type(value) is int:
        return float(value)
    are_objects = isinstance(value, dict | list) and not isinstance(default, str | int | float)
    return _copied(value) if are_objects or type(value) is type(default) else None
