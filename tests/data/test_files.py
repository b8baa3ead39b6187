"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import json
import math
import sys
import zipfile
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from helpers import codes, column, counts, message

import likelier as lk
from likelier.data.sources import text, workbooks

CLEAN = "group,bought\nA,1\nA,0\nA,0\nB,1\nB,1\nB,0\n"
COUNTS = {"A": (1, 3), "B": (2, 3)}
USERS = "user_id,group,bought\n1,A,1\n2,A,0\n3,A,0\n4,B,1\n5,B,1\n6,B,0\n"
DAYS = (
    "date,group,bought,n\n2025-01-01,A,1,2\n2025-01-01,B,0,1\n2025-01-02,A,0,1\n2025-01-02,B,2,2\n"
)
ROWS = [line.split(",") for line in USERS.split()]


def analyze(data, **options):
    return lk.analyze(data, **{"variant": "group", "metric": "bought"} | options)


def amounts(write, cells, separator=",", **options):
    """The value that each cell is read as."""
    lines = [f'V{place}{separator}"{cell}"' for place, cell in enumerate(cells)]
    path = write("\n".join([f"group{separator}spend", *lines]))
    return column(analyze(path, metric="mean:spend", split="any", **options), "observed")


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for place, row in enumerate(rows):
                    sheet.write_row(place, 0, row)
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r", 3),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("A", '"A"').replace("group", "Group"),
        USERS.replace(",A,", ', "A" ,'),
        "\n" + CLEAN.replace("B,0", "\n,\n  \nB,0") + "\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        USERS.replace("\n", ",\n"),
        USERS.replace("\n", ",\n").replace("bought,", "bought"),
        USERS.replace("2,A,0", "2,A,0,"),
        USERS.replace("user_id", ""),
        USERS.replace("user_id,", ""),
        USERS.replace("user_id", "# of user"),
        USERS.replace("2,A", '2" nail,A'),
        USERS.replace("2,A", '"2\nand, more",A'),
        CLEAN.replace(",1", ",WAHR").replace(",0", ",FALSCH"),
        "group;bought;Spend, in, USD\n" + CLEAN[13:].replace(",", ";").replace("\n", ";1,5\n"),
    ],
)
def test_dialects_need_no_comment(write, text):
    result = analyze(write(text))
    assert counts(result) == COUNTS
    assert "rows_skipped" not in codes(result)


@pytest.mark.parametrize(
    "text",
    [
        "March report\n\n" + CLEAN,
        "March report,,\n,,\n" + USERS,
        "Report, final\n\n" + USERS.replace(",", ";"),
        "# From the shop, 2025\n# Exported, twice\n" + CLEAN,
        "Exported by,the shop\nDate,2025-01-01\n\n" + CLEAN,
        "Who,,Outcome\n" + USERS,
        USERS.replace("bought\n", "bought\n,,(yes/no)\n"),
        USERS + "Total,,3\n",
        USERS + ",Total,3\n",
        USERS.replace("4,B", "Total,A,1\n4,B") + "Total,B,2\nGrand Total,,3\n",
        USERS + "\nExported on 1 March\n",
        USERS.replace("4,B", "# a, b, c, d\n4,B"),
        USERS + "# 7,B,1\n",
        USERS.replace("1,A,1\n", "1,A,1\n\nuser_id,group,bought\n"),
        "Report,Checkout\nOwner,the shop\n" + CLEAN,
        USERS.replace(",", " | ").replace("bought\n", "bought\n-----+-----+----\n") + "(6 rows)\n",
        USERS + USERS.split(maxsplit=1)[0],
    ],
)
def test_rows_that_are_no_data_are_skipped_aloud(write, text):
    result = analyze(write(text))
    assert counts(result) == COUNTS
    assert "rows_skipped" in codes(result)


