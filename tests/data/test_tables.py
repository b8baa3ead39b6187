"""`analyze` on files and data frames."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import codes, column, counts, message

import likelier as lk

COUNTS = {"A": (1, 3), "B": (2, 3)}


@pytest.fixture(params=["csv", "pandas", "polars", "lazy", "pyarrow"])
def table(request, tmp_path):
    """Columns, as each kind of source."""

    def to_csv(columns):
        pl.DataFrame(columns).write_csv(tmp_path / "table.csv")
        return tmp_path / "table.csv"

    frames = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "lazy": pl.LazyFrame}
    build = {"csv": to_csv, "pyarrow": pa.table, **frames}[request.param]
    return lambda **columns: build(columns)


def analyze(data, **options):
    return lk.analyze(data, **{"variant": "group", "metric": "bought"} | options)


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), (True, False), (1.0, 0.0), ("yes", "no"), ("TRUE", " False ")]
)
def test_rows_give_the_result_of_their_counts(table, yes, no):
    result = analyze(table(group=list("BABABA"), bought=[yes, yes, yes, no, no, no]))
    assert result.metrics[0].variants == lk.compare(COUNTS).metrics[0].variants
    assert result.verdict == lk.compare(COUNTS).verdict


def test_totals_add_up(table):
    data = table(group=["A", "B", "A"], bought=[20, 45, 7], visits=[1000, 1057, 55])
    assert counts(analyze(data, trials="visits")) == {"A": (27, 1055), "B": (45, 1057)}


def test_numbered_variants_are_named_by_text(table):
    assert counts(analyze(table(group=[2, 1, 2], bought=[1, 0, 0]))) == {"1": (0, 1), "2": (1, 2)}


def test_categories_that_no_row_has_are_no_variants():
    group = pd.Categorical(list("AAABBB"), categories=list("ABC"))
    assert counts(analyze(pd.DataFrame({"group": group, "bought": [1, 0, 0, 1, 1, 0]}))) == COUNTS


def test_a_user_on_three_days_is_one_unit(table):
    data = table(user_id=[1, 1, 1, 2], day=[1, 2, 3, 1], group=list("AAAB"), bought=[0, 1, 0, 0])
    result = analyze(data)
    assert counts(result) == {"A": (1, 1), "B": (0, 1)}
    assert "Combined 2 rows" in message(result, "repeated_units")
    assert "(0 identical)" in message(result, "repeated_units")
    assert counts(analyze(data, unit="none")) == {"A": (1, 3), "B": (0, 1)}


def test_doubling_every_row_changes_no_rate(table):
    data = table(who=list("uvwxyz") * 2, group=list("AAABBB") * 2, bought=[1, 0, 0, 1, 1, 0] * 2)
    result = analyze(data, unit="who")
    assert counts(result) == COUNTS
    assert "(6 identical)" in message(result, "repeated_units")


def test_a_unit_in_two_variants_is_left_out_and_counted(table):
    result = analyze(table(userid=[1, 2, 2, 3], group=list("AABB"), bought=[0, 1, 1, 1]))
    assert counts(result) == {"A": (0, 1), "B": (1, 1)}
    assert "1 unit seen" in message(result, "unit_conflict")


def test_a_variant_of_conflicts_alone_is_still_listed(table):
    result = analyze(table(userid=[1, 1, 1, 2, 3], group=list("ABCAC"), bought=[1, 1, 1, 0, 1]))
    assert counts(result) == {"A": (0, 1), "B": (0, 0), "C": (1, 1)}
    assert "1 unit seen" in message(result, "unit_conflict")


def test_ids_in_a_file_stay_text(write):
    result = analyze(write("user_id,group,bought\n007,A,1\n7,B,0\n"))
    assert counts(result) == {"A": (1, 1), "B": (0, 1)}


@pytest.mark.parametrize("unit", ["none", "user_id"])
@pytest.mark.parametrize("empty", [None, math.nan])
def test_empty_outcomes_need_a_meaning(table, empty, unit):
    data = table(user_id=[1, 2, 3, 4], group=list("AAAB"), bought=[1.0, 0.0, empty, 1.0])
    with pytest.raises(lk.InputError, match=r"empty in 1 row\. Use --missing zero"):
        analyze(data, unit=unit)
    assert counts(analyze(data, missing="zero", unit=unit))["A"] == (1, 3)
    dropped = analyze(data, missing="drop", unit=unit)
    assert counts(dropped)["A"] == (1, 2)
    assert "Left out 1 row" in message(dropped, "missing_outcomes")


def test_a_blank_day_of_totals_can_be_dropped(table):
    data = table(group=["A", "A", "B"], bought=[1, None, 2], visits=[3, None, 3])
    assert counts(analyze(data, trials="visits", missing="drop")) == COUNTS


def test_the_first_of_several_metrics_decides(table):
    data = table(group=["A", "B"], bought=[400, 600], left=[400, 600], visits=[10_000, 10_000])
    metrics = {"churn": lk.Rate("left"), "sales": lk.Rate("bought")}
    result = lk.analyze(
        data, variant="group", metrics=metrics, trials="visits", lower_is_better="churn"
    )
    assert [metric.name for metric in result.metrics] == ["churn", "sales"]
    assert result.verdict.choice == "A"
    assert column(result, "proven", metric=1) == [False, True]
    assert (
        result.prob_better("B", "A") < 1e-6 < 0.999 < result.prob_better("B", "A", metric="sales")
    )


@pytest.mark.parametrize(
    ("names", "control"),
    [
        (["new", "old"], "old"),
        (["Gold", "blue", "bold"], "Gold"),
        (["a", "theControlPage"], "theControlPage"),
        (["beat control", "control"], "control"),
        (["gate_40", "gate_30"], "gate_30"),
        (["A", "OLD_page"], "OLD_page"),
    ],
)
def test_the_control_is_the_usual_word_or_the_first(names, control):
    assert analyze(pl.DataFrame({"group": names, "bought": [1] * len(names)})).control == control


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (
            {"bought": [1, 2]},
            {"metric": "rate:bought"},
            r"Variant 'B' has '2' in 'bought'.*--trials",
        ),
        ({"bought": [1.0, math.inf]}, {}, "'inf' in 'bought'"),
        ({"bought": ["yes", "maybe"]}, {"missing": "drop"}, "'maybe' in 'bought'"),
        (
            {"bought": [1, 12], "n": [5, 9]},
            {"trials": "n"},
            "Variant 'B' has '12.*row [23].* swapped",
        ),
        ({"bought": [1, -1], "n": [5, 10]}, {"trials": "n"}, "'B' has '?-1"),
        ({"bought": [1.0, 2.5], "n": [5, 10]}, {"trials": "n"}, r"'B' has '?2\.5"),
        ({"n": ["5", "2.000"]}, {"trials": "n"}, r"'2\.000' in 'n'"),
        ({"n": [5, None]}, {"trials": "n", "missing": "zero"}, "Variant 'B'"),
        ({"group": ["A", "A"]}, {}, "only one, 'A'"),
        ({"group": ["A", None]}, {}, "'group' is empty in 1 row"),
        ({"user_id": [1, None]}, {}, "'user_id' is empty in 1 row"),
        ({"user_id": [1, 2], "visitor_id": [1, 2]}, {}, "--unit"),
        ({"n": [5, 5], "id": [1, 2]}, {"trials": "n", "unit": "id"}, "only one"),
        ({}, {"metric": "baught"}, "Did you mean 'bought'"),
        ({}, {"metric": "group"}, "two jobs"),
        ({}, {"lower_is_better": "churn"}, "no metric 'churn'"),
        ({}, {"missing": "mean"}, "zero or drop"),
    ],
)
def test_bad_tables(table, columns, options, cause):
    with pytest.raises(lk.InputError, match=cause):
        analyze(table(**{"group": ["A", "B"], "bought": [1, 1]} | columns), **options)


def test_a_control_taken_by_order_is_noted_unless_that_is_plain():
    def notes(*names):
        return codes(analyze(pl.DataFrame({"group": names, "bought": [1, 0]})))[1:]

    assert notes("Mens", "None") == ["control_assumed"]
    assert notes("A", "B") == notes("challenger", "ctrl") == []


def test_harm_on_a_later_metric_is_not_passed_over(write):
    data = write("group,bought,refund,n\nA,100,10,1000\nB,200,150,1000\n")
    result = analyze(data, metric=["bought", "refund"], trials="n", lower_is_better="refund")
    assert result.verdict.summary.endswith("on bought alone.")
    assert "refund: 'B'" in message(result, "other_metric_worse")
    unsaid = analyze(data, metric=["bought", "refund"], trials="n")
    assert (unsaid.verdict.choice, codes(unsaid)) == ("B", ["direction_unclear"])
    assert column(unsaid, "proven", 1) == [False, False]


def test_a_pandas_index_is_read_as_columns():
    users = pd.DataFrame({"user_id": range(6), "group": list("AAABBB"), 7: [1, 0, 0, 1, 1, 0]})
    repeated = pd.concat([users] * 3).set_index(["user_id", "group"])
    assert counts(analyze(repeated, metric="7")) == COUNTS


def test_binary_ids_are_ids_and_lists_are_no_outcomes():
    users = {"user_id": [b"\xff", b"\xff", b"\xfe"], "group": list("AAB"), "bought": [1, 0, 0]}
    for frame in (pl.DataFrame, pa.table):
        assert counts(analyze(frame(users))) == {"A": (1, 1), "B": (0, 1)}
        with pytest.raises(lk.InputError, match="'bought' holds List"):
            analyze(frame(users | {"bought": [[1], [0], [0]]}))


def test_an_id_column_is_no_variant(table):
    with pytest.raises(lk.InputError, match="limit for variants"):
        analyze(table(group=list(range(1001)), bought=[1] * 1001))


def test_a_name_in_another_case_is_the_same_variant_and_is_noted(table):
    data = table(
        user_id=[1, 2, 3, 3, 4], group=["new", "new", "new", " New", "old"], bought=[0, 0, 0, 1, 1]
    )
    result = analyze(data)
    assert counts(result) == {"new": (1, 3), "old": (1, 1)}
    assert "unit_conflict" not in codes(result)
    rows = analyze(data, unit="none")
    assert counts(rows)["new"] == (1, 4)
    assert "'New'" in message(rows, "names_joined")


def test_a_stray_amount_among_yes_and_no_is_pointed_out(table):
    result = analyze(table(group=list("AB") * 20, bought=[1, 1, 0, 0] * 9 + [0, 0, 0, 2]))
    assert result.metrics[0].kind == "mean"
    assert "1 other value" in message(result, "kind_assumed")


def test_objects_of_mixed_types_in_pandas_are_read_as_text():
    data = pd.DataFrame({"group": [1, "1", 1, 2, 2, 2], "bought": [True, 0, "no", 1.0, "yes", 0]})
    assert counts(analyze(data)) == {"1": (1, 3), "2": (2, 3)}


def test_a_repeat_or_a_variant_that_comes_late_in_a_long_table():
    size = 30_000
    users = pl.DataFrame({"user_id": range(size), "group": ["A", "B"] * (size // 2), "bought": 0})
    again = pl.DataFrame({"user_id": [0], "group": "A", "bought": 1})
    for ids in (pl.col("user_id"), pl.col("user_id") * 10**9, "u" + pl.col("user_id").cast(str)):
        repeated = pl.concat([users, again]).with_columns(user_id=ids)
        assert counts(analyze(repeated)) == {"A": (1, size // 2), "B": (0, size // 2)}
    newcomer = again.with_columns(user_id=pl.lit(size, pl.Int64), group=pl.lit("C"))
    assert counts(analyze(pl.concat([users, newcomer])))["C"] == (1, 1)


def test_repeated_units_are_combined_part_by_part(monkeypatch):
    random = np.random.default_rng(4)
    ids = random.integers(500, size=2000)
    rows = pd.DataFrame({"user_id": ids, "group": ids % 2, "spend": 1e9 + random.normal(size=2000)})
    rows["device"] = ids % 3
    rows.loc[rows["user_id"] < 4, "group"] = random.integers(2, size=(ids < 4).sum())
    units = rows.groupby("user_id").agg({"group": ["nunique", "min"], "spend": "mean"})
    units = units[units["group", "nunique"] == 1]
    expected = units["spend", "mean"].groupby(units["group", "min"]).agg(["size", "mean"])
    options = {"variant": "group", "metric": "mean:spend", "combine": "mean", "segment": "device"}
    whole = lk.analyze(rows, **options)
    monkeypatch.setattr("likelier.data.units.shards._SHARD", 4000)
    monkeypatch.setattr("likelier.data.faults.MOST_GROUPS", 6)  # which the parts share
    parted = lk.analyze(rows, **options)
    assert column(parted, "units") == expected["size"].tolist()
    assert column(parted, "observed") == pytest.approx(expected["mean"].tolist(), abs=1e-5)
    assert column(parted, "prob_best") == pytest.approx(column(whole, "prob_best"), abs=1e-4)
    monkeypatch.setattr("likelier.data.faults.MOST_GROUPS", 5)
    with pytest.raises(lk.InputError, match="combinations"):
        lk.analyze(rows, **options)


def test_a_long_table_of_totals_adds_up_and_still_names_a_bad_row():
    size = 60_000
    days = pl.DataFrame({"group": ["A", "B"] * (size // 2), "bought": [1, 2] * (size // 2), "n": 5})
    assert counts(analyze(days, trials="n")) == {"A": (30_000, 150_000), "B": (60_000, 150_000)}
    with pytest.raises(lk.InputError, match=r"'B' has '6'.*row 60001"):
        analyze(pl.concat([days, days[1].with_columns(pl.col("bought") * 3)]), trials="n")


@pytest.mark.parametrize(
    ("option", "noun"), [("segment", "segments"), ("period", "periods"), ("metric", "categories")]
)
def test_an_id_column_is_refused_for_other_labels_too(option, noun):
    data = pl.DataFrame({"group": list("AB") * 6000, "bought": 1, "row": range(12_000)})
    with pytest.raises(lk.InputError, match=rf"'row' has more than .* limit for {noun}"):
        analyze(data, **{option: "category:row" if option == "metric" else "row"})


def test_a_units_period_is_its_earliest_in_any_order(table):
    rows = {"user_id": [1, 1, 2, 3, 4], "group": list("AABAB"), "bought": [1, 0, 0, 0, 1]}
    days = ["13/1/2025", "9/1/2025", "9/1/2025", "13/1/2025", "13/1/2025"]
    chances = [0.5, 0.9, 0.1, 0.5, 0.5]
    result = analyze(table(**rows, day=days, chance=chances), period="day", probability="chance")
    # A has a success in the first period and B in the second, so within periods they are level.
    assert column(result, "prob_best") == pytest.approx([0.5, 0.5], abs=1e-6)
    with pytest.raises(lk.InputError, match=r"'day' differs .* --time"):
        analyze(table(**rows, day=["late", "early", "early", "late", "late"]), period="day")


def test_periods_too_short_to_hold_two_variants_are_pointed_out():
    data = pl.DataFrame(
        {
            "group": list("AB") * 500,
            "bought": [0, 0, 1, 1] * 250,
            "second": [0] * 100 + [*range(1, 901)],
        }
    )
    assert "Only 100 of 1,000 units" in message(analyze(data, period="second"), "short_periods")


def test_what_is_no_table():
    with pytest.raises(lk.InputError, match="a dict"):
        analyze({})


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"chance": [0.5, 0.4, 0.5, 0.5]}, "probabilities 0.4 and 0.5 in the period '1'"),
        ({"chance": [0.5, 50.0, 0.5, 0.5]}, "'50.0' in 'chance'"),
        ({"chance": [0.5, None, 0.5, 0.5]}, "in 'chance', which is not a probability"),
        ({"day": [1, 1, 1, None]}, "'day' is empty in 1 row"),
    ],
)
def test_bad_periods(table, columns, cause):
    sound = {"group": list("AABB"), "bought": [0, 1, 0, 1], "day": [1] * 4, "chance": [0.5] * 4}
    with pytest.raises(lk.InputError, match=cause):
        analyze(table(**sound | columns), period="day", probability="chance", missing="zero")
