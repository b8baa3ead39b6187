"""The steps that move visitors. Each says what it will do, and is taken only as it was said."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from likelier.errors import InputError, listed
from likelier.live import experiments, harms, history, looks, relations, rollout
from likelier.live.catalog import Catalog, Live
from likelier.live.forms import Values, as_percent
from likelier.live.messages import RefusalError
from likelier.live.service import Service
from likelier.live.web.console.pages import Page, redirect, render, typed_in
from likelier.live.web.console.saving import plainly
from likelier.live.web.routes import key_of
from likelier.validation import find_name

_OVERTAKEN = "The experiment was changed meanwhile. This is what the step would do now."


class Step(NamedTuple):
    """What a button will do."""

    action: str
    effects: list[str]
    take: Callable[[str], object]  # given the token's name
    caution: str = ""


def _ramp(catalog: Catalog, live: Live, values: Values) -> Step:
    traffic = as_percent(values.get("traffic", ""))
    new, old, control = rollout.slots_of(traffic), live.design.traffic, live.design.variants[0]
    change = (
        f"The share of visitors who take part goes from {rollout.as_percent(old)} to {traffic}."
    )
    if new > old:
        effects = ["Returning visitors come in too. Nobody who is in changes variant."]
    else:
        effects = [
            f"Those who are taken out get {control}, and what they do meanwhile is not counted."
        ]
    effects.append("You can undo this, and each visitor gets back the variant that they had.")
    if live.status == "paused":
        effects.append("It stays paused, so no new visitor comes in until you resume it.")
    return Step(
        f"Set traffic to {traffic}" if new else "Turn it off",
        [change, *effects] if new != old else ["That is its traffic already, so nothing changes."],
        lambda token: experiments.put(catalog, live.key, {"traffic": traffic}, token),
        _lost(catalog, live, lambda needed: new < old and needed != control),
    )


def _pause(catalog: Catalog, live: Live, values: Values) -> Step:
    effects = [
        f"New visitors get {live.design.variants[0]}, and are not counted.",
        "Visitors who are in keep their variants. To take them out too, turn it off instead.",
    ]
    return Step("Pause", effects, lambda x: experiments.move(catalog, live.key, "paused", None, x))


def _resume(catalog: Catalog, live: Live, values: Values) -> Step:
    effects = [f"{rollout.as_percent(live.design.traffic)} of new visitors take part again."]
    return Step(
        "Resume", effects, lambda x: experiments.move(catalog, live.key, "running", None, x)
    )


def _stop(catalog: Catalog, live: Live, values: Values) -> Step:
    name = _variant(live, values)
    effects = [
        f"Everyone who has {name} gets {live.design.variants[0]} at once. No new visitor gets it.",
        f"{name} is compared only up to now. You can start it again.",
    ]
    return Step(
        f"Stop {name}",
        effects,
        lambda x: experiments.switch(catalog, live.key, name, False, x),
        _lost(catalog, live, lambda needed: needed == name),
    )


def _start(catalog: Catalog, live: Live, values: Values) -> Step:
    name = _variant(live, values)
    return Step(
        f"Start {name} again",
        [f"Visitors who had {name} get it back, and new visitors can get it."],
        lambda token: experiments.switch(catalog, live.key, name, True, token),
        _harm(catalog, live, name),
    )


def _ship(catalog: Catalog, live: Live, values: Values) -> Step:
    name, settings = _variant(live, values), live.design.settings
    who = "Everyone whom it is for" if settings.audience or settings.requires else "Everyone"
    effects = [
        f"{who} gets {name} from now on, whatever the traffic was.",
        "The test ends, and cannot be resumed. You can still switch everyone to another variant.",
    ]
    summary = looks.read(catalog, live.key).get(live.key, looks.Look()).summary
    caution = _harm(catalog, live, name)
    if not caution and name not in (summary and summary.choice, live.design.variants[0]):
        caution = f"The result does not support {name}."
        caution += f" Its verdict is: {summary.headline}." if summary else ""
    return Step(
        f"Ship {name}",
        effects,
        lambda token: experiments.move(catalog, live.key, "concluded", name, token),
        f"{caution} {_lost(catalog, live, lambda needed: needed != name)}".strip(),
    )


def _archive(catalog: Catalog, live: Live, values: Values) -> Step:
    effect = f"Visitors go on getting {live.choice}."
    if live.choice is None:
        effect = f"The test ends and cannot be resumed. Everyone gets {live.design.variants[0]}."
    effects = [effect, "It moves from the list to the archive, with its result."]
    return Step(
        "Archive", effects, lambda x: experiments.move(catalog, live.key, "archived", None, x)
    )


def _variant(live: Live, values: Values) -> str:
    return find_name(values.get("variant", ""), live.design.variants, "variant")


def _harm(catalog: Catalog, live: Live, name: str) -> str:
    guardrail = harms.standing(catalog, live).get(live.design.variants.index(name))
    return f"{name} is proven to harm {guardrail}." if guardrail else ""


def _lost(catalog: Catalog, live: Live, is_withheld: Callable[[str], bool]) -> str:
    """A caution about the experiments that require a variant which a step withholds."""
    keys = [key for key, name in relations.requiring(catalog, live).items() if is_withheld(name)]
    return f"This also takes {listed(keys)} away from those visitors." if keys else ""


_STEPS = {
    "ramp": _ramp,
    "pause": _pause,
    "resume": _resume,
    "stop": _stop,
    "start": _start,
    "ship": _ship,
    "archive": _archive,
}


async def step(service: Service, request: Request, body: None) -> Response:
    """Say what a step will do or, once that is confirmed, take it."""
    key, typed = key_of(request), typed_in(request)
    if (describe := _STEPS.get(request.path_params["step"])) is None:
        raise RefusalError(404, "An experiment has no such page.")

    def tried(catalog: Catalog) -> dict[str, object] | None:
        """What the page says, unless the step was taken. It is tried first, to see if it can be."""
        page: dict[str, object] = {"live": (live := catalog.experiment(key))}
        last_move = history.last_move(catalog, key)
        try:
            with catalog.connection.begin_nested() as change:
                found = describe(catalog, live, typed)
                found.take(request.user)
                seen = f"{last_move} {found.caution}"
                if request.method == "POST" and typed.get("seen") == seen:
                    return None
                change.rollback()
        except (RefusalError, InputError) as refusal:
            return page | {"error": plainly(refusal)}
        given = {x: typed[x] for x in ("traffic", "variant") if x in typed} | {"seen": seen}
        error = _OVERTAKEN if request.method == "POST" else ""
        return page | {"step": found, "given": given, "error": error}

    if (page := await service.committer.alone(tried)) is None:
        return redirect(request, f"dashboard/{key}")
    return render(request, "step.html", 409 if page["error"] else 200, **page)


ROUTES = [Page(method, "/dashboard/{key}/{step}", step, "admin") for method in ("GET", "POST")]