@pytest.mark.parametrize(
    "extra",
    [
        "Total,,3,6\n",
        ",Total,3,6\n",
        ",,3,6\n",
        ",All,3,6\n",
        "Total,,3,5\n",  # a unit that came on both days counts once
        "Total,A,1,3\nTotal,B,2,3\n",
        "Total,,3,6\nAverage,,0.75,1.5\n",
        ",A,1,3\n,B,2,3\n,,3,6\n",  # a rollup
        ",Gesamtergebnis,3,6\n",
        "A Total,A,1,3\nB Total,B,2,3\nGrand Total,,3,6\n",
    ],
)
def test_a_total_of_totals_is_not_counted_twice(write, extra):
    result = analyze(write(DAYS + extra), trials="n")
    assert counts(result) == COUNTS
    assert "added up the others" in message(result, "rows_skipped")


def test_what_only_sounds_like_a_total_is_data(write):
    assert counts(analyze(write(CLEAN.replace("B", "Total"))))["Total"] == (2, 3)
    for name in ("Total", "All"):
        totals = write(f"group,bought,n\nA,1,3\n{name},2,3\n")
        assert counts(analyze(totals, trials="n"))[name] == (2, 3)
    audience = DAYS.replace("\n", ",All users\n").replace("n,All users", "n,audience")
    assert counts(analyze(write(audience + "Total,,3,6,\n"), trials="n")) == COUNTS
    with pytest.raises(lk.InputError, match="labelled like a total, but is not the sum"):
        analyze(write(DAYS + "Total,A,1,3\n"), trials="n")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("padding", [0, 50_000])
def test_encodings_however_late_the_first_odd_letter(write, encoding, padding):
    result = analyze(write(CLEAN + "A,0\n" * padding + "Café €,1\n", encoding=encoding))
    assert counts(result)["Café €"] == (1, 1)
    assert ("encoding_assumed" in codes(result)) == encoding.startswith("cp")


def test_an_encoding_and_a_separator_can_be_named(write):
    path = write(CLEAN.replace("B", "Łódź").replace(",", "^"), encoding="cp1250")
    assert counts(analyze(path, encoding="windows-1250", separator="^"))["Łódź"] == (2, 3)


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,234.50", "1,234", "7"], ",", [1234.5, 1234, 7]),
        (["1,234", "987"], ",", [1234, 987]),
        (["1.234", "987"], ",", [1.234, 987]),
        (["1,234", "12,5"], ",", [1.234, 12.5]),
        (["1.234,50", "1.234", "0,5"], ";", [1234.5, 1234, 0.5]),
        (["$ -   ", "$5"], ",", [0, 5]),
        (["1.234", "0.5"], ";", [1.234, 0.5]),
        (["1.234", "1.234.567"], ";", [1234, 1234567]),
        (["1\u00a0234,5", "1 234", "2e3"], ";", [1234.5, 1234, 2000]),
        (["1'234.5", "1,23,456"], ",", [1234.5, 123456]),
        (["$1,200", "-$3.50", "($2.00)", "$ -1", "$.5"], ",", [1200, -3.5, -2, -1, 0.5]),
        (["12,50 €", "\u22123 €"], ";", [12.5, -3]),
        (["USD 12", "3 usd"], ",", [12, 3]),
        (["2.5%", "50 %"], ",", [0.025, 0.5]),
    ],
)
def test_numbers_in_their_usual_spellings(write, cells, separator, values):
    assert amounts(write, cells, separator) == pytest.approx(values)


@pytest.mark.parametrize(
    ("cells", "separator", "cause"),
    [
        (["1.234", "987"], ";", r"'1\.234' in 'spend'.*\(row 2 of .*--decimal point or"),
        (["5", "1,234"], "\t", r"'1,234' in 'spend'.*\(row 3 of .*--decimal point or"),
        (["1.5", "2.5", "3,5"], ",", r"'3,5' in 'spend'.*one decimal mark"),
        (["1.250 €", "950 €"], ",", "--decimal point or"),
        (["1.250", "7,50"], ",", "--decimal point or"),
        (["$5", "€5"], ",", r"mixes '\$', '€'"),
        *((["1", odd], ",", "which is not a finite") for odd in ("12k", "1.08.2019", "(5", "--5")),
    ],
)
def test_numbers_that_are_in_doubt(write, cells, separator, cause):
    with pytest.raises(lk.InputError, match=cause):
        amounts(write, cells, separator)


