"""Rows drawn at random from across a table, since a sorted file's first rows hold one variant."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from likelier.data.sources.part import Part

MOST_SAMPLED = 100_000  # rows


def places(rows: int, share: float) -> NDArray[np.int64]:
    """About this share of the places in a table, in order, and the same at every call."""
    if share >= 1:
        return np.arange(rows)
    gaps = np.random.default_rng(rows).geometric(share, int(1.1 * share * rows) + 100)
    drawn: NDArray[np.int64] = gaps.cumsum() - 1
    return drawn[: drawn.searchsorted(rows)]


def sampled_on_the_way(part: Part) -> Part:
    """A part that is slow to read, which keeps a sample of the rows as they go by."""
    kept: list[tuple[pl.DataFrame, float]] = []

    def batches(_: list[str]) -> Iterator[pl.DataFrame]:
        seen, drawn = 0, []
        for batch in part.batches(part.columns):
            share = min(MOST_SAMPLED / max(seen := seen + len(batch), 1), 1)
            drawn.append((batch if share == 1 else batch[places(len(batch), share)], share))
            yield batch
        kept[:] = drawn

    def sample(columns: list[str], share: float) -> pl.DataFrame:
        thinned = (rows[places(len(rows), share / had), columns] for rows, had in kept)
        return pl.concat(thinned, how="vertical_relaxed")

    return replace(part, batches=batches, sample=sample)


def in_engine(table: nw.LazyFrame[Any], share: float) -> nw.LazyFrame[Any]:
    """About this share of an engine's rows. Narwhals has no word for that."""
    if share >= 1:
        return table
    native = table.to_native()
    if table.implementation.is_duckdb():
        native = native.filter(f"random() < {share}")
    else:
        native = native.sample(share)
    sample: nw.LazyFrame[Any] = nw.from_native(native)
    return sample
