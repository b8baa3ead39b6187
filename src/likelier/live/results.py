"""An experiment's result, by the analysis that files get."""

import shlex
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from likelier.analysis.evaluation import evaluate
from likelier.analysis.result import Result
from likelier.data.column_names import suggests
from likelier.data.experiment import Experiment
from likelier.live.design import Configuration
from likelier.live.ledger import Ledger, Live, Period
from likelier.live.store.schema import outcomes
from likelier.live.summaries import summarised
from likelier.report.exports import inert

_OF_VARIANT = [outcomes.c[x] == sa.bindparam(x) for x in ("experiment", "measure", "variant")]
# Each on its own, so that it is one step down the index.
_ENDS = sa.select(
    *(
        sa.select(outcomes.c.value)
        .where(*_OF_VARIANT, outcomes.c.value != 0)
        .order_by(order)
        .limit(1)
        .scalar_subquery()
        for order in (outcomes.c.value.asc(), outcomes.c.value.desc())
    )
)


class Snapshot:
    """What the store holds of an experiment at one moment."""

    def __init__(self, ledger: Ledger, key: str) -> None:
        self.live: Live = ledger.experiment(key)
        self.design: Configuration = self.live.design
        self.periods = ledger.periods(self.live)
        self._used = [period for period in self.periods if any(period.units)] or self.periods[-1:]
        self._extremes = {}
        for measure in (x for x, each in enumerate(self.design.measures) if each.way != "any"):
            for variant in range(len(self.design.variants)):
                place = {"experiment": key, "measure": measure, "variant": variant}
                low, high = ledger.connection.execute(_ENDS, place).one()
                self._extremes[measure, variant] = low or 0.0, high or 0.0

    @property
    def shares_changed(self) -> bool:
        """Whether the variants must be compared within periods."""
        return any(period.shares != self._used[0].shares for period in self._used)

    def result(self) -> Result:
        """The verdict on all that has been acknowledged."""
        design, settings = self.design, self.design.analysis
        whole = summarised(design, self._used, self._extremes)
        if self.shares_changed:
            whole = replace(whole, periods={str(x.number): self._part(x) for x in self._used})
        else:
            settings = replace(
                settings, split=dict(zip(design.variants, self._used[0].shares, strict=True))
            )
        return evaluate(whole, settings, design.aims)

    def command(self) -> str:
        """The command that gives the same result from an export."""
        design, settings = self.design, self.design.settings
        options: list[tuple[str, object]] = [
            ("variant", "variant"),
            ("control", inert(design.variants[0])),
            ("unit", "none"),
            ("cluster", "none"),
        ]
        for name, outcome in design.outcomes.items():
            options.append(
                (
                    "guardrail" if name in design.guardrails else "metric",
                    f"{outcome.metric.kind}:{name}",
                )
            )
        options += [("lower-is-better", name) for name in design.lower_is_better]
        doubted = (x for x in design.outcomes if x in design.guardrails or suggests("harm", x))
        options += [("higher-is-better", x) for x in doubted if x not in design.lower_is_better]
        if self.shares_changed:
            options += [("period", "period"), ("probability", "probability")]
        elif len(set(shares := self._used[0].shares)) > 1:
            pairs = zip(design.variants, shares, strict=True)
            split = ",".join(f"{inert(name)}={share:.12g}" for name, share in pairs)
            # A name with a comma cannot be written in a split.
            options.append(("split", "any" if split.count(",") >= len(shares) else split))
        options += [
            (x.replace("_", "-"), getattr(settings, x))
            for x in ("threshold", "max_error", "guardrail_margin")
        ]
        words = (f"--{option}={value}" for option, value in options if value is not None)
        return shlex.join(["likelier", "analyze", f"{self.live.key}.csv", *words])

    def _part(self, period: Period) -> Experiment:
        return replace(summarised(self.design, [period]), probabilities=np.array(period.shares))
