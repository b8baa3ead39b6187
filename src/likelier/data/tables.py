"""A table, to the experiments in it."""

from dataclasses import replace

from likelier.data.experiment import Experiment
from likelier.data.groups import Within
from likelier.data.request import Request
from likelier.data.sources import Source
from likelier.data.totals.rows import TotalRows
from likelier.data.units.rows import Rows
from likelier.errors import InputError


def summarise(
    source: Source, request: Request, events: Source | None = None
) -> dict[str, Experiment | InputError]:
    """Each experiment by name, or what is wrong with it. Without `by`, its name is empty."""
    reader = TotalRows(source, request) if request.trials else Rows(source, request, events)
    divisions: list[str] = [key for key in ("segment", "period") if key in reader.columns.labels]

    def divided(names: list[str], within: Within, keys: list[str]) -> Experiment:
        parts: dict[str, dict[str, Experiment]] = {"segment": {}, "period": {}}
        for place, key in enumerate(keys):
            groups = reader.groups.of(within, key)
            for value in sorted({group[key] for group in groups if group.get("variants", 1) == 1}):
                parts[key][value] = divided(names, within | {key: value}, keys[place + 1 :])
        whole = reader.part(names, within)
        return replace(whole, segments=parts["segment"], periods=parts["period"]) if keys else whole

    experiments: dict[str, Experiment | InputError] = {}
    for within in reader.groups.experiments:
        try:
            details = reader.details(within)
            names = sorted({group["variant"] for group in reader.groups.of(within)})
            experiments[within.get("by", "")] = replace(
                divided(names, within, divisions), **details
            )
        except InputError as error:
            experiments[within.get("by", "")] = error
    return experiments
