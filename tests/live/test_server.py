"""`likelier serve` as a process: crashes, outages, other tools' clients, and a browser."""

import asyncio
import csv
import glob
import io
import itertools
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psycopg
import pytest
import sqlalchemy as sa
from helpers import needs
from openfeature import api as openfeature
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from serving import ADMIN, CLIENT, Server, free_port, on_sqlite

import likelier as lk
from likelier.live.store import Store

KILLS = int(os.environ.get("LIKELIER_TEST_KILLS", "2"))
TOOLS = Path(sys.executable).parent


class Visitors:
    """Threads that assign units and track one event each, and retry until they are answered."""

    def __init__(self, url):
        self.url, self.shown, self.tracked, self.statuses = url, {}, set(), set()
        self._numbers, self._stopping = itertools.count(), threading.Event()
        self._threads = [threading.Thread(target=self._visit, daemon=True) for _ in range(8)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join(30)

    def wait_for(self, more):
        goal, deadline = len(self.tracked) + more, time.monotonic() + 30
        while len(self.tracked) < goal:
            assert time.monotonic() < deadline
            time.sleep(0.005)

    def _visit(self):
        with httpx2.Client(
            base_url=self.url, headers=CLIENT, trust_env=False, verify=False
        ) as http:
            while not self._stopping.is_set():
                unit = f"unit-{next(self._numbers)}"
                self.shown[unit] = self._sent(http, "assign", {"experiment": "hero", "unit": unit})[
                    "variant"
                ]
                self._sent(http, "track", {"unit": unit, "metric": "signup", "id": "once"})
                self.tracked.add(unit)

    def _sent(self, http, call, body):
        while True:
            try:
                reply = http.post(f"/api/{call}", json=body)
                self.statuses.add(reply.status_code)
                if reply.is_success:
                    return reply.json()
            except httpx2.TransportError:
                pass
            time.sleep(0.02)


def assert_nothing_lost_or_doubled(server, visitors):
    rows = [
        *csv.DictReader(
            io.StringIO(server.http.get("/api/experiments/hero/export", headers=ADMIN).text)
        )
    ]
    assert {row["unit"]: row["variant"] for row in rows} == visitors.shown
    assert {row["signup"] for row in rows} == {"1"}
    assert server.totals() == (len(visitors.shown), len(visitors.tracked))
    assert visitors.statuses <= {200, 503}
    assert not re.search("secret|unit-|Traceback", server.log)


def counting(server):
    server.put(metric="count:signup", policy="thompson", period_units=20)


def test_kill_9_under_load(location):
    with Server(location) as server:
        counting(server)
        with Visitors(server.url) as visitors:
            for _ in range(KILLS):
                visitors.wait_for(60)
                server.process.kill()
                server.process.wait()
                server.start()
        assert_nothing_lost_or_doubled(server, visitors)


@contextmanager
def own_postgres():
    """A server that can be crashed without harm to other tests."""
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"))  # noqa: PTH207
    needs(found, "PostgreSQL is not installed")
    owner, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, owner or os.geteuid())

        def control(*words):
            command = [found[-1], "-s", "-D", f"{folder}/data", *words]
            subprocess.run(command, user=owner, cwd="/", check=True, stdout=subprocess.DEVNULL)

        control("init", "-o", "--auth trust --username postgres --no-sync")
        starting = "start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}"
        control(*starting)
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres", control, starting
        finally:
            control("stop", "-m", "immediate")


def test_a_postgres_crash_is_a_503_and_then_all_is_there():
    with own_postgres() as (url, control, starting), Server(url) as server:
        counting(server)
        with Visitors(server.url) as visitors:
            visitors.wait_for(60)
            control("stop", "-m", "immediate")
            down = server.http.get("/health")
            control(*starting)
            visitors.wait_for(60)
        assert (down.status_code, down.headers["Retry-After"]) == (503, "1")
        assert 503 in visitors.statuses
        assert_nothing_lost_or_doubled(server, visitors)


def test_a_frozen_postgres_is_a_503():
    with own_postgres() as (url, *_), Server(url) as server:
        server.put()
        server.assign("u")
        with psycopg.connect(url) as connection:
            others = "select pid from pg_stat_activity where pid <> pg_backend_pid() and datid > 0"
            frozen = [pid for (pid,) in connection.execute(others)]
        try:
            for pid in frozen:
                os.kill(pid, signal.SIGSTOP)
            reply = server.http.post(
                "/api/track", json={"unit": "u", "metric": "signup", "id": 1}, headers=CLIENT
            )
        finally:
            for pid in frozen:
                os.kill(pid, signal.SIGCONT)
        assert reply.status_code == 503
        server.track("u", id=1)
        assert server.totals() == (1, 1)


