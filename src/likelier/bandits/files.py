"""A bandit's file: JSON with a version and a checksum, written whole or not at all."""

import json
import zlib
from typing import Any

from likelier.bandits.state import State
from likelier.files import AnyPath, Format

_FORMAT = Format("bandit", 1, -1, "Check the path.", "Restore it from a backup.")


def write(state: dict[str, Any], path: AnyPath) -> None:
    """Save a state, with what `read` needs to trust it."""
    _FORMAT.write(path, {"checksum": _checksum(state), "state": state})


def read(path: AnyPath) -> State:
    """Read a file that `write` wrote."""

    def parse(saved: Any) -> State:
        if saved["checksum"] != _checksum(saved["state"]):
            raise ValueError("it has changed since it was saved")
        return State.from_dict(saved["state"])

    return _FORMAT.read(path, parse)


def _checksum(state: dict[str, Any]) -> int:
    """Of the values and not the text, so that a file may be indented or have its keys sorted."""
    values = json.loads(json.dumps(state), parse_int=float)  # some writers make 1 of 1.0
    return zlib.crc32(json.dumps(values, sort_keys=True).encode())
