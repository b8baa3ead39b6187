"""The harm that the service has found, as far as it still stands."""

import json
from typing import NamedTuple

import sqlalchemy as sa

from likelier.live import gaps
from likelier.live.catalog import Catalog, Live
from likelier.live.store.schema import notices


class Harm(NamedTuple):
    """A variant that is proven worse on a guardrail; if its direction is unstated, different."""

    variant: int
    guardrail: str
    is_directed: bool
    since: int  # when the variant was last started again, or 0


def topic(live: Live, harm: Harm) -> str:
    """What tells one notice of harm from another."""
    settings = live.design.settings
    is_lower = live.design.is_lower_better(harm.guardrail)
    return f"harm {json.dumps([*harm, is_lower, settings.on_harm])}"


def standing(catalog: Catalog, live: Live) -> dict[int, str]:
    """Each harmful variant's guardrail, unless that changed or the variant was started again."""
    own, design, found = notices.c, live.design, {}
    query = sa.select(own.topic).where(own.experiment == live.key, own.topic.startswith("harm "))
    topics = catalog.connection.scalars(query).all()
    periods = catalog.periods(live) if topics else []
    for *told, is_lower, _ in (json.loads(x.removeprefix("harm ")) for x in topics):
        variant, guardrail, is_directed, since = told
        is_kept = guardrail in design.guardrails and is_lower == design.is_lower_better(guardrail)
        if is_directed and is_kept and since == gaps.started_again_at(periods, variant):
            found[variant] = guardrail
    return found
