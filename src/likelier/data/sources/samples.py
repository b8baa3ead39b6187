"""Rows drawn at random from across a table, since a sorted file's first rows hold one variant."""

from collections.abc import Iterator
from dataclasses import replace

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
            # Text is copied, or each cell would keep its whole batch in memory.
            rows = (
                batch[places(len(batch), share)].with_columns(pl.selectors.string() + "")
                if share < 1
                else batch
            )
            drawn.append((rows, share))
            yield batch
        kept[:] = drawn

    def sample(columns: list[str], share: float) -> pl.DataFrame:
        thinned = (
            pl.DataFrame([rows[x] for x in columns])[places(len(rows), share / had)]
            for rows, had in kept
        )
        return pl.concat(thinned, how="vertical_relaxed")

    return replace(part, batches=batches, sample=sample)
