"""A table, to the experiments in it."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from likelier.data.breakdown import Breakdown, Reader
from likelier.data.experiment import Dating, Days
from likelier.data.request import Request, Survey
from likelier.data.sources import Source, column_names
from likelier.data.sources.samples import MOST_SAMPLED
from likelier.data.survey.clusters import nominated
from likelier.data.survey.dates import datings, named_as_dates
from likelier.data.survey.sample import Sample
from likelier.data.totals.rows import TotalRows
from likelier.data.units.events import Logs
from likelier.data.units.rows import Rows
from likelier.errors import InputError
from likelier.stats.design.arrivals import late_score
from likelier.stats.design.split import steady_p_value
from likelier.validation import find_name

_MOST_DATINGS = 3
# In a sample, these call for every row's day.
_HINT, _HINT_SCORE = 0.003, 3.0


def break_down(
    source: Source, request: Request, events: Logs, needs_days: bool
) -> dict[str, Breakdown | InputError]:
    """Each experiment by name, or what is wrong with it. Without `by`, its name is empty.

    The table is read by the dates that its columns' names suggest, and again if a sample of its
    rows shows other dates, or clusters.
    """
    clusters: tuple[str, ...] = ()
    if request.cluster not in (None, "none"):
        clusters = (find_name(request.cluster, column_names(source), "column"),)
    is_large = isinstance(source, list) and (len(source) > 1 or source[0].is_large)
    may_skip_day = is_large and not (needs_days or request.by or clusters or request.where)
    first = Survey(named_as_dates(source, request), clusters, may_skip_day=may_skip_day)
    reader = _reader(source, replace(request, survey=first), events)

    groups = reader.groups.finest({})
    sample = Sample(reader.lines, float(groups["rows"].sum()))
    possible, moment = [*islice(datings(sample, request), _MOST_DATINGS)], None
    if not request.cluster:
        units_repeat = "units" in groups and groups["units"].sum() < sample.rows
        clusters, moment = nominated(sample, request, next(iter(possible), None), units_repeat)
    is_glimpsed = may_skip_day and "day" not in groups and sample.rows > 2 * MOST_SAMPLED

    def read_by(dating: Dating | None) -> tuple[Reader, Days | None]:
        survey = Survey(dating.column if dating else None, clusters, moment)
        if survey.clusters == first.clusters and not moment:
            if not dating or (survey.day == first.day and "day" in groups):
                return reader, None
            if is_glimpsed and (glimpse := _steady_days(sample, reader, dating)):
                return reader, glimpse
        return _reader(source, replace(request, survey=survey), events), None

    # A date that is the same throughout a variant, as that of the export, hides the true ones.
    readings = [(dating := next(iter(possible), None), *read_by(dating))]
    while len(readings) < len(possible) and _is_constant(*readings[-1][1:]):
        readings.append((dating := possible[len(readings)], *read_by(dating)))
    dating, reader, glimpse = readings[0 if _is_constant(*readings[-1][1:]) else -1]

    experiments: dict[str, Breakdown | InputError] = {}
    for within in reader.groups.experiments:
        try:
            found = experiments[within.get("by", "")] = Breakdown(reader, within, dating)
            found.days = found.days or glimpse
        except InputError as error:
            experiments[within.get("by", "")] = error
    return experiments


def _reader(source: Source, request: Request, events: Logs) -> Reader:
    return TotalRows(source, request) if request.trials else Rows(source, request, events)


def _is_constant(reader: Reader, glimpse: Days | None) -> bool:
    if glimpse:
        return len(glimpse.numbers) == 1
    groups = reader.groups.finest({})
    keys = [key for key in ("by", "variant") if key in groups]
    return "day" not in groups or groups.n_unique([*keys, "day"]) == groups.n_unique(keys)


def _steady_days(drawn: Sample, whole: Reader, dating: Dating) -> Days | None:
    """The days of a sample, if neither the shares nor the lift seem to change over them."""
    source = drawn.source
    assert isinstance(source, list)
    read = [name for key, name in whole.columns.by_key.items() if key != "unit"]
    columns = [column for name in read for column in whole.columns.inputs(name)]
    rows = drawn.drawn([*{*columns, dating.column}], MOST_SAMPLED)
    part = replace(
        source[0], columns=rows.columns, batches=lambda _: iter([rows]), head=None, is_sheet=False
    )
    request = replace(whole.request, unit="none", survey=Survey(dating.column), on_read=None)
    with suppress(InputError):
        sample = Breakdown(_reader([part], request, {}), {}, dating)
        days, (_, summary) = sample.days, next(iter(sample.plain.metrics.values()))
        names = {group["variant"] for group in whole.groups.of({})}
        if days and names == {*sample.variants} and steady_p_value(days.units) >= _HINT:
            pairs = ((other, 0) for other in range(1, len(names)))
            scores = (late_score(days.counted, days.totals, summary, *pair) for pair in pairs)
            return days if all(abs(each.score) < _HINT_SCORE for each in scores) else None
    return None
