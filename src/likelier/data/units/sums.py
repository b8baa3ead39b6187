"""The query's sums: added to one another, and turned into one metric's summary."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from likelier.data.columns import Field
from likelier.data.faults import Group
from likelier.data.units.query import Query, quantities_of
from likelier.metrics import Sums
from likelier.metrics.category import spelling
from likelier.stats.arrays import Array
from likelier.stats.summaries import Categories, Moments, Parts, Summary


def merged(sums: pl.DataFrame, keys: list[str], query: Query) -> pl.DataFrame:
    """The sums of coarser groups. Only differences are squared, so an offset costs nothing."""
    keys = [*keys, "variants"]
    if not sums.select(keys).is_duplicated().any():
        return sums
    sums = sums.with_columns(pl.selectors.numeric().exclude(query.keys).cast(pl.Float64))
    statistics = {}
    for name in (name for name in sums.columns if name not in (*keys, *query.keys)):
        way = name[:3] if name.startswith(("min_", "max_")) else "sum"
        statistics[name] = getattr(pl.col(name), way)()
    for fields in query.metrics:
        units, parts = pl.col(f"units_{fields[0].key}"), [*quantities_of(fields)]
        for keyed in [*((part,) for part in parts), *combinations(parts, 2)]:
            name, own = "_".join(keyed), pl.sum_horizontal(f"mean_{part}" for part in keyed)
            mean = (units * own).sum() / units.sum()
            squares = (units - 1) * pl.col(f"var_{name}").fill_nan(0).fill_null(0)
            statistics[f"var_{name}"] = (squares + units * (own - mean) ** 2).sum() / (
                units.sum() - 1
            )
            if len(keyed) == 1:
                statistics[f"mean_{name}"] = mean
    return sums.group_by(keys).agg(**statistics)


def sums_of(fields: list[Field], groups: dict[str, Group], categories: list[Group]) -> Sums:
    """One metric's sums in each variant, from the variants' groups and those of its categories."""
    key, names = fields[0].key, [*quantities_of(fields)]
    counts = {variant: Counter[str]() for variant in groups}
    for group in (group for group in categories if group[key]):
        counts[group["variant"]][group[key]] += group["units"]
    sums = Sums(
        [*groups],
        figures(groups, f"units_{key}"),
        figures(groups, f"nonzero_{key}"),
        categories=[*counts.values()],
    )
    if not names:
        return sums
    means, lows, highs, variances = (
        np.stack([figures(groups, f"{statistic}_{name}") for name in names], axis=1)
        for statistic in ("mean", "min", "max", "var")
    )
    covariances = variances[:, :, None] * np.eye(len(names))
    for (i, first), (j, second) in combinations(enumerate(names), 2):
        shared = figures(groups, f"var_{first}_{second}") - variances[:, i] - variances[:, j]
        covariances[:, i, j] = covariances[:, j, i] = shared / 2
    return replace(sums, means=means, lows=lows, highs=highs, covariances=covariances)


def parts_of(fields: list[Field], summary: Summary, groups: pl.DataFrame, variant: Array) -> Parts:
    """What each of the finest groups adds to its variant's figure."""

    def column(name: str) -> Array:
        return groups[name].cast(pl.Float64).fill_nan(0).fill_null(0).to_numpy()

    units = column(f"units_{fields[0].key}")
    if not isinstance(summary, Moments):
        return Parts(units, column(f"nonzero_{fields[0].key}"), units)
    means = np.stack([column(f"mean_{name}") for name in quantities_of(fields)], axis=1)
    values = (
        means[:, 0] if summary.gradient is None else np.vecdot(means, summary.gradient[variant])
    )
    centres = np.bincount(variant, units * values, len(summary.units)) / np.maximum(
        summary.units, 1
    )
    size = units * means[:, 1] if summary.is_ratio else units
    return Parts(units, units * (values - centres[variant] + summary.mean[variant]), size)


def category_parts(summary: Categories, labels: list[str], units: Array) -> Parts:
    """The same of groups that each hold one category, or none."""
    scores = dict(zip(summary.labels, summary.values.tolist(), strict=True))
    found = {label: scores.get(spelling(label), np.nan) for label in set(labels)}
    values = np.array([found[label] for label in labels])
    units = np.where(np.isnan(values), 0, units)
    return Parts(units, units * np.nan_to_num(values), units)


def figures(groups: dict[Any, Group], key: str) -> Array:
    """One statistic of each variant: zero where too few units define it."""
    values = np.array([group.get(key) for group in groups.values()], float)
    return np.where(np.isnan(values), 0, values)
