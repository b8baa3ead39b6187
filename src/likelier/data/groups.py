"""What a query returns: named, and looked up by experiment, segment and period."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import polars as pl

from likelier.data.cells.names import as_names, respelled
from likelier.data.experiment import Note
from likelier.data.faults import Group, check_combinations, check_limits, without_unnamed
from likelier.errors import listed

Within = dict[str, Any]  # an experiment, and perhaps one of its segments or periods


class Scope(NamedTuple):
    """Which units count."""

    most_open: int | None = None  # of their windows
    until: float | None = None  # the last day on which they came in


@dataclass(frozen=True)
class View:
    """One way to read an experiment's groups."""

    by_day: bool = False  # compare within days, where no periods are stated
    cluster: str | None = None  # the key of what was assigned
    by_turn: bool = False  # that is a time, and its runs in one variant are the clusters
    until: float | None = None  # the last day whose units count
    by_value: bool = False  # an event of value 0 is no success
    adjusted: bool = True  # for covariates
    with_segments: bool = True
    splits_unfiltered: bool = False  # the split is checked on the units before the filter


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
        check_limits(groups, labels)
        check_combinations(groups.n_unique([*labels]))  # each batch of rows has its own lines
        for key in (key for key in labels if key != "by"):
            groups, others = respelled(groups, key)
            if others:
                self.notes.append(joined_note(others, labels[key]))
        self._groups, self._merge, self.scope = groups, merge, Scope()
        self._levels: dict[tuple[object, ...], dict[tuple[str, ...], list[Group]]] = {}
        self._narrowed: dict[Scope, Self] = {}
        self._parts: dict[tuple[str, ...], dict[tuple[Any, ...], pl.DataFrame]] = {}

    @property
    def experiments(self) -> list[Within]:
        """Each experiment, in sorted order."""
        if "by" not in self._groups:
            return [{}]
        return [{"by": name} for name in sorted(self._groups["by"].unique())]

    def narrowed(self, scope: Scope, within: Within | None = None) -> Self:
        """Those of the groups, or of one experiment's, that are in a scope."""
        if scope == self.scope:
            return self
        if not within and scope in self._narrowed:
            return self._narrowed[scope]
        some, groups = copy(self), self.finest(within or {})
        if scope.most_open is not None:
            groups = groups.filter(pl.col("open") <= scope.most_open)
        if scope.until is not None:
            groups = groups.filter(
                pl.col("day").to_physical() <= scope.until if "day" in groups else False
            )
        some._groups, some.scope, some._levels, some._parts = groups, scope, {}, {}
        some._narrowed = {}
        return some if within else self._narrowed.setdefault(scope, some)

    def finest(self, within: Within) -> pl.DataFrame:
        """The groups as they came, of which several may have the same keys."""
        if not within:
            return self._groups
        if (keys := (*within,)) not in self._parts:
            self._parts[keys] = self._groups.partition_by(keys, as_dict=True)
        return self._parts[keys].get((*within.values(),), self._groups.clear())

    def of(self, within: Within, *keys: str) -> list[Group]:
        """The groups of each variant, apart by any further keys."""
        if (level := (*within, None, *keys)) not in self._levels:
            found = self._levels[level] = defaultdict[tuple[str, ...], list[Group]](list)
            for group in self._merge(self._groups, [*within, "variant", *keys]).rows(named=True):
                found[tuple(group[key] for key in within)].append(group)
        return self._levels[level][(*within.values(),)]
