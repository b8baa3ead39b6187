"""Traffic that a bandit shifted, with no periods to compare within."""

from dataclasses import replace

from helpers import codes, column, verdict
from periods_of import evaluate, of_rates


def test_a_clear_win_is_only_safe_and_no_proof_is_promised():
    experiment = of_rates([[100, 2_000]], [[5_000, 45_000]])
    summed = replace(experiment, periods={})
    assert verdict(evaluate(experiment, adapted=True, split="any")) == ("winner", "B")
    assert verdict(evaluate(summed, split="any")) == ("winner", "B")

    result = evaluate(summed, adapted=True, split="any")
    assert (*verdict(result), result.verdict.more_units) == ("safe", "B", None)
    assert "would take" not in result.verdict.summary
    assert column(result, "proven") == [False, False]
    assert codes(result) == ["traffic_adapted"]
