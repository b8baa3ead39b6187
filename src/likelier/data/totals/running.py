"""Running totals, which adding up would count many times over."""

import polars as pl

from likelier.data.cells.times import read_times
from likelier.data.request import Request
from likelier.errors import InputError

_FEWEST_STEPS, _TELLING_STEPS = 4, 8
_TELLING_GROWTH = 1.5  # from a series' least to its most, where it has few steps
_MOSTLY = 0.9  # of the steps, since one column may hold several series in turn


def separate_rows(rows: pl.DataFrame, sums: list[str], request: Request) -> pl.DataFrame:
    """Rows that can be added up: all of them, or the last of running totals."""
    if request.totals == "separate" or rows.is_empty():
        return rows
    is_timed = "time" in rows
    series = [x for x in ("by", "variant", *([] if is_timed else ["segment"])) if x in rows]
    if request.totals is None and len(rows) - rows.n_unique(series) < _FEWEST_STEPS:
        return rows
    rows = rows.with_columns(step=_steps(rows, request))
    points = rows.drop_nulls("trials").group_by(*series, "step").agg(pl.sum("trials", *sums))
    moves = points.sort("step").select(pl.col("trials", *sums).diff().over(series).sign())
    moves = moves.filter(pl.col("trials") != 0)
    way = 1 if moves["trials"].sum() >= 0 else -1  # the newest row may come first
    along = moves.filter(pl.col("trials") == way)
    if request.totals == "running":
        if len(along) < len(moves):
            raise InputError(
                "These running totals fall as well as rise, so they may be of several series. "
                "Keep one, or tell them apart with --by, --segment or --time."
            )
        last = (pl.col("step") * way).filter(pl.col("trials").is_not_null()).max().over(series)
        return rows.filter(pl.col("step") * way == last)
    growth = points.group_by(series).agg(pl.max("trials") / pl.min("trials"))["trials"]
    is_telling = len(along) >= _TELLING_STEPS or (growth >= _TELLING_GROWTH).all()
    sums_follow = not any((along[key] == -way).any() for key in sums)
    if len(along) >= max(_FEWEST_STEPS, _MOSTLY * len(moves)) and is_telling and sums_follow:
        raise InputError(
            f"{request.trials!r} only ever grows, so the rows look like running totals. If they "
            "are, use --totals running to take the last of each variant; if each row counts units "
            "of its own, use --totals separate."
        )
    return rows


def _steps(rows: pl.DataFrame, request: Request) -> pl.Series:
    """Each row's place in time or, where that cannot be read, in the table."""
    places = pl.int_range(pl.len())
    if "time" not in rows:
        return rows.select(places).to_series()
    try:
        return read_times([rows["time"]], request.spelling, False)[0].rank("dense").cast(pl.Int64)
    except InputError:
        return rows.with_columns(step=places).select(pl.min("step").over("time")).to_series()
