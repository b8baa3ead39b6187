"""A text file in any encoding, gzipped or not, as blocks of whole lines."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import IO, Any

from likelier.data.experiment import Note
from likelier.errors import InputError

_HEAD, _BLOCK, LONGEST_LINE = 2**16, 2**23, 2**20  # characters
# A table has too few words to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class TextFile:
    """Text whose lines all end in a line feed."""

    def __init__(self, path: Path, name: str, encoding: str | None, is_gzipped: bool) -> None:
        self.name, self.notes = name, []
        opener: Callable[..., IO[Any]] = gzip.open if is_gzipped else open
        self._open = partial(opener, path)
        self._encoding = encoding or self._detected()
        with self._open("rt", encoding=self._encoding) as file:
            self.head = (file.read(_HEAD) + file.readline(LONGEST_LINE)).removeprefix("\ufeff")
        self.head = self._whole_lines(self.head)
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
                yield self._whole_lines(block + rest)
                block = file.read(size)

    def whole(self) -> str:
        """All the text, however long its lines."""
        with self._open("rt", encoding=self._encoding) as file:
            return str(file.read()).removeprefix("\ufeff")

    def _whole_lines(self, text: str) -> str:
        text = text.rstrip("\0")  # some programs pad a file's end
        if "\0" in text and "\0" * 8 in text:  # a lone one is only litter
            raise InputError(
                f"{self.name} has a run of NUL characters, so it is damaged or is not a table. "
                "Export it again."
            )
        return text if text.endswith("\n") else f"{text}\n"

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
