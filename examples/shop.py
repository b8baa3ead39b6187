"""A one-page Flask shop, whose button is chosen by the experiment `button`.

export $(likelier tokens)
flask --app examples/shop.py run
"""

import os
import secrets

from flask import Flask, g, redirect, render_template_string, request

import likelier as lk

PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The shop</title>
<h1>Welcome</h1>
{% if "thanks" in request.args %}<p>Thank you. You are signed up.</p>{% endif %}
<form method="post"><button>{{ label }}</button></form>
"""

app = Flask(__name__)
experiments = lk.Client(
    os.environ.get("LIKELIER_URL", "http://127.0.0.1:8000"), os.environ["LIKELIER_CLIENT_TOKEN"]
)


@app.before_request
def know_the_visitor():
    g.visitor = request.cookies.get("visitor") or secrets.token_hex(8)


@app.after_request
def remember_the_visitor(response):
    response.set_cookie("visitor", g.visitor, max_age=365 * 86_400, httponly=True, samesite="Lax")
    return response


@app.get("/")
def home():
    label = experiments.variant("button", g.visitor, default="Sign up")
    return render_template_string(PAGE, label=label)


@app.post("/")
def sign_up():
    experiments.track(g.visitor, "signup", id="once")
    return redirect("/?thanks", 303)
