"""A shop's page in Chromium, with OpenFeature's own web SDK and provider, and our script."""

import csv
import io
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from serving import ADMIN, Server, wait_until

MODULES = {
    "core": "dist/esm/index.js",
    "web-sdk": "dist/esm/index.js",
    "ofrep-core": "index.esm.js",
    "ofrep-web-provider": "index.esm.js",
}
IMPORTS = {f"@openfeature/{x}": f"/modules/@openfeature/{x}/{y}" for x, y in MODULES.items()}
PAGE = """<!doctype html><link rel=icon href=data:,><script type=importmap>%s</script>
<script type=module>
import { OpenFeature } from "@openfeature/web-sdk";
import { OFREPWebProvider } from "@openfeature/ofrep-web-provider";
import { provider } from "%s/likelier.js";
const { unit, ...options } = Object.fromEntries(new URLSearchParams(location.search));
const flags = provider(OFREPWebProvider, { baseUrl: "%s", token: "client-secret", ...options });
await OpenFeature.setProviderAndWait(flags, { targetingKey: unit, country: "DE", cart: [1] });
window.client = OpenFeature.getClient();
window.shown = client.getStringDetails("hero", "fallback");
</script>"""
UNITS = [f"u{x}" for x in range(12)]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def shop(tmp_path, browser, node_modules):
    """The service, and a function that loads the page for some visitors and tells what they saw."""
    (tmp_path / "modules").symlink_to(node_modules)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin, page = f"http://127.0.0.1:{site.server_port}", browser.new_page()
        with Server(tmp_path / "store.db", "--origin", origin) as server:
            imports = json.dumps({"imports": IMPORTS})
            (tmp_path / "index.html").write_text(PAGE % (imports, server.url, server.url))
            calls = []
            page.on("request", lambda x: calls.append(1))
            for ending in ("requestfinished", "requestfailed"):
                page.on(ending, lambda x: calls.pop())

            def load(units, options="", then=""):
                shown = {}
                for unit in units:
                    page.goto(f"{origin}/?unit={unit}&timeoutMs=30000&{options}")
                    shown[unit] = page.wait_for_function("window.shown").json_value()["value"]
                    page.evaluate(then or "0")
                    wait_until(lambda: page.wait_for_timeout(20) or not calls)
                return shown

            yield server, load
        page.close()
        site.shutdown()


def counted(server, key="hero", column="variant"):
    text = server.http.get(f"/api/experiments/{key}/export", headers=ADMIN).text
    return {row["unit"]: row[column] for row in csv.DictReader(io.StringIO(text))}


def test_shown_and_counted_agree_through_an_experiments_life(shop):
    server, load = shop
    early, late = UNITS[:6], UNITS[6:]
    assert set(load(UNITS).values()) == {"fallback"}
    server.put(audience={"country": "DE"}, overrides={"qa": "B"})
    assert load(early) == (first := counted(server))
    server.move("pause")
    assert (load(UNITS), counted(server)) == (first | dict.fromkeys(late, "A"), first)
    server.move("resume")
    server.put(split={"A": 1, "B": 99})
    everyone = load(UNITS, then="client.track('signup')")
    assert (
        everyone == counted(server)
        and first.items() <= everyone.items()
        and "B" in everyone.values()
    )
    assert set(counted(server, column="signup").values()) == {"1"}
    for off, on in [
        (lambda: server.put(traffic="0%"), lambda: server.put(traffic="100%")),
        (lambda: server.move("variants/B/stop"), lambda: server.move("variants/B/start")),
    ]:
        off()
        assert set(load(UNITS).values()) == {"A"}
        on()
        assert load(UNITS) == everyone
    server.move("conclude", {"variant": "B"})
    server.move("archive")
    assert (set(load([*UNITS, "new"]).values()), counted(server)) == ({"B"}, everyone)


def test_with_the_providers_own_cache_a_unit_is_counted_in_the_draw_that_it_saw(shop):
    server, load = shop
    cached = partial(load, UNITS[:4], "cacheMode=local-cache-first")
    cached()
    server.put(split={"A": 1000, "B": 0.001})
    server.move("pause")
    assert (set(cached().values()), counted(server)) == ({"fallback"}, {})
    server.move("resume")
    assert (set(cached().values()), counted(server)) == ({"A"}, {})
    server.put(split={"A": 0.001, "B": 1000})
    for _ in range(3):
        assert cached() == counted(server) == dict.fromkeys(UNITS[:4], "A")


def test_a_wrong_type_enrols_nobody_and_a_holdout_counts_both_its_sides(shop):
    server, load = shop
    server.put("holdout", variants=["held", "new"])
    server.put(values={"A": False, "B": True}, requires={"holdout": "new"})
    assert (set(load(UNITS[:2]).values()), counted(server, "holdout")) == ({"fallback"}, {})
    load(UNITS, then="client.getBooleanValue('hero', false)")
    holdout = counted(server, "holdout")
    assert holdout.keys() == set(UNITS)
    assert counted(server).keys() == {x for x in holdout if holdout[x] == "new"}
