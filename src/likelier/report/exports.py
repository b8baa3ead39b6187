"""Results for spreadsheets, unrounded."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from likelier.analysis.result import Result, Results
from likelier.report.page import printable

Row = dict[str, object]

# Where a spreadsheet may start a cell: some split lines at semicolons.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])')


def to_csv(result: Result | Results) -> str:
    """The result's columns, as CSV."""
    columns = columns_of(result)
    return csv_text([columns, *zip(*columns.values(), strict=True)]).removesuffix("\n")


def columns_of(result: Result | Results) -> dict[str, list[object]]:
    """A row for each metric and variant, and for each segment and category of those."""
    rows = []
    for each in result if isinstance(result, Results) else [result]:
        name = {} if each.name is None else {"experiment": each.name}
        verdict = {
            "control": each.control,
            "status": each.verdict.status,
            "choice": each.verdict.choice,
        }
        rows += [name | row | verdict for row in [*_rows(each)] or [{}]]
    keys = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV, in which no text is a formula."""
    csv.writer(sheet := io.StringIO(), lineterminator="\n").writerows(
        map(inert, row) for row in rows
    )
    return sheet.getvalue()


def _rows(result: Result) -> Iterator[Row]:
    for metric in result.metrics:
        for variant in metric.variants:
            yield {"metric": metric.name} | _flat(variant)
            for share in variant.shares or []:
                yield {"metric": metric.name, "variant": variant.name} | _flat(share)
        for segment in metric.segments:
            for part in segment.variants:
                where = {"segment_column": segment.column, "segment": segment.name or "(empty)"}
                yield {"metric": metric.name} | where | _flat(part)


def _flat(record: object) -> Row:
    row: Row = {}
    for key, value in vars(record).items():
        if key.endswith("interval"):
            row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
        elif key != "shares":
            row["variant" if key == "name" else key] = value
    return row


def inert(value: object) -> object:
    """Text that a spreadsheet will not run as a formula."""
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
