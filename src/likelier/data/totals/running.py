"""Running totals, and other rows that count the same units again."""

import polars as pl

from likelier.data.cells.times import read_times
from likelier.data.column_names import plainly
from likelier.data.columns import Columns
from likelier.data.request import Request
from likelier.errors import InputError

_FEWEST_STEPS, _TELLING_STEPS = 4, 6
_TELLING_GROWTH = 1.5  # from a series' least to its most, where it has few steps
_MOSTLY = 0.9  # of the steps, since one column may hold several series in turn
_SEPARATE = "if each row counts units of its own, use --totals separate."


def separate_rows(
    rows: pl.DataFrame, sums: list[str], columns: Columns, request: Request
) -> pl.DataFrame:
    """Rows that can be added up: all of them, or the last of running totals."""
    time, trials = columns.labels.get("time"), columns.numbers["trials"]
    series = [key for key, name in columns.labels.items() if key != "period" and name != time]
    if request.totals == "separate" or rows.n_unique(series) == len(rows):
        return rows
    rows = rows.with_columns(step=_steps(rows, request), place=pl.int_range(pl.len()))
    if request.totals == "running":
        return _last(rows, series)
    orders = (
        ["step", "place"] if time and rows.n_unique([*series, "step"]) < len(rows) else ["step"]
    )
    if plainly("running", (columns.numbers[key] for key in ("trials", *sums))) or any(
        _looks_running(rows, series, x, sums, bool(time)) for x in orders
    ):
        raise InputError(
            f"The rows look like running totals of {trials!r}. If they are, use "
            f"--totals running to take the last of each variant; {_SEPARATE}"
        )
    sizes = rows.group_by(series).agg(pl.len(), kinds=pl.n_unique("trials"), size=pl.max("trials"))
    is_copied = (
        sizes["len"].min() != 1 and sizes["kinds"].max() == 1 and sizes["size"].n_unique() > 1
    )
    if is_copied and not (time or request.period):
        raise InputError(
            f"Each variant has the same {trials!r} in all its rows, as if they "
            "were of different metrics. Keep one metric's, or name their column with --by; "
            f"{_SEPARATE}"
        )
    if (
        time
        and "copy" in rows
        and rows.filter(pl.col("trials") >= 30)["copy"].is_duplicated().any()
    ):
        raise InputError(
            f"Some rows are identical, as where exports overlap. Remove the copies; {_SEPARATE}"
        )
    return rows


def _moves(rows: pl.DataFrame, series: list[str], order: str, sums: list[str]) -> pl.DataFrame:
    """Whether each figure rose or fell, at each step where the trials moved."""
    points = rows.drop_nulls("trials").group_by(*series, order).agg(pl.sum("trials", *sums))
    trials = pl.col("trials")
    growth = (trials.max() / trials.min()).over(series)
    moves = points.sort(order).select(
        pl.col("trials", *sums).diff().over(series).sign(), growth=growth
    )
    return moves.filter(trials != 0)


def _looks_running(
    rows: pl.DataFrame, series: list[str], order: str, sums: list[str], is_timed: bool
) -> bool:
    moves = _moves(rows, series, order, sums)
    way = 1 if moves["trials"].sum() >= 0 else -1  # the newest row may come first
    along = moves.filter(pl.col("trials") == way)
    # With no dates, rows that shrink may only be sorted by size.
    is_steep = (moves["growth"] >= _TELLING_GROWTH).all() and (way > 0 or is_timed)
    sums_follow = all((along[x] == way).sum() >= _MOSTLY * int((along[x] != 0).sum()) for x in sums)
    is_telling = len(along) >= _TELLING_STEPS or is_steep
    return len(along) >= max(_FEWEST_STEPS, _MOSTLY * len(moves)) and is_telling and sums_follow


def _last(rows: pl.DataFrame, series: list[str]) -> pl.DataFrame:
    ways = _moves(rows, series, "step", [])["trials"].unique()
    if len(ways) > 1 or rows.n_unique([*series, "step"]) < len(rows):
        raise InputError(
            "These running totals fall as well as rise, or have several rows for one time, so they "
            "may be of several series. Keep one, or tell them apart with --by, --segment or --time."
        )
    step = pl.col("step") * next(iter(ways), 1)
    return rows.filter(step == step.filter(pl.col("trials").is_not_null()).max().over(series))


def _steps(rows: pl.DataFrame, request: Request) -> pl.Series:
    """Each row's place in time or, where that cannot be read, in the table."""
    places = pl.int_range(pl.len())
    if "time" not in rows:
        return rows.select(places).to_series()
    try:
        return read_times([rows["time"]], request)[0].rank("dense").cast(pl.Int64)
    except InputError:
        return rows.with_columns(step=places).select(pl.min("step").over("time")).to_series()
