"""Named tokens. The store holds their hashes, and keeps those of revoked ones for good."""

import base64
import hashlib
import os
import re
import secrets
from typing import Any, NamedTuple

import sqlalchemy as sa

from likelier.errors import InputError
from likelier.live.messages import Role
from likelier.live.store import Transaction, schema
from likelier.live.store.schema import tokens
from likelier.validation import find_name

# Each has a token of its own name from the start.
FIRST_ROLES: tuple[Role, ...] = ("client", "admin")
TRUSTED_FOR = 1.0  # seconds, after which a worker reads the tokens again


class Bearer(NamedTuple):
    """Whoever holds a token."""

    name: str
    role: Role


def digest(token: bytes) -> str:
    """A token's hash. Those that are made here are too long to guess, so it need not be slow."""
    return hashlib.sha256(token).hexdigest()


def listed(transaction: Transaction) -> list[Any]:
    """Every token's row, the oldest first."""
    return [
        *transaction.connection.execute(
            tokens.select().order_by(tokens.c.created_at, tokens.c.name)
        )
    ]


def bearers(transaction: Transaction) -> dict[str, Bearer]:
    """The tokens that work, by their hashes."""
    return {x.hash: Bearer(x.name, x.role) for x in listed(transaction) if x.revoked_at is None}


def create(transaction: Transaction, name: str, role: Role) -> str:
    """Make a token, and return it for the only time."""
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise InputError("A token's name has up to 100 letters, digits and the signs . @ + - _.")
    if name in FIRST_ROLES and name != role:
        raise InputError(f"The name {name!r} is kept for a token of that role.")
    if name in {each.name for each in bearers(transaction).values()}:
        raise InputError(
            f"There is a token {name!r} already. Revoke it first, or use another name."
        )
    _add(transaction, token := secrets.token_urlsafe(32), name, role)
    return token


def revoke(transaction: Transaction, name: str) -> None:
    """End a token for good."""
    name = find_name(name, [each.name for each in bearers(transaction).values()], "token")
    ending = tokens.update().where(tokens.c.name == name, tokens.c.revoked_at.is_(None))
    transaction.connection.execute(ending.values(revoked_at=transaction.now, secret=None))


def settle(transaction: Transaction) -> dict[str, str]:
    """Put the environment's tokens in their namesakes' place. Make and return any that lack."""
    settle_secrets(transaction)
    made: dict[str, str] = {}
    for role in FIRST_ROLES:
        rows, variable = listed(transaction), f"LIKELIER_{role.upper()}_TOKEN"
        given = os.environ.get(variable, "").strip()
        same = next((x for x in rows if given and x.hash == digest(given.encode())), None)
        if same and same.revoked_at is not None:
            raise InputError(
                f"{variable} holds a token that was revoked or replaced. Set a new one."
            )
        if same and same.role != role:
            raise InputError(
                f"{variable} holds a {same.role} token. The client token ends up in browsers, so "
                "it cannot be the admin's too."
            )
        if given and not same:
            if any(x.name == role and x.revoked_at is None for x in rows):
                revoke(transaction, role)
            _add(transaction, given, role, role)
        elif not (given or any(x.name == role for x in rows)):
            made[role] = secrets.token_urlsafe(32)
            _add(transaction, made[role], role, role, is_kept=True)
    return made


def _add(
    transaction: Transaction, token: str, name: str, role: Role, is_kept: bool = False
) -> None:
    row = {
        "hash": digest(token.encode()),
        "name": name,
        "role": role,
        "created_at": transaction.now,
    }
    transaction.connection.execute(tokens.insert(), row | {"secret": token if is_kept else None})


def settle_secrets(transaction: Transaction) -> None:
    """Make the key that signs webhooks, if the store lacks it."""
    adding = transaction.store.database.insert(schema.secrets).on_conflict_do_nothing()
    key = base64.b64encode(secrets.token_bytes(32)).decode()
    transaction.connection.execute(adding, {"name": "webhook", "secret": f"whsec_{key}"})


def webhook_secret(transaction: Transaction) -> str:
    """What webhooks are signed with."""
    query = sa.select(schema.secrets.c.secret).where(schema.secrets.c.name == "webhook")
    return str(transaction.connection.execute(query).scalar_one())
