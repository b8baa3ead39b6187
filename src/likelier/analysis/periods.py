"""A metric's model and evidence, where the variants are compared within periods."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from likelier.analysis.models import (
    OTHER_SIGN,
    Choices,
    Model,
    enough_data,
    expects_enough,
    mean_pooling,
    pooled_estimates,
    without_posterior,
)
from likelier.data.experiment import Experiment
from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.counts import Counts
from likelier.stats.design.clusters import ENOUGH_CLUSTERS
from likelier.stats.evidence import Evidence
from likelier.stats.forecast import Forecast
from likelier.stats.periods.effects import Cells, Effects
from likelier.stats.periods.evidence import PeriodEvidence, PeriodForecast
from likelier.stats.periods.joint import JointNormal
from likelier.stats.sparse import ENOUGH_OUTCOMES, borrowed_variance
from likelier.stats.summaries import Categories, Moments

_FEWEST_PER_PERIOD = 30  # units of a variant, where a period has its own ratio or slope
_FEWEST_FOR_SPREAD = 3


class Periods:
    """One metric in an experiment's periods, or in a segment's."""

    def __init__(self, experiment: Experiment, name: str, control: int) -> None:
        self.name, self.control, self.variants = name, control, experiment.variants
        self.summary = experiment.metrics[name].summary
        self._parts = [period.metrics[name].summary for period in experiment.periods.values()]
        self.count = len(self._parts)
        self.clusters = experiment.clusters.get(name)
        self._cells = replace(
            Cells.of(self.summary, self._parts),
            least_variance=None
            if isinstance(self.summary, Counts)
            else borrowed_variance(self.summary),
            widening=self.clusters.widening if self.clusters else None,
        )
        self.effects = Effects.fit(self._cells, control)

    def in_segment(self, segment: Experiment) -> "Periods":
        """The same metric in one segment's periods."""
        return Periods(segment, self.name, self.control)

    def model(self, choices: Choices) -> Model:
        """The metric's model."""
        if choices.prior is not None:
            raise InputError(
                f"A comparison within periods takes no prior but a learnt one, and {self.name!r} "
                "has one. Drop --prior, or use --period none if the shares never changed."
            )
        summary, effects, enough = self.summary, self.effects, self.enough_data()
        if effects is None or self.too_short() or not self._has_spread(effects):
            return replace(without_posterior(summary), has_enough=enough)
        posterior = _posterior(effects)
        clearance = abs(posterior.mean[self.control])
        clearance /= np.sqrt(posterior.covariance[self.control, self.control])
        has_lift = bool(ndtr(-clearance) < OTHER_SIGN)
        deviation = float(effects.mix @ effects.residual_variance) ** 0.5
        if isinstance(summary, Counts) or (isinstance(summary, Moments) and summary.is_rate):
            size = base = min(effects.level, 1 - effects.level)
        else:
            size = abs(effects.level) if has_lift else deviation
            base = min(size, deviation)
        model = Model(summary, posterior, "none", enough, base, size, has_lift, unpooled=posterior)
        linked = np.flatnonzero(effects.linked).tolist()
        pooling, known = (
            mean_pooling([enough[x] for x in linked], choices),
            posterior.of_variants(linked),
        )
        if pooling == "none" or (errors := known.independent_errors()) is None:
            return model
        pooled = pooled_estimates(known.mean, errors, deviation, pooling, choices)
        if self.unlinked:  # the control stands in for each
            places = [linked.index(x if x in linked else self.control) for x in range(len(enough))]
            model, pooled = (
                replace(model, starved=frozenset(self.unlinked)),
                pooled.of_variants(places),
            )
        return replace(model, posterior=pooled, pooling=pooling)

    def evidence(
        self, eligible: list[bool], single_look: bool, segments: int = 1, can_prove: bool = True
    ) -> Evidence:
        """The proofs that the periods hold."""
        effects, clusters = self.effects, self.clusters
        if clusters:  # for which the evidence allows by itself
            effects = Effects.fit(replace(self._cells, widening=None), self.control)
        if effects is None:
            return Evidence(self.summary, [False] * len(eligible), single_look, segments)
        return PeriodEvidence(
            self.summary, eligible, single_look, segments, can_prove, clusters, effects
        )

    def forecast(self, summed: Forecast) -> Forecast:
        """How the test would go on."""
        return PeriodForecast(**vars(summed), effects=self.effects) if self.effects else summed

    @cached_property
    def compared_units(self) -> Array:
        """Each variant's units that can be set beside another's."""
        if self.effects is None:
            return np.zeros(len(self.variants))
        return np.nan_to_num(self.effects.spread_out(self.effects.compared_units))

    @property
    def shared_units(self) -> float:
        """The units whose period has two variants or more."""
        units = self._cells.units
        return float(units[np.count_nonzero(units, axis=1) > 1].sum())

    @cached_property
    def unlinked(self) -> list[int]:
        """The variants that no chain of shared periods joins to the control."""
        return [x for x, units in enumerate(self.compared_units) if not units and x != self.control]

    @property
    def indirect(self) -> list[int]:
        """The variants that only such a chain joins to it."""
        if self.effects is None:
            return []
        return [int(x) for x in np.flatnonzero(self.effects.linked & ~self.effects.meets_control)]

    def enough_data(self) -> list[bool]:
        """Which variants have the data to be chosen or proven, in the periods that they share."""
        if (effects := self.effects) is None or self.too_short():
            return [False] * len(self.variants)
        if isinstance(self.summary, Counts):
            expected = self.compared_units * min(effects.level, 1 - effects.level)
            enough = expected > ENOUGH_OUTCOMES - 1e-9
        else:
            enough = effects.spread_out(effects.residual_variance) > 0
            enough &= expects_enough(self.summary, self.compared_units)
            enough &= enough_data(self.summary)
        if self.clusters:
            enough &= self.clusters.count >= ENOUGH_CLUSTERS
        return list(map(bool, enough))

    def p_value(self, variants: list[int]) -> float | None:
        """The classical test that these variants are equal, in the periods that they share."""
        return _p_value(self._cells.among(variants), 0) if self.summary.variance.any() else None

    def covariate_p_value(self) -> float | None:
        """The same test of every variant's covariate."""
        whole, *parts = (
            x.covariate for x in (self.summary, *self._parts) if isinstance(x, Moments)
        )
        return (
            _p_value(Cells.of(whole, [x for x in parts if x]), self.control)
            if whole and any(parts)
            else None
        )

    def confidence_intervals(self) -> list[tuple[float, float] | None]:
        """The classical 95% interval of each variant's mean."""
        if (effects := self.effects) is None or not self._has_spread(effects):
            return [None] * len(self.variants)
        fitted = replace(_posterior(effects), mean=effects.spread_out(effects.mean))
        ends = fitted.intervals().tolist()
        return [(low, high) if np.isfinite(high) else None for low, high in ends]

    def shares(self, labels: list[str]) -> Array:
        """Each category's estimated share and its interval, (variants, categories, 3), or NaN."""
        figures = np.full((len(self.variants), len(labels), 3), np.nan)
        units, places = self._cells.units, {label: place for place, label in enumerate(labels)}
        counts = np.zeros((*units.shape, len(labels)))
        for table, part in zip(counts, self._parts, strict=True):
            if isinstance(part, Categories):  # which may lack some of the labels
                table[:, [places[label] for label in part.labels]] = part.counts
        for place in places.values():
            rates = counts[..., place] / np.maximum(units, 1)
            cells = Cells(
                units,
                rates,
                units * rates * (1 - rates),
                len(labels),
                widening=self._cells.widening,
            )
            if effects := Effects.fit(cells, self.control):
                posterior = _posterior(effects)
                figures[:, place] = np.c_[posterior.mean.clip(0, 1), posterior.intervals()]
        return figures

    def _has_spread(self, effects: Effects) -> bool:
        if effects.cells.outcomes or effects.cells.precision:
            return True
        variance = self.summary.variance + borrowed_variance(self.summary)
        varies = variance[effects.linked].all() and effects.residual_variance.all()
        return bool(varies and effects.worth.min() > _FEWEST_FOR_SPREAD - 1e-9)

    def too_short(self) -> int | None:
        """The units that a period needs of a variant, if they are lacking.

        A slope fitted to a few units hides their spread. A ratio of a few is biased, and more
        periods shrink its standard error but not its bias.
        """
        summary = self.summary
        if not (self.effects and isinstance(summary, Moments)):
            return None
        units = self.effects.cells.units
        periods = np.count_nonzero(units, axis=0)
        if (
            quantile := summary.quantile
        ):  # biased by half a value, against the root of those past it
            needed = np.ceil(periods / min(quantile, 1 - quantile))
        elif summary.is_ratio or summary.covariate:
            needed = np.maximum(periods * summary.is_ratio, _FEWEST_PER_PERIOD)
        else:
            return None
        lacking = (periods > 1) & (units.sum(axis=0) < needed * periods)
        return int(needed[lacking].max()) if lacking.any() else None


def _posterior(effects: Effects) -> JointNormal:
    mean, covariance = map(effects.spread_out, (effects.estimate, effects.covariance))
    return JointNormal(mean, covariance, is_rate=bool(effects.cells.outcomes))


def _p_value(cells: Cells, first: int) -> float | None:
    effects = Effects.fit(cells, first)
    return effects.p_value() if effects else None
