"""Named tokens, the history that names them, and what each may do."""

import pytest
from serving import ADMIN, TOKENS, on_sqlite
from test_facts import all_text

import likelier as lk
from likelier.cli.app import app
from likelier.live import tokens


@pytest.fixture
def command(location, capsys, monkeypatch):
    monkeypatch.setattr(tokens, "TRUSTED_FOR", 0.1)

    def command(*words):
        app(["tokens", *words, "--store", location], result_action="return_value")
        return capsys.readouterr().out.strip()

    return command


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def test_a_token_is_shown_once_named_in_the_history_and_revoked_for_good(api, command):
    token = command("create", "ann", "--role", "admin")
    api.put()
    api.put(window="7d")
    assert api.http.post("/api/experiments/hero/pause", headers=bearing(token)).status_code == 200
    history = api.call("GET", "/api/experiments/hero/history")
    assert [(x["token"], x["action"]) for x in history] == [
        ("admin", "created"),
        ("admin", "changed"),
        ("ann", "paused"),
    ]
    assert history[1]["details"] == {"window": {"from": None, "to": "7d"}}
    assert token not in all_text(api.store) + command("list")
    command("revoke", "ann")
    assert api.http.get("/api/experiments", headers=bearing(token)).status_code == 401
    assert command("list").splitlines()[-1].split()[:3] == ["ann", "admin", "revoked"]
    assert command("create", "ann") != token
    with pytest.raises(lk.InputError, match="already"):
        command("create", "ann")


@on_sqlite
def test_a_reader_only_reads(api, command):
    headers = bearing(command("create", "prometheus"))
    api.put()
    api.assign("u")
    for path, methods in api.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            reply = api.http.request(method, path.replace("{key}", "hero"), headers=headers)
            assert reply.status_code == (200 if method == "get" and "shipped" not in path else 403)
    lines = api.http.get("/metrics", headers=headers).text.splitlines()
    assert 'likelier_units{experiment="hero",status="running"} 1.0' in lines
    assert any(
        x.startswith('likelier_request_seconds_count{call="assign",status="200"') for x in lines
    )


def test_a_token_that_was_replaced_never_works_again(api, store, monkeypatch):
    def start(token):
        monkeypatch.setenv("LIKELIER_ADMIN_TOKEN", token)
        with store.writing() as transaction:
            tokens.settle(transaction)

    monkeypatch.setattr(tokens, "TRUSTED_FOR", 0)
    start("a new secret")
    start("")
    assert api.http.get("/api/experiments", headers=ADMIN).status_code == 401
    assert api.http.get("/api/experiments", headers=bearing("a new secret")).status_code == 200
    with pytest.raises(lk.InputError, match="revoked or replaced"):
        start(TOKENS["LIKELIER_ADMIN_TOKEN"])
    with pytest.raises(lk.InputError, match="ends up in browsers"):
        start(TOKENS["LIKELIER_CLIENT_TOKEN"])
