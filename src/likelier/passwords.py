"""Passwords in database URLs, which must reach no message, report or repeated command."""

import re
from urllib.parse import quote, unquote

# A password that was not escaped may hold anything, so it runs to the last @. A port
# that is followed by a path and a query is none.
_AFTER_USER = re.compile(r"(?<=://)[^:/]*:(?![0-9]+/[^@]*[?])(.+)(?=@)", re.DOTALL)
_IN_QUERY = re.compile(r"(?i)[?&;][\w.-]*(?:pass|pwd|token|secret|key|credential)[\w.-]*=([^&;]+)")
_HIDDEN = "***"


def without_secrets(text: str, *urls: str) -> str:
    """A text without the passwords of these URLs; or a URL without its own."""
    if not urls and "://" in text:
        for pattern in (_IN_QUERY, _AFTER_USER):
            text = pattern.sub(lambda match: match[0].removesuffix(match[1]) + _HIDDEN, text)
    for url in (url for url in urls if "://" in url):
        text = text.replace(url, without_secrets(url))
        secrets = [x for pattern in (_AFTER_USER, _IN_QUERY) for x in pattern.findall(url)]
        # A driver may take a password apart at its signs, and quote one piece.
        pieces = {x for each in secrets for x in re.split(r"[@:/?#\[\]]", each) if len(x) > 2}
        for secret in sorted({*secrets, *map(unquote, secrets), *pieces}, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", _HIDDEN, text)
    return text


def with_escaped_password(url: str) -> str:
    """A URL whose password was typed as it is, in the form that drivers read."""
    return _AFTER_USER.sub(lambda x: x[0].removesuffix(x[1]) + quote(unquote(x[1]), safe=""), url)
