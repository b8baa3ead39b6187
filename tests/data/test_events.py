"""Assignments in one table, and events in another."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from helpers import codes, column, counts, message

import likelier as lk

START = datetime(2025, 3, 3, 14, 30)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ASSIGNED = [
    (1, "A", 0),
    (1, "A", 5),
    (2, "A", 0),
    (3, "A", 12),
    (4, "B", 0),
    (5, "B", 0),
    (6, "A", 0),
    (6, "B", 1),
]
# The unit, the name, the value, and the time after the start.
EVENTS = [
    (1, "purchase", 10.0, 1 * DAY),  # after the first assignment, though before the second
    (1, "Purchase ", 5.0, 2 * DAY),
    (2, "purchase", 99.0, -HOUR),
    (2, "view", None, HOUR),
    (3, "purchase", 7.0, 12 * DAY),  # at the moment of assignment
    (4, "purchase", 20.0, 7 * DAY),
    (6, "purchase", 50.0, 2 * DAY),
    (9, "purchase", 50.0, DAY),
]


def tables(spell=lambda time: time):
    assigned = [(unit, variant, spell(START + days * DAY)) for unit, variant, days in ASSIGNED]
    events = [(*event, spell(START + after)) for *event, after in EVENTS]
    return (
        pl.DataFrame(assigned, ["unit", "variant", "time"], orient="row"),
        pl.DataFrame(events, ["unit", "name", "value", "time"], orient="row"),
    )


def analyze(assigned, events, metric="purchase", **options):
    return lk.analyze(assigned, events=events, metric=metric, **options)


def test_events_count_from_the_first_assignment():
    result = analyze(*tables(), ["purchase", "revenue:purchase", "count:purchase", "view"])
    assert [counts(result, metric) for metric in range(4)] == [
        {"A": (2, 3), "B": (1, 2)},
        {"A": (22, 3), "B": (20, 2)},
        {"A": (3, 3), "B": (1, 2)},
        {"A": (1, 3), "B": (0, 2)},
    ]
    left_out = message(result, "events_left_out")
    assert "2 events of units that were never assigned" in left_out
    assert "1 event from before" in left_out
    assert "1 unit seen" in message(result, "unit_conflict")


def test_outsiders_are_not_counted():
    assigned = pl.DataFrame({"user_id": range(200), "group": ["A", "B"] * 100})
    events = pl.DataFrame({"user_id": [*range(0, 10, 2), *range(500, 520)], "event": "buy"})
    assert counts(analyze(assigned, events, "buy", time="none"))["A"] == (5, 100)


@pytest.mark.parametrize("window", ["7d", "1 week", "168h", timedelta(days=7)])
def test_a_window_ends_just_before_its_length(window):
    result = analyze(*tables(), window=window, as_of="2025-04-01")
    assert counts(result) == {"A": (2, 3), "B": (0, 2)}
    assert "1 event from after the window" in message(result, "events_left_out")
    assert counts(analyze(*tables(), window="169h"))["B"] == (1, 2)


@pytest.mark.parametrize(
    ("window", "sales"),
    [
        ("2d..8d", {"A": (5, 3), "B": (20, 2)}),  # from the very moment of its start
        ("1d..1 week", {"A": (15, 3), "B": (0, 2)}),
        ("0d..2d", {"A": (17, 3), "B": (0, 2)}),
    ],
)
def test_a_window_with_a_start(window, sales):
    result = analyze(*tables(), "revenue:purchase", window=window, as_of="2025-04-01")
    assert counts(result) == sales


def test_a_window_with_a_start_closes_at_its_end():
    result = analyze(*tables(), window="1d..8d", as_of="2025-03-20")
    assert counts(result) == {"A": (1, 2), "B": (1, 2)}
    assert "from before the window" in message(result, "events_left_out")


@pytest.mark.parametrize("window", ["14d..7d", "7..14d", "7d..", "..7d", "7d..7d", "1d..2d..3d"])
def test_a_window_must_start_before_it_ends(window):
    with pytest.raises(lk.InputError, match=r"like 7d\.\.14d"):
        analyze(*tables(), window=window)


SPELLINGS = [
    *(
        lambda time, form=form: time.strftime(form)
        for form in (
            "%Y-%m-%dT%H:%M:%S.%fZ",
            "%Y-%m-%d %H:%M:%S UTC",
            "%Y/%m/%d %H:%M",
            "%d/%m/%Y %H:%M",
            "%-m/%-d/%y %-I:%M %p",
            "%d.%m.%Y %H:%M:%S",
            "%-d %b %Y %H:%M",
            "%B %-d, %Y %I:%M:%S %p",
        )
    ),
    lambda time: (time + (time.day % 3) * HOUR).isoformat() + f"+0{time.day % 3}:00",
    lambda time: int(time.replace(tzinfo=UTC).timestamp()),
    lambda time: int(time.replace(tzinfo=UTC).timestamp() * 1000),
    lambda time: (time - datetime(1899, 12, 30)) / DAY,
]


@pytest.mark.parametrize("spell", SPELLINGS, ids=lambda spell: str(spell(START)))
def test_times_in_their_usual_spellings(spell, tmp_path):
    paths = tmp_path / "assigned.csv", tmp_path / "events.csv"
    for frame, path in zip(tables(spell), paths, strict=True):
        frame.write_csv(path)
    result = analyze(*paths, "revenue:purchase", window="7d", as_of="2025-04-01")
    assert counts(result) == {"A": (22, 3), "B": (0, 2)}


def test_times_that_are_plain_numbers():
    in_hours = tables(lambda time: (time - START) / HOUR)
    assert counts(analyze(*in_hours, window=168, as_of=1000)) == {"A": (2, 3), "B": (0, 2)}
    with pytest.raises(lk.InputError, match="plain number"):
        analyze(*in_hours, window="7d")


def test_dates_that_can_be_read_two_ways_ask():
    assigned = pl.DataFrame({"unit": [1, 2], "variant": ["A", "B"], "date": "02/01/2025"})
    events = pl.DataFrame({"unit": [1], "name": "purchase", "date": "01/02/2025"})
    with pytest.raises(lk.InputError, match="--dates day-first or"):
        analyze(assigned, events)
    assert counts(analyze(assigned, events, dates="day-first"))["A"] == (1, 1)
    assert counts(analyze(assigned, events, dates="month-first"))["A"] == (0, 1)


def test_an_event_with_only_a_date_counts_on_the_day_of_assignment():
    assigned, events = tables()
    assert counts(analyze(assigned, events.with_columns(pl.col("time").dt.date())))["A"] == (3, 3)
    mixed = events.with_columns(pl.col("time").cast(str).str.replace(" 13:30.*", ""))
    assert counts(analyze(assigned, mixed))["A"] == (3, 3)


def test_times_with_and_without_a_zone_ask():
    assigned, events = tables()
    events = events.with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    with pytest.raises(lk.InputError, match="--time-zone"):
        analyze(assigned, events)
    assert counts(analyze(assigned, events, time_zone="UTC"))["A"] == (2, 3)
    assert counts(analyze(assigned, events, time_zone="Asia/Tokyo"))["A"] == (3, 3)


def test_a_table_of_orders_needs_no_names():
    assigned, events = tables()
    orders = events.drop_nulls().select(buyer="unit", amount="value", paid="time")
    options = {"event_unit": "buyer", "event_time": "paid"}
    assert counts(analyze(assigned, orders, "revenue:amount", **options))["A"] == (22, 3)
    with pytest.raises(lk.InputError, match="several rows"):
        analyze(assigned, orders, "mean:amount", **options)
    for combine, total in [("mean", 7.5 + 7), ("first", 10 + 7)]:
        result = analyze(assigned, orders, "mean:amount", combine=combine, **options)
        assert column(result, "observed")[0] == pytest.approx(total / 2)


def test_a_ratio_counts_events_unless_it_asks_for_values():
    result = analyze(*tables(), ["ratio:view/purchase", "ratio:purchase.value/purchase"])
    assert column(result, "observed") == pytest.approx([1 / 3, 0])
    assert column(result, "observed", 1) == pytest.approx([22 / 3, 20])


def test_an_event_of_value_zero_is_no_success_where_its_column_is_named():
    assigned, events = tables()
    events = events.with_columns(pl.col("value").replace(20, 0))
    assert counts(analyze(assigned, events, event_value="value"))["B"] == (0, 2)
    assert counts(analyze(assigned, events))["B"] == (1, 2)
    assert counts(analyze(assigned, events, event_value="none"))["B"] == (1, 2)


def test_the_tables_are_matched_by_the_same_unit():
    assigned = pl.DataFrame({"id": [1, 2, 3, 4], "variant": list("AABB"), "time": START})
    orders = pl.DataFrame({"id": [1, 2], "user_id": [3, 4], "amount": [1, 1], "time": START})
    with pytest.raises(lk.InputError, match="--event-unit"):
        analyze(assigned, orders, "amount")
    result = analyze(assigned, orders, "amount", event_unit="user_id")
    assert counts(result) == {"A": (0, 2), "B": (2, 2)}
    both = orders.rename({"id": "anonymous_id"})
    assert counts(analyze(assigned.rename({"id": "anonymous_id"}), both, "amount"))["A"] == (2, 2)


def test_each_experiment_has_its_own_first_assignment():
    assigned, events = tables()
    later = assigned.with_columns(pl.col("time") + 3 * DAY, test=pl.lit("late"))
    both = pl.concat([assigned.with_columns(test=pl.lit("early")), later])
    early, late = analyze(both, events, by="test")
    assert (counts(early)["A"], counts(late)["A"]) == ((2, 3), (0, 3))
    assert "events_left_out" in codes(late)
    early, _ = analyze(
        both, events.with_columns(test=pl.when(pl.col("unit") == 1).then(pl.lit("late"))), by="test"
    )
    assert counts(early)["A"] == (1, 3)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {"metric": "purchaes"}, "The events are .*'view'"),
        ({}, {"metric": "revenue:view"}, "'view' is empty in 1 row"),
        ({}, {"window": "a while"}, "--window is a length"),
        ({}, {"window": "1M"}, "--window is a length"),
        ({"value": pl.lit(0)}, {"event_value": "value"}, "--event-value none"),
        ({}, {"window": 7}, "needs a unit"),
        ({"unit": pl.col("unit") + 100}, {}, "No event is of an assigned unit"),
        ({"unit": pl.col("unit").cast(str).replace("4", "004")}, {}, "leading zeros"),
        ({"time": pl.lit("soon")}, {}, "'soon' is not a date"),
        ({"time": pl.when(pl.col("unit") > 1).then("time")}, {}, "time is empty in 2 rows"),
        ({"value": pl.lit("lots")}, {"metric": "revenue:purchase"}, "An event has 'lots'"),
    ],
)
def test_bad_events(change, options, cause):
    assigned, events = tables()
    with pytest.raises(lk.InputError, match=cause):
        analyze(assigned, events.with_columns(**change), **options)
