"""A bandit's file: JSON with a version and a checksum, written whole or not at all."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

from likelier.bandits.state import State
from likelier.errors import InputError
from likelier.files import write_whole

_FORMAT, _VERSION = "likelier bandit", 1


def write(state: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Save a state, with what `read` needs to trust it."""
    saved = {"format": _FORMAT, "version": _VERSION, "checksum": _checksum(state), "state": state}
    write_whole(path, f"{json.dumps(saved, allow_nan=False)}\n".encode())


def read(path: str | os.PathLike[str]) -> State:
    """Read a file that `write` wrote."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["format"] != _FORMAT:
            raise ValueError("it is of another format")
        if saved["version"] <= _VERSION:
            if saved["checksum"] != _checksum(saved["state"]):
                raise ValueError("it has changed since it was saved")
            return State.from_dict(saved["state"])
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged, or no saved bandit ({cause}). Restore it from a backup."
        ) from None
    raise InputError(f"{path} is from a later version of likelier. Upgrade to read it.")


def _checksum(state: dict[str, Any]) -> int:
    """Of the values and not the text, so that a file may be indented or have its keys sorted."""
    values = json.loads(json.dumps(state), parse_int=float)  # some writers make 1 of 1.0
    return zlib.crc32(json.dumps(values, sort_keys=True).encode())
