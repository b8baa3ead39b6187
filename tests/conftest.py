import os
import shutil
import uuid
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from helpers import needs
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def five_pages():
    return {"A": (28, 1055), "B": (45, 1057), "C": (69, 1065), "D": (58, 1039), "E": (60, 1046)}


@pytest.fixture(scope="module")
def browser():
    """Debian's Chromium, with no background traffic of its own."""
    needs(path := shutil.which("chromium"), "Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright  # noqa: PLC0415 - it is slow to import

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def node_modules():
    folder = Path(__file__).with_name("web") / "node_modules"
    needs(folder.exists(), "npm has not installed tests/web/package.json")
    return folder


@pytest.fixture(scope="session")
def postgres_url():
    url = os.environ.get("LIKELIER_TEST_POSTGRES")
    needs(url, "LIKELIER_TEST_POSTGRES is not the URL of a PostgreSQL server")
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a new and empty store can be made."""
    if request.param == "sqlite":
        yield str(tmp_path / "store.db")
        return
    url, schema = request.getfixturevalue("postgres_url"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        own = sa.make_url(url).update_query_dict({"options": f"-csearch_path={schema}"})
        yield own.render_as_string(hide_password=False)
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def write(tmp_path):
    """Write text, byte for byte, to a file, and return its path."""

    def write(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
