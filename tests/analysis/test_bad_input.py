"""Bad counts and options get a message with the cause and the mend."""

import math

import pytest
from helpers import compare

import likelier as lk

GOOD = (5, 100)


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ((12, 9), "more successes than trials"),
        ((-1, 10), "negative"),
        ((2.5, 10), "whole numbers"),
        ((math.nan, 10), "must be numbers"),
        ((1, math.inf), "limit"),
        ((1, 10**13), "limit"),
        (("5", "10"), "two numbers"),
        ((1, 2, 3), "two numbers"),
        (0.05, "two numbers"),
        ((None, 10), "two numbers"),
    ],
)
def test_impossible_counts_name_the_variant(pair, cause):
    with pytest.raises(lk.InputError, match=f"Variant 'B'.*{cause}"):
        compare(GOOD, pair)


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({}, "at least two variants"),
        ({"A": GOOD}, "only one, 'A'"),
        ({1: GOOD, "1": GOOD}, "Two variants are named '1'"),
        ({"A": GOOD, " ": GOOD}, "no name"),
        ([GOOD, GOOD], "dictionary"),
        (dict.fromkeys(range(1001), GOOD), "1,000 variants"),
    ],
)
def test_impossible_experiments(counts, cause):
    with pytest.raises(lk.InputError, match=cause):
        lk.compare(counts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"control": "olde"}, "Did you mean 'old'"),
        ({"threshold": "a bit"}, "--threshold takes a number"),
        ({"threshold": 0}, "above 0"),
        ({"threshold": 5}, "below 1"),
        ({"max_error": 5}, "5% or 0.05"),
        ({"max_error": "95%"}, "chance of a wrong choice"),
        ({"max_error": "1%", "threshold": "1%"}, "Give one"),
        ({"pooling": "full"}, "none, partial or robust"),
        ({"pooling": "partial", "prior": (1, 1)}, "--prior"),
        ({"prior": "1"}, "a Beta, given as the numbers A,B"),
        ({"prior": "0,1"}, "positive"),
        ({"split": "90/10"}, "A=90,B=10"),
        ({"split": "old=90"}, "no share to 'new'"),
        ({"split": "old=90,neww=10"}, "Did you mean 'new'"),
        ({"split": "old=90,new=0"}, "above 0"),
        ({"split": "old=1,new=1,new=2"}, "once"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(lk.InputError, match=cause):
        lk.compare({"old": GOOD, "new": GOOD}, **options)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (("B", "A", 10), "10%"),
        (("B", "A", "-100%"), "reaches zero"),
        (("B", "Z"), "no variant 'Z'"),
        (("A", "A"), "different"),
        (("B", "A", "lots"), "a number"),
    ],
)
def test_bad_questions(question, cause):
    with pytest.raises(lk.InputError, match=cause):
        compare(GOOD, GOOD).prob_better(*question)
