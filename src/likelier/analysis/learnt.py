"""A prior learnt from past experiments, and its file."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from likelier.data.metrics import KINDS
from likelier.errors import InputError
from likelier.files import write_whole
from likelier.stats.spread import SpreadPrior

_FORMAT, _VERSION = "likelier prior", 1
_LONGEST = 10_000  # characters: a prior's file has about 200


@dataclass(frozen=True)
class LearntPrior:
    """How far apart variants tend to be, on one kind of metric."""

    kind: str
    spread: SpreadPrior
    experiments: int  # that it was learnt from
    left_out: int

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. A file that is already there is replaced whole, or not at all."""
        text = json.dumps({"format": _FORMAT, "version": _VERSION} | asdict(self), indent=2)
        write_whole(path, f"{text}\n".encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote."""
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                saved = json.loads(file.read(_LONGEST))
            is_prior, version = saved["format"] == _FORMAT, saved["version"]
            if is_prior and version > _VERSION:
                raise InputError(f"{path} is from a later version of likelier. Upgrade to read it.")
            spread = SpreadPrior(saved["spread"]["median"], saved["spread"]["log_sd"])
            prior = cls(saved["kind"], spread, int(saved["experiments"]), int(saved["left_out"]))
            if not (
                is_prior
                and prior.kind in KINDS
                and 1e-6 <= spread.median <= 10
                and 0.1 <= spread.log_sd <= 5
            ):
                raise ValueError("its kind or its spread is out of range")
        except InputError:
            raise
        except OSError as error:
            raise InputError(
                f"Cannot open the prior {path}: {error.strerror}. Give a file from learn-prior, "
                "or numbers like 3,97."
            ) from None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path} is damaged, or no prior ({cause}). Run learn-prior again."
            ) from None
        return prior
