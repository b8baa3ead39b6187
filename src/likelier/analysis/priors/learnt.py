"""A prior learnt from past experiments, and its file."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from likelier.files import AnyPath, Format
from likelier.metrics import KINDS
from likelier.stats.pooling.spread import SpreadPrior

_FORMAT = Format(
    "prior",
    1,
    2**16,
    "Give a file from learn-prior, or numbers like 3,97.",
    "Run learn-prior again.",
)


@dataclass(frozen=True)
class LearntPrior:
    """How far apart variants tend to be, on one kind of metric."""

    kind: str
    spread: SpreadPrior
    experiments: int  # that it was learnt from
    left_out: int

    def save(self, path: AnyPath) -> None:
        """Write it as JSON. A file that is already there is replaced whole, or not at all."""
        _FORMAT.write(path, asdict(self), indent=2)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a file that `save` wrote."""
        return _FORMAT.read(path, cls._parse)

    @classmethod
    def _parse(cls, saved: Any) -> Self:
        spread = SpreadPrior(saved["spread"]["median"], saved["spread"]["log_sd"])
        if not (
            saved["kind"] in KINDS and 1e-6 <= spread.median <= 10 and 0.1 <= spread.log_sd <= 5
        ):
            raise ValueError("its kind or its spread is out of range")
        return cls(saved["kind"], spread, int(saved["experiments"]), int(saved["left_out"]))
