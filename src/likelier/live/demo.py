"""A store of made-up experiments in different states, and simulated visitors who keep coming."""

import logging
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from likelier.live import counts, experiments
from likelier.live.assignment import assign
from likelier.live.catalog import Catalog
from likelier.live.client import Client
from likelier.live.messages import Assigned, Event, Status, Visit
from likelier.live.roster import Roster
from likelier.live.store import Store, Transaction
from likelier.live.tracking import track

_HOUR, _DAY = 3600 * 10**6, 24
_VISITORS_A_SECOND = 60


@dataclass(frozen=True)
class Story:
    """An experiment, and the truth that the service has to find. Its times are hours ago."""

    key: str
    settings: dict[str, Any]
    rates: dict[str, list[float]]  # of each event, by variant
    began: int = 0
    hourly: int = 0  # visitors
    ramps: dict[int, str] = field(default_factory=dict)
    ended: int = -1
    is_archived: bool = False
    silent_since: int = -1
    lost: float = 0  # of the last variant's visitors, who never reach the service

    def events(self, unit: str, variant: str, draw: random.Random) -> Iterator[Event]:
        place = self.settings["variants"].index(variant)
        for name, rates in self.rates.items():
            if draw.random() < rates[place]:
                yield Event(unit, name, round(draw.lognormvariate(3.6, 0.5), 2))


STORIES = [
    Story(
        "one-page-checkout",
        {
            "hypothesis": "With the whole checkout on one page, more visitors finish their order.",
            "variants": ["Three steps", "One page"],
            "metric": "order",
            "guardrails": ["refund"],
            "lower_is_better": ["refund"],
            "segments": ["device"],
            "planned_days": 14,
        },
        {"order": [0.1, 0.122], "refund": [0.02, 0.016]},
        began=12 * _DAY,
        hourly=70,
    ),
    Story(
        "search-ranking",
        {
            "hypothesis": "The new ranking model gets more clicks on search results.",
            "variants": ["Current", "New model"],
            "metric": "result_click",
            "guardrails": ["search_error"],
            "lower_is_better": ["search_error"],
        },
        {"result_click": [0.3, 0.34], "search_error": [0.02, 0.09]},
        began=2 * _DAY,
        hourly=40,
    ),
    Story(
        "signup-form",
        {
            "hypothesis": "A shorter form gets more sign-ups.",
            "variants": ["Long", "Short"],
            "metric": "signup",
        },
        {"signup": [0.08, 0.09]},
        began=5 * _DAY,
        hourly=40,
        lost=0.25,
    ),
    Story(
        "newsletter-prompt",
        {
            "hypothesis": "Asking after the first article gets more subscribers.",
            "variants": ["At once", "Later"],
            "metric": "subscribe",
        },
        {"subscribe": [0.06, 0.06]},
        began=6 * _DAY,
        hourly=12,
        silent_since=30,
    ),
    Story(
        "free-shipping",
        {
            "hypothesis": "A bar that shows the way to free shipping raises revenue.",
            "variants": ["No bar", "Progress bar"],
            "metric": "revenue:basket",
            "traffic": "10%",
            "planned_days": 21,
        },
        {"basket": [0.12, 0.123]},
        began=6 * _DAY,
        hourly=70,
        ramps={3 * _DAY: "50%"},
    ),
    Story(
        "home-headline",
        {
            "hypothesis": "One of four headlines gets the most clicks. Traffic shifts to it.",
            "variants": ["Welcome", "New this week", "Made to last", "Free returns"],
            "metric": "headline_click",
            "policy": "thompson",
            "period_units": 100,
        },
        {"headline_click": [0.08, 0.09, 0.11, 0.16]},
    ),
    Story(
        "annual-plan-first",
        {
            "hypothesis": "Showing the annual plan first sells more of it.",
            "variants": ["Monthly first", "Annual first"],
            "metric": "annual_plan",
        },
        {"annual_plan": [0.05, 0.08]},
        began=30 * _DAY,
        hourly=20,
        ended=16 * _DAY,
    ),
    Story(
        "green-button",
        {
            "hypothesis": "A green button gets more clicks.",
            "variants": ["Blue", "Green"],
            "metric": "button_click",
        },
        {"button_click": [0.2, 0.19]},
        began=50 * _DAY,
        hourly=10,
        ended=40 * _DAY,
        is_archived=True,
    ),
]


def fill(store: Store) -> None:
    """Play each story's past through the service's own writes."""
    draw, roster = random.Random(1), Roster()
    with store.writing() as present:
        for story in STORIES:
            for hours in range(story.began, max(story.ended - 1, -1), -1):
                then = Transaction(store, present.connection, present.now - hours * _HOUR)
                _play_hour(story, hours, Catalog(then), roster, draw)


def _play_hour(
    story: Story, hours: int, catalog: Catalog, roster: Roster, draw: random.Random
) -> None:
    key, names = story.key, story.settings["variants"]
    if hours == story.began:
        experiments.put(catalog, key, story.settings, "admin")
        (
            live := catalog.experiment(key)
        ).salt = key  # so that each story goes the same way every time
        catalog.save(live)
    if hours in story.ramps:
        experiments.put(catalog, key, {"traffic": story.ramps[hours]}, "admin")
    if hours == story.ended:
        status: Status = "archived" if story.is_archived else "concluded"
        experiments.move(catalog, key, status, names[-1], "admin")
        return
    roster.refresh(catalog)
    served, units = roster[key], (f"{key}-{hours}-{x}" for x in range(story.hourly))
    units = (x for x in units if served.draw(x, served.period) == 0 or draw.random() >= story.lost)
    visits, added = [Visit(key, x, attributes=_attributes(draw)) for x in units], counts.Added()
    events = [
        event
        for visit, answer in zip(visits, assign(roster, catalog, visits, added), strict=True)
        if isinstance(answer, Assigned) and hours > story.silent_since
        for event in story.events(str(visit.unit), answer.variant, draw)
    ]
    track(catalog, [events], added)
    counts.add(catalog.transaction, added)


@contextmanager
def visiting(url: str, token: str) -> Iterator[None]:
    """Send visitors meanwhile: most to the bandit, and a few to the others."""
    logging.getLogger("likelier.client").setLevel("ERROR")  # the service is not up at first
    client = Client(url, token, timeout=2)
    threading.Thread(target=_keep_visiting, args=[client], daemon=True).start()
    try:
        yield
    finally:
        client.close(wait=0)


def _keep_visiting(client: Client) -> None:
    draw = random.Random(2)
    open_stories = [x for x in STORIES if x.ended < 0 and x.silent_since < 0 and not x.lost]
    for number in count():
        story = draw.choices(open_stories, [1 if x.began else 40 for x in open_stories])[0]
        unit = f"visitor-{number}"
        if variant := client.variant(story.key, unit, None, _attributes(draw)):
            for event in (
                story.events(unit, variant, draw) if variant in story.settings["variants"] else []
            ):
                client.track(unit, event.metric, event.value)
        time.sleep(1 / _VISITORS_A_SECOND)


def _attributes(draw: random.Random) -> dict[str, Any]:
    return {"device": draw.choices(["Phone", "Desktop", "Tablet"], [6, 3, 1])[0]}
