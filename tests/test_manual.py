"""The manual's commands, and the worked examples. Its Python runs as doctests."""

import doctest
import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from serving import Server

import likelier as lk
from likelier.cli.app import app
from likelier.report.headlines import headline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = ROOT / "docs" / "week.md"
ADDRESS = "http://127.0.0.1:8000"  # of the service, in the manual


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def unwrapped(text):
    return " ".join(text.split())


def run_in_bash(script, server, folder):
    tools = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
    command = ["bash", "-ec", tools + script.replace(ADDRESS, server.url)]
    return subprocess.check_output(command, cwd=folder, text=True, timeout=300)


def commands(page):
    """Each line that runs likelier alone, less those that serve or change the user's shell."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = (shlex.split(line, comments=True) for line in lines if line.startswith("likelier "))
    return [
        each[1:] for each in words if each[1] not in ("serve", "tokens", "--install-completion")
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the manual speaks of."""
    folder, random, size = tmp_path_factory.mktemp("manual"), np.random.default_rng(1), 2000
    users = pl.DataFrame(
        {
            "user_id": range(size),
            "date": np.datetime64("2025-03-01") + random.integers(3, size=size),
            "group": ["control", "new"] * (size // 2),
            "bought": random.random(size) < 0.2,
            "churned": random.random(size) < 0.1,
            "stayed": random.random(size) < 0.5,
            "spend": random.gamma(2, 9, size),
            "spend_before": random.gamma(2, 9, size),
            "device": random.choice(["phone", "desktop"], size),
            "share": 0.5,
        }
    )
    totals = pl.DataFrame(
        {
            "test": np.arange(60) // 2,
            "ad": ["A", "B"] * 30,
            "views": random.poisson(3000, 60),
            "clicks": random.poisson(100, 60),
        }
    )
    events = users.filter("bought").select(
        "user_id", "date", event=pl.lit("purchase"), value="spend"
    )
    tables = {
        "users": users,
        "assigned": users,
        "events": events,
        "daily": totals.drop("test"),
        "past": totals,
    }
    tables |= {"control": users.filter(group="control"), "test": users.filter(group="new")}
    tables |= {f"by_group/{x}": users.filter(group=x).drop("group") for x in ("control", "new")}
    tables["wide"] = users.select(control="spend", treatment="spend_before")
    tables |= {f"values/{x}": users.filter(group=x).select("spend") for x in ("control", "new")}
    for name in ("by_group", "values"):
        (folder / name).mkdir()
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    for name in ("users", "export"):
        users.write_excel(folder / f"{name}.xlsx", worksheet="March")
    users.write_parquet(folder / "logs" / "march" / "users.parquet", mkdir=True)
    return folder


@pytest.mark.parametrize("page", [x for x in PAGES if commands(x)], ids=lambda page: page.name)
def test_the_commands_run(page, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    if page == GUIDE:  # which makes its own files, and so is no doctest of the usual sort
        Path("team.toml").write_text(blocks(page, "toml")[0], encoding="utf-8")
        failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
        assert attempted and not failed, capsys.readouterr().out
    printed = ""
    for words in commands(page):
        is_animation = words[-1].endswith(".gif")
        quick = [
            re.sub("^(turning|seed=1)", r"\1 frames=2", x) if is_animation else x for x in words
        ]
        app(
            shlex.split(" ".join(quick)) if "chart" in words else quick,
            result_action="return_value",
        )
        out = capsys.readouterr().out
        assert out or Path(words[-1]).stat().st_size
        printed += out
    if page == GUIDE:
        assert unwrapped(blocks(page, "text")[0]) in unwrapped(printed)


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "console")], ids=lambda x: x.name)
def test_a_page_shows_what_its_commands_print(page, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    for block in blocks(page, "console"):
        line, shown = block.split("\n", 1)
        app(line.split()[2:], result_action="return_value")
        assert unwrapped(capsys.readouterr().out).startswith(unwrapped(shown))


def test_the_services_shell_example(tmp_path):
    (script,) = (x for x in blocks(ROOT / "docs" / "service.md", "sh") if "curl" in x)
    with Server(tmp_path / "likelier.db", tokens={}) as server:
        said = run_in_bash(script, server, tmp_path)
    assert '"units":1,"observed":1.0' in said


def test_the_engineers_guide_ships_the_winner(tmp_path):
    guide = ROOT / "docs" / "rollout.md"
    _serve, *steps = blocks(guide, "sh")
    with Server(tmp_path / "likelier.db", tokens={}) as server:
        visitors = blocks(guide, "python")[0].replace(ADDRESS, server.url)
        (tmp_path / "visitors.py").write_text(visitors, encoding="utf-8")
        said = run_in_bash("".join(steps), server, tmp_path)
    assert '"stopped":["express"]' in said
    assert blocks(guide, "text")[0].strip() in said
    assert json.loads(said.splitlines()[-1])["variant"] == "one-page"


def test_the_consoles_guide_names_its_real_controls_and_headlines():
    """`live/test_console_in_a_browser.py` does its steps."""
    guide = (ROOT / "docs" / "console.md").read_text(encoding="utf-8")
    files = (x for x in (ROOT / "src/likelier/live").rglob("*") if x.suffix in (".py", ".html"))
    source = "".join(x.read_text(encoding="utf-8") for x in files)
    assert not [x for x in re.findall(r"\*\*(.*?)\*\*", guide) if x not in source]
    shown = dict(re.findall(r"^\| (\d+) \| (.*?) \|", guide, re.MULTILINE))
    results = {x: lk.compare({"A": (400, 10_000), "B": (int(x), 10_000)}) for x in shown}
    assert shown and shown == {x: headline(result) for x, result in results.items()}


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            if target.startswith("https://"):
                continue
            linked = page.parent / target if target else page
            assert linked.exists(), target
            if anchor:
                headings = re.findall("^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
                assert anchor in anchors


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("two_sites", r"CONTINUE.*98\.4%.*planned look: winner"),
        ("five_pages", r"partial.*A\) = 0\.96[45].*D\) = 0\.557.*0\.03\) = 0\.631"),
        ("identical_ads", "naive test crowns.*likelier proves 0 of them"),
        ("peeking", r"in 7 of 20 tests\. likelier proved a winner in 0"),
        ("three_ads", r"even +50\d "),
        ("exploring", r"0\.207449.*0\.948633"),
        ("coin", r"Beta\(a=111\.0, b=91\.0\)"),
        ("one_at_a_time", r"time: (Dirichlet.*?)\nAll at once: +\1\n"),
    ],
)
def test_a_worked_example(name, says, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    runpy.run_path(ROOT / "examples" / f"{name}.py")
    plt.close("all")
    assert re.search(says, capsys.readouterr().out, re.DOTALL)
    assert (tmp_path / f"{name}.png").stat().st_size
