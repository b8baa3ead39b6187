"""Results as text: the figures are right, and names stay text."""

import csv
import io
import json
from html.parser import HTMLParser

import pytest
from helpers import column, compare
from markdown_it import MarkdownIt

import likelier as lk

HOSTILE = ["[/red]", "<script>x</script>", "a|b", "*x* `y` [z](u)", "$\\x$", "_under &amp;", "名前"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def named(names):
    return lk.compare({"base": (100, 5000)} | dict.fromkeys(names, (300, 5000)), pooling="none")


def test_json_has_every_key_for_every_variant():
    data = json.loads(compare((27, 1055), (45, 1057)).render("json"))
    control, variant = data["metrics"][0]["variants"]
    assert data == compare((27, 1055), (45, 1057)).to_dict()
    assert (data["control"], data["checks"]) == ("A", [])
    assert data["verdict"].keys() >= {"status", "choice", "summary"}
    assert data["metrics"][0].items() >= {"kind": "rate", "pooling": "robust"}.items()
    assert list(control) == list(variant)
    assert list(variant)[:11] == [
        *["name", "units", "observed", "estimate", "interval", "prob_best", "expected_loss"],
        *["prob_beats_control", "lift", "lift_interval", "proven"],
    ]


def test_csv_is_unrounded_and_carries_the_verdict(five_pages):
    result = lk.compare(five_pages)
    rows = list(csv.DictReader(io.StringIO(result.render("csv"))))
    assert [float(row["prob_best"]) for row in rows] == column(result, "prob_best")
    assert [row["lift_interval_low"] for row in rows][:2] == [
        "",
        repr(column(result, "lift_interval")[1][0]),
    ]
    assert {(row["status"], row["choice"]) for row in rows} == {("leader", "C")}


def test_the_table_puts_the_verdict_first_and_fits_a_terminal(five_pages):
    text = str(lk.compare(five_pages, pooling="partial"))
    table = text.split("\n\n")[1].splitlines()
    assert text.startswith("LEADER  Switch to C")
    assert max(map(len, table)) <= 80
    assert table[9].split() == ["C", "6.5%", "6.3%", "+113%", "99.97%", "64.2%", "0.22"]
    assert table[10].split()[-1] == "proven"


@pytest.mark.parametrize(
    ("pairs", "shown"),
    [
        ([(1, 1e6), (4, 1e6)], "0.00010%"),
        ([(1e6 - 1, 1e6), (1e6 - 4, 1e6)], "99.99990%"),
        ([(2, 1000), (20, 1000)], "99.997%"),
        ([(100, 10_000), (900, 10_000)], ">99.999%"),
        ([(100, 1000), (100, 1000)], "+0%"),
        ([(5e7, 1e9), (50_010_000, 1e9)], "5.0010%"),
    ],
)
def test_rounding_hides_nothing(pairs, shown):
    words = str(compare(*pairs)).split()
    assert shown in words
    assert not {"0%", "0.0%", "100%", "100.0%"} & set(words)


def test_long_names_fold_so_that_a_winner_fits_too():
    table = str(named(["a long name " * 9])).split("\n\n")[1]
    assert max(map(len, table.splitlines())) <= 88
    assert table.count("long") == 9


def test_names_stay_text_in_a_terminal():
    assert all(name in str(named([name])) for name in HOSTILE)
    text = str(named(["\x1b[2Jx\ny"]))
    assert "\\x1b[2Jx\\ny" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text_in_markdown_and_html(name):
    result = named([name])
    markdown = MarkdownIt().enable("table").render(result.render("markdown"))
    for page in map(Page, (markdown, result._repr_html_())):
        assert name in page.texts
        assert any(f"Ship {name}:" in text for text in page.texts)
        assert "table" in page.tags
        assert not page.tags & {"script", "em", "code", "a"}


@pytest.mark.parametrize("name", ["=1+1", "+x", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1"])
def test_names_are_no_formulas_in_csv(name):
    text = named([name]).render("csv")
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(("=", "+", "-", "@")) for cell in cells)