def test_the_decimal_mark_can_be_named_or_shown_by_other_cells(write):
    assert amounts(write, ["1.234", "987"], ";", decimal="comma") == [1234, 987]
    assert amounts(write, ["1.234", "987"], ";", decimal="point") == [1.234, 987]
    totals = write("group;bought;n\nA;1.200;12.345\nB;1.000;12.000\n")
    assert counts(analyze(totals, trials="n")) == {"A": (1200, 12345), "B": (1000, 12000)}


def test_a_file_of_many_blocks_reads_as_one(write, monkeypatch):
    monkeypatch.setattr(text.TextFile.blocks, "__defaults__", (64,))
    rows = ["A;1.000;x", 'B;2.000;"two\nlines"', "A;3;x", "B;0;x"] * 40
    path = write("\n".join(["group;spend;note", *rows, "A;0,5;x", "B;2;x"]))
    result = analyze(path, metric="spend")
    assert column(result, "observed") == pytest.approx([(40 * 1003 + 0.5) / 81, 80_002 / 81])
    with pytest.raises(lk.InputError, match=r"Row 162 of .* has 4 cells"):
        analyze(
            write("\n".join(["group;spend;note", *rows, "A;0;5;x"])),
            metric="spend",
            decimal="comma",
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("group,bought\n", "no rows"),
        ("Just a note\nof two lines\n", "no row of column names"),
        ("group,bought,bought\nA,1,0\nB,0,1\n", r"'bought \(2\)', 'bought \(3\)'"),
        (CLEAN + "A,0\n" * 50_000 + "B,maybe\n", r"'maybe'.*row 50008"),
        ("group,bought,note\nA,1,x\nB,0,1,y\n", "Row 3 of .* has 4 cells"),
        ("group,bought,note\nA,1,\nA,0,\nB,1,234,\n", "Row 4 of .* has 4 cells"),
        ("group,bought\nA,1,5\nB,0,5\n", "Row 2 of .* has 3 cells"),
        (USERS.replace("2,A", '"2,A'), "Row 3 of .* a quote"),
        (USERS.replace("2,A", '"2,A').replace("5,B", '"5,B'), "Row 3 of .* a quote"),
        (CLEAN + "\ngroup,stayed\nA,1\n", "Row 9 of .* begins another table"),
        ('group,bought,note\nA,1,"red\nA,0,x\nB,1,27"\nB,0,x\n', "closed only in a later row"),
        (
            'group,bought,note\nA,1,"two\nlines"\nA,0,"best\n' + "B,1,x\n" * 20 + 'B,0,55"\n',
            "Row 3 of .* closed only in a later row",
        ),
        (
            'group,bought,note\nA,1,x\nA,"0,x\nB,1,27"\nB,0,x\n',
            "Row 3 of .* closed only in a later",
        ),
        (CLEAN * 3000 + "A," + "\0" * 500 + "1\n", "NUL characters"),
        (USERS + "7,NA,1\n", "'group' is NA in 1 row"),
        (USERS + "7,,1\n", "'group' is empty in 1 row"),
        (USERS + "7,,\n", "'group' is empty in 1 row"),
        (USERS + "1.23457E+15,A,0\n" * 2, "have been rounded"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_files(write, text, cause):
    with pytest.raises(lk.InputError, match=cause):
        analyze(write(text), missing="zero")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) * 9, "not a table"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot read"),
        (gzip.compress(CLEAN.encode())[:10] + b"\xff" * 30, "Cannot read"),
        (gzip.compress(CLEAN.encode() * 10**5, 1)[:9000].ljust(20_000, b"\xff"), "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        (b'{"group": "A", "bought": 1}\n{"group": ', "Line 2 of .* is not JSON"),
    ],
    ids=range(7),
)
def test_damaged_files(tmp_path, content, cause):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(lk.InputError, match=cause):
        analyze(tmp_path / "data")


def test_every_format_gives_one_result(tmp_path, workbook, monkeypatch):
    frame = pl.read_csv(USERS.encode())
    frame.write_parquet(tmp_path / "users.parquet")
    frame.write_ndjson(tmp_path / "users.jsonl")
    frame.write_json(tmp_path / "users.json")
    (tmp_path / "users.tsv.gz").write_bytes(gzip.compress(USERS.replace(",", "\t").encode()))
    workbook(users=[frame.columns, *frame.rows()])
    paths = list(tmp_path.iterdir())
    assert len(paths) == 5
    for path in paths:
        assert counts(analyze(path)) == COUNTS
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
        assert counts(analyze("-")) == COUNTS


