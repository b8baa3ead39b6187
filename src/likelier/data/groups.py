"""What a query returns: named, and looked up by experiment, segment and period."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from typing import Self

import polars as pl

from likelier.data.cells.names import as_names, respelled
from likelier.data.experiment import Note
from likelier.data.faults import NO_ROWS, Group, check_combinations, check_limits, without_unnamed
from likelier.errors import InputError, listed

Within = dict[str, str]  # an experiment, and perhaps one of its segments or periods


def named(groups: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Groups whose labels are names."""
    return groups.with_columns(as_names(groups[key]) for key in keys)


def joined_note(spellings: list[str], column: str) -> Note:
    """The note on names that gave way to another spelling."""
    return Note(
        "names_joined",
        f"Joined {listed(spellings)} in {column!r} to the commoner spelling that differs only in "
        "letter case or spacing.",
    )


class Groups:
    """The finest groups, which `merge` adds up to any coarser ones."""

    def __init__(
        self,
        groups: pl.DataFrame,
        labels: dict[str, str],
        missing: str | None,
        merge: Callable[[pl.DataFrame, list[str]], pl.DataFrame] = lambda groups, _: groups,
    ) -> None:
        groups, self.notes = without_unnamed(groups, labels, missing)
        if groups.is_empty():
            raise InputError(NO_ROWS)
        check_limits(groups, labels)
        check_combinations(groups.n_unique([*labels]))  # each batch of rows has its own lines
        for key in (key for key in labels if key != "by"):
            groups, others = respelled(groups, key)
            if others:
                self.notes.append(joined_note(others, labels[key]))
        self._groups, self._merge = groups, merge
        self._levels: dict[tuple[object, ...], dict[tuple[str, ...], list[Group]]] = {}

    @property
    def experiments(self) -> list[Within]:
        """Each experiment, in sorted order."""
        if "by" not in self._groups:
            return [{}]
        return [{"by": name} for name in sorted(self._groups["by"].unique())]

    @property
    def days(self) -> list[str]:
        """The days on which units came in, in order."""
        return sorted(self._groups["day"].unique())

    def until(self, day: str) -> Self:
        """The groups of the units that had come in by the end of a day."""
        earlier = copy(self)
        earlier._groups, earlier._levels = self._groups.filter(pl.col("day") <= day), {}
        return earlier

    def of(self, within: Within, *keys: str) -> list[Group]:
        """The groups of each variant, apart by any further keys."""
        if (level := (*within, None, *keys)) not in self._levels:
            found = self._levels[level] = defaultdict[tuple[str, ...], list[Group]](list)
            for group in self._merge(self._groups, [*within, "variant", *keys]).rows(named=True):
                found[tuple(group[key] for key in within)].append(group)
        return self._levels[level][(*within.values(),)]
