import pytest
from anyio.from_thread import start_blocking_portal
from serving import TOKENS, InProcess

from likelier.live import tokens
from likelier.live.store import Store


@pytest.fixture(scope="session")
def portal():
    """One event loop for all tests, so that they share its processes for analysis."""
    with start_blocking_portal() as portal:
        yield portal


@pytest.fixture
def store(location, monkeypatch):
    for name, token in TOKENS.items():
        monkeypatch.setenv(name, token)
    salts = map(str, range(10**6))  # so that assignments repeat from run to run
    monkeypatch.setattr("secrets.token_hex", lambda _: next(salts))
    (store := Store(location)).migrate()
    with store.writing() as transaction:
        tokens.settle(transaction)
    yield store
    store.close()


@pytest.fixture
def api(store, portal):
    with InProcess(store, portal, ["https://shop.example"]) as api:
        yield api
