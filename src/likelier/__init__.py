"""Bayesian A/B testing: which variant to ship, how sure that is, and what a mistake would cost."""

from likelier.analysis.api import analyze, compare
from likelier.analysis.result import Check, MetricResult, Result, VariantResult, Verdict
from likelier.data.metrics import Rate
from likelier.errors import InputError
from likelier.stats.beta import Beta
from likelier.stats.closed_form import expected_loss, prob_greater

__version__ = "0.1.0"

__all__ = [
    "Beta",
    "Check",
    "InputError",
    "MetricResult",
    "Rate",
    "Result",
    "VariantResult",
    "Verdict",
    "analyze",
    "compare",
    "expected_loss",
    "prob_greater",
]
