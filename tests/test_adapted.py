"""Traffic that a bandit shifted, with no periods to compare within."""

from likelier.analysis.evaluation import Evaluation
from likelier.analysis.settings import Settings
from likelier.data.experiment import Experiment


def evaluate(counts, adapted, split=None):
    experiment = Experiment.of_one_metric(counts, None, None, None)
    settings = Settings.parse(split, None, None, False, None, None, False, False)
    return Evaluation(experiment, 0, settings, [], (), adapted=adapted).result()


def test_a_clear_win_is_only_safe_and_no_proof_is_promised():
    counts = {"A": (100, 5_000), "B": (2_000, 45_000)}
    assert evaluate(counts, adapted=False, split="any").verdict.status == "winner"

    result = evaluate(counts, adapted=True)
    verdict = result.verdict
    assert (verdict.status, verdict.choice, verdict.more_units) == ("safe", "B", None)
    assert "would take" not in verdict.summary
    assert not any(variant.proven for variant in result.metrics[0].variants)
    assert [check.code for check in result.checks] == ["traffic_adapted"]
