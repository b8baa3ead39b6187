"""Why an open experiment needs a person."""

from typing import NamedTuple

from likelier.live import harms, notices
from likelier.live.catalog import Catalog, Live
from likelier.live.looks import Summary
from likelier.live.settings import Settings
from likelier.live.standing import state_of

DAY = 86_400 * 10**6
SILENT = "No events arrive"
# The most pressing first.
TONES = {
    "Harm found": "bad",
    "Harm stopped": "bad",
    "Broken split": "bad",
    "A check failed": "bad",
    SILENT: "wait",
    "A question": "wait",
    "Verdict reached": "good",
    "Past its planned length": "info",
}


class Need(NamedTuple):
    """A label, and what the verdict does not say of it."""

    label: str
    detail: str = ""

    @property
    def tone(self) -> str:
        return TONES[self.label]

    @property
    def voids_verdict(self) -> bool:
        return self.label == SILENT


class Needs:
    """Of any experiment, as one transaction sees them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._notices = catalog, notices.latest_harms(catalog)

    def of(self, live: Live, settings: Settings, summary: Summary | None) -> Need | None:
        """The most pressing, if there is any."""
        if live.choice is not None:
            return None
        if harm := self._harm(live):
            return harm
        if not summary:
            return None
        now, is_running = (
            self._catalog.now,
            state_of(live, self._catalog.current(live)) == "Running",
        )
        planned_end = (
            summary.began_at + settings.planned_days * DAY if settings.planned_days else now
        )
        holding = {
            "Broken split": "split_mismatch" in summary.errors,
            "A check failed": summary.reason == "check_failed",
            SILENT: is_running and now > (summary.silent_at or now),
            "A question": summary.reason == "question",
            "Verdict reached": summary.choice is not None,
            "Past its planned length": is_running and now > planned_end,
        }
        return next(map(Need, filter(holding.get, holding)), None)

    def _harm(self, live: Live) -> Need | None:
        """It stands while the variant is served, and else until someone changes the experiment."""
        if live.key not in self._notices:
            return None
        period, names = self._catalog.current(live), live.design.variants
        for variant, guardrail in harms.standing(self._catalog, live).items():
            if period.traffic and variant not in period.stopped:
                return Need(
                    "Harm found",
                    f"{names[variant]} is proven to harm {guardrail}, and is still served.",
                )
        notice, is_answered = self._notices[live.key]
        if is_answered:
            return None
        name, guardrail = notice["variant"], notice["guardrail"]
        if notice["stopped"]:
            return Need("Harm stopped", f"{name} is proven to harm {guardrail}, so it was stopped.")
        return Need(
            "Harm found",
            f"{name} is proven to change {guardrail}. Under Metrics, say which way is better.",
        )
