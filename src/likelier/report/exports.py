"""The result for programs and spreadsheets, unrounded."""

import csv
import io
import json
import re

from likelier.analysis.result import MetricResult, Result, VariantResult
from likelier.report.tables import printable

# Where a spreadsheet may start a cell: some split lines at semicolons.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])')


def to_json(result: Result) -> str:
    """`Result.to_dict`, as JSON."""
    return json.dumps(result.to_dict(), indent=2, allow_nan=False)


def to_csv(result: Result) -> str:
    """A row for each metric and variant, each with the verdict's status and choice."""
    rows = [_row(result, metric, each) for metric in result.metrics for each in metric.variants]
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return sheet.getvalue().removesuffix("\n")


def _row(result: Result, metric: MetricResult, variant: VariantResult) -> dict[str, object]:
    row: dict[str, object] = {"metric": metric.name}
    for key, value in vars(variant).items():
        if key.endswith("interval"):
            row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
        else:
            row["variant" if key == "name" else key] = value
    verdict = result.verdict
    row |= {"control": result.control, "status": verdict.status, "choice": verdict.choice}
    return {key: _inert(value) if isinstance(value, str) else value for key, value in row.items()}


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return _FORMULA.sub("'", printable(text))
