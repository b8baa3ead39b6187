"""JSON Lines, or one array of records. A nested field is named like properties.value."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from likelier.data.sources.part import Part
from likelier.data.sources.text import TextFile
from likelier.errors import InputError

_OPENING = re.compile(r'\s*(?:(?:#|//|```).*\s+)*(\[\s*)?\{\s*"')


def open_records(text: TextFile) -> Part | None:
    """The table in the text, if that is JSON."""
    if not (opening := _OPENING.match(text.head)):
        return None

    def frames() -> Iterator[pl.DataFrame]:
        if opening[1]:
            yield _framed(_parsed(text.whole(), 1, text.name))
            return
        line = 1
        for block in text.blocks():
            yield _lines(block, line, text.name)
            line += block.count("\n")

    def batches(columns: list[str]) -> Iterator[pl.DataFrame]:
        for frame in frames():
            yield frame.with_columns(pl.lit(None).alias(x) for x in columns if x not in frame)

    return Part(next(frames()).columns, batches)


def _lines(block: str, first: int, name: str) -> pl.DataFrame:
    try:
        frame = pl.read_ndjson(block.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # Python's reader takes NaN and a field of mixed types, or else says where the fault is.
        lines = enumerate(block.split("\n"), first)
        return _framed([_parsed(line, number, name) for number, line in lines if line.strip()])
    while nested := [column for column, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def _parsed(text: str, line: int, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {line + error.lineno - 1:,} of {name} is not JSON: {error.msg}. Mend it."
        ) from None


def _framed(records: list[Any]) -> pl.DataFrame:
    if not all(isinstance(record, dict) for record in records):
        raise OSError("a JSON value in it is not a record")
    return pl.json_normalize(records, strict=False, infer_schema_length=None)