@contextmanager
def pgbouncer(url):
    """In transaction mode, with one connection that all its clients share."""
    needs(
        program := shutil.which("pgbouncer", path="/usr/sbin:/usr/bin"),
        "PgBouncer is not installed",
    )
    owner, port, behind = "postgres" if os.geteuid() == 0 else None, free_port(), sa.make_url(url)
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, owner or os.geteuid())
        Path(folder, "users").write_text('"postgres" ""')
        Path(folder, "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={behind.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = trust\n"
            f"auth_file = {folder}/users\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        command = [program, f"{folder}/pool.ini"]
        with subprocess.Popen(command, user=owner, stderr=subprocess.PIPE, text=True) as process:
            try:
                next(line for line in process.stderr if "process up" in line)
                threading.Thread(target=process.stderr.read, daemon=True).start()
                yield str(behind.set(port=port))
            finally:
                process.terminate()
                process.wait()


def test_behind_pgbouncer_and_with_other_defaults():
    with own_postgres() as (url, *_):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(
                "alter database postgres set default_transaction_isolation = 'repeatable read'"
            )
            connection.execute(
                "create database latin encoding 'LATIN1' locale 'C' template template0"
            )
        with pytest.raises(lk.InputError, match="UTF8"):
            (latin := Store(url.removesuffix("postgres") + "latin")).migrate()
        latin.close()
        with pgbouncer(url) as pooled, Server(pooled, "--workers", "2") as server:
            counting(server)
            with Visitors(server.url) as visitors:
                visitors.wait_for(200)
            assert visitors.statuses == {200}
            assert_nothing_lost_or_doubled(server, visitors)
            with psycopg.connect(pooled) as connection:
                assert connection.execute("show lock_timeout").fetchone() == ("0",)


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_durability_is_never_weakened_and_a_urls_limits_are_kept(postgres_url, given, used):
    store = Store(f"{postgres_url}?connect_timeout=30&options=-csynchronous_commit%3D{given}")
    with store.writing("shared") as transaction:
        assert transaction.connection.scalar(sa.text("show synchronous_commit")) == used
        assert "connect_timeout=30" in transaction.connection.connection.driver_connection.info.dsn
    store.close()


@on_sqlite
@pytest.mark.parametrize("fate", ["deleted", "replaced", "journal deleted"])
def test_no_write_is_acknowledged_to_a_file_that_has_gone(api, location, fate):
    api.put()
    api.assign("u")
    if fate == "replaced":
        Path(shutil.copy(location, f"{location}.copy")).replace(location)
    else:
        Path(location + "-wal" * (fate != "deleted")).unlink()
    for _ in range(8):  # more than it has connections
        assert (
            api.http.post(
                "/api/track", json={"unit": "u", "metric": "x"}, headers=CLIENT
            ).status_code
            == 503
        )


def test_workers_end_with_their_parent_and_stalled_connections_are_closed(tmp_path):
    with Server(tmp_path / "store.db", "--workers", "2") as server:
        address = ("127.0.0.1", int(server.url.split(":")[-1]))
        with (
            socket.create_connection(address, 30) as idle,
            socket.create_connection(address, 30) as half,
        ):
            half.sendall(b"POST /api/assign HTTP/1.1\r\nHost: x\r\nAuthor")
            slash = server.http.get("/api/experiments/?archived=true")
            assert slash.headers["Location"] == "../experiments?archived=true"
            assert (idle.recv(1), half.recv(1)) == (b"", b"")
        server.process.kill()
        server.process.wait()
        for _ in range(100):
            with socket.socket() as probe:
                if probe.connect_ex(address):
                    break
            time.sleep(0.1)
        server.start()


@on_sqlite
def test_an_export_stops_when_its_client_leaves(api):
    api.put()
    begun, statuses = asyncio.Event(), []

    async def endless(*_):
        begun.set()
        await asyncio.sleep(30)
        statuses.append("ran on")

    async def receive():
        await begun.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        statuses.append(message.get("status"))

    api.service.analysts.run = endless
    scope = {
        "type": "http",
        "method": "GET",
        "path": "/api/experiments/hero/export",
        "query_string": b"",
    }
    scope["headers"] = [(b"authorization", ADMIN["Authorization"].encode())]
    api.http.portal.call(api.http.app, scope, receive, send)
    assert statuses == [408, None]


def test_a_full_disk_is_a_503_and_then_all_is_there(tmp_path):
    resource = pytest.importorskip("resource")
    with Server(tmp_path / "store.db") as server:
        counting(server)
        with Visitors(server.url) as visitors:
            visitors.wait_for(20)
            size, any_size = (tmp_path / "store.db-wal").stat().st_size, resource.RLIM_INFINITY
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, any_size))
            deadline = time.monotonic() + 20
            while 503 not in visitors.statuses and time.monotonic() < deadline:
                time.sleep(0.01)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (any_size, any_size))
            visitors.wait_for(20)
        assert 503 in visitors.statuses
        assert_nothing_lost_or_doubled(server, visitors)


