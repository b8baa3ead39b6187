"""A bandit's file: JSON with a version and a checksum, written whole or not at all."""

import json
import zlib
from typing import Any

import numpy as np

from likelier.bandits.state import State, time_of
from likelier.bandits.tallies import TALLIES
from likelier.files import AnyPath, Format
from likelier.stats.arrays import Array

_FORMAT = Format("bandit", 2, -1, "Check the path.", "Restore it from a backup.")


def write(state: dict[str, Any], path: AnyPath) -> None:
    """Save a state, with what `read` needs to trust it."""
    _FORMAT.write(path, {"checksum": _checksum(state), "state": state})


def read(path: AnyPath) -> State:
    """Read a file that `write` wrote."""

    def parse(saved: Any) -> State:
        if saved["checksum"] != _checksum(saved["state"]):
            raise ValueError("it has changed since it was saved")
        state = saved["state"]
        return State.from_dict(_from_version_1(state) if saved["version"] == 1 else state)

    return _FORMAT.read(path, parse)


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """It has no segments, and does not say if it had a seed. Its `rewards` include the periods'."""
    tally = TALLIES[state["kind"]]

    def table(figures: dict[str, list[float]]) -> Array:
        return np.array([figures[name] for name in tally.figures], float)

    periods: dict[str | None, Array] = {each["name"]: table(each) for each in state["periods"]}
    is_mean = np.equal(tally.figures, "mean")[:, None]  # the one figure that is no sum
    rest = table(state["rewards"])
    for own in periods.values():
        rest = np.array(tally.merged(rest, np.where(is_mean, own, -own)))
    if (units := tally.values(rest).units).any():
        periods = {None: np.where(is_mean, rest, rest.clip(0)) * (units > 0)} | periods
    names = sorted(periods, key=time_of)
    strata = np.stack([periods[name] for name in names] or [rest], axis=1)
    return state | {
        "segments": [None] if names else [],
        "periods": names,
        "rewards": dict(zip(tally.figures, strata, strict=True)),
        "is_seeded": False,
        "history": state["history"] | {"chose_by_segment": False},
    }


def _checksum(state: dict[str, Any]) -> int:
    """Of the values and not the text, so that a file may be indented or have its keys sorted."""
    values = json.loads(json.dumps(state), parse_int=float)  # some writers make 1 of 1.0
    return zlib.crc32(json.dumps(values, sort_keys=True).encode())
