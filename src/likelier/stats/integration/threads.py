"""Large arrays on all cores: NumPy lets other threads run while it works on them."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Part = TypeVar("Part")
Done = TypeVar("Done")

_FEWEST_PARTS = 3
_MOST_THREADS = 4  # each holds its own arrays


def each_of(
    work: Callable[[Part], Done], parts: Sequence[Part], are_large: bool = True
) -> list[Done]:
    """The work done on each part, in order. On small arrays, threads would only take turns."""
    if not are_large or len(parts) < _FEWEST_PARTS:
        return [work(part) for part in parts]
    from concurrent.futures import ThreadPoolExecutor  # noqa: PLC0415 - seldom needed

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, parts))
