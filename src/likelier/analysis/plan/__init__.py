"""`plan`: a test that has not begun, to how long it will take and what it will risk."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from likelier.analysis.plan.result import Plan


def plan(
    baseline: float | str,
    lift: float | str,
    daily_units: int,
    *,
    variants: int = 2,
    sd: float | None = None,
    lower_is_better: bool = False,
    threshold: float | str | None = None,
    max_error: float | str | None = None,
    days: int = 365,
    seed: int = 0,
) -> "Plan":
    """Simulate a test whose verdict is read once a day, in which one variant has the lift.

    >>> planned = plan("3%", "30%", daily_units=2000)
    >>> planned.days_to_safe.median, planned.days_to_proof.median
    (4, 8)

    Args:
        baseline: The control's rate, as "3%" or 0.03; with `sd`, its mean.
        lift: The smallest change that matters, as a share of the baseline: "10%" or 0.1.
        daily_units: The new units each day, which are split equally among the variants.
        variants: How many there are, with the control. All but one are as good as the control.
        sd: The standard deviation of one unit's value, where the metric is a mean.
        lower_is_better: The metric is of something bad, and the lift is a fall.
        threshold: The expected loss too small to care about, as for `compare`.
        max_error: Stop on the chance of a wrong choice instead, as for `compare`.
        days: The longest that the test may run.
        seed: Another one gives other simulated tests.

    Raises:
        InputError: The figures or options make no sense; the message says why.
    """
    given = dict(locals())
    # Late, so that `import likelier` does not wait for them.
    from likelier.analysis.plan.design import Design  # noqa: PLC0415
    from likelier.analysis.plan.result import Plan  # noqa: PLC0415
    from likelier.analysis.plan.runs import simulate  # noqa: PLC0415

    design = Design.parse(
        baseline, lift, daily_units, variants, sd, lower_is_better, threshold, max_error, days, seed
    )
    return Plan.of(design, simulate(design))._made_by(plan, given)
