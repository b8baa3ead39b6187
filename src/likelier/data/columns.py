"""Which columns hold what."""

from dataclasses import dataclass, field

from likelier.data.column_names import plainly
from likelier.data.expressions.formula import Formula, column_or_formula
from likelier.data.glance import Glance
from likelier.data.request import Request
from likelier.errors import InputError, listed
from likelier.metrics import Column
from likelier.validation import find_name, words_of


@dataclass
class Columns:
    """What to read of a table: each column or formula under a key of the product's own."""

    glance: Glance
    labels: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)
    counts: set[str] = field(default_factory=set)  # the numbers that are known to be whole
    surveyed: dict[str, str] = field(default_factory=dict)  # the day, and what may be clusters
    formulas: dict[str, Formula] = field(default_factory=dict)  # which stand where columns do

    @property
    def by_key(self) -> dict[str, str]:
        return self.labels | self.numbers

    @property
    def segments(self) -> list[str]:
        """Their keys."""
        return [key for key in self.labels if key.startswith("segment")]

    @property
    def conditions(self) -> list[str]:
        """The keys of the filters. That of all metrics is "filter"."""
        return [key for key in self.numbers if key.startswith("filter")]

    @property
    def filter(self) -> str | None:
        """The condition on all metrics, as it was written."""
        return self.formulas[self.numbers["filter"]].text if "filter" in self.numbers else None

    def find(self, wanted: str) -> str:
        """The name under which a column, or an expression of columns, is read."""
        found = self.formulas.get(wanted) or column_or_formula(wanted, self.glance)
        if isinstance(found, str):
            return found
        self.formulas[wanted] = found
        return wanted

    def inputs(self, name: str) -> list[str]:
        """The table's own columns that are behind a name."""
        return self.formulas[name].inputs if name in self.formulas else [name]

    def holds_numbers(self, name: str) -> bool:
        """Whether a column or a formula does."""
        formula = self.formulas.get(name)
        return (formula.kind if formula else self.glance.kind_of(name)) == "number"

    def add(self, name: str, column: Column) -> str:
        """Read the column or formula of this name as a metric's, and return its key."""
        if not column.is_label and name in self.formulas and not self.holds_numbers(name):
            raise InputError(f"{name!r} gives text, where {column.holds} is needed.")
        job = (
            "number"
            if not column.is_label
            else "label"
            if column.empty == "allowed"
            else "category"
        )
        key = self._key(job, name)
        (self.labels if column.is_label else self.numbers)[key] = name
        if column.is_whole:
            self.counts.add(key)
        return key

    def add_condition(self, text: str, key: str | None = None) -> str:
        """Read a filter as one or zero, and return its key."""
        if (name := f"where {text}") not in self.formulas:
            self.formulas[name] = Formula(text, self.glance, is_condition=True)
        key = key or self._key("filter_", name)
        self.numbers[key] = name
        return key

    def _key(self, job: str, name: str) -> str:
        known = (x for x, own in self.by_key.items() if own == name and x.startswith(job))
        return next(known, f"{job}{len(self.by_key)}")


def name_jobs(columns: Columns, request: Request) -> None:
    """Find the columns that the options name for a job."""
    names = columns.glance.columns
    for key in ("variant", "by", "period"):
        if (wanted := getattr(request, key)) is not None:
            columns.labels[key] = find_name(wanted, names, "column")
    for place, wanted in enumerate(request.segments):
        columns.labels[f"segment{place}"] = columns.find(wanted)
    for key in ("trials", "probability"):
        if (wanted := getattr(request, key)) is not None:
            columns.numbers[key] = find_name(wanted, names, "column")
    columns.counts.add("trials")


def name_unit_and_times(columns: Columns, request: Request) -> None:
    """Find those too, which may be any that have no other job."""
    names, taken = columns.glance.columns, {*columns.by_key.values()}
    spare = [name for name in names if name not in taken]
    unit = request.unit or (None if request.trials else plain_unit(spare, bool(request.has_events)))
    if unit not in (None, "none"):
        columns.labels["unit"] = find_name(unit, names, "column")
        check_distinct([*taken, columns.labels["unit"]])
    if request.time not in (None, "none"):
        columns.labels["time"] = find_name(request.time, names, "column")
    elif not request.time and (request.trials or request.has_events):
        others = {columns.labels["variant"], columns.labels.get("by"), *columns.numbers.values()}
        possible = [name for name in names if name not in others]
        dated = finest_times(possible) if request.has_events else plainly("time", possible)
        if request.trials:  # the finest, since running totals are told by their order
            dated = dated or plainly("other time", possible)
            dated = sorted(dated, key=lambda x: words_of(x) in ("week", "time"))[:1]
        if len(dated) == 1:
            columns.labels["time"] = dated[0]
    columns.surveyed = {f"cluster{place}": x for place, x in enumerate(request.survey.clusters)}
    columns.surveyed |= {"day": request.survey.day} if request.survey.day else {}
    columns.surveyed |= {"moment": request.survey.moment} if request.survey.moment else {}


def finest_times(names: list[str]) -> list[str]:
    """The columns that are plainly of times. A timestamp says all that a date beside it does."""
    plain = plainly("time", names)
    stamps = plainly("timestamp", plain)
    return stamps if len(stamps) + len(plainly("date", plain)) == len(plain) and stamps else plain


def plain_unit(names: list[str], is_needed: bool = False) -> str | None:
    """The column that is plainly named as a unit's id."""
    plain = plainly("unit", names) or plainly("other unit", names)
    plain = plain or (plainly("joined unit", names) if is_needed else [])
    if len(plain) > 1:
        raise InputError(
            f"The columns {listed(plain)} all look like ids. Name the one that variants were "
            "assigned by with --unit, or use --unit none to count every row."
        )
    return plain[0] if plain else None


def check_distinct(jobs: list[str]) -> None:
    """Refuse a column that is named for two jobs."""
    if twice := [name for name in jobs if jobs.count(name) > 1]:
        raise InputError(f"The column {twice[0]!r} has two jobs. Give each its own.")
