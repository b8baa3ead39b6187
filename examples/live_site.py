"""A one-page site whose button is chosen by a bandit, with simulated visitors to teach it.

Run it, and open the two addresses that it prints. Its store is temporary.
"""

import argparse
import html
import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TRUE_RATES = {"Sign up": 0.08, "Start free": 0.2, "Learn more": 0.05}  # unknown to the service
CLIENT, ADMIN = secrets.token_urlsafe(12), secrets.token_urlsafe(12)
with socket.create_server(("127.0.0.1", 0)) as free:
    PORT = free.getsockname()[1]


def call(method, path, body=None, token=CLIENT):
    request = urllib.request.Request(f"http://127.0.0.1:{PORT}{path}", method=method)
    request.add_header("Authorization", f"Bearer {token}")
    with urllib.request.urlopen(request, body and json.dumps(body).encode()) as reply:
        return json.load(reply)


# These two calls are all that a site needs.
def button_for(visitor):
    return call("POST", "/api/assign", {"experiment": "button", "unit": visitor})["variant"]


def signed_up(visitor):
    call("POST", "/api/track", {"unit": visitor, "metric": "signup"})


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        visitor = self._visitor()
        self._reply(
            visitor, f"<form method=post><button>{html.escape(button_for(visitor))}</button></form>"
        )

    def do_POST(self):
        signed_up(visitor := self._visitor())
        self._reply(visitor, "Thank you. That counted.")

    def _visitor(self):
        cookie = SimpleCookie(self.headers["Cookie"]).get("visitor")
        return cookie.value if cookie and cookie.value.isalnum() else secrets.token_hex(8)

    def _reply(self, visitor, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Set-Cookie", f"visitor={visitor}; HttpOnly")
        self.end_headers()
        self.wfile.write(
            f"<!doctype html><link rel=icon href=data:,><h1>Welcome</h1>{body}".encode()
        )


def simulate(visitors, pause):
    for visitor in range(1, visitors + 1):
        if random.random() < TRUE_RATES[button_for(visitor)]:
            signed_up(visitor)
        if visitor % 250 == 0:
            shares = call("GET", "/api/experiments/button", token=ADMIN)["shares"]
            print(
                f"{visitor:6,} visitors:",
                ", ".join(f"{x} {share:.0%}" for x, share in shares.items()),
                flush=True,
            )
        time.sleep(pause)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=20_000)
    parser.add_argument("--pause", type=float, default=0.04, help="seconds between visitors")
    options = parser.parse_args()
    tokens = {"LIKELIER_CLIENT_TOKEN": CLIENT, "LIKELIER_ADMIN_TOKEN": ADMIN}
    with tempfile.TemporaryDirectory() as folder:
        serve = ["-m", "likelier", "serve", "--store", f"{folder}/site.db", "--port", str(PORT)]
        service = subprocess.Popen([sys.executable, *serve], env=os.environ | tokens)
        try:
            settings = {
                "variants": [*TRUE_RATES],
                "metric": "signup",
                "policy": "thompson",
                "period_units": 100,
            }
            while service.poll() is None:
                with suppress(OSError):  # until it has started
                    call("PUT", "/api/experiments/button", settings, ADMIN)
                    break
                time.sleep(0.2)
            site = ThreadingHTTPServer(("127.0.0.1", 0), Site)
            threading.Thread(target=site.serve_forever, daemon=True).start()
            print(f"The site: http://127.0.0.1:{site.server_port}/")
            print(f"The bandit: http://admin:{ADMIN}@127.0.0.1:{PORT}/dashboard/button?watch")
            with suppress(KeyboardInterrupt):
                simulate(options.visitors, options.pause)
        finally:
            service.terminate()
            service.wait()


main()
