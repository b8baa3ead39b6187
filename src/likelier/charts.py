"""Charts and animations. Each chart draws on the axes given, or on its own, and returns them."""

from likelier.api.animations import (
    Animation,
    normal_closing,
    thompson,
    thompson_joint,
    turning,
)
from likelier.report.charts.bandits import best_share, regret, reward, shares, verdict_days
from likelier.report.charts.chains import autocorrelation, histogram, trace
from likelier.report.charts.deciding import (
    difference,
    expected_loss,
    over_time,
    posteriors,
    prob_best,
)
from likelier.report.charts.intervals import lifts, segment_lifts
from likelier.report.charts.pairs import joint, loss_function, weighted_loss
from likelier.report.charts.pooling import false_winners, pooled_posterior, shrinkage
from likelier.report.charts.shapes import betas, normal_approximation, priors

__all__ = [
    "Animation",
    "autocorrelation",
    "best_share",
    "betas",
    "difference",
    "expected_loss",
    "false_winners",
    "histogram",
    "joint",
    "lifts",
    "loss_function",
    "normal_approximation",
    "normal_closing",
    "over_time",
    "pooled_posterior",
    "posteriors",
    "priors",
    "prob_best",
    "regret",
    "reward",
    "segment_lifts",
    "shares",
    "shrinkage",
    "thompson",
    "thompson_joint",
    "trace",
    "turning",
    "verdict_days",
    "weighted_loss",
]
