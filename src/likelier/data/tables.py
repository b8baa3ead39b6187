"""A table, to the experiments in it."""

from collections import defaultdict
from typing import Any

import narwhals as nw

from likelier.data.columns import Columns
from likelier.data.experiment import MOST_VARIANTS, Experiment
from likelier.data.request import Request
from likelier.data.rows import Rows
from likelier.data.sources import opened
from likelier.data.totals import TotalRows
from likelier.errors import InputError, count_of


def summarise(data: object, request: Request) -> dict[str, Experiment | InputError]:
    """Each experiment by name, or what is wrong with it. Without `by`, its name is empty."""
    with opened(data) as (table, points_may_group):
        columns = Columns(table, request, points_may_group)
        reader = (TotalRows if columns.trials else Rows)(table, columns, request)
        _check_labels(reader.groups, columns)
        by_name = defaultdict(list)
        for group in reader.groups.rows(named=True):
            by_name[str(group.get("by", ""))].append(group)
        experiments: dict[str, Experiment | InputError] = {}
        for name in sorted(by_name):
            try:
                experiments[name] = reader.experiment(by_name[name])
            except InputError as error:
                experiments[name] = error
        return experiments


def _check_labels(groups: nw.DataFrame[Any], columns: Columns) -> None:
    if groups.is_empty():
        raise InputError("The data has a header but no rows. Check the export.")
    if not columns.by and groups["variant"].n_unique() > MOST_VARIANTS:
        raise InputError(
            f"The column {columns.variant!r} has more than {MOST_VARIANTS:,} different values, "
            "which is the limit for variants. Is it the right column for --variant?"
        )
    for key, name in (("variant", columns.variant), ("by", columns.by)):
        if name and (rows := groups.filter(nw.col(key).is_null())["rows"].sum()):
            raise InputError(
                f"The column {name!r} is empty in {count_of(rows, 'row')}. Fill it in, or remove "
                "totals and other rows that are not part of the experiment."
            )
