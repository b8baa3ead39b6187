"""An MCMC cross-check as plain text, in which no name can be read as markup."""

import json
import math
import textwrap
from collections.abc import Callable

from rich.cells import cell_len

from likelier.analysis.mcmc_figures import Answers, Quantity
from likelier.analysis.mcmc_result import McmcResult
from likelier.errors import find_name
from likelier.report.tables import printable

_PROSE_WIDTH = 80
_LAGS = (1, 2, 5)
_FOOTNOTE = (
    "Rates are in percent, and differences, losses and errors in percentage points. The error is "
    "the standard error of the MCMC estimate. Lags are autocorrelations."
)


def render(result: McmcResult, format: str) -> str:
    """The result as a table or as JSON."""
    if find_name(format, ["table", "json"], "format") == "json":
        return json.dumps(result.to_dict(), indent=2, allow_nan=False)
    warnings = [f"{check.level.title()}: {printable(check.message)}" for check in result.checks]
    prose = [textwrap.fill(text, _PROSE_WIDTH) for text in [_heading(result), *warnings]]
    return "\n\n".join([*prose, *_tables(result), textwrap.fill(_FOOTNOTE, _PROSE_WIDTH)])


def _heading(result: McmcResult) -> str:
    run = result.run
    return (
        f"{'Pooled' if result.pooling == 'partial' else 'Unpooled'} rates"
        f"{' (lower is better)' if result.lower_is_better else ''}: {run.chains:,} chains of "
        f"{run.draws:,} draws, burn-in {run.burn_in:,}, thinning {run.thin:,}, seed {run.seed}."
    )


def _tables(result: McmcResult) -> list[str]:
    # Every figure goes as far as the first digit of the smallest error: there the methods part.
    errors = [rate.mixing.standard_error or 1 for rate in result.rates]
    decimals = min(max(-math.floor(math.log10(100 * min(errors))), 1), 12)
    kept = result.run.chains * result.run.draws

    def points(value: float | None) -> str:
        if value and abs(100 * value) < 10.0**-decimals / 2:  # nothing small is shown as 0
            return f"{100 * value:.0e}"
        return "" if value is None else f"{100 * value:.{decimals}f}"

    def located(answers: Answers) -> list[str]:
        return [points(answers.estimate), " to ".join(map(points, answers.interval or ()))]

    def rate(answers: Answers) -> list[str]:
        return [*located(answers), _chance(answers.prob_best, kept), points(answers.expected_loss)]

    def difference(answers: Answers) -> list[str]:
        return [*located(answers), _chance(answers.prob_better, kept)]

    def mixing(quantity: Quantity) -> list[str]:
        measured = quantity.mixing
        lags = measured.autocorrelation
        return [
            printable(quantity.name),
            "" if measured.ess is None else f"{measured.ess:,.0f}",
            "" if measured.r_hat is None else f"{measured.r_hat:.3f}",
            points(measured.standard_error),
            *("" if lags is None else f"{lags[lag]:z.2f}" for lag in _LAGS),
        ]

    shared = ["Method", "Estimate", "95% interval"]
    tables = [
        (["Rate", *shared, "Best", "Expected loss"], _paired(result.rates, rate)),
        (["Difference", *shared, "Better"], _paired(result.differences, difference)),
        (
            ["Mixing", "Effective size", "R-hat", "Error", *(f"Lag {lag}" for lag in _LAGS)],
            [mixing(quantity) for quantity in result.rates + result.differences],
        ),
    ]
    return [_lay_out(header, rows) for header, rows in tables if rows]


def _paired(quantities: list[Quantity], cells: Callable[[Answers], list[str]]) -> list[list[str]]:
    """Each quantity's sampled answers, with the exact ones under them."""
    rows = []
    for each in quantities:
        rows.append([printable(each.name), "MCMC", *cells(each.sampled)])
        rows.append(["", "exact", *cells(each.exact)])
    return rows


def _chance(probability: float | None, draws: int) -> str:
    """A probability, no finer than the draws can tell, and never certain."""
    if probability is None:
        return ""
    decimals = max(math.floor(math.log10(draws)) - 2, 0)
    least = 10.0**-decimals
    if 100 * probability < least:
        return f"<{least:.{decimals}f}%"
    if 100 * probability > 100 - least:
        return f">{100 - least:.{decimals}f}%"
    return f"{100 * probability:.{decimals}f}%"


def _lay_out(header: list[str], rows: list[list[str]]) -> str:
    """Names to the left, and figures to the right."""
    first, *widths = (max(map(cell_len, column)) for column in zip(header, *rows, strict=True))

    def line(cells: list[str]) -> str:
        name = cells[0] + " " * (first - cell_len(cells[0]))
        return "  ".join([name, *map(str.rjust, cells[1:], widths)]).rstrip()

    return "\n".join([line(header), "─" * len(line(header)), *map(line, rows)])
