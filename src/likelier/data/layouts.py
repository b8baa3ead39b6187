"""Tables with no column of variants: a file or a sheet for each, or a column for each."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

import narwhals as nw
import polars as pl

from likelier.data.cells.strays import AVERAGE, TOTAL
from likelier.data.column_names import plainly
from likelier.data.experiment import Note
from likelier.data.glance import Glance
from likelier.data.request import Request
from likelier.data.sources import Source, Table, column_names, one_sheet_each
from likelier.data.sources.part import Part
from likelier.data.sources.samples import sampled_on_the_way
from likelier.errors import count_of, listed
from likelier.metrics import Metric
from likelier.validation import find_name, words_of

_CONTROL = r"control|ctrl|baseline|original|old|(?:(?:variant|variation|group|version|arm) ?)?a"
_OTHER = (
    r"(?:treatment|test|variant|variation|group|version|arm|experiment|exposed|challenger|new|holdout)"
    r"(?: ?(?:[a-z]|[0-9]{1,2}))?|[b-h]"
)
_VARIANT = f"(?:{_CONTROL}|{_OTHER})(?: group)?"
_SUFFIXES = re.compile(r"(\.[A-Za-z]{3,7})?(\.gz)?$")
_VALUE = "value"

Wide = dict[str, dict[str, str]]  # for each variant, the column that holds each measure


class Layout(NamedTuple):
    """What was made of a table's shape."""

    notes: tuple[Note, ...] = ()
    metric: str | None = None  # where there is only one to be meant


def in_rows(
    source: Source, request: Request, metrics: list[Metric]
) -> tuple[Source, Request, Layout]:
    """The table with a column of variants, and the request that names it."""
    names = column_names(source)
    if request.variant and words_of(request.variant) in map(words_of, names):
        return one_sheet_each(source), request, Layout()
    if isinstance(source, list) and (labels := _labels_of_parts(source, request.variant)):
        key = "sheet" if source[0].sheet else "file"
        parts = [_labelled(part, key, x) for part, x in zip(source, labels, strict=True)]
        message = f"Took each {key} as a variant: {listed(labels)}."
        return parts, replace(request, variant=key), Layout((Note("columns_assumed", message),))
    if wide := _columns_of_variants(one_sheet_each(source), request.variant, metrics):
        measure = metrics[0].column if len(metrics) == 1 else _VALUE
        is_bare = [*next(iter(wide.values()))] == [""]
        wide = {x: {stub or measure: y for stub, y in own.items()} for x, own in wide.items()}
        message = f"Took the variants from the columns' names: {listed(wide)}."
        long = _stacked_here(source, wide) if isinstance(source, list) else _stacked(source, wide)
        metric = measure if is_bare and measure in column_names(long) else None
        return (
            long,
            replace(request, variant="variant"),
            Layout((Note("columns_assumed", message),), metric),
        )
    return source, request, Layout()


def _labels_of_parts(parts: list[Part], variant: str | None) -> list[str]:
    """Each part's variant, if that is asked for, or its name plainly says so."""
    labels = [part.sheet or _SUFFIXES.sub("", Path(part.path).name) for part in parts]
    if len(set(labels)) == 1:
        labels = [Path(part.path).parent.name for part in parts]
    if variant in ("file", "sheet"):
        return labels
    if variant or len(set(labels)) < max(len(parts), 2):
        return []
    is_alike = all({*map(words_of, x.columns)} == {*map(words_of, parts[0].columns)} for x in parts)
    if not is_alike or plainly("variant", parts[0].columns):
        return []
    # What all names share, as in "checkout_a" and "checkout_b", says nothing.
    words = [words_of(label).split() for label in labels]
    own = [" ".join(x for x in each if not all(x in other for other in words)) for each in words]
    has_control = any(re.fullmatch(_CONTROL, x) or "control" in x.split() for x in own)
    return labels if has_control or all(re.fullmatch(_VARIANT, words_of(x)) for x in labels) else []


def _labelled(part: Part, column: str, label: str) -> Part:
    def own(columns: list[str]) -> list[str]:
        return [name for name in columns if name != column] or part.columns[:1]

    def labelled(rows: pl.DataFrame) -> pl.DataFrame:
        variant = pl.lit(label)
        if part.is_sheet:  # a blank line, or a line of prose under the table, is of no variant
            filled = pl.sum_horizontal(pl.all() != "")
            is_prose = (filled == 1) & pl.first().str.contains(r"[A-Za-z] [A-Za-z]")
            # In a single column, a blank between values is an empty outcome.
            is_blank = (filled.reverse().cum_max().reverse() if rows.width == 1 else filled) == 0
            variant = pl.when(is_blank | is_prose).then(pl.lit("")).otherwise(variant)
        return rows.with_columns(variant.alias(column))

    sample, head = part.sample, part.head
    return replace(
        part,
        columns=[*part.columns, column],
        batches=lambda columns: map(labelled, part.batches(own(columns))),
        sample=sample
        and (lambda columns, share: labelled(sample(own(columns), share)).select(columns)),
        head=head and (lambda columns, rows: labelled(head(own(columns), rows)).select(columns)),
    )


