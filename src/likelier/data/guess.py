"""The variant and the outcome, where the user named neither and the columns are plain."""

import shlex
from typing import NamedTuple

from likelier.data.column_names import plainly, suggests
from likelier.data.columns import plain_unit
from likelier.data.experiment import Note
from likelier.data.faults import NO_ROWS
from likelier.data.glance import Glance
from likelier.data.sources import Source, column_names
from likelier.errors import InputError, UnclearColumnsError, listed
from likelier.validation import words_of

_MOST_VARIANTS = 30  # in a column that is suggested for its values


class Guess(NamedTuple):
    """Options as the user could have given them."""

    taken: dict[str, str]
    columns: list[str]

    @property
    def options(self) -> list[str]:
        return [word for key, value in self.taken.items() for word in _option(key, value)]

    @property
    def note(self) -> Note:
        stated = Guess({x: value for x, value in self.taken.items() if x != "by"}, []).options
        return Note("columns_assumed", f"Took {shlex.join(stated)} from the columns' names.")

    def refusal(self, cause: str) -> UnclearColumnsError:
        """An error with the options to try."""
        return UnclearColumnsError(
            f"{cause} The columns are {listed(self.columns, 60)}.", self.options
        )


def guess_columns(source: Source, given: set[str], spoken_for: list[str]) -> Guess:
    """Values for those of variant, metric, trials and by that are not `given`."""
    columns, used = column_names(source), set(map(words_of, spoken_for))
    spare = [name for name in columns if words_of(name) not in used]
    unit = None if given & {"unit", "trials"} else plain_unit(spare)
    spare = [name for name in spare if name != unit]
    glance, taken, doubts = _Glance(source), {}, []
    if "variant" not in given:
        plain = plainly("variant", spare)
        doubts += ["variant"] * (len(plain) != 1)
        likely = plain or sorted(filter(glance.has_few, spare), key=glance.evenness, reverse=True)
        is_several = isinstance(source, list) and len(source) > 1
        taken["variant"] = next(iter(likely), "file" if is_several else "COL")
    experiments = [name for name in plainly("experiment", spare) if name not in taken.values()]
    if experiments and "by" not in given:
        taken["by"] = experiments[0]
    if "metric" not in given:
        others = [*taken.values(), *plainly("time", spare), *plainly("key", spare)]
        rest = [name for name in spare if name not in others]
        outcome, is_plain = _outcome(rest, glance, not unit and not given & {"unit", "trials"})
        taken, doubts = taken | outcome, doubts + ["outcome"] * (not is_plain)
    guess = Guess(taken, columns)
    if doubts:
        unclear = " and which the ".join(doubts)
        if spare and isinstance(source, list) and all(glance.cells(x).is_empty() for x in spare):
            raise InputError(NO_ROWS)
        raise guess.refusal(f"It is not plain which column holds the {unclear}.")
    return guess


def pooled_experiments(source: Source, spoken_for: list[str | None]) -> list[Note]:
    """A note if a column that is not in use plainly names several experiments."""
    used = {words_of(name) for name in spoken_for if name}
    columns = [x for x in plainly("experiment", column_names(source)) if words_of(x) not in used]
    if (
        not (columns and isinstance(source, list))
        or _Glance(source).cells(columns[0]).n_unique() < 2
    ):
        return []
    message = f"{columns[0]!r} has several values, whose rows are taken together."
    return [
        Note(
            "columns_assumed",
            f"{message} To keep them apart, add {shlex.join(_option('by', columns[0]))}.",
        )
    ]


def _outcome(columns: list[str], glance: "_Glance", may_total: bool) -> tuple[dict[str, str], bool]:
    """The likeliest outcome's options, and whether it is the only one to be meant."""
    numbers = [name for name in columns if glance.numbers(name) is not None]
    trials = plainly("trials", numbers) if may_total else []
    outcomes = [name for name in numbers if name not in trials and not glance.counts_rows(name)]
    plain = plainly("rate", outcomes) + plainly("revenue", outcomes)
    is_plain = len(plain) == 1 or len(outcomes) == len(columns) == 1
    metric = next(iter(plain or sorted(outcomes, key=glance.has_amounts)), "COL")
    if metric == "COL":
        return {"metric": metric}, False
    if suggests("harm", metric):
        return {"metric": metric, "lower-is-better": metric}, False
    if plainly("revenue", [metric]):
        return {"metric": f"revenue:{metric}"}, is_plain and not trials
    if trials:
        is_plain = is_plain and len(trials) == 1 and glance.has_amounts(metric)
        return {"metric": metric, "trials": trials[0]}, is_plain
    # With no id, a count of clicks may be a total out of some other column.
    may_total = may_total and len(numbers) > 1 and glance.has_amounts(metric)
    return {"metric": metric}, is_plain and not may_total


class _Glance(Glance):
    """What the first rows suggest of a column's job."""

    def has_amounts(self, name: str) -> bool:
        numbers = self.numbers(name)
        return numbers is not None and not numbers.is_in([0.0, 1.0]).all()

    def counts_rows(self, name: str) -> bool:
        """Whether it only numbers them, as an id of any name may."""
        numbers = self.numbers(name)
        return numbers is not None and len(numbers) > 20 and (numbers.diff() == 1).all()

    def has_few(self, name: str) -> bool:
        cells = self.cells(name)
        return not cells.dtype.is_nested() and cells.n_unique() <= _MOST_VARIANTS

    def evenness(self, name: str) -> tuple[bool, float]:
        """Variants are mostly named in words, and get like shares of the rows."""
        sizes = self.cells(name).alias("cell").value_counts()["count"].to_numpy()
        return self.numbers(name) is None, sizes.min() / sizes.max() if len(sizes) > 1 else 0.5


def _option(key: str, value: str) -> list[str]:
    return [f"--{key}={value}"] if value.startswith("-") else [f"--{key}", value]
