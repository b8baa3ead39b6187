"""`analyze` with no columns named."""

import shlex

import pytest
from helpers import counts, message

import likelier as lk
from likelier.errors import UnclearColumnsError


def table(header, *rows):
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("text", "taken", "first"),
    [
        (
            table("user id,Test Group,age,converted", "1,A,30,1", "2,B,40,0"),
            "--variant 'Test Group' --metric converted",
            (1, 1),
        ),
        (
            table("date,variant,visitors,conversions", "1/2/25,A,50,7", "1/2/25,B,50,9"),
            "--metric conversions --trials visitors",
            (7, 50),
        ),
        (
            table("USER_ID,VARIANT_NAME,REVENUE", "1,A,2.5", "1,A,1.5", "2,B,0"),
            "--metric revenue:REVENUE",
            (4, 1),
        ),
        (
            table("experiment,arm,minutes", "x,A,3", "x,B,4"),
            "--variant arm --metric minutes",
            (3, 1),
        ),
    ],
)
def test_plain_columns_are_taken_and_named(write, text, taken, first):
    result = lk.analyze(write(text))
    assert taken in message(result, "columns_assumed")
    assert counts(result)["A"] == first


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            table("version,rounds,day_1,day_7", "A,30,1,1", "B,40,0,0"),
            "--variant version --metric day_1",
        ),
        (
            table("city,mail,bought", "x,A,1", "x,B,0", "x,A,1", "y,B,0"),
            "--variant mail --metric bought",
        ),
        (
            table("group,churned", "A,1", "B,0"),
            "--variant group --metric churned --lower-is-better churned",
        ),
        (
            table("group,views,clicks,orders", "A,50,9,2", "B,50,8,3"),
            "--variant group --metric clicks --trials views",
        ),
        (
            table("test,variant,views,clicks", "x,A,50,9", "x,B,50,8", "y,A,9,1", "y,B,9,2"),
            "--variant variant --by test --metric clicks --trials views",
        ),
    ],
)
def test_other_columns_are_listed_with_options_to_try(write, text, options):
    with pytest.raises(UnclearColumnsError, match="The columns are") as refusal:
        lk.analyze(write(text))
    assert shlex.join(refusal.value.options) == options


def test_totals_read_as_units_are_pointed_out(write):
    path = write(table("group,views,clicks", "A,50,9", "B,50,8"))
    assert "add --trials views" in message(lk.analyze(path, metric="clicks"), "kind_assumed")


def test_what_is_given_is_kept(write):
    path = write(table("group,page,bought,stayed", "A,x,1,0", "B,y,0,1"))
    assert counts(lk.analyze(path, variant="page")) == {"x": (1, 1), "y": (0, 1)}
    assert counts(lk.analyze(path, metric="stayed", lower_is_better=True))["B"] == (1, 1)
