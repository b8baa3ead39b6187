"""A large table is read in shards, which wait on disk. Here the sizes are made small."""

import tempfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import column

import likelier as lk

START, UNITS = datetime(2025, 3, 1), 600
ORDERS = {"metric": "revenue:order", "window": "2d", "variant": "group"}


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("likelier.data.units.shards._SHARD", 15_000)
    monkeypatch.setattr("likelier.data.units.spool._RUN", 700)
    monkeypatch.setattr("likelier.data.units.spool._IN_MEMORY", 5_000)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name, **options):
        frame.write_csv(path := tmp_path / f"{name}.csv", **options)
        return path

    return save


def logs(days=20):
    random = np.random.default_rng(5)

    def times(count):
        return [START + timedelta(minutes=int(x)) for x in random.integers(days * 1440, size=count)]

    ids = np.arange(UNITS)
    assigned = {"user_id": ids, "group": np.array(["A", "B"])[ids % 2], "time": times(UNITS)}
    events = {
        "user_id": random.integers(UNITS, size=3000),
        "event": random.choice(["view", "order"], 3000),
        "value": random.gamma(2, 10, 3000).round(2),
        "time": times(3000),
    }
    return pl.DataFrame(assigned), pl.DataFrame(events)


def assert_as_by_hand(result, assigned, events):
    window, end = timedelta(days=2), max(assigned["time"].max(), events["time"].max())
    since = dict(assigned.select("user_id", "time").rows())
    spent = {user: 0.0 for user, time in since.items() if time + window <= end}
    for user, event, value, time in events.rows():
        if event == "order" and user in spent and since[user] <= time < since[user] + window:
            spent[user] += value
    groups = [[x for user, x in spent.items() if user % 2 == side] for side in (0, 1)]
    assert column(result, "units") == [*map(len, groups)]
    assert column(result, "observed") == pytest.approx([*map(np.mean, groups)])


@pytest.mark.parametrize(
    "written",
    [pl.col("user_id"), pl.col("user_id").cast(float), pl.format(" {}.0", "user_id")],
    ids=["integers", "floats", "text"],
)
def test_events_find_their_units_whatever_the_type_of_the_ids(written, saved):
    assigned, events = logs()
    for form in (lambda frame: frame, lambda frame: saved(frame, "events")):
        result = lk.analyze(assigned, events=form(events.with_columns(user_id=written)), **ORDERS)
        assert_as_by_hand(result, assigned, events)


def test_ids_in_bytes_match_those_in_text():
    assigned, events = logs()
    as_bytes = events.with_columns(pl.col("user_id").cast(str).cast(pl.Binary))
    assert_as_by_hand(lk.analyze(assigned, events=as_bytes, **ORDERS), assigned, events)


def test_a_unit_may_be_assigned_twice_in_one_shard_only():
    assigned, events = logs()
    twice = pl.concat([assigned, assigned[:1]])
    assert_as_by_hand(lk.analyze(twice, events=events, **ORDERS), assigned, events)


def test_one_date_shows_that_the_day_comes_first_in_every_shard(saved):
    assigned, events = logs(days=12)
    style = {"datetime_format": "%d/%m/%Y %H:%M"}
    with pytest.raises(lk.InputError, match="two ways"):
        lk.analyze(saved(assigned, "a", **style), events=saved(events, "e", **style), **ORDERS)
    assigned[7, "time"] = datetime(2025, 3, 13, 0, 5)
    result = lk.analyze(saved(assigned, "a", **style), events=saved(events, "e", **style), **ORDERS)
    assert_as_by_hand(result, assigned, events)


def test_one_time_with_an_hour_makes_times_of_the_midnights_in_every_shard():
    assigned, events = logs()
    events = events.with_columns(pl.col("time").dt.truncate("1d"))
    events[events["event"].index_of("order"), "time"] = datetime(2025, 3, 2, 9)
    assert_as_by_hand(lk.analyze(assigned, events=events, **ORDERS), assigned, events)


def test_most_shards_may_have_no_event_of_the_metric(saved):
    assigned, events = logs()
    orders = assigned[:4].select(
        "user_id", event=pl.lit("order"), value=pl.col("user_id") + 1.0, time="time"
    )
    events = pl.concat([events.filter(event="view"), orders])
    result = lk.analyze(saved(assigned, "a"), events=saved(events, "e"), **ORDERS)
    assert_as_by_hand(result, assigned, events)


def test_a_units_first_row_stays_first_across_files(saved):
    ids = pl.int_range(2000, eager=True)
    first = pl.DataFrame({"user_id": "u" + ids.cast(str), "group": ids % 2, "spend": ids % 7})
    files = [saved(first, "first"), saved(first.with_columns(spend=100).reverse(), "second")]
    result = lk.analyze(files, variant="group", metric="mean:spend", combine="first")
    expected = [np.mean([x % 7 for x in range(side, 2000, 2)]) for side in (0, 1)]
    assert column(result, "observed") == pytest.approx(expected)


def test_lost_zeros_are_found_across_shards():
    assigned, events = (
        x.with_columns(pl.format("u{}", "user_id").alias("user_id")) for x in logs()
    )
    assigned[3, "user_id"] = "00u3"
    with pytest.raises(lk.InputError, match="leading zeros"):
        lk.analyze(assigned, events=events, **ORDERS)


def test_a_temporary_folder_that_cannot_be_written_is_named(saved, tmp_path, monkeypatch):
    assigned, events = logs()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(lk.InputError, match="TMPDIR"):
        lk.analyze(saved(assigned, "a"), events=saved(events, "e"), **ORDERS)
