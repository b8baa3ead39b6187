"""The console over HTTP: who may do what, and what each form keeps, refuses and says."""

import html
import re
import sqlite3
import tempfile
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from serving import TOKENS, on_sqlite, wait_until
from starlette.testclient import TestClient

from likelier.live import tokens
from likelier.live.settings import Range, Settings
from likelier.live.web.console import fields

ODD = "<img src=x onerror=alert(1)>\"'{0}"


class Browser:
    """A person's cookies, and their forms."""

    def __init__(self, api, token=TOKENS["LIKELIER_ADMIN_TOKEN"]):
        self.http = TestClient(api.http.app, headers={"Accept": "text/html"})
        self.http.portal = api.http.portal
        self.signed_in = self.http.post("/sign-in", data={"token": token})

    def text(self, path):
        return words(self.http.get(path))

    def form(self, path):
        return hidden(self.http.get(path))

    def submit(self, path, form=None, files=None, **values):
        return self.http.post(path, data=(form or self.form(path)) | values, files=files)


def words(reply):
    body = re.sub("<style>.*?</style>|<[^>]*>", " ", reply.text, flags=re.DOTALL)
    return " ".join(html.unescape(body).split())


def hidden(reply):
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', reply.text)
    return {name: html.unescape(value) for name, value in found}


def token_for(api, name, role):
    with api.store.writing() as transaction:
        token = tokens.create(transaction, name, role)
    time.sleep(0.06)  # after which a worker looks for a token that it does not know
    return token


def settings_of(api):
    return api.call("GET", "/api/experiments/hero")["settings"]


def test_a_sign_in_is_private_and_ends_with_its_token_or_a_sign_out(api):
    ann, bob = Browser(api, token_for(api, "ann", "admin")), Browser(api)
    cookie = ann.signed_in.history[0].headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    with api.store.writing() as transaction:
        tokens.revoke(transaction, "ann")
    assert (ann.http.get("/").status_code, bob.http.get("/").status_code) == (401, 200)
    assert bob.http.get("/api/experiments").status_code == 401
    stolen = dict(bob.http.cookies)
    bob.submit("/sign-out", bob.form("/"))
    bob.http.cookies.update(stolen)
    refused = bob.http.get("/")
    assert ("Your token" in words(refused), refused.headers["WWW-Authenticate"]) == (True, "Bearer")
    assert "client token" in words(Browser(api, "client-secret").signed_in)


@on_sqlite
@pytest.mark.parametrize(
    "target", ["//other.example", "https://other.example", "\\\\other.example"]
)
def test_a_sign_in_leads_to_no_other_site(api, target):
    form = {"token": "admin-secret", "next": target}
    assert api.http.post("/sign-in", data=form, follow_redirects=False).headers["Location"] == "./"


@on_sqlite
def test_a_reader_has_no_controls_and_no_other_site_can_send_a_form(api):
    api.put()
    reader, admin = Browser(api, token_for(api, "ann", "reader")), Browser(api)
    assert not re.search(
        "Ship…|Pause|Settings|New experiment", reader.text("/dashboard/hero") + reader.text("/")
    )
    for path in ("/new", *(f"/dashboard/hero/{x}" for x in ("pause", "settings", "metrics"))):
        assert reader.http.get(path).status_code == 403
        assert reader.submit(path, reader.form("/")).status_code == 403
    form = admin.form(path := "/dashboard/hero/pause")
    for headers in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}):
        assert admin.http.post(path, data=form, headers=headers).status_code == 403
    assert admin.submit(path, form | reader.form("/")).status_code == 403
    assert api.call("GET", "/api/experiments/hero")["status"] == "running"


@on_sqlite
@pytest.mark.parametrize(
    "path", ["/absent", "/dashboard/absent", "/dashboard/hero/absent", "/sign-out"]
)
def test_errors_are_pages(api, path):
    api.put()
    reply = Browser(api).http.get(path)
    assert reply.is_client_error and "Go to the experiments" in words(reply)


