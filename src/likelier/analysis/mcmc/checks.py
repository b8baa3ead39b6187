"""What a reader should know before trusting the chains' answers."""

from collections.abc import Iterator
from typing import Literal

from likelier.analysis.mcmc.quantities import Quantity
from likelier.analysis.mcmc.settings import Run
from likelier.analysis.result import Check
from likelier.errors import listed

Outcome = Literal["passed", "failed", "inconclusive"]

_MOST_R_HAT = 1.01
_LEAST_EFFICIENCY = 0.1  # effective draws for each one kept; a tuned run has 0.4 to 0.9
_STEADY_ESS = 10_000  # here a normal interval's ends still wander by 0.7% of its width
_ESS_TO_JUDGE = 400  # with less, the standard error is itself a guess
_MOST_ERRORS = 5  # standard errors: chance alone is unlikely to reach it, even in 2,000 quantities


def mcmc_checks(quantities: list[Quantity], run: Run, not_pooled: bool) -> Iterator[Check]:
    """Where the chains mixed poorly, ran too briefly, or contradict the exact answers."""
    if not_pooled:
        yield Check(
            "not_pooled",
            "warning",
            "The rates are not pooled: that needs a variant that has seen both outcomes.",
        )
    if names := [each.name for each in quantities if not _has_mixed(each, run)]:
        yield Check(
            "poor_mixing",
            "warning",
            f"The chains mixed poorly on {listed(names)}: R-hat should be at most {_MOST_R_HAT}, "
            f"and the effective size at least {_LEAST_EFFICIENCY:.0%} of the draws. Do not rely on "
            "these MCMC answers. Raise --burn-in, --draws or --thin.",
        )
    if names := [each.name for each in quantities if (each.mixing.ess or 0) < _STEADY_ESS]:
        yield Check(
            "unsteady_intervals",
            "warning",
            f"The effective size is below {_STEADY_ESS:,} for {listed(names)}, so the ends of the "
            "MCMC intervals are unsteady: they will move with the seed. Raise --draws.",
        )
    if names := [each.name for each in quantities if _has_mixed(each, run) and _disagrees(each)]:
        yield Check(
            "estimates_disagree",
            "warning",
            f"The MCMC estimate is more than {_MOST_ERRORS} standard errors from the exact one for "
            f"{listed(names)}. If that lasts with more --draws and another --seed, one is wrong.",
        )


def outcome_of(quantities: list[Quantity], run: Run) -> Outcome:
    """Whether the chains confirm the exact answers, contradict them, or cannot tell."""
    if any(_has_mixed(each, run) and _disagrees(each) for each in quantities):
        return "failed"
    can_judge = (_has_mixed(x, run) and (x.mixing.ess or 0) >= _ESS_TO_JUDGE for x in quantities)
    return "passed" if all(can_judge) else "inconclusive"


def _has_mixed(quantity: Quantity, run: Run) -> bool:
    r_hat, ess = quantity.mixing.r_hat, quantity.mixing.ess
    if r_hat is None or ess is None:
        return False
    return r_hat <= _MOST_R_HAT and ess >= _LEAST_EFFICIENCY * run.chains * run.draws


def _disagrees(quantity: Quantity) -> bool:
    if (quantity.mixing.ess or 0) < _ESS_TO_JUDGE:
        return False
    gap = abs(quantity.sampled.estimate - quantity.exact.estimate)
    return gap > _MOST_ERRORS * (quantity.mixing.standard_error or 0)
