"""Column names that say plainly what they hold."""

import re
from collections.abc import Iterable

from likelier.given import words_of

_COUNT_OF = r"((#|n|no|num|number|unique)( of)? )?"
_PATTERNS = {
    "unit": r"(user|visitor|customer) ?id|uid",
    "other unit": r"(unit|client|player|anonymous|distinct|user pseudo|member) ?id",
    "joined unit": r"unit|user|visitor|customer|id",
    "variant": (
        r"((ab|a/b|test|experiment|exp|treatment) ?)?(variant|variation|group|arm|version|bucket)"
        r"( ?(name|id|key))?|treatment|condition"
    ),
    "experiment": r"(experiment|test)( ?(name|id|key))?",
    "rate": (
        rf"((is|has|did) |{_COUNT_OF})(converted|conversions?|convert|bought|purchase[ds]?|orders"
        r"|ordered|click(ed|s)?|sign ?ups?|signed ?up|subscribed|retained|success(es)?|outcome)"
    ),
    "key": r"(.* )?id|index|column \d+|unnamed: \d+",
    "revenue": r"revenue",
    "harm": r".*(churn|bounce|error|fail|crash|cancel|refund|unsub|abandon|latency|time|cost).*",
    "trials": rf"{_COUNT_OF}(visitors|impressions|(page ?)?views|visits|users|sessions|trials)"
    "|n|sent|sends|delivered|recipients|exposures|sample size",
    "time": (
        r"((event|assignment|exposure) ?)?(time|timestamp|date ?time|date|day|week|ts)"
        r"|(assigned|exposed|created|occurred) at"
    ),
    "other time": r"(.* )?(date|day|time|timestamp)( .*)?|as of",
    "running": r"(.* )?(cum|cumul.*|running|to date)( .*)?",
    "event": r"event( ?(name|type))?|name|metric|action|type",
    "value": r"(event ?)?value|amount|revenue|price",
}


def plainly(role: str, columns: Iterable[str]) -> list[str]:
    """The columns whose names fit a role."""
    return [name for name in columns if re.fullmatch(_PATTERNS[role], words_of(name))]
