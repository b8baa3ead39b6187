"""The query's sums: added to one another, and turned into one metric's summary."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from likelier.data.faults import Group
from likelier.data.fields import Field
from likelier.data.units.query import Query, quantities_of
from likelier.metrics import Sums
from likelier.metrics.category import spelling
from likelier.stats.arrays import Array
from likelier.stats.summaries import Categories, Moments, Parts, Summary

MOST_LEVELS, _FEWEST_IN_A_LEVEL = 50, 20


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


def sums_of(fields: list[Field], groups: dict[str, Group]) -> Sums:
    """One metric's sums in each variant."""
    key, names = fields[0].key, [*quantities_of(fields)]
    sums = Sums([*groups], figures(groups, f"units_{key}"), figures(groups, f"nonzero_{key}"))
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
    # Rounding can leave a variance to equal values, and a difference to equal means of them.
    varies = highs - lows > 1e-12 * np.abs(highs)
    covariances *= varies[:, :, None] & varies[:, None]
    return replace(sums, means=means, lows=lows, highs=highs, covariances=covariances)


def with_categories(sums: Sums, key: str, cells: list[Group], empty: str) -> Sums:
    """With each variant's units in each category. Those with none go under `empty`, if any."""
    counts = {variant: Counter[str]() for variant in sums.variants}
    for cell in (cell for cell in cells if cell[key] or empty):
        counts[cell["variant"]][cell[key] or empty] += cell["units"]
    return replace(sums, categories=[*counts.values()])


def with_indicators(sums: Sums, fields: list[Field], cells: list[Group]) -> Sums:
    """With a further covariate for each common value of the labels, from the groups of each.

    An indicator is the same throughout such a group, so their means give all its moments.
    """
    groups, known = dict(enumerate(cells)), sums.means.shape[1]
    means = [figures(groups, f"mean_{name}") for name in quantities_of(fields)]
    labels = {x.key: np.array([cell[x.key] for cell in cells], str) for x in fields if x.levels}
    table = np.stack([*means, *(labels[x.key] == level for x in fields for level in x.levels)], 1)
    units, variants = figures(groups, f"units_{fields[0].key}"), [x["variant"] for x in cells]
    centres, covariances = [], []
    for variant, total in zip(sums.variants, sums.units, strict=True):
        weights = units * (np.array(variants, str) == variant)
        centres.append(centre := weights @ table / max(total, 1))
        covariances.append((table - centre).T * weights @ (table - centre) / max(total - 1, 1))
    means_of_all, all_covariances = np.array(centres), np.array(covariances)
    means_of_all[:, :known], all_covariances[:, :known, :known] = sums.means, sums.covariances
    lows, highs = (np.c_[x, means_of_all[:, known:]] for x in (sums.lows, sums.highs))
    return replace(sums, means=means_of_all, lows=lows, highs=highs, covariances=all_covariances)


def commonest(groups: pl.DataFrame, key: str) -> tuple[str, ...]:
    """The values of a label that are worth a slope of their own."""
    sizes = groups.group_by(key).agg(pl.sum("units")).sort("units", key, descending=[True, False])
    return (*sizes.filter(pl.col("units") >= _FEWEST_IN_A_LEVEL)[key][:MOST_LEVELS],)


def parts_of(fields: list[Field], summary: Summary, groups: pl.DataFrame, variant: Array) -> Parts:
    """What each of the finest groups adds to its variant's figure."""

    def column(name: str) -> Array:
        return groups[name].cast(pl.Float64).fill_nan(0).fill_null(0).to_numpy()

    units = column(f"units_{fields[0].key}")
    if not isinstance(summary, Moments):
        return Parts(units, column(f"nonzero_{fields[0].key}"), units)
    indicators = [(groups[x.key] == level).to_numpy() for x in fields for level in x.levels]
    means = np.stack([*(column(f"mean_{x}") for x in quantities_of(fields)), *indicators], axis=1)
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
