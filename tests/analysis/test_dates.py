"""What the dates show: shares that changed, turns, open windows, and a lift that fades."""

from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
import traps
from helpers import codes, column, counts, message, numbers, verdict
from pytest import approx

import likelier as lk


def ramp(**options):
    return traps.ramp_up(np.random.default_rng(0), "rate", **options).rows


def analyze(frame, **options):
    return lk.analyze(frame, metric="y", **options)


SPELLINGS = {
    "date": pl.col("date"),
    "assignedAt": pl.col("date").dt.strftime("%d %b %Y, 14:05"),
    "when": pl.col("date").dt.strftime("%d/%m/%Y"),
    "timestamp": pl.col("date").dt.epoch("s") + pl.col("user_id") % 80_000,
    "day": pl.col("date").dt.day(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_ramp_up_is_compared_within_days(name, tmp_path):
    frame = ramp(lift=0.3)
    frame.select("variant", "y", SPELLINGS[name].alias(name)).write_csv(tmp_path / "ramp.csv")
    found, stated = analyze(tmp_path / "ramp.csv"), analyze(frame, period="date")
    assert verdict(found) == ("winner", "B")
    assert "--period none" in message(found, "shares_changed")
    assert column(found, "lift") == approx(column(stated, "lift"))
    assert analyze(frame, period="none").metrics[0].variants[1].lift < 0


def test_daily_totals_and_charts_over_time_follow():
    totals = ramp(lift=0.3).group_by("date", "variant").agg(pl.sum("y"), n=pl.len())
    result = analyze(totals, trials="n", history=True)
    assert verdict(result) == ("winner", "B")
    assert [*result.history.values()][-1].metrics[0].periods == 15


def test_a_large_table_is_read_by_day_only_if_its_sample_calls_for_it():
    large = pl.concat([ramp(lift=0.3)] * 40).drop("user_id")
    assert analyze(large).metrics[0].periods == 15
    steady = analyze(large.with_columns(pl.col("date").shuffle(0)))
    assert steady.metrics[0].periods == 0
    assert "2026-03-02 to 2026-03-16" in steady.verdict.summary


def test_lost_rows_are_asked_about():
    frame = traps.lost_rows(np.random.default_rng(0), "rate", share=0.5).rows
    result = analyze(frame)
    assert result.verdict.reason == "question"
    assert "--period date" in message(result, "split_mismatch")
    assert not any(column(result, "proven"))


@pytest.mark.parametrize("name", ["last_visit", "date"])
def test_a_date_that_is_an_outcome_never_erases_a_win_unasked(name):
    random = np.random.default_rng(0)
    is_b = random.random(60_000) < 0.5
    stay = random.exponential(np.where(is_b, 7, 5)).clip(0, 29)
    frame = traps.frame(is_b, y=(stay > 10).astype(int), **{name: traps.dates(stay)})
    assert "--period none" in message(analyze(frame), "dates_unclear")
    assert verdict(analyze(frame, period="none")) == ("winner", "B")


@pytest.mark.parametrize("changeover", [7, 7.4])
def test_before_and_after_gets_no_verdict(changeover):
    random, day = np.random.default_rng(0), np.linspace(0, 14, 20_000, endpoint=False)
    y = traps.outcome(random, "rate", 0.1 + day / 100)
    frame = traps.frame(day >= changeover, date=traps.dates(day), y=y)
    result = analyze(frame, split="any")
    assert (result.verdict.status, codes(result)[0]) == ("invalid", "before_and_after")
    assert verdict(analyze(frame, period="none", split="any")) == ("winner", "B")


def test_the_days_of_a_switchback_are_clusters():
    frame = traps.switchback(np.random.default_rng(0), "rate", days=14).rows
    found = analyze(frame)
    stated = analyze(
        frame.with_columns(turn=pl.col("timestamp").dt.day()),
        cluster="turn",
        time="none",
        period="none",
    )
    assert "its 14 days" in message(found, "clusters_found")
    assert numbers(found.to_dict()["metrics"]) == approx(numbers(stated.to_dict()["metrics"]))


def test_the_verdict_gives_its_dates_and_cautions():
    random, day = np.random.default_rng(0), np.repeat(np.arange(14), 4000)
    is_b = random.random(len(day)) < 0.5
    y = traps.outcome(random, "rate", 0.1 * (1 + 0.5 * is_b * (day < 7)))
    day[0] = -20_000  # as an empty date is often saved
    frame = traps.frame(is_b, date=traps.dates(day), y=y)
    fading = analyze(frame)
    assert "It covers 2026-03-02 to 2026-03-15. The lift differs" in fading.verdict.summary
    assert "before 2026-03-09" in message(fading, "lift_changed")
    short = analyze(frame[1:].filter(pl.col("date") < date(2026, 3, 6)))
    assert "2026-03-05, under a week" in short.verdict.summary
    assert "lift_changed" not in codes(short)


@pytest.fixture(scope="module")
def sooner():
    return traps.sooner(np.random.default_rng(0), "rate", timedelta(3))


def closed_by_hand(trap, end):
    closed = trap.by_unit().filter(pl.col("time") + trap.window <= end)
    sums = closed.group_by("variant").agg(pl.sum("y"), pl.len())
    return {name: (total, units) for name, total, units in sums.rows()}


def test_only_closed_windows_count(sooner):
    result = analyze(sooner.rows, events=sooner.events, window="3d")
    closed = closed_by_hand(sooner, max(sooner.rows["time"].max(), sooner.events["time"].max()))
    assert counts(result) == closed
    waiting = len(sooner.rows) - sum(units for _, units in closed.values())
    assert f"{waiting:,} units" in message(result, "windows_open")
    assert "closed by 2026-03-11" in message(result, "windows_open")


def test_an_event_dated_a_year_ahead_closes_nothing(sooner):
    stray = sooner.events[:1].with_columns(pl.col("time") + timedelta(365))
    plain, strayed = (
        analyze(sooner.rows, events=events, window="3d")
        for events in (sooner.events, pl.concat([sooner.events, stray]))
    )
    assert counts(strayed) == counts(plain)


@pytest.mark.parametrize("end", ["2026-03-07", date(2026, 3, 7), "7 March 2026 00:00"])
def test_as_of_is_when_the_data_end(sooner, end):
    result = analyze(sooner.rows, events=sooner.events, window="3d", as_of=end)
    assert counts(result) == closed_by_hand(sooner, date(2026, 3, 7))


def test_with_no_window_closed_harm_still_shows(sooner):
    result = analyze(sooner.rows, events=sooner.events, window="30d")
    assert (result.verdict.reason, column(result, "units")) == ("windows_open", [0, 0])
    crashes = sooner.rows.filter(variant="B")[::20].select("user_id", "time", event=pl.lit("crash"))
    events = pl.concat([sooner.events, crashes], how="diagonal")
    options = {"window": "30d", "guardrail": "crash", "lower_is_better": "crash"}
    assert analyze(sooner.rows, events=events, **options).verdict.reason == "guardrail_harmed"


def test_acting_sooner_is_asked_about_and_a_true_gain_is_not(sooner):
    assert "--window" in message(analyze(sooner.rows, events=sooner.events), "window_needed")
    control = sooner.rows.filter(variant="A")["user_id"].implode()
    halved = sooner.events.filter(~pl.col("user_id").is_in(control) | (pl.col("user_id") % 2 == 0))
    assert verdict(analyze(sooner.rows, events=halved)) == ("winner", "B")


def turns(length, offset=0, count=40, places=1):
    """Variants take turns of so many days, in each place apart, and each turn has its own level."""
    random = np.random.default_rng(0)
    time, place = random.uniform(0, count * length, 30_000), random.integers(places, size=30_000)
    turn = (time // length).astype(int) * places + place
    is_b = turn % 2 == 1 if places == 1 else (random.random(count * places) < 0.5)[turn]
    y = traps.outcome(random, "rate", random.beta(4, 16, count * places)[turn])
    return traps.frame(is_b, timestamp=traps.times(time + offset), y=y)


@pytest.mark.parametrize(("length", "offset"), [(1, 5 / 24), (1 / 24, 0), (7, 0)])
@pytest.mark.parametrize("load", [lambda x: x, lambda x: duckdb.from_arrow(x.to_arrow())])
def test_turns_of_any_length_are_clusters(length, offset, load):
    assert "its 40 turns" in message(analyze(load(turns(length, offset))), "clusters_found")


def test_places_that_switch_by_the_day():
    result = analyze(turns(1, places=4), split="any")
    assert "whole places" in message(result, "clusters_found")


def test_a_date_that_the_variant_moves_proves_nothing():
    random, day = np.random.default_rng(0), np.repeat(np.arange(28), 2000)
    is_b = random.random(len(day)) < 0.5
    y = traps.outcome(random, "rate", 0.3 - day / 200)
    frame = traps.frame(is_b, y=y, billing_date=traps.dates(day + 7 + 7 * is_b))
    assert analyze(frame).verdict.reason == "question"


@pytest.mark.parametrize("load", [lambda x: x, lambda x: duckdb.from_arrow(x.to_arrow())])
def test_a_constant_date_hides_no_ramp_and_makes_no_before_and_after(load):
    frame = ramp(lift=0.3).select("variant", "y", report_date=date(2026, 4, 1), visit_date="date")
    assert verdict(analyze(load(frame))) == ("winner", "B")
    made = pl.date(2026, 1, 1 + (pl.col("variant") == "B"))
    assert "before_and_after" not in codes(
        analyze(load(frame.select("variant", "y", release_date=made)))
    )


@pytest.mark.parametrize("name", ["timestamp", "day", "assignedAt"])
def test_an_engine_finds_dates_in_numbers_and_text(name):
    frame = ramp(lift=0.3).select("variant", "y", SPELLINGS[name].alias(name))
    assert verdict(analyze(duckdb.from_arrow(frame.to_arrow()))) == ("winner", "B")


def test_events_that_were_exported_earlier_end_the_data(sooner):
    stale = sooner.events.filter(pl.col("time") < date(2026, 3, 6))
    result = analyze(sooner.rows, events=stale, window="3d")
    assert counts(result) == closed_by_hand(sooner, stale["time"].max())