@on_sqlite
def test_a_refused_form_keeps_what_was_typed_and_overwrites_nothing(api):
    api.put()
    browser = Browser(api)
    typed = {"key": "hero", "hypothesis": ODD, "variants": "x\r\ny", "traffic": "5"}
    typed |= {"event": "order", "kind": "revenue", "better": "higher"}
    for change, cause in [
        ({}, "There is an experiment hero already"),
        ({"key": "two words"}, "no spaces"),
        ({"key": "new", "variants": "x"}, "from 2 to 100 “Variants”"),
        ({"key": "new", "window": "7"}, "needs a unit"),
        ({"key": "new", "guardrail_event": "error"}, "higher or lower is better for error"),
        ({"key": "new", "audience": "country"}, "In “Audience”"),
        ({"key": "new", "audience": "age >= 18"}, "age >= is not understood"),
        ({"key": "new", "audience": "city = A\ncity = B"}, "two lines"),
    ]:
        reply = browser.submit("/new", **typed | change)
        assert (reply.status_code, cause in words(reply), ODD in words(reply)) == (422, True, True)
    assert [x["variants"] for x in api.call("GET", "/api/experiments")] == [["A", "B"]]


def test_two_people_who_edit_at_once_lose_nothing_silently(api):
    api.put(hypothesis="first", threshold="1%")
    ann, bob, path = Browser(api), Browser(api), "/dashboard/hero/settings"
    forms = [x.form(path) for x in (ann, bob, bob)]
    ramp = bob.form(step := "/dashboard/hero/ramp?traffic=50")
    ann.submit(path, forms[0], hypothesis="Ann's")
    bob.submit(path, forms[1], hypothesis="first", window="7d")
    assert [settings_of(api)[x] for x in ("hypothesis", "window", "threshold")] == [
        "Ann's",
        "7d",
        "1%",
    ]
    clash = bob.submit(path, forms[2], hypothesis="Bob's", window="1d")
    assert "and “Window” to: 7d" in words(clash)
    assert "just changed “Hypothesis” to: Ann's" in words(clash) and "Bob's" in words(clash)
    bob.submit(path, hidden(clash), hypothesis="Bob's")
    assert settings_of(api)["hypothesis"] == "Bob's"
    assert "changed meanwhile" in words(bob.submit(step, ramp))
    assert "traffic" not in settings_of(api)


def test_a_setting_that_moves_visitors_says_so_first(api):
    api.put()
    browser, path = Browser(api), "/dashboard/hero/settings"
    asked = browser.submit(path, split="A = 90\nB = 10")
    assert "keep their variants" in words(asked) and "split" not in settings_of(api)
    seal = re.search(r'name="confirmed" value="(\w+)"', asked.text)[1]
    assert "Nothing is saved" in words(browser.submit(path, split="A = 1\nB = 99", confirmed=seal))
    browser.submit(path, split="A = 90\nB = 10", confirmed=seal)
    assert settings_of(api)["split"] == {"A": 90, "B": 10}


@on_sqlite
def test_a_change_to_a_guardrail_says_what_it_does_first(api):
    api.put(guardrails=["error"], lower_is_better=["error"])
    browser, path = Browser(api), "/dashboard/hero/metrics"
    again = {"event": "error", "kind": "rate", "better": "lower", "role": "other_metrics"}
    assert "error stops being a guardrail" in words(browser.submit(path, **again))
    asked = browser.submit(path, higher="error")
    assert "proven lower is stopped at once" in words(asked)
    assert settings_of(api)["lower_is_better"] == settings_of(api)["guardrails"] == ["error"]
    browser.submit(
        path, hidden(asked), confirmed=re.search(r'"confirmed" value="(\w+)', asked.text)[1]
    )
    assert settings_of(api)["higher_is_better"] == ["error"]