def test_racing_servers_give_one_answer(location):
    async def race(urls):
        async with httpx2.AsyncClient(headers=CLIENT, trust_env=False, timeout=30) as http:
            replies = []
            for start in range(0, 20_000, 10):
                if replies and replies[-1].json()["period"] > 5:
                    break
                visits = [
                    (url, {"experiment": "hero", "unit": x})
                    for x in range(start, start + 10)
                    for url in urls
                ]
                replies += await asyncio.gather(
                    *(http.post(f"{url}/api/assign", json=body) for url, body in visits)
                )
            return [reply.json() for reply in replies]

    with Server(location) as first, Server(location, "--workers", "2") as second:
        first.put(policy="epsilon-greedy", period_units=10)
        answers = asyncio.run(race([first.url, second.url]))
        assert answers[::2] == answers[1::2]
        assert answers[-1]["period"] > 5
        assert first.totals() == second.totals() == (len(answers) / 2, 0)


def test_tokens_files_a_backup_and_a_graceful_stop(tmp_path):
    store, copy = tmp_path / "store.db", tmp_path / "copy.db"

    def run(*words):
        return subprocess.run(
            [TOOLS / "likelier", *words], capture_output=True, text=True, check=False
        )

    with Server(store, tokens={}) as server:
        token = re.search(r"admin token is (\S+)\.", server.log)[1]
        headers = {"Authorization": f"Bearer {token}"}
        body = {"variants": ["A", "B"], "metric": "signup"}
        server.http.put("/api/experiments/hero", json=body, headers=headers).raise_for_status()
        assert run("backup", copy, "--store", store).returncode == 0
        assert "already there" in run("backup", copy, "--store", store).stderr
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
        assert (
            "Cannot listen"
            in run("serve", "--store", store, "--port", server.url.split(":")[-1]).stderr
        )
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    assert f"LIKELIER_ADMIN_TOKEN={token}" in run("tokens", "--store", store).stdout
    assert "Cannot read the store" in run("tokens", "--store", tmp_path / "absent.db").stderr
    with Server(tmp_path / "given.db"):
        assert "holds no token" in run("tokens", "--store", tmp_path / "given.db").stderr
    with Server(copy, tokens={}) as restored:
        assert token not in restored.log
        assert restored.http.get("/api/experiments", headers=headers).json()[0]["key"] == "hero"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store") / "store.db") as server:
        yield server


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_official_openfeature_provider(server):
    server.put("banner")
    openfeature.set_provider_and_wait(OFREPProvider(server.url, headers_factory=lambda: CLIENT))
    flags = openfeature.get_client()
    details = flags.get_string_details("banner", "none", EvaluationContext("u1"))
    assert (server.totals("banner"), details.reason) == ((1, 0), "SPLIT")
    assert details.value == details.variant == server.assign("u1", "banner")["variant"]
    missing = flags.get_string_details("absent", "none", EvaluationContext("u1"))
    assert (missing.value, missing.error_code.value) == ("none", "FLAG_NOT_FOUND")
    openfeature.shutdown()


def test_generated_requests_get_no_5xx(server, tmp_path):
    server.put("hero")
    options = [
        "--checks",
        "not_a_server_error,response_schema_conformance",
        "--max-examples",
        "15",
        "--seed",
        "1",
    ]
    done = subprocess.run(
        [
            TOOLS / "schemathesis",
            "run",
            f"{server.url}/openapi.json",
            "-H",
            f"Authorization: {ADMIN['Authorization']}",
            "--phases",
            "coverage,fuzzing",
            *options,
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in server.log


def test_racing_servers_keep_a_layer_and_a_holdout(location):
    async def race(urls):
        async with httpx2.AsyncClient(headers=CLIENT, trust_env=False, timeout=30) as http:
            for unit in range(120):
                asked = [(url, key) for url in urls for key in ("one", "two")]
                replies = await asyncio.gather(
                    *(
                        http.post(f"{x}/api/assign", json={"experiment": y, "unit": unit})
                        for x, y in asked
                    )
                )
                answers[unit] = [reply.json() for reply in replies]

    with Server(location) as first, Server(location) as second:
        first.put("holdout", variants=["held", "new"], split={"held": 20, "new": 80})
        for key in ("one", "two"):
            second.put(key, layer="top", traffic="50%", requires={"holdout": "new"})
        answers = {}
        asyncio.run(race([first.url, second.url]))
        assert first.totals("holdout")[0] == 120
        for unit, (one, two, *again) in answers.items():
            is_held = first.assign(unit, "holdout")["variant"] == "held"
            assert ([one, two], one["enrolled"] + two["enrolled"]) == (again, 1 - is_held)
            assert not is_held or one["variant"] == two["variant"] == "A"
