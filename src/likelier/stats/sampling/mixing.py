"""How well chains have mixed, by arviz-stats."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.errors import InputError
from likelier.stats.arrays import Array

_MOST_LAG = 20


@dataclass(frozen=True)
class Mixing:
    """One quantity's diagnostics. They are undefined if all its draws are the same."""

    autocorrelation: list[float] | None = None  # by lag from 0, averaged over the chains
    ess: float | None = None  # N / (1 + 2 Σ autocorrelation)
    r_hat: float | None = None  # split and rank-normalised
    standard_error: float | None = None  # of the draws' mean


def load_arviz() -> Any:
    """The array functions of arviz-stats, which is optional and takes a second to import."""
    try:
        from arviz_stats.base.array import array_stats  # noqa: PLC0415
    except ImportError:
        raise missing_extra() from None
    return array_stats


def missing_extra() -> InputError:
    """The error for an installation without ArviZ's packages."""
    return InputError('MCMC needs arviz-stats. Run pip install ".[mcmc]" in the clone of likelier.')


def measure_mixing(values: Array) -> Mixing:
    """Diagnose draws of shape (chains, draws)."""
    arviz, deviation = load_arviz(), float(values.std(ddof=1))
    if deviation == 0 or values.min() == values.max():
        return Mixing()
    # ArviZ takes draws that span less than 1e-15 for constant, and calls them all effective.
    scaled = (values - values.mean()) / deviation
    with np.errstate(divide="ignore", invalid="ignore"):  # a stuck chain has no variance
        # "mean" is the textbook formula, where ArviZ's default applies it to ranks.
        ess = float(arviz.ess(scaled, method="mean"))
        r_hat = float(arviz.rhat(values, method="rank"))
        by_chain = np.nan_to_num(arviz.autocorr(scaled)[:, : _MOST_LAG + 1], nan=1.0)
    return Mixing(
        autocorrelation=by_chain.mean(axis=0).tolist(),
        ess=ess,
        r_hat=r_hat if np.isfinite(r_hat) else None,
        standard_error=deviation / ess**0.5,
    )