@on_sqlite
def test_a_step_warns_of_what_requires_it_and_offers_nothing_that_is_refused(api):
    api.put()
    api.put("inner", requires={"hero": "B"})
    browser = Browser(api)
    for step in ("ship?variant=A", "stop?variant=B", "ramp?traffic=50"):
        assert "also takes 'inner' away" in browser.text(f"/dashboard/hero/{step}")
    assert "That cannot be done" in browser.text("/dashboard/hero/pause")
    assert len(api.call("GET", "/api/experiments/hero/history")) == 1


@on_sqlite
def test_harm_that_is_still_served_stays_in_view(api):
    api.put(guardrails=["error"], lower_is_better=["error"], on_harm="alert")
    shown = api.enrol_many(range(400))
    api.track_many([{"unit": x, "metric": "error"} for x in shown if shown[x] == "B" or x % 9 == 0])
    api.look()
    api.put(hypothesis="A typo is mended.")
    assert "Harm found" in Browser(api).text("/")


@on_sqlite
def test_what_was_typed_outlasts_a_sign_out(api):
    browser = Browser(api)
    form = browser.form("/new")
    browser.submit("/sign-out", form)
    asked = browser.submit("/new", form, hypothesis=ODD)
    assert ODD in words(browser.submit("/sign-in", hidden(asked), token="admin-secret"))


@on_sqlite
def test_a_direction_holds_for_an_outcome_that_is_found(api):
    rows = "".join(f"{int(x % 10 == 0)},{x % 2}\n" for x in range(1000))
    browser, files = Browser(api), {"file": ("wide.csv", f"A,B\n{rows}".encode())}
    assert "Ship B" in words(browser.submit("/file", files=files))
    assert "Keep A" in words(browser.submit("/file", files=files, better="lower")).replace(
        "the control", "A"
    )


def test_settings_come_back_whole_from_their_text():
    given = {
        "audience": {"city": ["Paris, Texas", 'a"b', "from 3"], "age": Range(18, 65.5)},
        "values": {"A": {"x": "a = b"}, "B": None},
        "overrides": {"qa=1": "B"},
        "split": {"A": 0.5, "B": 90},
    }
    texts = fields.texts_of(Settings(["A", "B"], "signup", **given))
    given["audience"]["age"] = {"min": 18, "max": 65.5}
    assert {name: fields.edit_of(name, texts[name]) for name in given} == given


@on_sqlite
def test_a_page_says_what_is_served_and_advises_nothing_that_is_past(api):
    api.put(variants=["A", ODD], hypothesis=ODD, traffic="50%", segments=["city"])
    api.assign_many(range(400), attributes=lambda x: {"city": ODD})
    api.track_many([{"unit": x, "metric": "signup"} for x in range(0, 400, 5)])
    browser = Browser(api)

    def page():
        wait_until(
            lambda: (
                "on their way" not in (text := browser.text("/dashboard/hero"))
                and "Results" in text
            )
        )
        api.look()
        paths = ("/", "/dashboard/hero", "/dashboard/hero/report", "/dashboard/hero/code")
        replies = [*map(browser.http.get, paths)]
        assert not any("<img src=x" in reply.text for reply in replies)
        return " ".join(map(words, replies)), re.search(
            r"served over time. Now: A (\d+)%", replies[1].text
        )[1]

    text, control = page()
    assert ("Running: 50% of visitors get A or" in text, "Keep the test" in text, control) == (
        True,
        True,
        "75",
    )
    for step, body, headline in [
        ("pause", None, "Paused: new visitors get A"),
        ("conclude", {"variant": "A"}, "Shipped: everyone gets A"),
        ("archive", None, "Archived: everyone gets A"),
    ]:
        api.move(step, body)
        text, control = page()
        assert (headline in text, "Keep the test" in text, control) == (True, False, "100")


