"""`likelier serve`, and the commands that look after its store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from likelier.errors import InputError
from likelier.validation import whole_number

# The service's packages are an extra, whose absence gets a message.
# ruff: noqa: PLC0415

Location = Annotated[
    str,
    Parameter(
        metavar="PATH|URL",
        env_var="LIKELIER_STORE",
        help="A SQLite file, by default likelier.db, or postgresql://user@host/name.",
    ),
]
_STORE = "likelier.db"


def serve(
    *,
    store: Location = _STORE,
    host: Annotated[str, Parameter(help="Where to listen. By default 127.0.0.1.")] = "127.0.0.1",
    port: Annotated[int, Parameter(help="By default 8000.")] = 8000,
    workers: Annotated[int, Parameter(help="Processes. By default 1.")] = 1,
    origin: Annotated[
        list[str] | None,
        Parameter(metavar="URL", help="A site whose pages may call it. Repeat it for more."),
    ] = None,
    webhook: Annotated[
        str | None,
        Parameter(metavar="URL", help="Where to tell of harm, a broken split and a verdict."),
    ] = None,
    demo: Annotated[
        bool, Parameter(help="Serve made-up experiments from a temporary store, and no other.")
    ] = False,
) -> None:
    """Assign visitors to variants, record what they do, and learn."""
    with _installed():
        from likelier.live.web import server
    workers = whole_number(workers, "--workers", 1, 64)
    origins = [each.rstrip("/") for each in origin or []]
    say = partial(print, file=sys.stderr, flush=True)
    with TemporaryDirectory() if demo else nullcontext() as folder:
        location = f"{folder}/demo.db" if folder else store
        server.serve(location, host, port, workers, origins, webhook, demo, say)


tokens = App(name="tokens", help="Make, list and revoke the service's tokens.")


@tokens.default
def show(*, store: Location = _STORE) -> None:
    """Show the two tokens that the first start made."""
    with _tokens(store) as (module, transaction):
        kept = {row.role: row.secret for row in module.listed(transaction) if row.secret}
    if not kept:
        raise InputError(
            "The store holds no token that it can show. Make one with: likelier tokens create NAME"
        )
    for role, token in kept.items():
        print(f"LIKELIER_{role.upper()}_TOKEN={token}")


@tokens.command
def create(
    name: Annotated[str, Parameter(help="Whose it is. The history of changes shows it.")],
    /,
    *,
    role: Annotated[
        Literal["reader", "client", "admin"],
        Parameter(help="What it may do. By default it only reads."),
    ] = "reader",
    store: Location = _STORE,
) -> None:
    """Make a token, and show it this once."""
    with _tokens(store) as (module, transaction):
        token = module.create(transaction, name, role)
    print(token)


@tokens.command(name="list")
def list_tokens(*, store: Location = _STORE) -> None:
    """List the tokens' names and roles."""
    with _tokens(store) as (module, transaction):
        rows = module.listed(transaction)
    for row in rows:
        time, state = (row.revoked_at, "revoked") if row.revoked_at else (row.created_at, "made")
        when = datetime.fromtimestamp(time / 1e6, UTC)
        print(f"{row.name:<24} {row.role:<7} {state} {when:%F %R} UTC")


@tokens.command
def revoke(
    name: Annotated[str, Parameter(help="The token's name.")], /, *, store: Location = _STORE
) -> None:
    """End a token for good, in every running worker too."""
    with _tokens(store) as (module, transaction):
        module.revoke(transaction, name)
    sleep(module.TRUSTED_FOR)
    print(f"Revoked {name}.")


@tokens.command
def webhook(*, store: Location = _STORE) -> None:
    """Show the secret that webhooks are signed with."""
    with _tokens(store) as (module, transaction):
        module.settle_secrets(transaction)
        print(module.webhook_secret(transaction))


def backup(
    output: Annotated[Path, Parameter(help="A new file.")], /, *, store: Location = _STORE
) -> None:
    """Copy a SQLite store, while it is in use."""
    with _installed():
        from likelier.live.store import Store
    Store(store).database.back_up(output)


@contextmanager
def _tokens(location: str) -> Iterator[tuple[Any, Any]]:
    """The module of tokens, and a transaction on a store that the service has set up."""
    with _installed():
        from sqlalchemy.exc import DBAPIError

        from likelier.live import tokens
        from likelier.live.store import Store, cause
    store = Store(location)
    try:
        with store.reading():  # which makes no file where there was none
            pass
        store.migrate()
        with store.writing() as transaction:
            yield tokens, transaction
    except (DBAPIError, OSError) as error:
        raise InputError(
            f"Cannot read the store {store.name}: {cause(error)}. Name it with --store."
        ) from None
    finally:
        store.close()


@contextmanager
def _installed() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'The service needs {error.name}. Run pip install ".[serve]" in the clone of likelier.'
        ) from None
