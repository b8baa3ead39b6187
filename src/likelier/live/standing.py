"""How an experiment stands, in words: what visitors get now, and the verdict in that light."""

from typing import NamedTuple

from likelier.live import rollout
from likelier.live.catalog import Live, Period
from likelier.live.looks import Summary

_MOST_NAMED, _LONGEST = 4, 60


class Standing(NamedTuple):
    """A state, and what follows from it for visitors."""

    state: str
    headline: str
    detail: str = ""

    @property
    def is_over(self) -> bool:
        return self.state in ("Shipped", "Archived")


class Verdict(NamedTuple):
    """What the data say."""

    title: str
    lead: str
    tone: str


def state_of(live: Live, period: Period) -> str:
    """One word."""
    if live.choice is not None:
        return "Archived" if live.status == "archived" else "Shipped"
    if not (period.traffic and period.has_challenger):
        return "Off"
    return live.status.title()


def standing_of(live: Live, period: Period) -> Standing:
    """What visitors get now."""
    state, settings, names = state_of(live, period), live.design.settings, live.design.variants
    limits = ["in its audience"] if settings.audience else []
    limits += [f"who have {name} in {key}" for key, name in settings.requires.items()]
    stopped, others, halted = [names[variant] for variant in period.stopped], "", ""
    if limits:
        others = f"It is only for visitors {' and '.join(limits)}. The others get {names[0]}."
    if stopped:
        halted = f"{_joined(stopped, 'and')} {'is' if len(stopped) == 1 else 'are'} stopped."
    if live.choice is not None:
        who = "everyone it is for" if limits else "everyone"
        return Standing(state, f"{state}: {who} gets {live.choice}", others)
    if state == "Off":
        return Standing(state, f"Off: everyone gets {names[0]}", halted or "Its traffic is 0%.")
    if state == "Paused":
        detail = f"Visitors who were in already keep their variants. {halted}"
        return Standing(state, f"Paused: new visitors get {names[0]}", detail)
    served = _joined([name for name in names if name not in stopped], "or")
    if period.traffic < rollout.SLOTS:
        headline = f"Running: {rollout.as_percent(period.traffic)} of visitors get {served}"
        return Standing(
            state, headline, f"The rest get {names[0]}, and are not counted. {halted} {others}"
        )
    return Standing(state, f"Running: visitors get {served}", f"{halted} {others}".strip())


def served_shares(names: list[str], period: Period, status: str, choice: str | None) -> list[float]:
    """Each variant's share of new visitors, with those who take no part."""
    if status != "running":
        return [float(name == (choice or names[0])) for name in names]
    shares = [share * period.traffic / rollout.SLOTS for share in period.shares[1:]]
    return [max(1 - sum(shares), 0), *shares]


def verdict_of(summary: Summary, standing: Standing) -> Verdict:
    """The verdict. It advises nothing that the experiment's state has overtaken."""
    if summary.status == "continue" and standing.state != "Running":
        title = "It ended with no verdict" if standing.is_over else "No verdict so far"
        return Verdict(title, "", "info")
    if not standing.is_over:
        return Verdict(summary.headline, summary.lead, summary.tone)
    titles = {
        "winner": f"{summary.choice} was the proven winner",
        "leader": f"{summary.choice} was proven to beat the control",
        "safe": f"{summary.choice} was a safe choice, with no proven win",
        "invalid": "Its result cannot be trusted",
    }
    return Verdict(titles[summary.status], summary.lead if summary.errors else "", summary.tone)


def _joined(names: list[str], word: str) -> str:
    if len(names) > _MOST_NAMED or (len(names) > 1 and sum(map(len, names)) > _LONGEST):
        return f"one of {len(names)} variants" if word == "or" else f"{len(names)} variants"
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