def _columns_of_variants(source: Source, variant: str | None, metrics: list[Metric]) -> Wide:
    """Columns like A and B, or like control_users, control_orders, test_users and test_orders."""
    names = column_names(source)
    if variant:
        listed_names = [
            find_name(x.strip(), names, "column") for x in variant.split(",") if "," in variant
        ]
        return {name: {"": name} for name in listed_names}
    wide: Wide = defaultdict(dict)
    for name in names:
        words = words_of(name)
        found = re.fullmatch(f"(?P<variant>{_VARIANT})(?: (?P<stub>.+))?", words)
        if found := found or re.fullmatch(f"(?P<stub>.+?) (?P<variant>{_VARIANT})", words):
            written = re.search(
                found["variant"].replace(" ", r"[\W_]*") + "(?![a-z])",
                name[found.start("variant") :],
                re.IGNORECASE,
            )
            wide[written[0] if written else found["variant"]][found["stub"] or ""] = name
    control = next((x for x in wide if re.fullmatch(f"({_CONTROL})( group)?", words_of(x))), None)
    wide = {x: own for x, own in wide.items() if control and own.keys() == wide[control].keys()}
    taken = {name for own in wide.values() for name in own.values()}
    asked = {words_of(column.name) for metric in metrics for column in metric.columns().values()}
    if len(wide) < 2 or plainly("variant", {*names} - taken) or asked & {*map(words_of, names)}:
        return {}
    glance = Glance(source)
    return wide if all(glance.kind_of(name) == "number" for name in taken) else {}


def _shared(names: list[str], wide: Wide) -> list[str]:
    """The other columns. An id is left behind, since one row may hold units of several variants."""
    taken = {x for own in wide.values() for x in (*own, *own.values())} | {"variant"}
    ids = {*plainly("unit", names), *plainly("other unit", names), *plainly("key", names)}
    return [name for name in names if name not in taken | ids]


def _stacked(table: Table, wide: Wide) -> Table:
    shared = _shared(column_names(table), wide)
    parts = []
    for variant, own in wide.items():
        measures = {stub: nw.col(name).cast(nw.Float64) for stub, name in own.items()}
        is_blank = nw.all_horizontal(nw.col(*own.values()).is_null(), ignore_nulls=False)
        parts.append(table.filter(~is_blank).select(*shared, variant=nw.lit(variant), **measures))
    return nw.concat(parts)


def _stacked_here(parts: list[Part], wide: Wide) -> list[Part]:
    stacked = []
    for part in parts:
        rows, shared = (
            pl.concat(part.batches(part.columns), how="vertical_relaxed"),
            _shared(part.columns, wide),
        )
        notes = [*part.notes]
        if part.is_sheet and (totals := _are_totals(rows.drop(shared), wide)).any():
            notes.append(
                Note("rows_skipped", f"Skipped {count_of(int(totals.sum()), 'row')} of totals.")
            )
            rows = rows.filter(~totals)
        filled = {x: _is_filled(rows.select(*own.values())) for x, own in wide.items()}
        if turned := _turned(rows, shared, wide):
            stacked.append(_part(replace(part, first_row=1), turned[0]))
            continue
        one_a_row = pl.DataFrame(filled).sum_horizontal().max() == 1
        for variant, own in wide.items():
            # A shorter column ends in blanks. One between values is an empty outcome.
            is_unit = (
                filled[variant] if one_a_row else filled[variant].reverse().cum_max().reverse()
            )
            long = rows.filter(is_unit).select(
                *shared, variant=pl.lit(variant), **{x: pl.col(y) for x, y in own.items()}
            )
            stacked.append(
                _part(
                    replace(
                        part, name=f"{part.name or 'the frame'}, variant {variant}", notes=notes
                    ),
                    long,
                )
            )
    return stacked


def _are_totals(rows: pl.DataFrame, wide: Wide) -> pl.Series:
    """The rows that are labelled as totals in a column of ids, which the stacked rows will lack."""
    ids = rows.drop(name for own in wide.values() for name in own.values())
    marks = (x.str.strip_chars().str.to_lowercase().str.contains(f"{TOTAL}|{AVERAGE}") for x in ids)
    return reduce(or_, marks, pl.repeat(False, len(rows), eager=True))


def _turned(rows: pl.DataFrame, shared: list[str], wide: Wide) -> list[pl.DataFrame]:
    """A summary whose rows are measures, such as visitors, turned to a row for each variant."""
    if (
        len(shared) != 1
        or rows[shared[0]].dtype != pl.String
        or any(len(x) > 1 for x in wide.values())
    ):
        return []
    rows = rows.filter(rows[shared[0]].str.strip_chars() != "")
    measures = rows[shared[0]].str.strip_chars()
    if len(rows) > 100 or measures.is_duplicated().any() or not plainly("trials", measures):
        return []
    cells = rows.select(pl.col(*own.values()).cast(pl.String) for own in wide.values())
    return [cells.transpose(column_names=measures).with_columns(variant=pl.Series([*wide]))]


def _is_filled(cells: pl.DataFrame) -> pl.Series:
    text = pl.all().cast(pl.String).str.strip_chars().fill_null("")
    return cells.select(pl.any_horizontal(~text.is_in(["", "NaN"]))).to_series()


def _part(like: Part, rows: pl.DataFrame) -> Part:
    return sampled_on_the_way(
        replace(like, columns=rows.columns, batches=lambda _: iter([rows]), head=None)
    )
