"""The query's sums: added to one another, and turned into one metric's summary."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from likelier.data.columns import Field
from likelier.data.faults import Group
from likelier.data.figures import Measured, from_categories
from likelier.data.metrics import Category, Mean, Ratio
from likelier.data.units.query import Query, parts_of
from likelier.errors import InputError
from likelier.stats.counts import Counts
from likelier.stats.posterior import Array
from likelier.stats.summaries import Moments, Parts, Summary, linearised

_PLAINLY_IDLE = 30  # units with no denominator, which a small variant may lack by chance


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
    for fields in (fields for fields in query.metrics if isinstance(fields[0].metric, Mean)):
        units = pl.col(f"units_{fields[0].key}")
        parts = parts_of(fields)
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


def measure(
    fields: list[Field], groups: dict[str, Group], categories: list[Group], is_whole: bool
) -> Measured:
    """One metric's summary, from each variant's sums or, for categories, from theirs."""
    key, metric = fields[0].key, fields[0].metric
    if isinstance(metric, Category):
        counts: dict[str, Counter[str]] = {name: Counter() for name in groups}
        for group in categories:
            if group[key]:
                counts[group["variant"]][group[key]] += group["units"]
        return from_categories(metric, counts)
    units, nonzero = figures(groups, f"units_{key}"), figures(groups, f"nonzero_{key}")
    if not isinstance(metric, Mean):
        return Measured(metric.kind, Counts(nonzero, units))

    parts = parts_of(fields)
    means, lows, highs, variances = (
        np.stack([figures(groups, f"{statistic}_{part}") for part in parts], axis=1)
        for statistic in ("mean", "min", "max", "var")
    )
    covariances = variances[:, :, None] * np.eye(len(parts))
    for (i, a), (j, b) in combinations(enumerate(parts), 2):
        shared = figures(groups, f"var_{a}_{b}") - variances[:, i] - variances[:, j]
        covariances[:, i, j] = covariances[:, j, i] = shared / 2
    # Rounding can leave a variance to equal values, and a difference to equal means of them.
    varies = highs - lows > 1e-12 * np.abs(highs)
    covariances *= varies[:, :, None] & varies[:, None]
    is_ratio = isinstance(metric, Ratio)
    if is_ratio and (idle := (means[:, 1] == 0) & (units > 0)).any():
        if is_whole and (units[idle].max() >= _PLAINLY_IDLE or idle.sum() > len(idle) - 2):
            raise InputError(
                f"The denominator {fields[1].column!r} is zero in every row of variant "
                f"{[*groups][idle.argmax()]!r}, so it has no ratio. Check the column."
            )
        units = np.where(idle, 0, units)
    moments = linearised(units, means, covariances, nonzero, is_ratio)

    # The most dominant unit in the value, or in a ratio's denominator.
    extremes = np.where(highs - means >= means - lows, highs, lows)
    shares = (extremes - means) ** 2 / np.where(varies, (units[:, None] - 1) * variances, np.inf)
    dominant = np.arange(len(units)), shares[:, : 1 + is_ratio].argmax(axis=1)
    described = replace(
        moments,
        precision=metric.precision,
        extremes=extremes[dominant],
        extreme_shares=shares[dominant],
    )
    return Measured(metric.kind, described)


def totals_of(fields: list[Field], summary: Summary, groups: pl.DataFrame, variant: Array) -> Parts:
    """What each of the finest groups adds to its variant's figure, a category's aside."""

    def column(name: str) -> Array:
        return groups[name].cast(pl.Float64).fill_nan(0).fill_null(0).to_numpy()

    units = column(f"units_{fields[0].key}")
    if not isinstance(summary, Moments):
        return Parts(units, column(f"nonzero_{fields[0].key}"), units)
    means = np.stack([column(f"mean_{part}") for part in parts_of(fields)], axis=1)
    values = np.vecdot(means, summary.gradient[variant])
    count = len(summary.units)
    centres = np.bincount(variant, units * values, count) / np.maximum(summary.units, 1)
    size = units * means[:, 1] if isinstance(fields[0].metric, Ratio) else units
    return Parts(units, units * (values - centres[variant] + summary.mean[variant]), size)


def figures(groups: dict[Any, Group], key: str) -> Array:
    """One statistic of each variant: zero where too few units define it."""
    values = np.array([group.get(key) for group in groups.values()], float)
    return np.where(np.isnan(values), 0, values)
