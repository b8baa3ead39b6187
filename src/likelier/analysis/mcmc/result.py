"""What `mcmc` returns. Numbers are unrounded, and None where undefined."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from likelier.analysis.mcmc.checks import Outcome, outcome_of
from likelier.analysis.mcmc.quantities import Quantities, Quantity
from likelier.analysis.mcmc.settings import Run
from likelier.analysis.records import UNSAVED, Record
from likelier.analysis.result import Check, Result
from likelier.stats.arrays import Array
from likelier.stats.sampling.mixing import missing_extra
from likelier.validation import find_pair


@dataclass(frozen=True, repr=False)
class McmcResult(Record):
    """The chains' answers and diagnostics, beside the exact answers."""

    control: str
    pooling: str
    lower_is_better: bool
    run: Run
    checks: list[Check]
    rates: list[Quantity]
    differences: list[Quantity]
    _quantities: Quantities = field(compare=False, metadata=UNSAVED)

    @property
    def outcome(self) -> Outcome:
        """Whether the check passed, failed, or is inconclusive."""
        return outcome_of(self.rates + self.differences, self.run)

    @property
    def draws(self) -> Array:
        """The rates, by chain, draw and variant."""
        return self._quantities.rates

    @property
    def exact(self) -> Result:
        """What `compare` says of the same model."""
        return self._quantities.exact

    def difference(self, variant: str, other: str) -> Quantity:
        """The rate of `variant` minus that of `other`, for any pair."""
        names = [rate.variant for rate in self.rates]
        return self._quantities.difference(*find_pair(variant, other, names))

    def to_arviz(self) -> Any:
        """The draws as an `xarray.DataTree`, which ArviZ's functions take."""
        try:
            from arviz_base import from_dict  # noqa: PLC0415 - optional
        except ImportError:
            raise missing_extra() from None
        posterior = {"rate": self.draws.copy()}
        if self.pooling != "none":  # not a and b themselves, whose means are infinite
            a, b = np.moveaxis(self._quantities.draws.shapes, -1, 0)
            posterior |= {"population_mean": a / (a + b), "population_log_size": np.log(a + b)}
        return from_dict(
            {"posterior": posterior},
            sample_dims=["chain", "draw"],
            coords={"variant": [rate.variant for rate in self.rates]},
            dims={"rate": ["variant"]},
            check_conventions=False,  # they take more chains than draws for swapped axes
        )
