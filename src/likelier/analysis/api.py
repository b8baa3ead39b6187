"""`compare` and `analyze`: counts or rows in, a result out."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from likelier.analysis.checks import row_checks, split_checks
from likelier.analysis.control import choose_control
from likelier.analysis.metric_checks import harm_checks, metric_checks, threshold_checks
from likelier.analysis.rates import assess_rate
from likelier.analysis.result import Check, Result
from likelier.analysis.settings import Prior, Settings, Split
from likelier.analysis.verdict import reach_verdict
from likelier.analysis.wording import judged_on
from likelier.data.experiment import Experiment
from likelier.data.metrics import Metrics, Rate, parse_metrics
from likelier.errors import InputError, find_name


def compare(
    counts: Mapping[str, tuple[float, float]],
    *,
    control: str | None = None,
    lower_is_better: bool = False,
    split: Split | None = None,
    threshold: float | str | None = None,
    max_error: float | str | None = None,
    single_look: bool = False,
    pooling: str | None = None,
    prior: Prior | None = None,
    classical: bool = False,
) -> Result:
    """Decide a test from each variant's (successes, trials).

    >>> result = compare({"A": (600, 10_000), "B": (400, 10_000)})
    >>> result.verdict.status, result.verdict.choice
    ('winner', 'A')

    Args:
        counts: The variants by name.
        control: The variant that the others are measured against; by default the first.
        lower_is_better: The rate is of something bad, such as churn.
        split: The planned traffic, as {"A": 90, "B": 10}, or "any"; by default equal.
        threshold: The expected loss too small to care about: a share of the rate like the
            default, "0.1%", or a difference in it like 0.0005.
        max_error: Stop when the chance of a wrong choice is under this, in place of `threshold`.
        single_look: The size was fixed beforehand, and this is the only look at the data.
        pooling: "none" or "partial"; by default partial from three variants up.
        prior: A Beta prior for each rate, as (a, b). It turns pooling off.
        classical: Add chi-square p-values and normal confidence intervals.

    Raises:
        InputError: The counts or options make no sense; the message says why.
    """
    settings = Settings.parse(split, threshold, max_error, single_look, pooling, prior, classical)
    experiment = Experiment.from_pairs(counts)
    base, notes = choose_control(experiment.variants, control, user_ordered=True)
    return _result(experiment, base, experiment.metrics if lower_is_better else (), settings, notes)


def analyze(
    data: object,
    *,
    variant: str | None = None,
    metric: Metrics | None = None,
    metrics: Metrics | None = None,
    trials: str | None = None,
    unit: str | None = None,
    missing: str | None = None,
    control: str | None = None,
    lower_is_better: bool | str | Collection[str] = False,
    split: Split | None = None,
    threshold: float | str | None = None,
    max_error: float | str | None = None,
    single_look: bool = False,
    pooling: str | None = None,
    prior: Prior | None = None,
    classical: bool = False,
) -> Result:
    """Decide a test from a table with a row for each unit, or with rows of totals.

    The options from `split` on are those of `compare`.

    Args:
        data: The path of a CSV file, several such paths, or a data frame.
        variant: The column that names each row's variant.
        metric: The outcome column, or a list of them. The first decides the verdict.
        metrics: The same with names of your own, as {"bought": Rate("has_order")}.
        trials: The column that counts each row's units, where the rows are totals.
        unit: The column by which rows of one unit are combined, or "none"; by default one that
            is plainly a user's id.
        missing: What an empty outcome means: "zero" or "drop". By default it is an error.
        control: The variant that the others are measured against; by default one with a word like
            "control" in its name, or else the first in sorted order.
        lower_is_better: The metrics that count something bad, or True for all.

    Raises:
        InputError: The data or options make no sense; the message says why.
    """
    from likelier.data.rows import summarise  # noqa: PLC0415 - `compare` starts faster without it

    settings = Settings.parse(split, threshold, max_error, single_look, pooling, prior, classical)
    if metric is not None and metrics is not None:
        raise InputError("Give metric or metrics, not both.")
    rates = parse_metrics(metric if metrics is None else metrics)
    lower = _lower_is_better(lower_is_better, rates)
    experiment = summarise(data, variant, rates, trials, unit, missing)
    base, notes = choose_control(experiment.variants, control, user_ordered=False)
    return _result(experiment, base, lower, settings, [*row_checks(experiment, missing), *notes])


def _result(
    experiment: Experiment,
    control: int,
    lower_is_better: Collection[str],
    settings: Settings,
    notes: list[Check],
) -> Result:
    variants = experiment.variants
    checks = list(split_checks(experiment, settings.split))
    valid = not checks
    deciding, *others = assessments = [
        assess_rate(name, variants, counts, control, name in lower_is_better, settings, valid)
        for name, counts in experiment.metrics.items()
    ]
    checks += threshold_checks(deciding, settings)
    checks += [check for each in others if valid for check in harm_checks(each, control, settings)]
    checks += [check for each in assessments for check in metric_checks(each, settings)]
    verdict = reach_verdict(deciding, control, settings, valid)
    if others and valid:
        verdict = replace(verdict, summary=f"{verdict.summary} {judged_on(deciding.metric.name)}")
    metrics = [each.metric for each in assessments]
    return Result(variants[control], verdict, checks + notes, metrics)


def _lower_is_better(given: bool | str | Collection[str], rates: dict[str, Rate]) -> set[str]:
    """The metrics that are meant, whether by their own names or by their columns'."""
    if not given or not rates:
        return set()
    if given is True:
        return set(rates)
    metrics = {rate.column: name for name, rate in rates.items()} | {name: name for name in rates}
    wanted = [given] if isinstance(given, str) else given
    return {metrics[find_name(name, metrics, "metric")] for name in wanted}
