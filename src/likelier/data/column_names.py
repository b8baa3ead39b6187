"""Column names that say plainly what they hold."""

import re
from collections.abc import Iterable

from likelier.validation import words_of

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
    "row number": r"id|row|index|column \d+|unnamed: \d+",
    "revenue": r"revenue",
    "good": (
        rf"((is|has|did|total|d\d+) |{_COUNT_OF})(conver|purchas|order|click|sign(ed)? ?up|subscri"
        r"|retain|retent|stay|renew|success|revenue|profit|activ|engage|visit|sale|bought|spend|gmv"
        r"|ctr)[a-z]*( ?(rate|count|per \w+|usd|eur|d?\d+d?))?"
    ),
    "trials": rf"{_COUNT_OF}(visitors|impressions|(page ?)?views|visits|users|sessions|trials)"
    "|n|sent|sends|delivered|recipients|exposures|sample size",
    "time": (
        r"((event|assignment|exposure) ?)?(time|timestamp|date ?time|date|day|week|ts)"
        r"|(assigned|exposed|created|occurred) at"
    ),
    "timestamp": r"(event ?)?(timestamp|date ?time|ts)",
    "date": r"(event ?)?(date|day|week)",
    "other time": r"(.* )?(date|day|time|timestamp)( .*)?|as of",
    "running": r"(.* )?(cum|cumul.*|running|to date)( .*)?",
    "event": r"event( ?(name|type))?|name|metric|action|type",
    "event name": r"event( ?name)?",
    "value": r"(event ?)?value|amount|revenue|price",
}
# Words that may stand anywhere in a name.
_WORDS = {
    "harm": (
        r"(churn|bounc|error|fail|crash|cancel|refund|unsub|abandon|latenc|complain|uninstall|fraud"
        r"|chargeback|timeout|exception|defect|delay|disput|deactivat|declin|detract|spam|reject"
        r"|attrit|laps|delinq|overdue|violat|outage|downtime|abuse|slow)\w*"
        r"|\w*(bounces?|errors?|crash(es)?|churn|loadtime)|(load|response|wait) ?times?"
        r"|opt(ed)? ?outs?|drop(ped)? ?(off|out)s?|no ?shows?|defaulted|late|missed|denied"
        r"|(?<!first )time|costs?|errs?|bugs?|wait(ing)?|lag|lost|loss(es)?|tickets?"
        r"|ms|p(50|75|9\d+)|ttfb|lcp|cpa|cpc"
    ),
    "money": r"(price|amount|discount|fee|cost|revenue|spend|total|value)s?( [a-z]{3}| paid)?$",
    "assignment": r"(assign|expos|enrol|allocat|randomi|bucket)\w*|entry|entered|first seen",
    "date": r"date|datum|fecha|day|dt|ds|week|time|datetime|timestamp|ts|at|on",
    "numbered day": r"day|week",
    "origin": r"sign(ed)? ?up|created|regist\w*|joined|install\w*|member|since",
    "later": (
        r"last|latest|final|end(s|ed)?|due|until|deadline|paid|bought|next|(deliver|updat|modif"
        r"|conver|purchas|order|cancel|churn|clos|complet|click|open|expir|renew|export|load)\w*"
    ),
    "no arrival": r"birth\w*|born|dob|zone|(of|on|per|to|in) (day|week|site|page|app)",
}


def plainly(role: str, columns: Iterable[str]) -> list[str]:
    """The columns whose names fit a role."""
    return [name for name in columns if re.fullmatch(_PATTERNS[role], words_of(name))]


def suggests(role: str, name: str) -> bool:
    """Whether some word of a name, in any style of joining words, fits a role."""
    words = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(re.search(rf"\b({_WORDS[role]})\b", words))
