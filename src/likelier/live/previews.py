"""What units would get, as OpenFeature's flags. This enrols nobody."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec

from likelier.live.assignment import visitors
from likelier.live.batches import Batches, in_thread
from likelier.live.catalog import Catalog, as_datetime, unknown
from likelier.live.messages import Attributes, Flag, Preview, RefusalError
from likelier.live.roster import Outcome, Roster, Served
from likelier.live.store import Store
from likelier.live.visitors import Visitor

_BULK = 20  # a bulk evaluation takes the room of so many others in a batch


class Question(NamedTuple):
    """A unit, and the experiment that it asks for; or none, for all."""

    unit: str
    attributes: Attributes | None
    key: str | None = None


class Previews:
    """One worker's. They have a thread of their own, and wait for no commit."""

    def __init__(self, store: Store) -> None:
        self._store, self._thread, self._roster = store, ThreadPoolExecutor(1), Roster()
        self._batches = Batches(lambda asked: in_thread(self._thread, self._answers, asked))

    async def of(self, question: Question) -> dict[str, Any]:
        """The `flags`. For one experiment, they are those that it requires and then its own."""
        answer: dict[str, Any] = await self._batches.add(question, 1 if question.key else _BULK)
        return answer

    async def shipped(self) -> Preview:
        """The flags of concluded experiments that are for everyone."""
        return await in_thread(self._thread, self._shipped)

    def _shipped(self) -> Preview:
        with self._store.reading() as transaction:
            self._roster.refresh(Catalog(transaction))
        flags = [
            flag_of(x, x.choice)
            for x in self._roster.values()
            if x.choice and not (x.design.settings.audience or x.design.settings.requires)
        ]
        return Preview(flags, as_datetime(transaction.now))

    def _answers(self, asked: list[Question]) -> list[dict[str, Any] | RefusalError]:
        with self._store.reading() as transaction:
            found = visitors(self._roster, Catalog(transaction), asked)
        return [self._answer(x.key, visitor) for x, visitor in zip(asked, found, strict=True)]

    def _answer(self, key: str | None, visitor: Visitor) -> dict[str, Any] | RefusalError:
        roster = self._roster
        if key is None:
            # In one order on every worker, so that all give one ETag.
            flags = [
                _encoded(x, visitor.outcome(x)) for x in map(roster.__getitem__, sorted(roster))
            ]
            # A page that falls back on its default is given this metadata in place of a flag's.
            return {"flags": flags, "metadata": {"period": 0}}
        if key not in roster:
            return unknown(key)
        flags = [_encoded(roster[x], visitor.outcome(roster[x])) for x in roster.required(key)]
        return {"flags": flags, "time": as_datetime(visitor.time)}


def flag_of(served: Served, outcome: Outcome) -> Flag:
    """An outcome as OpenFeature has it. SDKs give their default for a disabled flag, so none is."""
    design = served.design
    metadata: dict[str, Any] = {
        "period": outcome.period,
        "probability": outcome.probability,
        "enrolled": outcome.is_enrolled,
    }
    if design.settings.requires:
        metadata["requires"] = ",".join(design.settings.requires)
    if len(set(map(type, design.values))) > 1:
        metadata["mixed"] = True
    name, value = design.variants[outcome.variant], design.values[outcome.variant]
    return Flag(served.key, value, name, "SPLIT" if outcome.period else "STATIC", metadata)


def _encoded(served: Served, outcome: Outcome) -> msgspec.Raw:
    flag: msgspec.Raw | None = served.flags.get(outcome)
    if flag is None:
        flag = served.flags[outcome] = msgspec.Raw(msgspec.json.encode(flag_of(served, outcome)))
    return flag
