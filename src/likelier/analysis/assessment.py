"""One metric, from its model to its decision numbers and its proofs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from likelier.analysis.models import Choices, Model
from likelier.stats.counts import Counts
from likelier.stats.decision import Decision
from likelier.stats.evidence import Evidence
from likelier.stats.forecast import Forecast
from likelier.stats.posterior import Posterior
from likelier.stats.sparse import ENOUGH_OUTCOMES
from likelier.stats.summaries import Moments
from likelier.validation import Amount

if TYPE_CHECKING:
    from likelier.analysis.periods import Periods


@dataclass(frozen=True)
class Assessment:
    """What is known of one metric. Checks, the verdict and the result are all read from this."""

    name: str
    kind: str
    variants: list[str]
    control: int
    sign: int  # -1 where lower is better
    model: Model
    evidence: Evidence
    choices: Choices
    proven_worse: frozenset[int]  # than the control
    periods: "Periods | None" = None  # where the variants are compared within periods
    margin: Amount | None = None  # the harm that can be borne, if it is a guardrail
    is_selected: bool = False  # by a filter on an outcome, so that only harm can be shown
    ruled_out: frozenset[int] = frozenset()  # by a guardrail
    decision: Decision | None = None  # None until it is `decided`, and where there is no posterior

    @property
    def is_guardrail(self) -> bool:
        return self.margin is not None

    def decided(self, shared: Decision | None) -> Self:
        """With its decision numbers, whose integrals a batch may have done."""
        if (posterior := self.model.posterior) is None:
            return self
        decision = shared or posterior.decide(self.control, self.sign < 0)
        return replace(self, decision=self._among_candidates(posterior, self._amended(decision)))

    def _among_candidates(self, posterior: Posterior, decision: Decision) -> Decision:
        """A variant that is ruled out is never best, and has no loss."""
        if not (self.ruled_out or self.model.starved):
            return decision
        rest = self.candidates
        best, loss = {self.control: 1.0}, {self.control: 0.0}
        if len(rest) > 1:
            among = posterior.of_variants(rest).decide(rest.index(self.control), self.sign < 0)
            best, loss = (
                dict(zip(rest, x, strict=True)) for x in (among.prob_best, among.expected_loss)
            )
        everyone = range(len(self.variants))
        return replace(
            decision,
            prob_best=[best.get(variant, 0.0) for variant in everyone],
            expected_loss=[loss.get(variant, math.inf) for variant in everyone],
        )

    def _amended(self, decision: Decision) -> Decision:
        """No figures of a stand-in, and no lift below -100% for a variant that only lacks sales."""
        summary, lift = self.model.summary, decision.lift
        if isinstance(summary, Moments):
            sells_nothing = (summary.nonzero < ENOUGH_OUTCOMES) & (summary.mean >= 0)
            lift = [
                [max(x, -1) for x in own] if none else own
                for own, none in zip(lift, sells_nothing, strict=True)
            ]
        elif not self.model.starved:
            return decision
        estimate = [
            math.nan if x in self.model.starved else own for x, own in enumerate(decision.estimate)
        ]
        return replace(decision, estimate=estimate, lift=lift)

    @property
    def left_out(self) -> list[int]:
        """The variants that have no figures, where others have."""
        return self.periods.unlinked if self.periods else sorted(self.model.starved)

    @property
    def asked_to_pool(self) -> bool:
        """Whether pooling was the user's wish, and not only the default."""
        return self.choices.pooling not in (None, "none") or self.choices.learnt is not None

    @property
    def candidates(self) -> list[int]:
        """The variants that can be compared, and that no guardrail has ruled out."""
        left_out = self.ruled_out.union(self.left_out)
        return [variant for variant in range(len(self.variants)) if variant not in left_out]

    @cached_property
    def proven(self) -> set[int]:
        """The variants proven better than the control.

        A prior can outweigh the counts, and no win is claimed against the posterior.
        """
        chances = self.decision.prob_beats_control if self.decision and not self.is_selected else []
        return {
            variant
            for variant, chance in enumerate(chances)
            if chance > 0.5 and self.evidence.proves(variant, self.control, self.sign)
        }

    def is_proven_best(self, variant: int) -> bool:
        """Whether there are other candidates, and the variant is proven better than each."""
        rivals = [other for other in self.candidates if other != variant]
        return bool(rivals) and all(
            variant in self.proven
            if other == self.control
            else self.evidence.proves(variant, other, self.sign)
            for other in rivals
        )

    def forecast(self, estimate: list[float]) -> Forecast:
        """How the test would go on."""
        variance = self.evidence.variance
        if isinstance(self.model.summary, Counts):  # an observed rate can be 0 or 1
            variance = [rate * (1 - rate) for rate in estimate]
        if clusters := self.evidence.clusters:
            variance = (clusters.widening * variance).tolist()
        variance = [max(x, 1e-200) for x in variance]
        forecast = Forecast(
            estimate,
            self.evidence.mean,
            variance,
            self.evidence.units,
            self.model.pooling != "none",
        )
        return self.periods.forecast(forecast) if self.periods else forecast
