"""Each of the console's jobs in Chromium, by keyboard alone, on a phone's width and a desk's."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from serving import Server, wait_until

ODD = "<script>alert(1)</script> नया पृष्ठ " + "long " * 20 + "name"
SCREENS = {"phone": (375, "dark"), "desk": (1280, "light")}
expect.set_options(timeout=60_000)


class Person:
    """Someone who has no mouse."""

    def __init__(self, page, axe):
        self.page, self._axe, self.trouble = page, axe, []
        for event in ("pageerror", "dialog"):
            page.on(event, lambda message: self.trouble.append(message))  # noqa: PLW0108 - no builtin will do

    def reach(self, control):
        control = control.first
        expect(control).to_be_visible()
        for _ in range(120):
            if control.evaluate("x => x === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The Tab key does not reach {control}")

    def press(self, name, role="button"):
        self.reach(self.page.get_by_role(role, name=name))
        self.page.keyboard.press("Enter")

    def follow(self, name, role="link"):
        with self.page.expect_navigation(timeout=60_000):
            self.press(name, role)

    def send(self, name):
        self.follow(name, "button")

    def type(self, answers):
        for label, text in answers.items():
            self.reach(self.page.get_by_label(label, exact=True))
            self.page.keyboard.press("Control+A")
            self.page.keyboard.type(text)

    def sees(self, text):
        """And the page fits its screen, and axe finds nothing serious on it."""
        expect(self.page.locator("main")).to_contain_text(text)
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        self.page.evaluate(self._axe)
        found = self.page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
        assert not [x for x in found if x["impact"] in ("serious", "critical")]

    def downloads(self, name, role="button"):
        with self.page.expect_download(timeout=60_000) as saving:
            self.press(name, role)
        return Path(saving.value.path()).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store") / "store.db") as server:
        yield server


@pytest.fixture(params=SCREENS)
def person(request, browser, node_modules):
    width, scheme = SCREENS[request.param]
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    person = Person(page, (node_modules / "axe-core" / "axe.min.js").read_text(encoding="utf-8"))
    person.screen = request.param
    yield person
    page.close()
    assert not person.trouble


def sign_in(person, url):
    person.page.goto(url)
    person.sees("Sign in")
    person.type({"Your token": "admin-secret"})
    person.send("Sign in")


def test_answers_with_no_set_up(person, server, write):
    sign_in(person, f"{server.url}/counts")
    person.send("Add a variant")
    for row, counts in enumerate([("10000", "400"), ("10000", "600"), ("10000", "410")], 1):
        person.type(
            {
                f"{x} of variant {row}": y
                for x, y in zip(("Visitors", "Conversions"), counts, strict=True)
            }
        )
    person.send("Get the verdict")
    person.sees("Ship B")
    assert "Ship B" in person.downloads("Download the report")

    person.follow("Use a file")
    rows = [
        f"{x},{'AB'[x % 2]},{'' if x == 5 else int(x % (3 if x % 2 else 20) == 0)}"
        for x in range(900)
    ]
    person.reach(person.page.locator("input[type=file]"))
    with person.page.expect_file_chooser() as choosing:
        person.page.keyboard.press("Space")
    choosing.value.set_files(write("\n".join(["user_id,variant,converted", *rows])))
    person.sees("is empty in 1 row")
    person.type({"Empty cells": "Leave"})
    person.press("Get the verdict")
    person.sees("Ship B")
    assert "Ship B" in person.downloads("Download the report")

    person.follow("Plan")
    person.type(
        {
            "Today's rate, in %": "3",
            "Smallest change that matters, in %": "30",
            "Visitors a day": "2000",
        }
    )
    person.send("See how long")
    person.sees("Plan for about")


def test_an_experiments_whole_life(person, server):
    key = f"hero-{person.screen}"
    sign_in(person, server.url)
    person.sees("Experiments")
    person.follow("New experiment")
    person.type({"Name": "two words", "Hypothesis": "It helps.", "Variants": f"Old\n{ODD}\nThird"})
    person.type({"Event": key, "Direction": "Higher", "Traffic, in %": "60"})
    person.send("Create")
    person.sees("no spaces")
    person.type({"Name": key})
    person.send("Create")
    person.sees("Waiting for the first visitor")
    for unit in range(300):
        if server.assign(unit, key)["variant"] == ODD or unit % 8 == 0:
            server.track(unit, key)
    person.sees("events have arrived")
    person.follow("Go to the experiment")
    person.sees("Results")

    person.type({"Traffic, in %": "100"})
    person.send("Change")
    person.sees("from 60% to 100%")
    person.send("Set traffic")
    for link, button, headline in [
        ("Pause", "Pause", "Paused: new visitors get Old"),
        ("Resume", "Resume", "Running: visitors get"),
        ("Stop Third", "Stop Third", "Third is stopped"),
    ]:
        person.follow(link)
        person.send(button)
        person.sees(headline)
    person.follow("Metrics")
    person.type({"Event": "error", "Direction": "Lower"})
    person.send("Add the metric")
    person.sees("Lower is better")
    person.follow("Go back")
    person.follow("Settings")
    person.sees("Hypothesis")
    person.follow("Go back")
    person.follow("Ship <script>")
    person.sees("cannot be resumed")
    person.send("Ship")
    person.sees(f"Shipped: everyone gets {ODD}")
    assert person.downloads("Visitors, as CSV", "link").startswith("variant,")
    person.follow("Archive")
    person.send("Archive")
    assert server.assign("anyone", key)["variant"] == ODD
    person.follow("Experiments")
    person.type({"Search the experiments": key})
    person.send("Search")
    person.sees("Archived")
    person.send("Sign out")
    person.sees("Your token")


def test_the_demos_printed_address_opens_on_what_needs_a_person(person, tmp_path):
    with Server(tmp_path / "unused.db", "--demo", tokens={}) as demo:
        person.page.goto(re.search(r"http://\S+", demo.log)[0])
        needs = ("Harm stopped", "Broken split", "No events arrive", "Verdict reached")
        wait_until(lambda: all(x in person.page.reload().text() for x in needs))
        person.sees("Needs you")
        person.follow("one-page-checkout")
        person.sees("Segments: order by device")
        expect(person.page.locator("img[alt^='Lifts from']")).to_be_visible()
    assert not [*tmp_path.iterdir()]
