"""`likelier serve`, and the commands that look after its store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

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
) -> None:
    """Assign visitors to variants, record what they do, and learn."""
    with _installed():
        from likelier.live.web import app
    workers = whole_number(workers, "--workers", 1, 64)
    origins = [each.rstrip("/") for each in origin or []]
    app.serve(store, host, port, workers, origins, partial(print, file=sys.stderr, flush=True))


def tokens(*, store: Location = _STORE) -> None:
    """Show the tokens that the service generated."""
    with _installed():
        from likelier.live.store import Store
    if not (kept := Store(store).kept_tokens()):
        raise InputError("The store holds no token: the service took both from its environment.")
    for role, token in kept.items():
        print(f"LIKELIER_{role.upper()}_TOKEN={token}")


def backup(
    output: Annotated[Path, Parameter(help="A new file.")], /, *, store: Location = _STORE
) -> None:
    """Copy a SQLite store, while it is in use."""
    with _installed():
        from likelier.live.store import Store
    Store(store).back_up(output)


@contextmanager
def _installed() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'The service needs {error.name}. Run pip install ".[serve]" in the clone of likelier.'
        ) from None
