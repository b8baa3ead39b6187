"""Bayesian A/B testing: which variant to ship, how sure that is, and what a mistake would cost."""

from importlib import import_module
from typing import TYPE_CHECKING

from likelier.analysis.api import analyze, compare
from likelier.analysis.learning import learn_prior
from likelier.analysis.learnt import LearntPrior
from likelier.analysis.mcmc import mcmc
from likelier.analysis.plan import plan
from likelier.analysis.result import Result, Results
from likelier.data.metrics import Category, Count, Duration, Mean, Rate, Ratio, Revenue
from likelier.errors import InputError
from likelier.stats.beliefs import Dirichlet, Gamma, Normal, Student
from likelier.stats.beta import Beta
from likelier.stats.closed_form import expected_loss, prob_greater

if TYPE_CHECKING:
    from likelier.bandits.bandit import Bandit
    from likelier.bandits.simulator import simulate

__version__ = "0.1.0"

__all__ = [
    "Bandit",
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
    "plan",
    "prob_greater",
    "simulate",
]

# Imported on first use, so that `likelier compare` does not wait for them.
_LATE = {"Bandit": "likelier.bandits.bandit", "simulate": "likelier.bandits.simulator"}


def __getattr__(name: str) -> object:
    if name == "charts":
        return import_module("likelier.charts")
    if name not in _LATE:
        raise AttributeError(f"module 'likelier' has no attribute {name!r}")
    return getattr(import_module(_LATE[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_LATE]
