"""What people must hear of: harm, a broken split, a question and a verdict. Each is told once."""

import html
import json

import sqlalchemy as sa

from likelier.live import experiments, history
from likelier.live.catalog import Catalog, Live, as_datetime
from likelier.live.looks import Harm, Summary
from likelier.live.store.schema import notices


def act_on_harm(catalog: Catalog, live: Live, harms: list[Harm]) -> None:
    """Stop the variants, if the experiment's settings say so, and tell of it."""
    for harm in harms:
        name, guardrail = live.design.variants[harm.variant], harm.guardrail
        stops = harm.is_directed and live.design.settings.on_harm == "stop"
        topic = f"{'harm' if harm.is_directed else 'change'} {harm.variant} {harm.since}"
        if stops:
            experiments.switch(catalog, live.key, name, False, None, guardrail=guardrail)
            text = (
                f"{name} is proven to harm {guardrail}, and was stopped. Its units get the control."
            )
        elif harm.is_directed:
            text = f"{name} is proven to harm {guardrail}. It is still served, as on_harm is alert."
        else:
            text = (
                f"{name} is proven to change {guardrail}. It is still served, as no setting says "
                "whether more is better."
            )
        details = {"variant": name, "guardrail": guardrail, "stopped": stops}
        if _add(catalog, live, topic, "harm", text, **details) and not stops:
            history.record(catalog, live.key, None, "harm found", variant=name, guardrail=guardrail)


def tell_of(catalog: Catalog, live: Live, summary: Summary) -> None:
    """Tell of a verdict, or of what stands in the way of one."""
    text = f"{summary.headline}. {summary.explanation}"
    if "split_mismatch" in summary.errors:
        _add(catalog, live, "split", "split_mismatch", text)
    elif summary.errors:
        _add(catalog, live, f"question {summary.errors[0]}", "question", text)
    elif summary.choice and summary.reason != "guardrail_harmed":
        details = {"status": summary.status, "choice": summary.choice}
        topic = f"verdict {summary.status} {summary.choice}"
        _add(catalog, live, topic, "verdict", summary.explanation, **details)


def harmful(catalog: Catalog, key: str) -> set[tuple[int, int]]:
    """The variants that were proven to harm, each with the time of its start before that."""
    own = notices.c
    query = sa.select(own.topic).where(own.experiment == key, own.topic.startswith("harm "))
    words = map(str.split, catalog.connection.scalars(query))
    return {(int(variant), int(since)) for _, variant, since in words}


def _add(catalog: Catalog, live: Live, topic: str, kind: str, text: str, **details: object) -> bool:
    """Whether it is new. Slack takes `text` as it is, and reads & < > in it as its own markup."""
    body = {
        "text": html.escape(f"{live.key}: {text}", quote=False),
        "type": kind,
        "experiment": live.key,
        "time": as_datetime(catalog.now).isoformat(),
    }
    insert = catalog.transaction.store.database.insert(notices).values(
        experiment=live.key,
        topic=topic,
        time=catalog.now,
        body=json.dumps(body | details),
        due_at=catalog.now,
    )
    adding = insert.on_conflict_do_nothing().returning(notices.c.time)
    return catalog.connection.execute(adding).first() is not None
