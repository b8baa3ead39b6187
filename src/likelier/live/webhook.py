"""Sending the notices to the operator's URL, signed as Standard Webhooks has it."""

import asyncio
import base64
import hashlib
import hmac
import time
from functools import partial
from typing import Any

import urllib3

from likelier.errors import InputError
from likelier.live import tokens
from likelier.live.catalog import Catalog
from likelier.live.service import Service
from likelier.live.store.schema import notices

_TIMEOUT, _LEASE = 10, 20  # seconds, for an answer, and before another worker may try
_LONGEST_WAIT, _GIVEN_UP = 3600, 3 * 86_400  # seconds


def check_url(url: str) -> None:
    """Refuse what is no web address. It is not quoted, as its path may be a secret."""
    try:
        parts = urllib3.util.parse_url(url)
    except ValueError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
        raise InputError("--webhook is a URL like https://host/path, with no user or password.")


async def send_due(service: Service, url: str) -> None:
    """Try each notice whose time has come. The waits between its tries grow with its age."""
    for notice in await service.read(_due):
        if not await service.committer.alone(partial(_put_off, notice, _LEASE), "shared"):
            continue
        secret = await service.read(lambda x: tokens.webhook_secret(x.transaction))
        failure = await asyncio.to_thread(_post, url, secret, notice)
        wait = min(1 + (time.time() - notice.time / 1e6) / 2, _LONGEST_WAIT) if failure else None
        await service.committer.alone(partial(_set_due, notice, wait), "shared")
        if failure:
            service.log_failure("The webhook", OSError(failure))


def _due(catalog: Catalog) -> list[Any]:
    own = notices.c
    query = notices.select().where(
        own.due_at <= catalog.now, own.time > catalog.now - 10**6 * _GIVEN_UP
    )
    return [*catalog.connection.execute(query.order_by(own.time))]


def _put_off(notice: Any, seconds: float, catalog: Catalog) -> bool:
    """Whether this worker was the first to take it."""
    return _set_due(notice, seconds, catalog, notices.c.due_at == notice.due_at)


def _set_due(notice: Any, seconds: float | None, catalog: Catalog, *conditions: Any) -> bool:
    is_it = (notices.c.experiment == notice.experiment) & (notices.c.topic == notice.topic)
    due_at = None if seconds is None else catalog.now + round(1e6 * seconds)
    update = notices.update().where(is_it, *conditions).values(due_at=due_at)
    return bool(catalog.connection.execute(update).rowcount)


def _post(url: str, secret: str, notice: Any) -> str:
    """What went wrong, if anything. A redirect is not followed, as the operator did not name it."""
    named = f"{notice.experiment} {notice.topic} {notice.time}".encode()
    label, now = f"msg_{hashlib.sha256(named).hexdigest()[:32]}", str(int(time.time()))
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{label}.{now}.{notice.body}".encode(), "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": label,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        with urllib3.PoolManager(retries=False, timeout=_TIMEOUT) as pool:
            reply = pool.request("POST", url, notice.body, headers=headers, preload_content=False)
            reply.close()
    except urllib3.exceptions.HTTPError as error:
        return type(error).__name__
    return "" if 200 <= reply.status < 300 else f"it answered {reply.status}"
