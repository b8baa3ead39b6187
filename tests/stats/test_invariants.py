"""What must hold of any result."""

import json

from helpers import column, verdict
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import likelier as lk

sizes = st.integers(0, 30) | st.integers(0, 10**4) | st.integers(0, 10**9)
pairs = sizes.flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
far_apart = st.lists(pairs, min_size=2, max_size=11)
close = st.lists(st.tuples(st.integers(30, 70), st.just(1000)), min_size=2, max_size=11)
experiments = (far_apart | close).map(lambda found: {f"v{i}": x for i, x in enumerate(found)})
models = st.sampled_from([{}, {"pooling": "none"}, {"pooling": "partial"}, {"prior": (0.3, 0.3)}])


def tolerance(result):
    return 1e-9 if result.metrics[0].pooling == "none" else 1e-4


@given(experiments, models, st.booleans())
def test_results_are_coherent(counts, model, lower):
    result = lk.compare(counts, split="any", classical=True, lower_is_better=lower, **model)
    json.dumps(result.to_dict(), allow_nan=False)
    assert "nan" not in str(result)
    assert sum(column(result, "prob_best")) == approx(1, abs=1e-12)
    for variant in result.metrics[0].variants:
        assert 0 <= variant.interval[0] <= variant.interval[1] <= 1
        assert variant.prob_best >= 0
        assert variant.expected_loss >= 0
        if variant.name != result.control:
            assert variant.prob_best - tolerance(result) <= variant.prob_beats_control <= 1
            direct = result.prob_better(variant.name, result.control)
            assert variant.prob_beats_control == approx(direct, abs=tolerance(result))
        if variant.lift_interval:
            assert -1 <= variant.lift_interval[0] <= variant.lift <= variant.lift_interval[1]


@given(experiments, models, st.randoms(use_true_random=False))
def test_the_order_of_variants_changes_nothing(counts, model, random):
    names = random.sample(list(counts), len(counts))
    result = lk.compare(counts, split="any", **model)
    shuffled = lk.compare({n: counts[n] for n in names}, control="v0", split="any", **model)
    places = [names.index(name) for name in counts]
    assert shuffled.verdict.status == result.verdict.status
    for key in ("estimate", "prob_best", "expected_loss", "prob_beats_control", "proven"):
        figures = column(shuffled, key)
        assert [figures[place] for place in places] == approx(column(result, key), abs=1e-7)


@given(experiments, models)
def test_swapping_successes_and_failures_mirrors_the_result(counts, model):
    result = lk.compare(counts, split="any", **model)
    swapped = {name: (tried - won, tried) for name, (won, tried) in counts.items()}
    mirror = lk.compare(swapped, split="any", lower_is_better=True, **model)
    close = tolerance(result)
    for key in ("prob_best", "expected_loss", "prob_beats_control", "proven"):
        assert column(mirror, key) == approx(column(result, key), abs=close)
    assert [1 - x for x in column(mirror, "estimate")] == approx(
        column(result, "estimate"), abs=close
    )
    assert verdict(mirror) == verdict(result)
