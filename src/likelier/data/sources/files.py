"""From paths to parts. A file's type is told by how it begins, whatever its name."""

import glob
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mode

import polars as pl

from likelier.data.options import TableOptions
from likelier.data.sources.frames import from_scan
from likelier.data.sources.json_files import open_records
from likelier.data.sources.part import Part, prefetched
from likelier.data.sources.samples import sampled_on_the_way
from likelier.data.sources.text import TextFile
from likelier.errors import InputError

_LARGE = 2**24  # bytes


def open_files(paths: list[str], options: TableOptions, temporaries: ExitStack) -> list[Part]:
    """Each file as a part. `temporaries` removes the copies that pipes need."""
    names = [name for path in paths for name in _matches(path)]
    if len({Path(name).expanduser().resolve() for name in names}) < len(names):
        raise InputError("A file is given twice, so its rows would count twice. Give it once.")
    return [part for name in names for part in _opened(name, options, temporaries)]


def _matches(pattern: str) -> list[str]:
    path = Path(pattern).expanduser()
    if path.is_dir() and pattern != "-":
        return _in_folder(path)
    if pattern == "-" or not any(sign in pattern for sign in "*?[") or path.exists():
        return [pattern]
    found = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 - it may be absolute
    # Excel keeps a lock file beside a workbook that is open.
    if found := [name for name in found if not Path(name).name.startswith("~$")]:
        return found
    raise InputError(f"No file matches {pattern}. Check the path.")


def _in_folder(folder: Path) -> list[str]:
    """A folder of Parquet files is one table, as Spark and warehouses export it."""
    if found := sorted(map(str, folder.rglob("[!._]*.parquet"))):
        return found
    suffix = mode([path.suffix for path in sorted(folder.glob("[!.]*.*"))] or [".csv"])
    raise InputError(
        f"{folder} is not a file. For a folder's files, give '{folder / f'*{suffix}'}'."
    )


def _opened(given: str, options: TableOptions, temporaries: ExitStack) -> list[Part]:
    name = "standard input" if given == "-" else given
    with _blamed(name):
        parts = _parts(path := _rereadable(given, temporaries), name, options)
    return [_of_file(part, name, path.stat().st_size > _LARGE) for part in parts]


def _of_file(part: Part, path: str, is_large: bool) -> Part:
    part = part if part.sample else sampled_on_the_way(part)
    name = f"{path}, sheet {part.sheet!r}" if part.sheet else path

    def batches(columns: list[str]) -> Iterator[pl.DataFrame]:
        with _blamed(name):
            yield from prefetched(part.batches(columns))

    return replace(part, name=name, path=path, batches=batches, is_large=is_large)


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not a table, or not text in one encoding. If it is text, name the "
            "encoding, as --encoding windows-1250."
        ) from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0]
        raise InputError(f"Cannot read {name}: {cause}. Check the path and the file.") from None


def _rereadable(given: str, temporaries: ExitStack) -> Path:
    path = Path(given).expanduser()
    if given == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe a table in, or give a file's path.")
        stream = sys.stdin.buffer
    elif path.is_fifo():
        stream = temporaries.enter_context(path.open("rb"))
    elif path.exists() and not path.is_file():
        raise InputError(f"{given} is not a file. Check the path.")
    else:
        return path
    copy = Path(temporaries.enter_context(tempfile.TemporaryDirectory()), "piped")
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy


def _parts(path: Path, name: str, options: TableOptions) -> list[Part]:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return [from_scan(pl.scan_parquet(path, glob=False, hive_partitioning=True))]
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from likelier.data.sources.workbooks import open_workbook  # noqa: PLC0415 - seldom needed

        return open_workbook(path, name, options)
    from likelier.data.sources.delimited import open_delimited  # noqa: PLC0415 - as PyArrow is slow

    text = TextFile(path, name, options.encoding, is_gzipped=start[:2] == b"\x1f\x8b")
    part = open_records(text) or open_delimited(text, options)
    return [replace(part, notes=[*text.notes, *part.notes])]
