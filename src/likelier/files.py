"""Files that are written whole or not at all, and the JSON formats that users keep."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from likelier.errors import InputError

AnyPath = str | os.PathLike[str]
Stored = TypeVar("Stored")


class Format(NamedTuple):
    """A JSON file that names its format and version, so that no other is mistaken for it."""

    noun: str
    version: int
    most_bytes: int
    if_absent: str
    if_damaged: str

    def write(self, path: AnyPath, content: dict[str, Any], indent: int | None = None) -> None:
        """Save the content."""
        saved = {"format": f"likelier {self.noun}", "version": self.version} | content
        write_whole(path, f"{json.dumps(saved, indent=indent, allow_nan=False)}\n".encode())

    def read(self, path: AnyPath, parse: Callable[[Any], Stored]) -> Stored:
        """What `parse` makes of the content. It may raise whatever bad content would."""
        try:
            with Path(path).expanduser().open("rb") as file:
                saved = json.loads(file.read(self.most_bytes))
            if saved["format"] != f"likelier {self.noun}":
                raise ValueError("it is of another format")
            if saved["version"] <= self.version:
                return parse(saved)
        except OSError as error:
            raise InputError(
                f"Cannot open the {self.noun} {path}: {error.strerror}. {self.if_absent}"
            ) from None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path} is damaged, or no {self.noun} ({cause}). {self.if_damaged}"
            ) from None
        raise InputError(f"{path} is from a later version of likelier. Upgrade to read it.")


def write_whole(path: AnyPath, content: bytes) -> None:
    """Write a draft beside the file, and put it in the file's place once it is on the disk."""
    with _draft(path) as draft:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(Path(path).expanduser())


def check_writable(path: AnyPath, *suffixes: str) -> None:
    """Refuse, before any work is done, a file that could not be written."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"The name {os.fspath(path)!r} must end in {' or '.join(suffixes)}.")
    with _draft(path):
        pass


@contextmanager
def _draft(path: AnyPath) -> Iterator[Path]:
    target = Path(path).expanduser()
    draft = Path(f"{target}.{os.urandom(4).hex()}.part")
    try:
        if target.is_dir():
            raise IsADirectoryError(0, "It is a folder")
        draft.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666, exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check the path.") from None
