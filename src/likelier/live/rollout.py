"""How many units take part, and how the experiments of a layer keep apart.

A hash puts each unit in one of a million slots. An experiment reserves ranges of them, and a unit's
position is its slot's place in those ranges. It takes part while that is below the traffic.
"""

from hashlib import blake2b

from likelier.errors import InputError
from likelier.validation import Amount

SLOTS = 1_000_000
Ranges = list[tuple[int, int]]  # each from a slot up to, but without, another


def slots_of(traffic: str | float) -> int:
    """The setting, as a number of slots. A bare 1 may be meant as 1%, and is refused."""
    share = Amount.parse(traffic, "traffic").value
    if not 0 <= share <= 1 or 0 < share < 0.5 / SLOTS or str(traffic).strip() == "1":
        raise InputError(f'traffic is a share from "0%" to "100%", like "5%", not {traffic!r}.')
    return round(share * SLOTS)


def as_percent(slots: int) -> str:
    """A number of slots, as the setting is written."""
    return f"{100 * slots / SLOTS:g}%"


def size(ranges: Ranges) -> int:
    """How many slots these hold."""
    return sum(end - start for start, end in ranges)


def extended(own: Ranges, others: Ranges, traffic: int) -> Ranges:
    """The ranges, and after them free ones up to the traffic, so that no position changes."""
    ranges, start = [*own], 0
    for taken, after in [*sorted([*own, *others]), (SLOTS, SLOTS)]:
        if (count := min(taken - start, traffic - size(ranges))) > 0:
            ranges.append((start, start + count))
        start = after
    return ranges


def position(unit: str, salt: bytes, ranges: Ranges) -> int:
    """A unit's position, or `SLOTS` if its slot is in none of the ranges."""
    slot = int.from_bytes(blake2b(salt + unit.encode(), digest_size=8).digest()) % SLOTS
    before = 0
    for start, end in ranges:
        if start <= slot < end:
            return before + slot - start
        before += end - start
    return SLOTS
