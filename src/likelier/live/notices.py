"""What people must hear of: harm, a broken split, a question and a verdict. Each is told once."""

import html
import json
from typing import Any

import sqlalchemy as sa

from likelier.live import experiments, history
from likelier.live.catalog import Catalog, Live, as_datetime
from likelier.live.harms import Harm, topic
from likelier.live.looks import Summary
from likelier.live.store.schema import changes, notices

Notice = dict[str, Any]


def act_on_harm(catalog: Catalog, live: Live, harms: list[Harm]) -> None:
    """Stop the variants, if the experiment's settings say so, and tell of it."""
    for harm in harms:
        name, guardrail = live.design.variants[harm.variant], harm.guardrail
        stops = harm.is_directed and live.design.settings.on_harm == "stop"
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
        if _add(catalog, live, topic(live, harm), "harm", text, **details) and not stops:
            history.record(catalog, live.key, None, "harm found", variant=name, guardrail=guardrail)
            period = catalog.current(live)
            if harm.is_directed and live.design.is_adaptive:
                experiments.begin_period(catalog, live, period.split, period.stopped)


def tell_of(catalog: Catalog, live: Live, summary: Summary) -> None:
    """Tell of a verdict, or of what stands in the way of one."""
    text = f"{summary.headline}. {summary.lead}"
    if "split_mismatch" in summary.errors:
        _add(catalog, live, "split", "split_mismatch", text)
    elif summary.errors:
        _add(catalog, live, f"question {summary.errors[0]}", "question", text)
    elif summary.choice and summary.reason != "guardrail_harmed":
        details = {"status": summary.status, "choice": summary.choice}
        _add(
            catalog, live, f"verdict {summary.status} {summary.choice}", "verdict", text, **details
        )


def latest_harms(catalog: Catalog) -> dict[str, tuple[Notice, bool]]:
    """Each experiment's latest harm, and whether a person has changed the experiment since."""
    own = notices.c
    is_answered = sa.exists().where(
        changes.c.experiment == own.experiment,
        changes.c.time > own.time,
        changes.c.token.is_not(None),
        changes.c.action.not_in(history.CORRECTIONS),
    )
    is_harm = own.topic.startswith("harm ")
    query = sa.select(own.experiment, own.body, is_answered).where(is_harm).order_by(own.time)
    return {key: (json.loads(x), bool(y)) for key, x, y in catalog.connection.execute(query)}


def _add(
    catalog: Catalog, live: Live, subject: str, kind: str, text: str, **details: object
) -> bool:
    """Whether it is new. Slack takes `text` as it is, and reads & < > in it as its own markup."""
    body = {
        "text": html.escape(f"{live.key}: {text}", quote=False),
        "type": kind,
        "experiment": live.key,
        "time": as_datetime(catalog.now).isoformat(),
    }
    insert = catalog.transaction.store.database.insert(notices).values(
        experiment=live.key,
        topic=subject,
        time=catalog.now,
        body=json.dumps(body | details),
        due_at=catalog.now,
    )
    adding = insert.on_conflict_do_nothing().returning(notices.c.time)
    return catalog.connection.execute(adding).first() is not None
