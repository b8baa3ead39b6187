"""What an analysis asks of a posterior, be it independent, pooled or within periods."""

from typing import Protocol, Self

import numpy as np

from likelier.stats.arrays import Array
from likelier.stats.decision import Decision


class Posterior(Protocol):
    """What is believed of all the variants' true values together."""

    def decide(self, control: int, lower_is_better: bool = False) -> Decision:
        """Every variant's decision numbers."""

    def prob_exceeds(self, variant: int, base: int, margin: float, relative: bool) -> float:
        """P(variant > base + margin), where a relative margin is a share of |base| above -1."""

    def draws(self, count: int, random: np.random.Generator) -> Array:
        """Independent joint draws, (count, variants)."""

    def of_variants(self, variants: list[int]) -> Self:
        """The posterior of these variants, in this order."""
