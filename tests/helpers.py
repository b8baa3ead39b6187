"""Shorthand for building inputs and reading results."""

import os

import pytest

import likelier as lk


def needs(found, reason):
    """Skip a test whose program is absent; but never in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def compare(*pairs, **options):
    """Compare (successes, trials) pairs, named A, B, C and so on."""
    names = (chr(ord("A") + i) if i < 26 else f"V{i}" for i in range(len(pairs)))
    return lk.compare(dict(zip(names, pairs, strict=True)), **options)


def textbook(*pairs, **options):
    """The same with no pooling, as the closed forms have it."""
    return compare(*pairs, **{"pooling": "none"} | options)


def column(result, key, metric=0):
    """One figure of every variant."""
    return [variant[key] for variant in result.to_dict()["metrics"][metric]["variants"]]


def shapes(pairs, prior=(1, 1)):
    """The Beta parameters of each pair's posterior."""
    return [(prior[0] + won, prior[1] + (tried - won)) for won, tried in pairs]


def verdict(result):
    return result.verdict.status, result.verdict.choice


def codes(result):
    return [check.code for check in result.checks]


def message(result, code):
    """The message of the one check with this code."""
    (found,) = (check.message for check in result.checks if check.code == code)
    return found


def counts(result, metric=0):
    """Each variant's (total, units)."""
    variants = result.metrics[metric].variants
    return {v.name: (round((v.observed or 0) * v.units), v.units) for v in variants}


def numbers(plain):
    """Every number in a result, in order."""
    if isinstance(plain, dict | list):
        return [
            x
            for each in (plain.values() if isinstance(plain, dict) else plain)
            for x in numbers(each)
        ]
    return [plain] if isinstance(plain, int | float) else []
