"""Fill a store through the service of commit bc780b3, and print what that service says of it.

Run it with that commit's `src` first on PYTHONPATH, and the store's path or URL as its argument.
The two .sql files here are such stores, from `sqlite3 .dump` and `pg_dump --inserts`.
"""

import json
import random
import sys
import time

from starlette.testclient import TestClient

from likelier.live.store import Store
from likelier.live.web.app import application

EXPERIMENTS = {
    "ramp": {"metric": "signup", "other_metrics": ["revenue:order", "ratio:order.value/visit"]},
    "bandit": {"metric": "mean:order", "policy": "thompson", "period_units": 10},
    "windowed": {"metric": "count:visit", "window": "1s"},
    "shipped": {"metric": "revenue:order", "guardrails": ["signup"]},
    "archived": {"metric": "signup"},
    "paused": {"metric": "signup", "split": {"A": 3, "B": 1}},
}


def main(location):
    (store := Store(location)).migrate()
    tokens, draw, variants = store.tokens()[0], random.Random(1), {}
    headers = {"Authorization": f"Bearer {tokens['admin']}"}
    with TestClient(application(store), headers=headers) as http:

        def call(method, path, body=None):
            return http.request(method, f"/api/{path}", json=body).raise_for_status().json()

        def act(units):
            for name in ("signup", "order", "order", "visit", "visit"):
                events = [
                    {"unit": x, "metric": name, "value": draw.randint(0, 40) / 4}
                    | ({"id": str(draw.random())} if draw.random() < 0.5 else {})
                    for x in draw.sample(units, 8)
                ]
                call("POST", "track", events)

        for key, settings in EXPERIMENTS.items():
            call("PUT", f"experiments/{key}", {"variants": ["A", "B"]} | settings)
        units = ["NA", "7.0", "7", "naïve", *(f"u{x}" for x in range(26))]
        act(units)
        for key in sorted(EXPERIMENTS, key="windowed".__eq__):
            visits = ({"experiment": key, "unit": unit} for unit in units)
            variants[key] = {x["unit"]: call("POST", "assign", x)["variant"] for x in visits}
        act(units)
        call("POST", "track", {"unit": "u1", "metric": "order", "value": 5, "id": "once"})
        call("POST", "experiments/shipped/conclude", {"variant": "B"})
        call("POST", "experiments/archived/archive")
        call("POST", "experiments/paused/pause")
        time.sleep(1.1)
        act(units)
        results = {key: call("GET", f"experiments/{key}/results") for key in EXPERIMENTS}
        listed = call("GET", "experiments?archived=true")
    observed = {
        key: [
            [[x["units"], x["observed"]] for x in metric["variants"]] for metric in own["metrics"]
        ]
        for key, own in results.items()
    }
    print(
        json.dumps({"tokens": tokens, "listed": listed, "variants": variants, "observed": observed})
    )


if __name__ == "__main__":
    main(sys.argv[1])
