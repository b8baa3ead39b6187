"""Bayesian A/B testing: which variant to ship, how sure that is, and what a mistake would cost."""

from likelier.analysis.api import analyze, compare
from likelier.analysis.learning import learn_prior
from likelier.analysis.learnt import LearntPrior
from likelier.analysis.mcmc import mcmc
from likelier.analysis.result import Result, Results
from likelier.data.metrics import Category, Count, Duration, Mean, Rate, Ratio, Revenue
from likelier.errors import InputError
from likelier.stats.beliefs import Dirichlet, Gamma, Normal, Student
from likelier.stats.beta import Beta
from likelier.stats.closed_form import expected_loss, prob_greater

__version__ = "0.1.0"

__all__ = [
    "Beta",
    "Category",
    "Count",
    "Dirichlet",
    "Duration",
    "Gamma",
    "InputError",
    "LearntPrior",
    "Mean",
    "Normal",
    "Rate",
    "Ratio",
    "Result",
    "Results",
    "Revenue",
    "Student",
    "analyze",
    "compare",
    "expected_loss",
    "learn_prior",
    "mcmc",
    "prob_greater",
]
