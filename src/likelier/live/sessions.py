"""Sign-ins to the console. Each stands for a token, and is stored as a hash."""

import secrets

import sqlalchemy as sa

from likelier.live.store import Transaction
from likelier.live.store.schema import sessions, tokens
from likelier.live.tokens import Bearer, digest

LIFETIME, TICKET_LIFETIME = 14 * 86_400, 3600  # seconds
TICKET = "ticket-"  # begins a key that is good for signing in, and is no sign-in itself


def begin(transaction: Transaction, name: str, is_ticket: bool = False) -> str:
    """A new key for the token of this name."""
    key = TICKET * is_ticket + secrets.token_hex(24)
    token = sa.select(tokens.c.hash).where(tokens.c.name == name, tokens.c.revoked_at.is_(None))
    ends_at = transaction.now + 10**6 * (TICKET_LIFETIME if is_ticket else LIFETIME)
    transaction.connection.execute(sessions.delete().where(sessions.c.ends_at < transaction.now))
    transaction.connection.execute(
        sessions.insert().values(
            hash=digest(key.encode()), token=token.scalar_subquery(), ends_at=ends_at
        )
    )
    return key


def bearer(transaction: Transaction, key: str) -> Bearer | None:
    """Whose key it is, unless it has ended or its token was revoked."""
    query = sa.select(tokens.c.name, tokens.c.role).join(
        sessions, sessions.c.token == tokens.c.hash
    )
    query = query.where(
        sessions.c.hash == digest(key.encode()),
        sessions.c.ends_at > transaction.now,
        tokens.c.revoked_at.is_(None),
    )
    row = transaction.connection.execute(query).first()
    return Bearer(*row) if row else None


def end(transaction: Transaction, key: str) -> None:
    """Sign out."""
    transaction.connection.execute(sessions.delete().where(sessions.c.hash == digest(key.encode())))
