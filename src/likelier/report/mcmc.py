"""An MCMC cross-check as a page."""

import math
from collections.abc import Callable

from likelier.analysis.display import chance
from likelier.analysis.mcmc.quantities import Answers, Quantity
from likelier.analysis.mcmc.result import McmcResult
from likelier.report.page import Cell, Page, Table, printable

_LAGS = (1, 2, 5)
_FOOTNOTE = (
    "Losses and errors are in percentage points. The error is "
    "the standard error of the MCMC estimate. The effective size is how many independent draws "
    "the chains are worth. R-hat is near 1 when the chains agree. Lags are autocorrelations."
)
# A headline, and the reason for it.
OUTCOMES = {
    "passed": (
        "The check passed",
        "Random sampling gives the same estimates as the exact calculation, within its own noise.",
    ),
    "failed": (
        "The check failed",
        "Random sampling contradicts the exact calculation. Rely on neither until a longer run "
        "with another seed agrees.",
    ),
    "inconclusive": (
        "The check is inconclusive",
        "The sampling was too short or too unsteady to judge the exact calculation. Run it again "
        "with more --draws.",
    ),
}


def mcmc_page(result: McmcResult) -> Page:
    """Whether the check passed, its warnings, and its answers and diagnostics."""
    headline, reason = OUTCOMES[result.outcome]
    lead = f"{headline}. {reason} {model_of(result)} It took {sampling_of(result)}."
    return Page("mcmc", lead, result.checks, _tables(result))


def model_of(result: McmcResult) -> str:
    """What both methods worked out, and why another calculator may give other figures."""
    way = "Lower is better. " * result.lower_is_better
    said = (
        f"{way}The exact figures are those of likelier compare --pooling {result.pooling}, which "
    )
    if result.pooling == "none":
        return f"{said}takes each rate alone."
    said += "draws the rates toward each other."
    if face := result.exact.metrics[0].face_value:
        alone = f"{face.variant} has a {chance(face.prob_best)} chance of being the best"
        said += printable(f" Taken alone, as a textbook calculator takes them, {alone}.")
    return said


def sampling_of(result: McmcResult) -> str:
    """The run's settings."""
    run = result.run
    return (
        f"{run.chains:,} chains of {run.draws:,} draws, with burn-in {run.burn_in:,}, "
        f"thinning {run.thin:,} and seed {run.seed}"
    )


def _tables(result: McmcResult) -> list[Table]:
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
        (["Variant", *shared, "Best", "Expected loss"], _paired(result.rates, rate)),
        (["Pair", *shared, "Better"], _paired(result.differences, difference)),
        (
            ["Of", "Effective size", "R-hat", "Error", *(f"Lag {lag}" for lag in _LAGS)],
            [mixing(quantity) for quantity in result.rates + result.differences],
        ),
    ]
    titles = ("Rates, in percent", "Differences, in percentage points", "Mixing")
    return [
        Table(title, [*map(Cell, header)], [[*map(Cell, row)] for row in rows], [_FOOTNOTE])
        for title, (header, rows) in zip(titles, tables, strict=True)
        if rows
    ]


def _paired(quantities: list[Quantity], cells: Callable[[Answers], list[str]]) -> list[list[str]]:
    """Each quantity's sampled answers, with the exact ones under them."""
    rows = []
    for each in quantities:
        rows.append([printable(each.name), "MCMC", *cells(each.sampled)])
        rows.append([printable(each.name), "exact", *cells(each.exact)])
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
