"""Stores that version 1 of the service wrote open whole."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from helpers import numbers
from serving import InProcess

from likelier.live import tokens
from likelier.live.store import Store

RELEASED = Path(__file__).with_name("released")
KILLED = """
import os, sys, sqlalchemy
from likelier.live.store import Store

store = Store(sys.argv[1])

@sqlalchemy.event.listens_for(store.database.engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if sys.argv[2] in statement.lower():
        os.kill(os.getpid(), 9)

store.migrate()
"""


@pytest.fixture
def released(location):
    """What that version said of the store that is now at `location`."""
    name = "postgres" if "://" in location else "sqlite"
    script = (RELEASED / f"{name}.sql").read_text(encoding="utf-8")
    if name == "sqlite":
        with closing(sqlite3.connect(location)) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(location) as connection:
            connection.execute(script)
    return json.loads((RELEASED / f"{name}.json").read_text(encoding="utf-8"))


def test_a_released_store_opens_whole_after_migrations_that_were_killed(
    location, released, portal, monkeypatch
):
    store = Store(location)
    with store.reading() as transaction:
        events = transaction.connection.scalar(sa.text("select count(*) from likelier_events"))
    for moment in ("insert into likelier_events", "drop table likelier_clock"):
        assert (
            subprocess.run([sys.executable, "-c", KILLED, location, moment], check=False).returncode
            == -9
        )
    store.migrate()
    with store.writing() as transaction:
        assert not tokens.settle(transaction)
        assert {x.role: x.secret for x in tokens.listed(transaction)} == released["tokens"]
        assert (
            transaction.connection.scalar(sa.text("select count(*) from likelier_events")) == events
        )

    monkeypatch.setattr("serving.ADMIN", {"Authorization": f"Bearer {released['tokens']['admin']}"})
    with InProcess(store, portal) as api:
        listed = [each | {"stopped": [], "shares_by_segment": {}} for each in released["listed"]]
        assert api.call("GET", "/api/experiments?archived=true") == listed
        for key, observed in released["observed"].items():
            metrics = api.results(key)["metrics"]
            seen = [[[x["units"], x["observed"]] for x in own["variants"]] for own in metrics]
            assert numbers(seen) == pytest.approx(numbers(observed)), key
        for key in ("ramp", "bandit", "windowed", "paused"):
            assert api.assign_many([*released["variants"][key]], key) == released["variants"][key]
        assert api.track("u1", "order", id="once") == {"stored": 0, "duplicates": 1}
        assert api.assign("u1", "shipped")["variant"] == "B"
