"""A text file in any encoding, gzipped or not, as blocks of whole lines."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import IO, Any

from likelier.data.experiment import Note
from likelier.errors import InputError

_HEAD, _BLOCK, LONGEST_LINE = 2**16, 2**24, 2**20  # characters
# A table has too few words to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class TextFile:
    """Text whose lines all end in a line feed."""

    def __init__(self, path: Path, name: str, encoding: str | None, is_gzipped: bool) -> None:
        self.name, self.notes = name, []
        opener: Callable[..., IO[Any]] = gzip.open if is_gzipped else open
        self._open = partial(opener, path)
        try:
            self._encoding = encoding or self._detected()
            self.head = next(self.blocks(_HEAD), "")
        except zlib.error as error:
            raise OSError(error) from None
        if not self.head.strip():
            raise InputError(f"{name} is empty. It needs a header, and rows of data under it.")
        if not (encoding or self._encoding.lower().startswith("utf")):
            message = f"Read {name} as {self._encoding}. If names look wrong, use --encoding."
            self.notes.append(Note("encoding_assumed", message))

    def blocks(self, size: int = _BLOCK) -> Iterator[str]:
        """The text from its start."""
        with self._open("rt", encoding=self._encoding) as file:
            block = file.read(size).removeprefix("\ufeff")
            while block:
                rest = file.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise InputError(
                        f"{self.name} has a line of over {LONGEST_LINE:,} characters, which is "
                        "the limit. Is it a table?"
                    )
                yield block + rest
                block = file.read(size)

    def _detected(self) -> str:
        with self._open("rb") as file:
            chunks = iter(lambda: file.read(_HEAD) + file.readline(_HEAD), b"")
            # The first letter that tells may come on the last line.
            first = next(chunks, b"")
            late = filterfalse(bytes.isascii, chain([first], chunks))
            sample = first if b"\0" in first else next(late, None)
        if sample is None:
            return "utf-8"
        import chardet  # noqa: PLC0415 - most files do not wait for it

        return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
