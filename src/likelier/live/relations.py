"""What holds between experiments: a layer's reservations, and what each requires of others."""

import json
from graphlib import CycleError, TopologicalSorter

from likelier.errors import InputError, listed
from likelier.live import rollout
from likelier.live.catalog import Catalog, Live
from likelier.live.messages import RefusalError

MOST_REQUIRED = 20  # by one experiment, through others too


def settle(catalog: Catalog, live: Live) -> None:
    """Refuse settings that do not fit the other experiments', and reserve the traffic."""
    everyone = {x.key: x for x in catalog.related()} | {live.key: live}
    everyone = (
        catalog.find(x for y in everyone.values() for x in y.design.settings.requires) | everyone
    )
    _check_requirements(everyone)
    if (layer := live.design.settings.layer) and live.choice is None:
        sharing = [x for x in everyone.values() if x.design.settings.layer == layer]
        _reserve(live, [x for x in sharing if x.choice is None and x.key != live.key])


def requiring(catalog: Catalog, live: Live) -> dict[str, str]:
    """The experiments that require this one, each with the variant."""
    requirements = {x.key: x.design.settings.requires for x in catalog.related()}
    return {key: own[live.key] for key, own in requirements.items() if live.key in own}


def check_unneeded(catalog: Catalog, live: Live, step: str, who: str) -> None:
    """Refuse a step that gives the control by the way, if that would turn other experiments off."""
    control = live.design.variants[0]
    if needing := [key for key, name in requiring(catalog, live).items() if name != control]:
        raise RefusalError(
            409,
            f"{step} {live.key!r} would give {who} {control!r}, and so turn off "
            f"{listed(needing)}. To end it, conclude it on the variant that everyone is to get.",
        )


def _reserve(live: Live, others: list[Live]) -> None:
    taken, traffic = [each for other in others for each in other.ranges], live.design.traffic
    ranges = rollout.extended(live.ranges, taken, traffic)
    if rollout.size(ranges) < traffic:
        held = listed([f"{x.key} {rollout.as_percent(rollout.size(x.ranges))}" for x in others])
        raise RefusalError(
            409,
            f"The layer {live.design.settings.layer!r} would be over 100%, as it is reserved by "
            f"{held}. Set traffic to at most {rollout.as_percent(rollout.size(ranges))}, or "
            "conclude one of those.",
        )
    live.reserved = json.dumps(ranges)


def _check_requirements(everyone: dict[str, Live]) -> None:
    requires = {key: live.design.settings.requires for key, live in everyone.items()}
    try:
        order = [*TopologicalSorter(requires).static_order()]
    except CycleError as error:
        circle = " requires ".join(reversed(error.args[1]))
        raise InputError(f"Experiments cannot require each other: {circle}.") from None
    counts: dict[str, int] = {}
    for key in filter(requires.get, order):
        for other, name in requires[key].items():
            _check_requirement(everyone[key], everyone.get(other), other, name)
        counts[key] = sum(1 + counts.get(other, 0) for other in requires[key])
        if counts[key] > MOST_REQUIRED:
            raise InputError(f"{key!r} requires over {MOST_REQUIRED} experiments, through others.")


def _check_requirement(live: Live, required: Live | None, key: str, name: str) -> None:
    if required is None:
        raise InputError(f"{live.key!r} requires {key!r}, and there is no such experiment.")
    if name not in (variants := required.design.variants):
        raise InputError(
            f"{live.key!r} requires the variant {name!r} of {key!r}, whose variants are "
            f"{listed(variants)}."
        )
    layer = live.design.settings.layer
    if layer and layer == required.design.settings.layer and required.choice is None:
        raise InputError(
            f"{live.key!r} requires {key!r}, so they cannot share the layer {layer!r}."
        )