def test_json_of_one_long_line(write):
    records = [{"group": x, "bought": y} for _, x, y in ROWS[1:]] * 10_000
    assert counts(analyze(write(json.dumps(records))))["B"] == (20_000, 30_000)


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    pl.read_csv(USERS.encode()).write_parquet(tmp_path, partition_by="group")
    (tmp_path / "_SUCCESS").touch()
    assert counts(analyze(tmp_path)) == COUNTS


def test_durations_are_seconds(write):
    assert amounts(write, ["0:01:23", "1 day, 2:00:00.5"]) == [83, 93_600.5]


def test_a_date_out_of_range_in_an_unused_column(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(ROWS):
            sheet.write_row(place, 0, row)
        sheet.write_column(
            "D1", ["born", 1e9, -1e6, 3e6, 1e300], book.add_format({"num_format": 14})
        )
        sheet.write_column("E1", ["took", 1e12, -1e6], book.add_format({"num_format": "[h]:mm"}))
    with pytest.raises(lk.InputError, match="formatted as a date or time"):
        analyze(tmp_path / "book.xlsx")


def test_nested_json_fields_are_columns(write):
    lines = (json.dumps({"group": x, "props": {"bought": y == "1"}}) for _, x, y in ROWS[1:])
    assert counts(analyze(write("\n".join(lines)), metric="props.bought")) == COUNTS


def test_json_fields_of_mixed_types_are_read_whole(write):
    values = [True, 0, "no", 1.0, "yes", False, math.nan]
    records = [{"group": x, "bought": y} for x, y in zip("AAABBBB", values, strict=True)]
    for written in (json.dumps(records, indent=1), "\n".join(map(json.dumps, records))):
        assert counts(analyze(write(written), missing="drop")) == COUNTS


def test_several_files_are_one_table(write, tmp_path):
    first = write("group,bought\nA,1\nA,0\nA,0\n", "a[1].csv")
    second = write("Bought;Group;note\n1;B;\n1;B;\n0;B;\n", "b.csv")
    assert counts(analyze([first, str(second)])) == counts(analyze(tmp_path / "*.csv")) == COUNTS
    for data, cause in [
        ([first, tmp_path / "*.csv"], "given twice"),
        ([first, write("group,sold\nB,1\n")], r"data\.csv is unlike .* no column 'bought'"),
        (tmp_path / "*.tsv", "No file matches"),
        (tmp_path / "no.csv", "No such file"),
        (tmp_path, r"not a file.*\*\.csv"),
    ]:
        with pytest.raises(lk.InputError, match=cause):
            analyze(data)


def test_a_unit_is_one_across_files_of_different_types(write, tmp_path):
    pl.read_csv(USERS.encode()).write_parquet(tmp_path / "first.parquet")
    result = analyze([tmp_path / "first.parquet", write("user_id,group,bought\n 2.0,A,1\n")])
    assert counts(result) == {"A": (2, 3), "B": (2, 3)}


def test_a_workbook_keeps_every_digit_under_its_title(workbook):
    rows = [["Spring test"], [], ["group", "day", "spend"], ["A", date(2025, 1, 1), 1.23456789e-7]]
    path = workbook(notes=[["Read me"]], data=[*rows, ["B", "", 1.234], ["C", "", "$1,234.50"]])
    result = analyze(path, metric="mean:spend")
    assert column(result, "observed") == [1.23456789e-7, 1.234, 1234.5]
    assert "'data'" in message(result, "sheet_assumed")


def test_a_name_merged_down_its_rows_names_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("C2", ["bought", 1, 0, 0, 1, 1, 0])
        sheet.write("B2", "group")
        sheet.merge_range("B3:B5", "A")
        sheet.merge_range("B6:B8", "B")
    assert counts(analyze(tmp_path / "book.xlsx")) == COUNTS


def test_a_workbook_with_two_tables_asks_for_its_sheet(workbook):
    path = workbook(March=ROWS[:-1], April=ROWS)
    with pytest.raises(lk.InputError, match=r"'March', 'April'\. Choose one with --sheet"):
        analyze(path)
    assert counts(analyze(path, sheet="april")) == COUNTS


def test_a_workbook_past_a_limit_is_refused_unread(workbook, monkeypatch, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "group")
        sheet.write("CQ1048576", "x")
    with pytest.raises(lk.InputError, match="reaches to cell CQ1048576"):
        analyze(tmp_path / "far.xlsx")
    path = workbook(data=ROWS)
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    monkeypatch.setattr(workbooks, "MOST_UNPACKED", size - 1)
    with pytest.raises(lk.InputError, match="limit for a workbook"):
        analyze(path)


def test_rows_of_no_variant_can_be_left_out(write):
    result = analyze(write(USERS + "7,NA,1\n8,,0\n"), missing="drop")
    assert counts(result) == COUNTS
    assert "2 rows with no group" in message(result, "rows_skipped")


def test_names_like_totals_stay_where_the_figures_are_no_sums(write):
    subjects = (
        "group,subject,bought,n\nA,All new,30,5000\nB,New,33,5000\n"
        + "C,All yours,80,5000\nD,Sale,50,5000"
    )
    assert [*counts(analyze(write(subjects), trials="n"))] == list("ABCD")
    ratings = (
        "group,rating,n\nA,Poor,20\nA,Average,45\nA,Good,25\nB,Poor,15\nB,Average,44\nB,Good,29"
    )
    assert column(analyze(write(ratings), metric="category:rating", trials="n"), "units") == [
        90,
        88,
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            "who,group,bought,n\nAll users,A,30,1000\nMobile,A,9,420\n"
            "All users,B,40,990\nMobile,B,9,400",
            "labelled like a total",
        ),
        (
            "goal,group,bought,n\ncart,A,300,1000\ncart,B,340,1010\npaid,A,30,1000\npaid,B,40,1010",
            "different metrics",
        ),
        ("date,group,bought,n\n" + "2025-01-01,A,30,1000\n2025-01-01,B,40,1010\n" * 2, "identical"),
    ],
)
def test_rows_that_may_count_units_again_ask(write, rows, cause):
    with pytest.raises(lk.InputError, match=cause):
        analyze(write(rows), trials="n")
    assert counts(analyze(write(rows), trials="n", totals="separate"))["A"][1] > 1000


