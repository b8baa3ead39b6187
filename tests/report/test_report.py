"""The HTML report, and the command line's charts."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import compare, textbook
from PIL import Image

import likelier as lk

COMMAND = Path(sys.executable).with_name("likelier")
ODD = "<script>alert(1)</script> $\\x$"


def users():
    random, size = np.random.default_rng(1), 6000
    new = random.random(size) < 0.5
    return pl.DataFrame(
        {
            "date": np.datetime64("2025-03-01") + random.integers(3, size=size),
            "group": np.where(new, ODD, "control"),
            "device": random.choice(["phone", "<b>desk</b>"], size),
            "bought": random.random(size) < 0.1 + 0.06 * new,
            "stayed": random.random(size) < 0.99,
            "test": random.choice(["one", ODD], size),
        }
    )


def run(*words):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, check=False)


REPORTS = {
    "Ship " + ODD: lambda: lk.analyze(
        users(),
        guardrail="stayed",
        guardrail_margin=0.05,
        segment="device",
        metric="bought",
        variant="group",
        history=True,
    ),
    "2 of 2 experiments can be decided": lambda: lk.analyze(users(), by="test"),
    "Keep the test running": lambda: compare((0, 0), (0, 0)),
    "Do not act on this test": lambda: lk.compare({"A": (500, 1e9, 3), "B" * 200: (900, 1e9, 3)}),
    "What each policy would earn": lambda: lk.simulate(
        {ODD: 0.2, "B": 0.3}, "thompson", steps=500, seed=1
    ),
    "This test would take over 10 days": lambda: lk.plan("3%", "3%", 200, days=10),
}


@pytest.mark.parametrize("headline", REPORTS)
def test_a_report_in_a_browser(browser, headline, tmp_path):
    REPORTS[headline]().report(path := tmp_path / "report.html")
    page, trouble, requests = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: trouble.append(message))  # noqa: PLW0108 - no builtin will do
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.inner_text("h1") == headline
    for width in (360, 1200):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        box = page.locator("h1").bounding_box()
        assert box["y"] + box["height"] < 640
    assert page.evaluate("[...document.images].every(x => x.naturalWidth && x.alt.length > 20)")
    assert page.locator("script, b").count() == 0
    assert (trouble, [url for url in requests if not url.startswith("data:")]) == (
        [],
        [path.as_uri()],
    )
    page.close()


def test_the_parts_come_in_order_and_the_recipe_reproduces_it(tmp_path):
    table = pl.concat([users(), users().head(1).with_columns(bought=None)], how="vertical_relaxed")
    options = {"metric": ["bought"], "guardrail": "stayed", "segment": "device", "missing": "drop"}
    result = lk.analyze(table.drop("test"), **options, threshold="1%", history=True)
    result.report(path := tmp_path / "report.html")
    html = path.read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", html) == [
        "What was asked",
        "Results: bought",
        "Guardrail: stayed",
        "Segments: bought by device",
        "Segments: stayed by device",
        "Notes on the data",
        "Method",
    ]
    assert "from 2025-03-01 to 2025-03-03" in html
    recipe = re.search("<pre>(.*)</pre>", html, re.DOTALL)[1].replace("&#39;", "'")
    again = eval(recipe, {"lk": lk, "your_table": table.drop("test")})
    assert again.to_dict() == result.to_dict()


def test_the_command_writes_a_report_and_charts(tmp_path):
    report, png, svg = (tmp_path / name for name in ("r.html", "a.png", "b.svg"))
    charts = ["--chart", "joint B A surface", png, "--chart", "shrinkage truth=A=3%", svg]
    done = run("compare", "A=27/1055", "B=45/1057", "--report", report, *charts)
    assert (done.returncode, done.stderr) == (0, "")
    assert "likelier compare A=27/1055 B=45/1057 --report" in report.read_text(encoding="utf-8")
    assert ">True<" in svg.read_text(encoding="utf-8")
    with Image.open(png) as image:
        assert image.format == "PNG"
    assert run("chart", "priors", "60/100", "1,1", "51,51", "--output", svg).returncode == 0
    assert "From Beta(51, 51)" in svg.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (["--report", "nowhere/r.html"], "Cannot write nowhere/r.html"),
        (["--report", "users.csv"], "must end in .html"),
        (["--chart", "lift", "a.png"], "Did you mean 'lifts'"),
        (["--chart", "prob-best A", "a.png"], "cannot be drawn from A"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_work(option, cause):
    done = run("analyze", "absent.csv", *option)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_failed_write_keeps_the_old_report(tmp_path):
    resource = pytest.importorskip("resource")
    (path := tmp_path / "r.html").write_text("old")
    done = subprocess.run(
        [COMMAND, "compare", "A=27/1055", "B=45/1057", "--report", path],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
    )
    assert done.returncode == 2
    assert "File too large" in done.stderr
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("r.html", "old")]


@pytest.mark.parametrize(
    ("pairs", "pattern"),
    [
        (((500, 10_000), (552, 10_000)), r"^─+┼─+●─+$"),
        (((400, 10_000), (600, 10_000)), r"^│ *─+●─+$"),
        (((600, 10_000), (400, 10_000)), r"^─+●─+ *│$"),
        (((27, 1055), (45, 1057)), r"^│ *─*●─+$"),  # only just clear of zero
    ],
)
def test_the_terminal_shows_each_lift_around_zero(pairs, pattern):
    (bar,) = (line.strip() for line in textbook(*pairs).render().splitlines() if "●" in line)
    assert re.match(pattern, bar)


def test_letters_that_no_font_has_get_one_plain_note(tmp_path):
    name = "\U00010330\U00010331\U00010332"  # Gothic
    done = run("compare", "A=27/1055", f"{name}=45/1057", "--chart", "lifts", tmp_path / "a.png")
    (note,) = done.stderr.splitlines()
    assert note.startswith("Note: some letters are in no installed font")
