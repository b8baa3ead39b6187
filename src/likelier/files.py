"""Writing a file whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from likelier.errors import InputError

AnyPath = str | os.PathLike[str]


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