RUNNING = [
    (f"2025-01-0{day}", x, 10 * day + (x == "B"), 100 * day) for day in (1, 2, 3) for x in "AB"
]


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        (RUNNING, "date"),
        (RUNNING, "label"),
        (RUNNING[::-1], "as of"),
        ([RUNNING[i] for i in (2, 5, 0, 1, 4, 3)], "date"),
    ],
)
def test_running_totals_ask(rows, first):
    data = pl.DataFrame(rows, [first, "group", "bought", "n"], orient="row")
    with pytest.raises(lk.InputError, match="look like running totals"):
        analyze(data, trials="n")
    assert counts(analyze(data, trials="n", totals="running")) == {"A": (30, 300), "B": (31, 300)}
    assert counts(analyze(data, trials="n", totals="separate")) == {"A": (60, 600), "B": (63, 600)}


def test_traffic_that_grows_is_not_running_if_successes_ever_fall():
    data = pl.DataFrame(RUNNING, ["date", "group", "bought", "n"], orient="row")
    data[5, "bought"] = 20
    assert counts(analyze(data, trials="n"))["B"] == (52, 600)


def test_running_totals_go_by_the_finest_time():
    data = pl.DataFrame(RUNNING, ["date", "group", "bought", "n"], orient="row")
    data = data.select(pl.lit(1).alias("week"), pl.all())
    assert counts(analyze(data, trials="n", totals="running"))["A"] == (30, 300)
    with pytest.raises(lk.InputError, match="several rows for one time"):
        analyze(data, trials="n", totals="running", time="week")


def test_several_running_series_are_not_taken_for_one():
    data = pl.DataFrame(RUNNING * 2, ["label", "group", "bought", "n"], orient="row")
    with pytest.raises(lk.InputError, match="several series"):
        analyze(data, trials="n", totals="running")
