import shutil

import pytest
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
def write(tmp_path):
    """Write text, byte for byte, to a file, and return its path."""

    def write(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