@on_sqlite
def test_the_overview_puts_first_what_needs_a_person(api):
    for key in ("calm", "silent", "won", "gone"):
        api.put(key, metric=f"{key}_signup", hypothesis=f"About {key.upper()}")
        shown = api.enrol_many(range(600), key)
        doers = [x for x in shown if x % 10 == 0 or (key == "won" and shown[x] == "B")]
        api.track_many([{"unit": x, "metric": f"{key}_signup"} for x in doers])
        if key == "silent":
            api.go_back(7200)
    api.track(0, "calm_signup")
    api.move("archive", key="gone")
    api.look()
    browser = Browser(api)
    order = "Needs you 2 silent.*No events arrive.*won.*Verdict reached Ship B.*Running 1 calm"
    assert re.search(order, browser.text("/")) and "gone" not in browser.text("/")
    for query in ("archived=1", "q=about+gone"):
        assert re.findall("dashboard/(\\w+)", browser.http.get(f"/?{query}").text) == ["gone"]


@pytest.fixture
def users():
    random, size = np.random.default_rng(1), 3000
    group = np.where(random.random(size) < 0.2, "new", "old")
    churned = (random.random(size) < np.where(group == "new", 0.1, 0.3)).astype(float)
    churned[:5] = np.nan
    return pl.DataFrame({"group": group, "churned": churned, ODD: 1}).fill_nan(None)


@on_sqlite
@pytest.mark.parametrize("kind", ["csv", "excel"])
def test_each_question_about_a_file_is_a_choice_and_the_file_is_not_kept(
    api, users, kind, tmp_path, monkeypatch
):
    getattr(users, f"write_{kind}")(path := tmp_path / "users.xlsx")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    browser, files, values = Browser(api), {"file": (f"{ODD}.x", path.read_bytes())}, {}
    for question, answer in [
        ("Check “Variant” and “Outcome”", {"variant": "group", "metric": "churned"}),
        ("“Empty cells: Leave out”", {"missing": "drop"}),
        ("“Direction: Lower is better”", {"better": "lower"}),
        ("“Traffic was split: Unevenly, on purpose”", {"shares": "old=80%, new=20%"}),
        ("Ship new", {"download": "1"}),
    ]:
        reply = browser.submit("/file", files=files, **values)
        assert (
            question in words(reply) and "--" not in words(reply) and "<img src=x" not in reply.text
        )
        assert '<option value="group" selected>' in reply.text
        values |= answer
    report = browser.submit("/file", files=files, **values)
    assert report.headers["Content-Disposition"] == 'attachment; filename="report.html"'
    assert "Ship new" in words(report) and "--" not in words(report) and not [*scratch.iterdir()]


@on_sqlite
def test_a_file_that_cannot_be_read_is_named_and_one_past_the_limit_is_refused(api, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.execute("create table t (x)")
    browser = Browser(api)
    for content in (b"", b"\x89PNG\0\0\0", (tmp_path / "a.db").read_bytes()):
        said = words(browser.submit("/file", files={"file": ("mine.csv", content)}))
        assert "mine.csv" in said and "/upload" not in said
    large = browser.http.post("/file", content=b"x", headers={"Content-Length": str(51 * 10**6)})
    assert (large.status_code, "50 MB" in words(large)) == (413, True)


@on_sqlite
@pytest.mark.parametrize(
    ("visitors", "conversions", "says"),
    [
        ("10 000", "600", "Ship B"),
        ("10.000", "600", "takes a whole number"),
        ("600", "10000", "more conversions than visitors"),
        ("20000", "600", "“Traffic was split: In the shares given”"),
    ],
)
def test_typed_counts(api, visitors, conversions, says):
    query = "name0=A&visitors0=10,000&conversions0=400"
    query += f"&name1=B&visitors1={visitors}&conversions1={conversions}"
    said = Browser(api).text(f"/counts?{query}")
    assert says in said and "--" not in said
