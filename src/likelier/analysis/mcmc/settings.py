"""The options of an MCMC run, read from what users type."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from likelier.errors import InputError
from likelier.validation import find_pair, whole_number

_MOST_BYTES = 2 * 10**9
_MOST_STEPS = 10**7  # of one chain: about an hour, for a few pooled variants
_LEAST_DRAWS = 10  # the diagnostics cut each chain in two


@dataclass(frozen=True)
class Run:
    """All that it takes to repeat a run on the same model."""

    chains: int
    draws: int
    burn_in: int
    thin: int
    seed: int

    @classmethod
    def parse(
        cls, chains: int, draws: int, burn_in: int, thin: int, seed: int | None, variants: int
    ) -> Self:
        """Check the options, and refuse a run that is too large before any of it is done."""
        run = cls(
            chains=whole_number(chains, "--chains", least=2),
            draws=whole_number(draws, "--draws", least=_LEAST_DRAWS),
            burn_in=whole_number(burn_in, "--burn-in", least=0),
            thin=whole_number(thin, "--thin", least=1),
            seed=secrets.randbits(32) if seed is None else whole_number(seed, "--seed", least=0),
        )
        # The draws as logits and as rates, room to diagnose one quantity, and a step's own arrays.
        floats = run.chains * (run.draws * (2 * variants + 20) + 30 * variants + 200)
        if 8 * floats > _MOST_BYTES:
            raise InputError(
                f"So many draws of {variants:,} variants would take more than "
                f"{_MOST_BYTES / 1e9:g} GB of memory. Lower --chains or --draws; --thin makes a "
                "run longer without keeping more."
            )
        if run.burn_in + run.draws * run.thin > _MOST_STEPS:
            raise InputError(
                f"Each chain would take more than {_MOST_STEPS:,} steps, which is the limit. "
                "Lower --burn-in, --draws or --thin."
            )
        return run


def parse_pairs(
    given: Sequence[tuple[str, str]] | None, names: list[str], control: str
) -> list[tuple[int, int]]:
    """The places of each pair's variants; by default, of every other variant and the control."""
    if given is None:
        return [(i, names.index(control)) for i, name in enumerate(names) if name != control]
    if not isinstance(given, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in given
    ):
        raise InputError(f'pairs takes a list like [("B", "A")], not {given!r}.')
    return [find_pair(variant, other, names) for variant, other in given]
